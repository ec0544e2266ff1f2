"""`TextClassifier` against ONNX Runtime, sentence-transformers and SetFit; and both classifiers' own pace."""

import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.peers import OnnxExport, Predict, trained_setfit, with_our_head
from benchmarks.timing import Race, in_turns, timed, typical
from fsl_core import GlyphClassifier, TextClassifier
from fsl_core.classifiers.text.encoder_files import load_sentence_transformer
from fsl_core.classifiers.text.encoders import MINILM
from fsl_core.classifiers.text.languages import ENGLISH, language
from fsl_core.data.arsc import load_arsc_targets
from fsl_core.data.own_drawings import STROKES, draw_character
from fsl_core.data.texts import LabelledTexts, load_intent_split
from fsl_core.experiments.classifiers.damage import DAMAGES, placed
from fsl_core.hardware import CPU

_SETFIT_STEPS = 400
_FIRST_ANSWER = "import sys, time; {}.predict([sys.argv[2]]); print(time.process_time())"
_OPEN_OURS = "from fsl_core import TextClassifier; TextClassifier.load(sys.argv[1], 'cpu')"
_OPEN_SETFIT = "from setfit import SetFitModel; SetFitModel.from_pretrained(sys.argv[1], device='cpu')"


def _rows(data: LabelledTexts, rows: list[int]) -> LabelledTexts:
    return LabelledTexts(tuple(data.texts[row] for row in rows), data.labels[rows], data.classes)


def _spread(data: LabelledTexts, count: int) -> LabelledTexts:
    """Evenly spaced rows, since the data lie class by class."""
    return _rows(data, np.linspace(0, len(data.texts) - 1, count).astype(int).tolist())


def _english(data: LabelledTexts) -> LabelledTexts:
    return _rows(data, [row for row, text in enumerate(data.texts) if language(text) == ENGLISH])


def _intents() -> tuple[LabelledTexts, LabelledTexts]:
    return load_intent_split("BANKING77", "train_5"), load_intent_split("BANKING77", "test")


def _reviews() -> tuple[LabelledTexts, LabelledTexts]:
    task = load_arsc_targets()["electronics.t4"]
    return _english(task.pool), _english(task.queries)  # a few are Spanish, which we would refuse


def _fitted(examples: LabelledTexts, encoder: str = MINILM) -> TextClassifier:
    return TextClassifier(encoder, device="cpu").fit(examples.texts, examples.labels)


def _accuracy(predict: Predict, test: LabelledTexts) -> float:
    return float(100 * np.mean(np.asarray(predict(list(test.texts))) == test.labels.numpy()))


def _accuracies(ours: float, theirs: float) -> str:
    return f"accuracy {ours:.1f}% and {theirs:.1f}%" + ", over half a point behind" * (ours < theirs - 0.5)


def races() -> Iterator[Race]:
    yield from _many_queries(*_intents(), 3000, "short texts")
    yield from _many_queries(*_reviews(), 300, "reviews")
    yield _one_query(*_intents())
    yield from _against_setfit(*_intents())


def _many_queries(examples: LabelledTexts, test: LabelledTexts, count: int, kind: str) -> Iterator[Race]:
    """Accuracy is that of the whole test set."""
    ours = _fitted(examples).predict
    peers = {key: with_our_head(OnnxExport(key == "tokens"), examples) for key in ("characters", "tokens")}
    queries, accuracy = _spread(test, count).texts, _accuracy(ours, test)
    our_time, *their_times = in_turns(*(partial(side, queries) for side in (ours, *peers.values())))
    against = f"ONNX Runtime {version('onnxruntime')} int8"
    for (key, peer), theirs in zip(peers.items(), their_times, strict=True):
        work = f"Predict {count:,} {kind}, peer sorts by {key}"
        yield Race(work, against, our_time, theirs, _accuracies(accuracy, _accuracy(peer, test)))


def _each_alone(predict: Predict, queries: Sequence[str]) -> list[float]:
    return [timed(partial(predict, [query]))[1] for query in queries]


