"""`TextClassifier` on the fixed few-shot splits of BANKING77 and CLINC150, with all classes at once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveInt
from sklearn.metrics import roc_auc_score
from torch import Tensor

from fsl_core.classifiers.base import Stored
from fsl_core.classifiers.text_encoders import DEFAULT
from fsl_core.classifiers.texts import HeadName, TextClassifier
from fsl_core.config import Budget
from fsl_core.data.texts import load_intent_split, load_out_of_scope
from fsl_core.episodes import draw
from fsl_core.experiments.tables import Row
from fsl_core.files import fingerprint
from fsl_core.hardware import encoder_precision
from fsl_core.records import Outcome, Protocol

MPNET = "sentence-transformers/all-mpnet-base-v2"
DEFAULTS, BEST = "Defaults: all-MiniLM-L6-v2", "all-mpnet-base-v2, labels as descriptions"
CONFIGURATIONS: dict[str, dict[str, Any]] = {
    DEFAULTS: {},
    "Labels as descriptions": {"named": True},
    "Mean head": {"head": "mean"},
    "Routing head": {"head": "routing"},
    "Gaussian head": {"head": "gaussian"},
    "Induction Network": {"head": "induction"},
    "all-mpnet-base-v2": {"encoder": MPNET},
    BEST: {"encoder": MPNET, "named": True},
}
Dataset = Literal["BANKING77", "CLINC150"]
Split = Literal["valid", "test"]
DATASETS: tuple[Dataset, ...] = "BANKING77", "CLINC150"
_TABLES: dict[str, Split] = {"own-texts": "test", "own-texts-validation": "valid"}
_BINS = 15


@lru_cache(maxsize=1)
def _remembered(encoder: str) -> dict[str, Tensor]:
    return {}


class _Remembering(TextClassifier):
    """Encodes each text once, however many heads and subsets are scored."""

    def _encode(self, inputs: Sequence[str]) -> Stored:
        known = _remembered(self.encoder_)
        if new := [text for text in inputs if text not in known]:
            known.update(zip(new, super()._encode(new)["vectors"], strict=True))
        return {"vectors": torch.stack([known[text] for text in inputs])}


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error of the top class, over equal-width bins."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


class OwnTexts(Protocol):
    dataset: Dataset
    shots: Literal[5, 10]
    split: Split
    encoder: str = DEFAULT
    head: HeadName = "kernel"
    named: bool = False  # each label's words are its description
    classes: PositiveInt | None = None  # a random subset of this size, in place of all the classes
    subsets: PositiveInt = 1  # whose queries are pooled

    def measure(self, model: None) -> Outcome:
        examples, queries = (load_intent_split(self.dataset, part) for part in (f"train_{self.shots}", self.split))
        classifier = _Remembering(self.encoder, self.head, "labels" if self.named else None, "cpu")
        random, names, results = np.random.default_rng(0), np.array(examples.classes), []
        for _ in range(self.subsets):
            chosen = draw(random, np.arange(len(names)), self.classes or len(names))
            (texts, labels), (asked, truth) = (
                (np.array(part.texts)[rows], names[part.labels.numpy()[rows]])
                for part in (examples, queries)
                for rows in [np.isin(part.labels, chosen)]
            )
            answers = classifier.fit(texts, labels).answers(asked)
            results.append((answers.probability.to_numpy(), answers.label.to_numpy() == truth))
        confidence, right = map(np.concatenate, zip(*results, strict=True))
        values = {"accuracy": 100 * right.mean(), "calibration error": calibration_error(confidence, right)}
        if self.dataset == "CLINC150" and not self.classes:
            novelty = np.concatenate([answers.novelty, classifier.novelty(load_out_of_scope(self.split))])
            values["out-of-scope AUROC"] = roc_auc_score(np.arange(len(novelty)) >= len(answers), novelty)
        data = fingerprint(examples.fingerprint, queries.fingerprint)
        precision = "float32" if self.head == "induction" else encoder_precision(torch.device("cpu"))
        return Outcome({name: [round(float(value), 4)] for name, value in values.items()}, data, precision)


def own_text_rows(budget: Budget = "book") -> list[Row]:
    rows, classes = [], 2 if budget == "smoke" else None
    for table, split in _TABLES.items():
        for name, fields in CONFIGURATIONS.items():
            for dataset in DATASETS[: 1 if fields.get("head") == "induction" else None]:  # CLINC150 trained it
                for shots in (5, 10):
                    test = OwnTexts(version=1, dataset=dataset, shots=shots, split=split, classes=classes, **fields)
                    rows.append(Row(table, name, f"{dataset} {shots}-shot", (), test))
    if budget == "smoke":
        return rows
    for dataset in DATASETS:
        for classes, subsets in ((2, 100), (20, 10), (None, 1)):
            test = OwnTexts(version=1, dataset=dataset, shots=10, split="test", classes=classes, subsets=subsets)
            setting = f"{dataset} 10-shot" + (f", {classes} classes" if classes else "")
            rows.append(Row("own-texts", DEFAULTS, setting, (), test, "calibration error"))
    return [*rows, Row("own-texts", DEFAULTS, setting, (), test, "out-of-scope AUROC")]
