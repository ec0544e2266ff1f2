"""A reader's own head or encoder in both classifiers, and the vectors that `transform` gives."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from torch import nn

from fsl_core import GlyphClassifier, TextClassifier, pretrained
from fsl_core.classifiers.fitted_heads import KernelHead, MeanHead
from fsl_core.classifiers.text.encoder_files import load_sentence_transformer
from fsl_core.classifiers.text.encoders import MINILM
from fsl_core.data.own_drawings import STROKES, draw_character
from fsl_core.data.own_sentences import SUPPORT
from fsl_core.errors import InputError, SettingError, UnusableError
from fsl_core.models.heads import Head, cosine_to_means
from fsl_core.models.transformer_encoder import TransformerEncoder
from fsl_core.models.views import eight_views

TEXTS = [text for texts in list(SUPPORT.values())[:3] for text in texts[:5]]
QUERIES = [text for texts in list(SUPPORT.values())[:3] for text in texts[5:8]]
DRAWINGS = [draw_character(name, hand) for name in list(STROKES)[:3] for hand in range(5)]
SKETCHES = [draw_character(name, hand) for name in list(STROKES)[:3] for hand in range(5, 8)]
LABELS, ANSWERS = np.repeat(list("abc"), 5), np.repeat(list("abc"), 3)
both = pytest.mark.parametrize(
    ("kind", "examples", "queries"), [(TextClassifier, TEXTS, QUERIES), (GlyphClassifier, DRAWINGS, SKETCHES)]
)


class NearestSupport(Head):
    def forward(self, support, labels, queries):
        closeness = -torch.cdist(queries, support).square()
        return closeness[..., None].masked_fill(labels[:, None] == 0, -torch.inf).amax(-2)


class Altered(Head):
    def __init__(self, alter):
        super().__init__()
        self.alter = alter

    def forward(self, support, labels, queries):
        return self.alter(cosine_to_means(support, labels, queries))


class Reversed(MeanHead):
    def forward(self, support, labels, queries):
        return -super().forward(support, labels, queries)


def letters(texts):
    return HashingVectorizer(analyzer="char", ngram_range=(3, 3), n_features=64).transform(texts).toarray()


class Noisy(nn.Module):
    """Dropout and batch norm, left in training mode, on texts or drawings."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(64, 32), nn.BatchNorm1d(32), nn.Dropout())

    def forward(self, inputs):
        texts = isinstance(inputs, list)
        return self.layers(torch.tensor(letters(inputs)).float() if texts else inputs.flatten(1)[:, 200:584:6])


@both
def test_transform_gives_what_the_head_sees(kind, examples, queries):
    classifier = kind(head=NearestSupport())
    support, asked = classifier.fit_transform(examples, LABELS), classifier.transform(queries)
    assert_allclose(classifier.transform(examples), support, atol=2e-3)
    scores = -np.square(asked[:, None] - support).sum(-1).reshape(9, 3, 5).min(-1)
    expected = torch.tensor(classifier.sharpness_ * scores).softmax(-1)
    assert_allclose(classifier.predict_proba(queries), expected, atol=1e-4)
    assert classifier.transform([]).shape == (0, support.shape[1])


@both
def test_a_classifier_can_be_an_earlier_step_of_a_pipeline(kind, examples, queries):
    pipeline = make_pipeline(kind(), NearestCentroid()).set_output(transform="pandas").fit(examples, LABELS)
    assert pipeline.score(queries, ANSWERS) > 0.85
    assert pipeline[0].transform(queries).columns[1] == f"{kind.__name__.lower()}1"


def test_transform_never_mixes_the_spaces_of_two_encoders():
    classifier = TextClassifier().fit(TEXTS, LABELS)
    for foreign in ("单车坏了", "la cadena de mi bicicleta se sale cada vez que cambio de marcha en la cuesta"):
        with pytest.raises(UnusableError, match=r"position 1.*multilingual"):
            classifier.transform(["a flat tyre", foreign])


@both
def test_a_module_is_kept_as_it_was_and_answers_each_query_alone(kind, examples, queries):
    module = Noisy()
    classifier = kind(encoder=module, head=Altered(nn.Dropout())).fit(examples, LABELS)
    before = classifier.predict_proba(queries)
    assert module.training and classifier.head.training and not module.layers[1].running_mean.any()
    nn.init.normal_(module.layers[0].weight)
    assert_allclose(classifier.predict_proba(queries[4:5]), before[4:5], atol=1e-5)
    assert_allclose(pickle.loads(pickle.dumps(classifier)).predict_proba(queries), before)
    classifier.partial_fit(examples[:1], LABELS[:1])  # a copy, which adds nothing
    assert_allclose(classifier.predict_proba(queries), before, atol=1e-5)
    assert not np.allclose(classifier.fit(examples, LABELS).predict_proba(queries), before, atol=0.01)


@both
def test_a_function_that_hides_a_module_is_watched(kind, examples, queries):
    module = Noisy()
    classifier = kind(encoder=lambda inputs: module(inputs))
    module.layers[2].eval()
    with pytest.raises(InputError, match="affect each other"):
        classifier.fit(examples, LABELS)
    module.eval()
    assert len(classifier.fit(examples, LABELS).predict(queries)) == 9
    nn.init.normal_(module.layers[0].weight)
    for use in (classifier.predict, lambda inputs: classifier.partial_fit(inputs, ANSWERS)):
        with pytest.raises(InputError, match="changed since `fit`"):
            use(queries)