def _one_query(examples: LabelledTexts, test: LabelledTexts) -> Race:
    """The median of 300. The sides take turns of 30, so that each finds its own weights in the processor's cache."""
    model = load_sentence_transformer(MINILM, CPU)
    encode = partial(model.encode, show_progress_bar=False)
    ours, peer = _fitted(examples).predict, with_our_head(lambda texts: np.asarray(encode(list(texts))), examples)
    our_times, their_times = list[float](), list[float]()
    for queries in batched(_spread(test, 300).texts, 30, strict=True):
        our_times += _each_alone(ours, queries)
        their_times += _each_alone(peer, queries)
    against = f"sentence-transformers {version('sentence-transformers')}"
    check = _accuracies(_accuracy(ours, test), _accuracy(peer, test))
    return Race("One query", against, statistics.median(our_times), statistics.median(their_times), check)


def _first_answer(opening: str, saved: Path, query: str) -> float:
    script = _FIRST_ANSWER.format(opening)
    return float(subprocess.check_output([sys.executable, "-c", script, saved, query]).splitlines()[-1])


def _against_setfit(examples: LabelledTexts, test: LabelledTexts) -> Iterator[Race]:
    """SetFit's steps are alike, so some stand for all. `whole_setfit` runs them all."""
    peer, seconds, share = trained_setfit(examples, _SETFIT_STEPS)
    against, theirs = f"SetFit {version('setfit')}", _accuracy(peer.predict, test)
    ours = _fitted(examples)
    check = _accuracies(_accuracy(ours.predict, test), theirs)

    with TemporaryDirectory() as folder:
        sides = (_OPEN_OURS, Path(folder, "ours")), (_OPEN_SETFIT, Path(folder, "theirs"))
        ours.save(sides[0][1])
        peer.save_pretrained(str(sides[1][1]))
        times = [[_first_answer(*side, test.texts[0]) for side in sides] for _ in range(5)]
    our_time, their_time = np.median(times, axis=0).tolist()
    yield Race("New process to first answer, from a saved classifier", against, our_time, their_time, check)

    for encoder, name in ((MINILM, "on all-MiniLM-L6-v2"), ("auto", "with our default encoders")):
        check = _accuracies(_accuracy(_fitted(examples, encoder).predict, test), theirs)
        check += f"; SetFit ran {share:.0%} of its steps, and its time is scaled up"
        our_time = typical(partial(_fitted, examples, encoder))
        yield Race(f"Fit BANKING77 5-shot, {name}", against, our_time, seconds / share, check)


def whole_setfit() -> Iterator[dict[str, Any]]:
    examples, test = _intents()
    load_sentence_transformer(MINILM, CPU)  # so that it is downloaded
    peer, seconds, _ = trained_setfit(examples)
    yield {"seconds": seconds, "accuracy": _accuracy(peer.predict, test)}


def _pace(classifier: TextClassifier | GlyphClassifier, inputs: Sequence[Any]) -> dict[str, float]:
    alone = statistics.median(_each_alone(classifier.predict, inputs[:: len(inputs) // 50]))
    return {"each second": len(inputs) / timed(partial(classifier.predict, inputs))[1], "alone": alone}


def pace() -> Iterator[dict[str, Any]]:
    """With every setting at its default."""
    for kind, (examples, test), count in (("Short texts", _intents(), 1500), ("Reviews", _reviews(), 150)):
        classifier = _fitted(_spread(examples, min(count, len(examples.texts))), "auto")
        yield {"inputs": kind, "encoder": classifier.encoder_, **_pace(classifier, _spread(test, count).texts)}

    names, random = list(STROKES), np.random.default_rng(0)
    drawings = [draw_character(names[hand % len(names)], hand) for hand in range(300)]
    glyphs = GlyphClassifier("cpu").fit(drawings[: 5 * len(names)], names * 5)
    yield {"inputs": "Clean drawings", "encoder": "the cosine network", **_pace(glyphs, drawings)}
    kinds = list(DAMAGES.values())
    scans = [kinds[row % len(kinds)](placed(drawing, random), random) for row, drawing in enumerate(drawings)]
    yield {"inputs": "Scans and phone pictures", "encoder": "the cosine network", **_pace(glyphs, scans)}
