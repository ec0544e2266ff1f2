"""Short texts: the intents of CLINC150 (Larson et al. 2019), FewJoint (Hou et al. 2020) and BANKING77, and SST-2."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from zipfile import ZipFile

import torch
from torch import Tensor

from fsl_core.data.download import fetch, reading
from fsl_core.errors import DataError, SettingError
from fsl_core.files import fingerprint

_CLINC_SPLITS = {"train": slice(90), "validation": slice(90, 110), "test": slice(110, 150)}
_FEWJOINT_FOLDERS = {
    "train": ("train/",),
    "validation": ("dev/support/", "dev/correct/"),
    "test": ("test/support/", "test/correct/"),
}
_FEWJOINT_LEAST = 20  # enough for 10 shots and 10 queries


@dataclass(frozen=True)
class LabelledTexts:
    """One split of a text data set. `from_classes` makes it from a dictionary of each class's texts."""

    texts: tuple[str, ...]
    labels: Tensor  # the position of each text's class in `classes`
    classes: tuple[str, ...]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint("\n".join(self.texts), self.labels.numpy().tobytes())

    @classmethod
    def from_classes(cls, examples: Mapping[str, Sequence[str]]) -> LabelledTexts:
        labels = torch.tensor([label for label, texts in enumerate(examples.values()) for _ in texts])
        return cls(tuple(text for texts in examples.values() for text in texts), labels, tuple(examples))


@cache
def load_clinc150(split: str) -> LabelledTexts:
    """90, 20 or 40 of the 150 intents. They are dealt in the order of their names' hashes, so the split is fixed."""
    [path] = fetch("clinc150/data_full.json")
    with reading(path):
        parts = json.loads(path.read_bytes())
    examples = defaultdict(list)
    for text, intent in parts["train"] + parts["val"] + parts["test"]:
        examples[intent].append(text)
    intents = sorted(examples, key=fingerprint)[_CLINC_SPLITS[split]]
    return LabelledTexts.from_classes({intent: examples[intent] for intent in sorted(intents)})


@cache
def load_fewjoint(split: str) -> LabelledTexts:
    """FewJoint's own split by domain. A class is a (domain, intent) pair with at least 20 different utterances."""
    [path] = fetch("fewjoint/FewJoint.zip")
    folders = tuple(f"FewJoint/SMP_Final_Origin2_10/{folder}" for folder in _FEWJOINT_FOLDERS[split])
    examples: dict[str, set[str]] = defaultdict(set)
    with reading(path), ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith(folders) and name.endswith(".json"):
                for row in json.loads(archive.read(name)):
                    examples[f"{row['domain']}/{row['intent']}"].add(row["text"])
    return LabelledTexts.from_classes(
        {name: sorted(texts) for name, texts in sorted(examples.items()) if len(texts) >= _FEWJOINT_LEAST}
    )


Loader = Callable[[str], LabelledTexts]
_BENCHMARKS: dict[str, Loader] = {"clinc150": load_clinc150, "fewjoint": load_fewjoint}
INTENT_LOADERS = dict(_BENCHMARKS)  # readers add their own


def load_intents(dataset: str, split: str) -> LabelledTexts:
    if dataset not in INTENT_LOADERS:
        raise DataError(f"there is no data set {dataset!r}: INTENT_LOADERS has {', '.join(INTENT_LOADERS)}")
    return _BENCHMARKS[dataset](split) if dataset in _BENCHMARKS else _own_splits(INTENT_LOADERS[dataset])[split]


@cache
def _own_splits(loader: Loader) -> dict[str, LabelledTexts]:
    if hasattr(loader, "cache_clear"):  # or it would hide a change to its files
        loader.cache_clear()
    splits = {split: loader(split) for split in ("train", "validation", "test")}
    classes = {split: {str(name).strip().casefold() for name in data.classes} for split, data in splits.items()}
    for first, second in combinations(splits, 2):
        if shared := sorted(classes[first] & classes[second]):
            raise SettingError(
                f"the {first} and {second} splits share {len(shared)} of their classes, such as {shared[0]!r}. "
                "A few-shot score means nothing unless its classes are unseen: give each class to one split."
            )
    return splits


def forget_own_intents() -> None:
    """Have the reader's data sets read again when they are next needed."""
    _own_splits.cache_clear()
    if taken := [name for name, loader in _BENCHMARKS.items() if INTENT_LOADERS.get(name) is not loader]:
        raise SettingError(
            f"{taken[0]!r} names a benchmark, whose stored runs would answer. Give your data another name."
        )


@cache
def load_intent_split(dataset: str, part: str) -> LabelledTexts:
    """`train`, `train_5`, `train_10`, `valid` or `test` of BANKING77 or CLINC150, as Zhang et al. fixed them."""
    paths = fetch(f"intents/{dataset}/{part}/seq.in", f"intents/{dataset}/{part}/label")
    examples = defaultdict(list)
    for text, label in zip(*(path.read_text("utf-8").splitlines() for path in paths), strict=True):
        examples[label].append(text)
    return LabelledTexts.from_classes(dict(sorted(examples.items())))


@cache
def load_intent_pool(dataset: str) -> LabelledTexts:
    """The training texts that are in none of the other splits."""
    whole, *others = (load_intent_split(dataset, part) for part in ("train", "train_5", "train_10", "valid", "test"))
    taken = {text.casefold() for split in others for text in split.texts}
    rows = [row for row, text in enumerate(whole.texts) if text.casefold() not in taken]
    return LabelledTexts(tuple(whole.texts[row] for row in rows), whole.labels[rows], whole.classes)


@cache
def load_sst2(part: str) -> LabelledTexts:
    """`train`, `dev` or `test` of the two-class Stanford Sentiment Treebank (Socher et al. 2013)."""
    [path] = fetch(f"sst2/{part}.tsv")
    texts, labels = zip(*(line.rsplit("\t", 1) for line in path.read_text("utf-8").splitlines()), strict=True)
    return LabelledTexts(texts, torch.tensor(list(map(int, labels))), ("negative", "positive"))


def load_out_of_scope(split: str) -> list[str]:
    """CLINC150's `valid` or `test` queries that fit none of its intents."""
    [path] = fetch("clinc150/data_full.json")
    return [text for text, _ in json.loads(path.read_bytes())["oos_val" if split == "valid" else "oos_test"]]
