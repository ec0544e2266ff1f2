"""What both classifiers promise, under every head."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fsl_core import GlyphClassifier, TextClassifier
from fsl_core.data.own_drawings import STROKES, draw_character
from fsl_core.data.own_sentences import SUPPORT
from fsl_core.errors import InputError, LabelWarning, UnusableError

TEXTS = [texts[:8] for texts in list(SUPPORT.values())[:4]]
DRAWINGS = [[draw_character(name, hand) for hand in range(8)] for name in list(STROKES)[:4]]
KINDS = {
    **{head: (TextClassifier(head=head), TEXTS) for head in ("kernel", "mean", "routing", "gaussian", "induction")},
    "glyphs": (GlyphClassifier(), DRAWINGS),
}
both = pytest.mark.parametrize("kind", ["kernel", "glyphs"])
every = pytest.mark.parametrize("kind", KINDS)


def task(kind, names="abc", shots=(5, 5, 5)):
    """An unfitted classifier, its examples and labels, and three queries of each class."""
    classifier, classes = KINDS[kind]
    examples = [x for inputs, count in zip(classes, shots, strict=False) for x in inputs[:count]]
    labels = [name for name, count in zip(names, shots, strict=True) for _ in range(count)]
    return clone(classifier), examples, labels, [x for inputs in classes[: len(names)] for x in inputs[5:]]


@every
@pytest.mark.parametrize("shots", [(5, 5, 5), (5, 1, 2), (1, 1, 1)])
def test_it_learns_and_predict_agrees_with_predict_proba(kind, shots):
    classifier, examples, labels, queries = task(kind, shots=shots)
    probabilities, predicted = classifier.fit(examples, labels).predict_proba(queries), classifier.predict(queries)
    assert_allclose(probabilities.sum(1), 1)
    assert_array_equal(predicted, classifier.classes_[probabilities.argmax(1)])
    assert np.mean(predicted == np.repeat(list("abc"), 3)) >= (0.5 if kind == "induction" or 1 in shots else 0.85)
    expected = {"label": predicted, "probability": probabilities.max(1), "novelty": classifier.novelty(queries)}
    answers = classifier.answers(queries)
    pd.testing.assert_frame_equal(answers.drop(columns="status"), pd.DataFrame(expected))
    assert set(answers.status) == {"ok"} or kind == "induction"  # whose vectors are the least steady


@both
@pytest.mark.parametrize("names", [["自行车", "NA", "007"], [700, -3, 12], [2.5, 0.5, 1.0], [True, False]])
def test_labels_come_back_as_given_and_survive_saving(kind, names, tmp_path):
    classifier, examples, labels, _ = task(kind, names, [2] * len(names))
    classifier.fit(examples, pd.Series(labels, index=range(50, 50 + len(labels)))).save(tmp_path / "saved")
    for fitted in (classifier, type(classifier).load(tmp_path / "saved", device="cpu")):
        assert [(type(x), x) for x in fitted.predict(examples).tolist()] == [(type(x), x) for x in labels]


@both
@pytest.mark.parametrize("names", [["a", "b"], [2**60 + 1, 7], [2.0, 1.0], [True, False]])
def test_an_unusable_row_gets_a_status_and_the_others_their_answers(kind, names, monkeypatch):
    classifier, examples, labels, queries = task(kind, names, (3, 3))
    read = classifier.fit(examples, labels)._read

    def read_unless_missing(source, position):
        if source is None:
            raise UnusableError("it is missing", "missing")
        return read(source, position)

    monkeypatch.setattr(classifier, "_read", read_unless_missing)
    asked = pd.Series([queries[0], None, queries[-1]], index=[30, 10, 20], dtype=object)
    answers = classifier.answers(asked)
    assert answers.status.to_dict() == {30: "ok", 10: "missing", 20: "ok"} and answers.loc[10].iloc[:3].isna().all()
    assert [(type(x), x) for x in answers.label.dropna().tolist()] == [(type(x), x) for x in names]
    assert classifier.answers([None]).status.tolist() == ["missing"] and classifier.answers([]).shape == (0, 4)
    with pytest.raises(UnusableError) as caught:
        classifier.predict(asked)
    assert caught.value.position == 1


@both
def test_copies_change_neither_the_answers_nor_their_validation(kind):
    classifier, examples, _, queries = task(kind)
    labels = [*np.random.default_rng(0).permutation(list("xy") * 7), "alone"]
    plain, copied = clone(classifier).fit(examples, labels), classifier.fit(examples * 3, labels * 3)
    assert_allclose(copied.predict_proba(queries), plain.predict_proba(queries), atol=1e-3)
    assert copied.held_out_answers().predicted.tolist() == plain.held_out_answers().predicted.tolist() * 3
    assert copied.conflicts().empty


@both
def test_one_example_with_two_labels_is_reported_and_held_out_together(kind):
    classifier, examples, labels, _ = task(kind, shots=(2, 2, 2))
    with pytest.warns(LabelWarning, match="'a' at position 1 and 'c' at position 6"):
        classifier.fit(examples + [examples[1]] * 4, labels + ["c"] * 4)
    assert classifier.conflicts().label.to_dict() == {1: "a", 6: "c", 7: "c", 8: "c", 9: "c"}
    assert classifier.held_out_answers().predicted[6] == "a"


@both
def test_scikit_learn_can_drive_it(kind):
    classifier, examples, labels, queries = task(kind)
    assert is_classifier(classifier)
    assert cross_val_score(make_pipeline(FunctionTransformer(), classifier), examples, labels, cv=3).mean() > 0.8
    with pytest.raises(NotFittedError):
        clone(classifier.fit(examples, labels)).predict(queries)
    assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict(queries), classifier.predict(queries))
    assert classifier.predict([]).shape == (0,) and classifier.predict_proba([]).shape == (0, 3)


@every
def test_partial_fit_equals_fit_and_encodes_only_what_is_new(kind, monkeypatch):
    classifier, examples, labels, queries = task(kind, names=["c", "b", "a longer name"])
    whole = clone(classifier).fit(examples, labels).predict_proba(queries)
    encode, seen = type(classifier)._encode, []
    monkeypatch.setattr(type(classifier), "_encode", lambda self, x: seen.extend(x) or encode(self, x))
    for part in (slice(3), slice(3, 8), slice(8, None)):
        classifier.partial_fit(examples[part], labels[part])
    assert len(seen) == len(examples)
    assert_allclose(classifier.predict_proba(queries), whole, atol=1e-4)


@both
def test_classes_that_are_declared_get_their_columns(kind, tmp_path):
    classifier, examples, labels, queries = task(kind, names="bdc")
    plain = clone(classifier).fit(examples[:10], labels[:10])
    classifier.partial_fit(examples[:10], labels[:10], classes=list("dcba")).save(tmp_path / "saved")
    for declared in (classifier, type(classifier).load(tmp_path / "saved")):
        expected = np.insert(plain.predict_proba(queries), [0, 1], 0, axis=1)
        assert_allclose(declared.predict_proba(queries), expected, atol=1e-4)
        assert_array_equal(declared.held_out_answers().predicted, plain.held_out_answers().predicted)
    with pytest.raises(InputError, match="lacks 'c'"):
        plain.partial_fit(examples[10:], labels[10:], classes=["b", "d"])
    assert classifier.partial_fit(examples[10:], labels[10:]).predict(queries[-1:]) == ["c"]


@every
def test_an_answer_does_not_depend_on_its_batch_or_on_saving(kind, tmp_path, monkeypatch):
    classifier, examples, labels, queries = task(kind)
    together = classifier.fit(examples, labels).predict_proba(queries)
    classifier.save(tmp_path / "saved")
    monkeypatch.setattr(type(classifier), "_chunk", 2)
    assert_allclose(type(classifier).load(tmp_path / "saved").predict_proba(queries[::-1]), together[::-1], atol=1e-4)


@both
def test_an_unseen_class_is_novel(kind):
    classifier, examples, labels, queries = task(kind)
    classifier.fit(examples, labels)
    assert np.median(classifier.novelty(KINDS[kind][1][3])) > classifier.novelty(queries).max()


@both
@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["a"], "2 examples and 1 labels"), (["a", None], "position 1"), ([np.nan, 1], "position 0"), (["a", 1], "mix")],
)
def test_bad_labels_are_refused_and_nothing_is_lost(kind, labels, cause):
    classifier, examples, good, queries = task(kind)
    before = classifier.fit(examples, good).predict_proba(queries)
    for learn in (classifier.fit, classifier.partial_fit):
        with pytest.raises(InputError, match=cause):
            learn(examples[:2], labels)
    assert_array_equal(classifier.predict_proba(queries), before)


@both
def test_limits_are_checked_before_any_encoding(kind, monkeypatch):
    classifier, examples, *_ = task(kind)
    monkeypatch.setattr(type(classifier), "_encode", None)
    with pytest.raises(InputError, match="2,001 different labels"):
        classifier.fit(examples[:1] * 2001, range(2001))
    with pytest.raises(InputError, match="limit is 50,000"):
        classifier.fit(examples[:1] * 50_001, [0] * 50_001)


def rewritten(path, **changes):
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    return safetensors.torch.save(safetensors.torch.load(path.read_bytes()), {**metadata, **changes})


@both
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.read_bytes()[:-9], "damaged"),
        (lambda path: b"", "damaged"),
        (lambda path: path.read_bytes()[:-1] + b"\x55", "checksum"),
        (lambda path: rewritten(path, settings=json.dumps({"labels": []})), "checksum"),
        (lambda path: rewritten(path, format="4"), "format 4, from a newer"),
        (lambda path: rewritten(path, kind="OtherClassifier"), "holds a OtherClassifier"),
        (lambda path: safetensors.torch.save({}), "not a saved classifier"),
    ],
)
def test_load_names_the_fault(kind, damage, cause, tmp_path):
    classifier, examples, labels, _ = task(kind, shots=(1, 1, 1))
    classifier.fit(examples, labels).save(path := tmp_path / "saved")
    path.write_bytes(damage(path))
    with pytest.raises(InputError, match=cause):
        type(classifier).load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    classifier, examples, labels, _ = task("glyphs")
    classifier.fit(examples, labels).save(path := tmp_path / "saved")
    before = path.read_bytes()

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        classifier.partial_fit(examples[:1], ["a"]).save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@both
def test_work_on_queries_is_done_a_chunk_at_a_time_under_a_progress_bar(kind, monkeypatch):
    classifier, examples, labels, queries = task(kind)
    logits, sizes, counted = classifier.fit(examples, labels)._logits, [], []
    classifier._logits, classifier._chunk = lambda vectors: sizes.append(vectors.shape[1]) or logits(vectors), 4
    monkeypatch.setattr("tqdm.tqdm.update", lambda self, count: counted.append(count))
    classifier.predict(queries)
    assert sizes == counted and sum(sizes) == 9 and max(sizes) <= 4


@pytest.mark.cuda
@every
def test_a_classifier_moves_between_devices(kind, tmp_path):
    classifier, examples, labels, queries = task(kind)
    classifier.set_params(device="cuda").fit(examples, labels).save(tmp_path / "saved")
    on_cpu = type(classifier).load(tmp_path / "saved", device="cpu")
    assert_allclose(on_cpu.predict_proba(queries), classifier.predict_proba(queries), atol=0.02)
