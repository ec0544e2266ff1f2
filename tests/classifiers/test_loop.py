"""A pool, picks, explanations, "none of these" and several labels, on both classifiers."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from fsl_core import GlyphClassifier, TextClassifier
from fsl_core.classifiers import pool as pooling
from fsl_core.classifiers import reading
from fsl_core.classifiers.base import NONE_OF_THESE
from fsl_core.classifiers.fitted_heads import RIDGE, KernelHead, kernel, kernel_scores
from fsl_core.classifiers.novelty import least_cosines
from fsl_core.classifiers.picks import worth_labelling
from fsl_core.classifiers.text.encoders import MINILM, MULTILINGUAL
from fsl_core.data.own_drawings import STROKES, draw_character
from fsl_core.data.own_sentences import QUERIES, SUPPORT
from fsl_core.errors import InputError, SettingError
from fsl_core.models.heads import class_means, cosines

TEXTS = [list(texts) for texts in SUPPORT.values()]
DRAWINGS = [[draw_character(name, hand) for hand in range(10)] for name in list(STROKES)[:5]]
KINDS = {
    "texts": (TextClassifier(), TEXTS),
    "named": (TextClassifier(MINILM), TEXTS),
    "drawings": (GlyphClassifier(), DRAWINGS),
}
every = pytest.mark.parametrize("kind", KINDS)
both = pytest.mark.parametrize("kind", ["named", "drawings"])


def task(kind, shots=3):
    """An unfitted classifier, examples and labels of three classes, a pool, and two queries of each class."""
    classifier, classes = KINDS[kind]
    examples, pool, queries = ([x for xs in classes[:3] for x in xs[a:b]] for a, b in ((0, shots), (shots, 8), (8, 10)))
    return clone(classifier), examples, list(np.repeat(list("abc"), shots)), pool, queries


def clusters(counts, seed, noise=0.17):
    """Unit vectors around fixed centres, and their labels."""
    centres = F.normalize(torch.randn(len(counts), 64, generator=torch.Generator().manual_seed(0)))
    labels = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
    spread = torch.randn(len(labels), 64, generator=torch.Generator().manual_seed(seed))
    return F.normalize(centres[labels] + noise * spread), labels


def test_the_pools_head_equals_one_plain_regression():
    (support, labels), (pool, _), (queries, _) = clusters([2, 3, 4], 1), clusters([9, 5, 3], 2), clusters([2, 2, 1], 3)
    known, points = F.one_hot(labels).float(), torch.cat([support, pool])
    first = (pooling._SHARPNESS * KernelHead()(support[None], known[None], pool[None])[0]).softmax(-1)
    edges = (points @ points.T).fill_diagonal_(-1)[len(support) :].topk(pooling._NEIGHBOURS)
    targets = torch.cat([known, pooling.spread(known, first, *edges)])
    ridges = torch.tensor([RIDGE] * len(support) + [pooling._GUESS_RIDGE] * len(pool))
    weights = torch.linalg.solve(kernel(points, points) + ridges.diag(), targets)
    expected = kernel_scores(points, weights, support[None], known[None])(queries[None])
    assert_allclose(pooling.PoolHead(pool)(support[None], known[None], queries[None]), expected, atol=1e-3)


def test_a_pool_makes_few_examples_more_accurate():
    (support, labels), (pool, _), (queries, truth) = (clusters([n] * 8, n, noise=0.25) for n in (2, 60, 100))
    plain, pooled = (
        (head(support[None], F.one_hot(labels).float()[None], queries[None])[0].argmax(1) == truth).float().mean()
        for head in (KernelHead(), pooling.PoolHead(pool))
    )
    assert pooled > plain + 0.05


@every
def test_with_a_pool_the_promises_hold(kind, tmp_path):
    classifier, examples, labels, pool, queries = task(kind)
    plain = clone(classifier).set_params(head="kernel").fit(examples, labels).predict_proba(queries)
    whole = classifier.fit(examples, labels, unlabelled=pool).predict_proba(queries)
    assert classifier.n_unlabelled_ == len(pool) and not np.allclose(np.log(whole), np.log(plain), atol=0.01)
    assert classifier.predict(queries).tolist() == list("aabbcc")
    clone(classifier).fit(examples[:4], labels[:4], [None, *pool[::-1], *pool, examples[5]]).save(tmp_path / "saved")
    later = type(classifier).load(tmp_path / "saved").partial_fit(examples[4:], labels[4:])
    for same in (later, pickle.loads(pickle.dumps(classifier))):
        assert_allclose([same.predict_proba([query])[0] for query in queries], whole, atol=1e-4)
    assert classifier.fit(examples, labels).n_unlabelled_ == classifier.fit(examples, labels, []).n_unlabelled_ == 0


def test_a_saved_pool_is_encoded_again_when_the_encoder_changes(tmp_path):
    classifier, examples, labels, pool, queries = task("texts")
    german = ["Wie backe ich ein gutes Brot?", "Der Teig geht leider nicht auf"]
    classifier.fit(examples, labels, pool).save(tmp_path / "saved")
    later = TextClassifier.load(tmp_path / "saved").partial_fit(german, ["d", "d"])
    whole = classifier.fit(examples + german, [*labels, "d", "d"], pool)
    assert later.encoder_ == MULTILINGUAL and later.n_unlabelled_ == len(pool)
    assert_allclose(later.predict_proba(queries), whole.predict_proba(queries), atol=1e-4)


def test_loading_does_not_solve_for_the_pool_again(tmp_path, monkeypatch):
    classifier, examples, labels, pool, queries = task("texts")
    classifier.set_params(descriptions={"a": "bicycles"}).fit(examples, labels, pool).save(tmp_path / "saved")
    monkeypatch.setattr(pooling.PoolHead, "weights", None)
    assert_allclose(TextClassifier.load(tmp_path / "saved").predict_proba(queries), classifier.predict_proba(queries))


def test_a_named_encoder_saves_no_text_of_the_pool(tmp_path):
    classifier, examples, labels, pool, queries = task("named")
    classifier.fit(examples, labels, pool).save(tmp_path / "saved")
    assert not any(text.encode() in (tmp_path / "saved").read_bytes() for text in examples + pool)
    assert TextClassifier.load(tmp_path / "saved").explain(queries).example_text.isna().all()


def test_only_a_sample_of_a_large_pool_is_encoded_and_only_once(monkeypatch):
    classifier, examples, labels, _, _ = task("named")
    pool, seen, encode = [f"my {n} tyres are flat" for n in range(300)], [], TextClassifier._stored_vectors
    monkeypatch.setattr(reading, "SAMPLE", 20)
    monkeypatch.setattr(TextClassifier, "_stored_vectors", lambda self, x: seen.extend(x) or encode(self, x))
    picks = classifier.fit(examples, labels, pool).to_label(pool[::-1], 3)
    assert len(seen) == classifier.n_unlabelled_ == 20
    classifier.partial_fit(picks.input, ["a"] * 3).to_label(pool, 3)
    assert len(seen) == len(set(seen)) == 23


@pytest.mark.parametrize(
    ("pool", "cause"),
    [
        ("one text", "list of texts"),
        ([None, " "], "none of the 2 unlabelled"),
        (["我的自行车链条掉了"], "can read none"),
        (["a"] * 1_000_001, "limit is 1,000,000"),
    ],
    ids=range(4),
)
def test_a_bad_pool_is_refused_and_nothing_is_lost(pool, cause):
    classifier, examples, labels, _, queries = task("named")
    before = classifier.fit(examples, labels).predict_proba(queries)
    with pytest.raises(InputError, match=cause):
        classifier.fit(examples[:4], labels[:4], pool)
    assert_allclose(classifier.predict_proba(queries), before)


def test_another_head_refuses_a_pool():
    with pytest.raises(SettingError, match="only the kernel head"):
        TextClassifier(head="mean").fit(["a fern"], ["plant"], ["a rose"])


def test_picks_are_doubtful_crowded_and_spread_out():
    vectors = torch.cat([clusters([11, 11, 11], 1, noise=0.05)[0], torch.eye(64)[:3]])
    doubt = torch.tensor([0.01] * 11 + [0.45] * 22 + [0.5] * 3)  # a sure cluster, two doubtful ones, and loners
    picks = worth_labelling(vectors, torch.stack([doubt, 1 - doubt], 1), 2)
    assert {pick // 11 for pick in picks} == {1, 2}


@both
def test_to_label_names_each_new_usable_input_once(kind):
    classifier, examples, labels, pool, _ = task(kind)
    given = pd.Series([None, *examples, *pool, *pool], dtype=object).rename(lambda row: 100 + row)
    picks = classifier.fit(examples, labels).to_label(given, 1000)
    assert sorted(picks.index) == list(range(110, 110 + len(pool)))
    assert all(given[row] is pick for row, pick in picks.input.items())
    assert picks.label.tolist() == classifier.predict(picks.input).tolist()
    assert (classifier.to_label(given.tolist(), 4).index + 100).tolist() == picks.index[:4].tolist()
    assert classifier.to_label(examples).shape == (0, 5)
    for n in (0, 2.5, "3"):
        with pytest.raises(SettingError, match="whole number"):
            classifier.to_label(pool, n)


@both
def test_explain_gives_the_nearest_examples_and_the_runner_up(kind):
    classifier, examples, labels, _, queries = task(kind)
    classifier.fit([*examples, examples[0]], [*labels, "a"])
    lines = classifier.explain(pd.Series(queries, list("uvwxyz"), object), n=2)
    similarity = cosines(*(torch.from_numpy(classifier.transform(x)) for x in (queries, examples))).topk(2)
    assert lines.index.tolist() == list("uuvvwwxxyyzz")
    assert lines.example.tolist() == similarity.indices.flatten().tolist()
    assert lines.example_label.tolist() == [labels[row] for row in lines.example]
    assert kind == "drawings" or lines.example_text.tolist() == [examples[row] for row in lines.example]
    assert_allclose(lines.similarity, similarity.values.flatten(), atol=1e-5)
    order = np.argsort(-classifier.predict_proba(queries))[:, :2]
    assert lines[["label", "runner_up"]][::2].to_numpy().tolist() == classifier.classes_[order].tolist()
    alone = classifier.fit(examples[:1], ["a"]).explain(queries[:1], n=5)
    assert len(alone) == 1 and alone.runner_up.isna().all()


@pytest.mark.parametrize("kind", ["texts", "drawings"])
def test_strays_are_marked_and_keep_their_best_label(kind):
    classifier, examples, labels, _, _ = task(kind, shots=8)
    strays = KINDS[kind][1][3] + KINDS[kind][1][4]
    answers = classifier.fit(examples, labels).answers(strays)
    assert (answers.status == NONE_OF_THESE).mean() >= 0.7
    assert answers.label.tolist() == classifier.predict(strays).tolist()
    if kind == "drawings":  # the limit from three classes is noisy, so take all eight
        classifier.fit([draw_character(name, hand) for hand in range(5) for name in STROKES], [*STROKES] * 5)
        queries = [draw_character(name, hand) for name in STROKES for hand in range(10, 18)]
    else:
        queries = [*task(kind)[-1], *list(QUERIES.values())[:3]]
    assert (classifier.answers(queries).status == "ok").mean() >= 0.85
    assert set(classifier.fit(examples[::8], labels[::8]).answers(strays).status) == {"ok"}  # nothing to judge by


def test_a_class_of_one_example_is_seldom_marked():
    counts = [1] * 10 + [30] * 10
    (vectors, labels), (queries, truth) = clusters(counts, 1, 0.1), clusters([200] * 20, 2, 0.1)
    known = F.one_hot(labels).float()
    marked = (
        (cosines(queries, class_means(vectors, known)) < least_cosines(vectors, known, len(vectors))).all(1).float()
    )
    assert 0.005 < marked[truth >= 10].mean() < 0.06 and marked[truth < 10].mean() < 0.15


def test_one_vs_rest_gives_a_text_several_labels():
    bike, plant, other = TEXTS[:3]
    mixed = [f"{first}, and {second}" for first, second in zip(bike, plant, strict=True)]
    tags, wanted = MultiLabelBinarizer(), [("bike",), ("plant",), ("bike", "plant"), ()]
    targets = tags.fit_transform([names for names in wanted for _ in range(6)])
    several = OneVsRestClassifier(TextClassifier()).fit(bike[:6] + plant[:6] + mixed[:6] + other[:6], targets)
    answers = tags.inverse_transform(several.predict(bike[6:] + plant[6:] + mixed[6:] + other[6:]))
    assert sum(found == wanted[row // 4] for row, found in enumerate(answers)) >= 14


@pytest.mark.cuda
@both
def test_the_loop_on_a_gpu(kind):
    classifier, examples, labels, pool, queries = task(kind)
    classifier.set_params(device="cuda").fit(examples, labels, pool)
    assert classifier.explain(queries, 1).label.tolist() == list("aabbcc") and len(classifier.to_label(pool, 2)) == 2
