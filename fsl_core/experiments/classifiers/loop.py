"""What a pool of unlabelled texts is worth to `TextClassifier`: learning from it, and picking from it. And strays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, cast

import numpy as np
from pydantic import PositiveInt

from fsl_core.classifiers.base import NONE_OF_THESE
from fsl_core.classifiers.text.named_encoder import NamedEncoder
from fsl_core.classifiers.texts import AUTO
from fsl_core.data.episodes import class_members, draw
from fsl_core.data.texts import LabelledTexts, load_intent_pool, load_intent_split, load_out_of_scope
from fsl_core.experiments.classifiers.texts import (
    BEST,
    CONFIGURATIONS,
    DATASETS,
    DEFAULTS,
    Dataset,
    Drawn,
    Remembering,
    Split,
    calibration_error,
    examples_and_queries,
)
from fsl_core.experiments.plan import Plan
from fsl_core.experiments.tables import Row
from fsl_core.files import fingerprint
from fsl_core.runs.records import Outcome, Protocol

PoolKind = Literal["natural", "skewed", "out of scope"]
POOLS: dict[PoolKind, str] = {
    "natural": f"{DEFAULTS}, with a pool",
    "skewed": f"{DEFAULTS}, with a skewed pool",
    "out of scope": f"{DEFAULTS}, with a pool two thirds out of scope",
}
BEST_WITH_POOL, PICKED, AT_RANDOM = f"{BEST}, with a pool", "Picked by to_label", "Picked at random"
TABLES: dict[Split, str] = {"test": "own-texts-loop", "valid": "own-texts-loop-validation"}
_SKEW = 1.5  # a class's share falls as this power of its rank, until the class runs out of texts
_ROUNDS = 6


def _part(data: LabelledTexts, rows: Sequence[int] | np.ndarray) -> tuple[list[str], np.ndarray]:
    return [data.texts[row] for row in rows], np.array(data.classes)[data.labels.numpy()[rows]]


def _scored(classifier: Remembering, texts: list[str], truth: np.ndarray) -> tuple[float, float]:
    """Accuracy and calibration error. A query that gets no answer counts as wrong."""
    answers = classifier.answers(texts)
    right = answers.label.fillna("").to_numpy() == truth
    return 100 * right.mean(), calibration_error(answers.probability.fillna(0).to_numpy(), right)


def _outcome(values: Mapping[str, Sequence[float]], classifier: Remembering, *data: LabelledTexts) -> Outcome:
    rounded = {name: [round(float(x), 4) for x in scores] for name, scores in values.items()}
    precision = cast(NamedEncoder, classifier._encoder).loaded().precision
    return Outcome(rounded, fingerprint(*(part.fingerprint for part in data)), precision)


class PoolGain(Protocol[None]):
    """The same examples, with and without a pool that holds no query."""

    dataset: Dataset | Drawn
    shots: Literal[5, 8, 10]
    split: Split
    pool: PoolKind
    size: PositiveInt  # of the pool, at most
    draws: PositiveInt  # of the pool, and of the examples where they are not fixed
    encoder: str
    named: bool = False

    def measure(self, model: None) -> Outcome:
        random, scores = np.random.default_rng(0), []
        classifier = Remembering(self.encoder, "kernel", "labels" if self.named else None, "cpu")
        for _ in range(self.draws):
            examples, pool, queries = self.drawn(random)
            without, _error = _scored(classifier.fit(*examples), *queries)
            accuracy, error = _scored(classifier.fit(*examples, unlabelled=pool), *queries)
            scores.append((accuracy, accuracy - without, error))
        values = dict(zip(("accuracy", "gain", "calibration error"), zip(*scores, strict=True), strict=True))
        return _outcome(values, classifier, *examples_and_queries(self.dataset, self.shots, self.split))

    def drawn(
        self, random: np.random.Generator
    ) -> tuple[tuple[list[str], np.ndarray], list[str], tuple[list[str], np.ndarray]]:
        given, asked = examples_and_queries(self.dataset, self.shots, self.split)
        queries = np.arange(len(asked.texts))
        if self.dataset in DATASETS:
            return _part(given, np.arange(len(given.texts))), self._intent_pool(random), _part(asked, queries)
        examples = np.concatenate([draw(random, rows, self.shots) for rows in class_members(given.labels)])
        others = np.setdiff1d(np.arange(len(given.texts)), examples)
        pool = draw(random, others, min(self.size, len(others) // (2 if given is asked else 1)))
        queries = np.setdiff1d(others, pool) if given is asked else queries
        return _part(given, examples), _part(given, pool)[0], _part(asked, queries)

    def _intent_pool(self, random: np.random.Generator) -> list[str]:
        """Texts out of scope come from the other data set."""
        own, other = (load_intent_pool(name) for name in sorted(DATASETS, key=lambda name: name != self.dataset))
        strays = 2 * self.size // 3 if self.pool == "out of scope" else 0
        ranks = 1 + random.permutation(len(own.classes))[own.labels.numpy()]
        waits = -np.log(random.random(len(own.texts))) * ranks ** (_SKEW if self.pool == "skewed" else 0)
        foreign = draw(random, np.arange(len(other.texts)), strays)
        return [*_part(own, waits.argsort()[: self.size - strays])[0], *_part(other, foreign)[0]]


class Picking(Protocol[None]):
    """From two examples a class to five on average, in six rounds. The head does not learn from the pool."""

    dataset: Dataset
    split: Split
    at_random: bool
    size: PositiveInt
    draws: PositiveInt

    def measure(self, model: None) -> Outcome:
        given, asked = examples_and_queries(self.dataset, 5, self.split)
        source, classifier, scores = load_intent_pool(self.dataset), Remembering(AUTO, device="cpu"), []
        for number in range(self.draws):
            random = np.random.default_rng(number)
            examples = np.concatenate([draw(random, rows, 2) for rows in class_members(given.labels)])
            classifier.fit(*_part(given, examples))
            pool, labels = _part(source, draw(random, np.arange(len(source.texts)), self.size))
            for part in np.array_split(np.arange(3 * len(given.classes)), _ROUNDS):  # the pool is in random order
                picks = part if self.at_random else classifier.to_label(pool, len(part)).index.to_numpy()
                classifier.partial_fit([pool[row] for row in picks], labels[picks])
            scores.append(_scored(classifier, *_part(asked, np.arange(len(asked.texts))))[0])
        return _outcome({"accuracy": scores}, classifier, given, asked, source)


class Strays(Protocol[None]):
    """The percentages that `answers` marks "none of these": of the queries, and of CLINC150's out-of-scope ones."""

    dataset: Dataset
    shots: Literal[5, 10]
    split: Split

    def measure(self, model: None) -> Outcome:
        given, asked = (load_intent_split(self.dataset, part) for part in (f"train_{self.shots}", self.split))
        classifier = Remembering(AUTO, device="cpu").fit(*_part(given, np.arange(len(given.texts))))
        queries = {"in scope, marked": asked.texts, "out of scope, marked": load_out_of_scope(self.split)}
        marked = {name: classifier.answers(texts).status == NONE_OF_THESE for name, texts in queries.items()}
        return _outcome({name: [100 * x.mean()] for name, x in marked.items()}, classifier, given, asked)


