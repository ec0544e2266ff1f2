"""`TextClassifier` on intents with all classes at once, on sentiment, and on Chinese."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal, cast

import numpy as np
import torch
from pydantic import PositiveInt
from sklearn.metrics import roc_auc_score
from torch import Tensor

from fsl_core.classifiers.text.encoders import MINILM, MULTILINGUAL, english_words
from fsl_core.classifiers.text.languages import ENGLISH, language
from fsl_core.classifiers.text.named_encoder import NamedEncoder
from fsl_core.classifiers.texts import AUTO, HeadName, TextClassifier
from fsl_core.data.arsc import load_arsc_targets
from fsl_core.data.episodes import class_members, draw
from fsl_core.data.texts import LabelledTexts, load_fewjoint, load_intent_split, load_out_of_scope, load_sst2
from fsl_core.experiments.plan import Plan
from fsl_core.experiments.tables import Row
from fsl_core.files import fingerprint
from fsl_core.runs.records import Outcome, Protocol

MPNET = "sentence-transformers/all-mpnet-base-v2"
DEFAULTS, SMALLEST, BEST = "Defaults", "all-MiniLM-L6-v2", "all-mpnet-base-v2, labels as descriptions"
CONFIGURATIONS: dict[str, dict[str, Any]] = {
    DEFAULTS: {"encoder": AUTO},
    "Labels as descriptions": {"encoder": AUTO, "named": True},
    "Mean head": {"encoder": AUTO, "head": "mean"},
    "Routing head": {"encoder": AUTO, "head": "routing"},
    "Gaussian head": {"encoder": AUTO, "head": "gaussian"},
    "Induction Network": {"head": "induction"},
    SMALLEST: {},
    "all-mpnet-base-v2": {"encoder": MPNET},
    BEST: {"encoder": MPNET, "named": True},
}
Dataset = Literal["BANKING77", "CLINC150"]
Drawn = Literal["SST-2", "electronics.t4", "FewJoint"]  # they have no fixed examples
Split = Literal["valid", "test"]
DATASETS: tuple[Dataset, ...] = "BANKING77", "CLINC150"
_TABLES: dict[str, Split] = {"own-texts": "test", "own-texts-validation": "valid"}
_SENTIMENT: dict[Split, tuple[Drawn, ...]] = {"test": ("SST-2", "electronics.t4"), "valid": ("SST-2",)}
_BINS, _DRAWS = 15, 12


@lru_cache(maxsize=5)
def _remembered(encoder: str) -> dict[str, Tensor]:
    return {}


class Remembering(TextClassifier):
    """Encodes each text once, however many heads and subsets are scored."""

    def _vectors_of(self, texts: Sequence[str], name: str) -> Tensor:
        known = _remembered(name)
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, super()._vectors_of(new, name), strict=True))
        return torch.stack([known[text] for text in texts])


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error of the top class, over equal-width bins."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def examples_and_queries(dataset: Dataset | Drawn, shots: int, split: Split) -> tuple[LabelledTexts, LabelledTexts]:
    if dataset == "SST-2":
        return load_sst2("train"), load_sst2("dev" if split == "valid" else "test")
    if dataset == "FewJoint":
        return (both := load_fewjoint("validation" if split == "valid" else "test")), both
    if dataset in DATASETS:
        return load_intent_split(dataset, f"train_{shots}"), load_intent_split(dataset, split)
    task = load_arsc_targets()[dataset]  # for testing only
    return task.pool, task.queries


class OwnTexts(Protocol[None]):
    """A query that gets no answer counts as wrong."""

    dataset: Dataset | Drawn
    shots: Literal[5, 8, 10]
    split: Split
    encoder: str = MINILM
    head: HeadName = "kernel"
    named: bool = False  # each label's words are its description
    classes: PositiveInt | None = None  # a random subset of this size, in place of all the classes
    subsets: PositiveInt = 1  # of the classes, whose queries are pooled; or draws of the examples, each with a score

    def measure(self, model: None) -> Outcome:
        examples, queries = examples_and_queries(self.dataset, self.shots, self.split)
        classifier = Remembering(self.encoder, self.head, "labels" if self.named else None, "cpu")
        names, results, balanced = np.array(examples.classes), [], []
        for given, asked in self._rows(examples, queries):
            classifier.fit([examples.texts[row] for row in given], names[examples.labels.numpy()[given]])
            answers = classifier.answers([queries.texts[row] for row in asked])
            truth, labels = names[queries.labels.numpy()[asked]], answers.label.fillna("").to_numpy()
            results.append((answers.probability.fillna(0).to_numpy(), labels == truth))
            balanced.append(np.mean([np.mean(labels[truth == name] == name) for name in set(truth)]))
        confidence, right = map(np.concatenate, zip(*results, strict=True))
        values = {"accuracy": [100 * right.mean()], "calibration error": [calibration_error(confidence, right)]}
        if self.dataset not in DATASETS:
            values["accuracy"] = [100 * right.mean() for _, right in results]
            values["balanced accuracy"] = [100 * score for score in balanced]
        if self.dataset == "CLINC150" and not self.classes:
            novelty = np.concatenate([answers.novelty, classifier.answers(load_out_of_scope(self.split)).novelty])
            outside = np.arange(len(novelty)) >= len(answers)
            values["out-of-scope AUROC"] = [roc_auc_score(outside, np.nan_to_num(novelty, nan=1))]
        data = fingerprint(examples.fingerprint, queries.fingerprint)
        precision = cast(NamedEncoder, classifier._encoder).loaded().precision
        return Outcome({name: [round(float(x), 4) for x in scores] for name, scores in values.items()}, data, precision)

    def _rows(self, examples: LabelledTexts, queries: LabelledTexts) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        random, classes = np.random.default_rng(0), np.arange(len(examples.classes))
        for _ in range(self.subsets):
            if self.dataset in DATASETS:
                chosen = draw(random, classes, self.classes or len(classes))
                yield np.flatnonzero(np.isin(examples.labels, chosen)), np.flatnonzero(np.isin(queries.labels, chosen))
            else:
                given = np.concatenate([draw(random, rows, self.shots) for rows in class_members(examples.labels)])
                yield given, np.setdiff1d(np.arange(len(queries.texts)), given if queries is examples else [])


class LanguageGuard(Protocol[None]):
    """The percentage of English queries that the default classifier takes for another language."""

    dataset: Dataset
    split: Split

    def measure(self, model: None) -> Outcome:
        queries = load_intent_split(self.dataset, self.split)
        share = np.mean([language(text, english=english_words()) != ENGLISH for text in queries.texts])
        return Outcome({"taken for another language": [round(100 * float(share), 4)]}, queries.fingerprint)


def own_text_rows(plan: Plan) -> list[Row]:
    rows, classes = [], plan.sized(None, smoke=2)
    for table, split in _TABLES.items():
        for name, fields in CONFIGURATIONS.items():
            for dataset in DATASETS[: 1 if fields.get("head") == "induction" else None]:  # CLINC150 trained it
                for shots in (5, 10):
                    test = OwnTexts(version=2, dataset=dataset, shots=shots, split=split, classes=classes, **fields)
                    rows.append(Row(table, name, f"{dataset} {shots}-shot", (), test))
    return plan.sized([*rows, *_drawn_rows(), *_rows_on_the_defaults()], smoke=rows)


def _drawn_rows() -> Iterator[Row]:
    for table, split in _TABLES.items():
        for dataset in _SENTIMENT[split]:
            for name in (DEFAULTS, SMALLEST):
                test = OwnTexts(
                    version=2, dataset=dataset, shots=8, split=split, subsets=_DRAWS, **CONFIGURATIONS[name]
                )
                yield Row(table, name, f"{dataset} 8-shot", (), test)
                if (name, split) == (DEFAULTS, "test"):
                    yield Row(table, name, f"{dataset} 8-shot", (), test, "calibration error")
    for name, encoder in {DEFAULTS: AUTO, "Multilingual encoder": MULTILINGUAL}.items():
        test = OwnTexts(version=2, dataset="FewJoint", shots=5, split="test", subsets=_DRAWS, encoder=encoder)
        yield Row("own-texts", name, "FewJoint 5-shot", (), test)


def _rows_on_the_defaults() -> Iterator[Row]:
    for dataset in DATASETS:
        guard = LanguageGuard(version=1, dataset=dataset, split="test")
        yield Row("own-texts", DEFAULTS, f"{dataset} queries", (), guard, "taken for another language")
        whole = OwnTexts(version=2, dataset=dataset, shots=10, split="test", encoder=AUTO)
        for classes, subsets in ((2, 100), (20, 10), (None, 1)):
            setting = f"{dataset} 10-shot" + (f", {classes} classes" if classes else "")
            test = whole.changed(classes=classes, subsets=subsets)
            yield Row("own-texts", DEFAULTS, setting, (), test, "calibration error")
    yield Row("own-texts", DEFAULTS, "CLINC150 10-shot", (), whole, "out-of-scope AUROC")