def test_an_encoder_gets_texts_as_typed_and_may_return_a_sparse_matrix():
    texts = ["单车坏了", "Ｆern 🌿", "车链掉了", "a Ｆern"]
    tfidf = TfidfVectorizer(analyzer="char").fit(texts)
    classifier = TextClassifier(tfidf.transform).fit(texts, [0, 1, 0, 1])
    assert_allclose(classifier.transform(texts * 40), tfidf.transform(texts * 40).toarray(), atol=1e-6)
    assert classifier.answers(["车坏", None, " "]).status.tolist() == ["ok", "empty", "blank"]


def test_a_sentence_transformer_is_used_as_it_is():
    model = load_sentence_transformer(MINILM, torch.device("cpu"))
    classifier = TextClassifier(model, descriptions="labels").fit(TEXTS, LABELS)
    assert_allclose(classifier.transform(QUERIES), model.encode(QUERIES), atol=1e-4)


def test_the_books_encoders_serve_without_their_networks():
    network, vae = pretrained("induction"), pretrained("vae")
    classifier = TextClassifier(network.encoder, network.head).fit(TEXTS, LABELS)
    assert_allclose(classifier.transform(QUERIES), network.encode(QUERIES).detach(), atol=1e-4)
    assert TextClassifier(TransformerEncoder(MINILM)).fit(TEXTS, LABELS).score(QUERIES, ANSWERS) > 0.85
    assert GlyphClassifier(encoder=vae.encoder).fit(DRAWINGS, LABELS).score(SKETCHES, ANSWERS) > 0.85
    vae.encoder.redrawn = False
    with pytest.raises(SettingError, match="plainly resized"):
        GlyphClassifier(encoder=vae).fit(DRAWINGS, LABELS)


def test_the_pretrained_network_answers_as_the_built_in_one_until_it_is_tuned():
    own, built_in = TextClassifier(pretrained("induction").train(), "induction"), TextClassifier(head="induction")
    expected = built_in.fit(TEXTS, LABELS).predict_proba(QUERIES)
    assert_allclose(own.fit(TEXTS, LABELS).predict_proba(QUERIES), expected, atol=1e-3)
    for weight in own.encoder.encoder.parameters():
        weight.detach().mul_(0.7)
    assert not np.allclose(own.fit(TEXTS, LABELS).transform(QUERIES), built_in.transform(QUERIES), atol=0.01)


def test_a_vae_gives_its_eight_views_until_it_is_tuned():
    vae = pretrained("vae").train()
    views = eight_views(vae.encoder, vae.prepare(SKETCHES)).flatten(1).detach()
    own, expected = GlyphClassifier(encoder=vae), views / views.norm(dim=1, keepdim=True)
    assert_allclose(own.fit(DRAWINGS, LABELS).transform(SKETCHES), expected, atol=1e-3)
    for weight in vae.encoder.parameters():
        weight.detach().mul_(0.7)
    assert not np.allclose(own.fit(DRAWINGS, LABELS).transform(SKETCHES), expected, atol=0.01)


@pytest.mark.parametrize(
    ("encoder", "error", "cause"),
    [
        (lambda texts: letters(texts)[:, 0], InputError, r"returned the shape \[2\]"),
        (lambda texts: letters(texts)[:, None], InputError, r"returned the shape \[2, 1, 64\]"),
        (lambda texts: letters(texts).T, InputError, "rows do not match"),
        (lambda texts: letters(texts) * np.nan, InputError, "NaN"),
        (lambda texts: {"vectors": letters(texts)}, InputError, "returned a dict"),
        (lambda texts: letters(texts) - letters(texts).mean(0), InputError, "affect each other"),
        (lambda texts: texts.shape, AttributeError, "was given a list of 2 texts"),
        (Noisy, SettingError, "give a function"),
        (7, SettingError, "give a function"),
    ],
)
def test_a_faulty_encoder_is_refused_with_the_cause(encoder, error, cause):
    with pytest.raises(error, match=cause):
        TextClassifier(encoder).fit(TEXTS, LABELS)


@pytest.mark.parametrize(
    ("head", "error", "cause"),
    [
        (Altered(lambda scores: scores[0]), SettingError, r"\[1, 1, 3\], but returned the shape \[1, 3\]"),
        (Altered(lambda scores: scores * torch.nan), SettingError, "NaN"),
        (Altered(lambda scores: scores.softmax(1)), SettingError, "queries affect each other"),
        (Reversed(), SettingError, "must agree with its `fit`"),
        (Head(), NotImplementedError, "must define"),
        (NearestSupport, SettingError, "`Head` instance"),
    ],
)
def test_a_faulty_head_is_refused_with_the_cause(head, error, cause):
    with pytest.raises(error, match=cause):
        TextClassifier(letters, head).fit(TEXTS, LABELS)


def test_a_head_that_returns_cosines_is_calibrated_and_can_be_cross_validated():
    classifier = GlyphClassifier(head=Altered(nn.Identity()))
    assert classifier.fit(DRAWINGS, LABELS).answers(SKETCHES).probability.median() > 0.8
    assert cross_val_score(clone(classifier), DRAWINGS, LABELS, cv=2).mean() > 0.85


@both
def test_save_keeps_our_heads_and_says_why_it_cannot_keep_a_readers_code(kind, examples, queries, tmp_path):
    for own, cause in (({"head": NearestSupport()}, "head, NearestSupport"), ({"encoder": Noisy()}, "encoder, Noisy")):
        with pytest.raises(SettingError, match=f"your own {cause}, and a saved file holds no code"):
            kind(**own).fit(examples, LABELS).save(tmp_path / "saved")
    assert not list(tmp_path.iterdir())
    classifier = kind(head=KernelHead()).fit(examples, LABELS)
    classifier.save(tmp_path / "saved")
    assert_array_equal(kind.load(tmp_path / "saved").predict_proba(queries), classifier.predict_proba(queries))