def loop_rows(plan: Plan) -> list[Row]:
    """Nothing here is trained, so the smoke budget has no rows."""
    return plan.sized([row for split in TABLES for row in (*_pool_rows(split), *_other_rows(split))], smoke=[])


def _pool_rows(split: Split) -> Iterator[Row]:
    def rows(name: str, test: PoolGain) -> Iterator[Row]:
        for metric in ("accuracy", "gain", "calibration error"):
            yield Row(TABLES[split], name, f"{test.dataset} {test.shots}-shot", (), test, metric)

    for dataset in DATASETS:
        test = PoolGain(
            version=1, dataset=dataset, shots=5, split=split, pool="natural", size=4000, draws=3, encoder=AUTO
        )
        for kind, name in POOLS.items():
            yield from rows(name, test.changed(pool=kind))
        if split == "test":
            yield from rows(POOLS["natural"], test.changed(shots=10))
            for shots in (5, 10):
                yield from rows(BEST_WITH_POOL, test.changed(shots=shots, draws=1, **CONFIGURATIONS[BEST]))
    unseen = {"SST-2": 8, "electronics.t4": 8, "FewJoint": 5} if split == "test" else {}
    for other, shots in unseen.items():
        yield from rows(POOLS["natural"], test.changed(dataset=other, shots=shots, size=2000, draws=8))


def _other_rows(split: Split) -> Iterator[Row]:
    for dataset in DATASETS:
        for name in (AT_RANDOM, PICKED) if split == "test" else ():
            picking = Picking(version=1, dataset=dataset, split=split, at_random=name == AT_RANDOM, size=4000, draws=3)
            yield Row(TABLES[split], name, f"{dataset}, 2 to 5 a class", (), picking)
        strays = Strays(version=1, dataset=dataset, shots=10, split=split)
        for test in (strays.changed(shots=5), strays):
            for metric in ("in scope, marked", "out of scope, marked"):
                yield Row(TABLES[split], DEFAULTS, f"{dataset} {test.shots}-shot", (), test, metric)
