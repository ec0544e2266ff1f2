"""A text in another language is answered by an encoder that reads it, or gets a status."""

import pytest
from numpy.testing import assert_allclose

from fsl_core import TextClassifier
from fsl_core.classifiers.text import named_encoder
from fsl_core.classifiers.text.encoders import MINILM, MULTILINGUAL, english_words
from fsl_core.classifiers.text.languages import language
from fsl_core.errors import DataError, UnusableError

ENGLISH = ["my bicycle's chain slips", "the bike needs new brakes", "water the fern", "the roses are wilting"]
LABELS = ["bike", "bike", "plant", "plant"]
FOREIGN = {
    "Mein Fahrrad hat einen platten Reifen": "bike",
    "les feuilles de mon orchidée jaunissent": "plant",
    "у моего велосипеда сломалась педаль": "bike",
    "玫瑰的叶子黄了": "plant",
}
WELSH = "mae cadwyn fy meic wedi torri eto heddiw"


@pytest.mark.parametrize(
    "examples",
    [
        ["la cadena de la bici se sale", "necesito frenos nuevos", "regar el helecho", "las rosas se secan"],
        ["自行车的链条掉了", "单车的刹车不灵", "兰花多久浇一次水", "花盆里的土太干"],
        [*ENGLISH[:2], "hoe vaak moet ik de varen water geven", "de rozen verwelken"],
    ],
)
def test_examples_in_another_language_get_the_multilingual_encoder(examples):
    chosen, named = (TextClassifier(name).fit(examples, LABELS) for name in ("auto", MULTILINGUAL))
    assert chosen.encoder_ == MULTILINGUAL and chosen.predict(list(FOREIGN)).tolist() == list(FOREIGN.values())
    assert_allclose(chosen.predict_proba(ENGLISH), named.predict_proba(ENGLISH))


def test_english_grammar_spares_the_language_model(monkeypatch):
    assert language("Mi pedido de la serie The Cat and the Hat todavía no ha llegado a casa") == "es"
    monkeypatch.setattr("py3langid.rank", None)
    assert language("why does my derailleur rub the sprocket") == "en"


def test_later_examples_change_the_encoder_as_they_would_have_at_first(tmp_path):
    TextClassifier().fit(ENGLISH, LABELS).save(tmp_path / "saved")
    added = TextClassifier.load(tmp_path / "saved").partial_fit(list(FOREIGN), list(FOREIGN.values()))
    whole = TextClassifier().fit([*ENGLISH, *FOREIGN], [*LABELS, *FOREIGN.values()])
    assert added.encoder_ == whole.encoder_ == MULTILINGUAL
    assert_allclose(added.predict_proba(["a flat tyre"]), whole.predict_proba(["a flat tyre"]), atol=1e-4)


def test_an_english_classifier_answers_other_languages_that_it_can_and_marks_the_rest():
    classifier = TextClassifier().fit(ENGLISH, LABELS)
    answers = classifier.answers([*FOREIGN, "a flat tyre", WELSH, "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ"])
    assert answers.label[:5].tolist() == [*FOREIGN.values(), "bike"] and classifier.encoder_ != MULTILINGUAL
    assert answers.status[5:].tolist() == ["other language"] * 2
    assert answers.probability[4] == pytest.approx(classifier.predict_proba(["a flat tyre"]).max(), abs=1e-4)
    classifier.partial_fit(["the kitchen tap drips"], ["tap"])
    assert classifier.predict(["el grifo de la cocina gotea"]) == ["tap"]


def test_one_stray_example_does_not_change_the_encoder_however_often_it_is_copied():
    more = ["a flat tyre", "the saddle is too high for me", "my pedal came off on the way to work"]
    classifier = TextClassifier().fit([*ENGLISH, *more, *["单车坏了"] * 3], LABELS + ["bike"] * 6)
    assert classifier.encoder_ != MULTILINGUAL


def test_without_the_multilingual_encoder_only_the_other_languages_go_unanswered(monkeypatch):
    load, attempts = named_encoder.load_encoder, []

    def offline(name, *arguments):
        if name == MULTILINGUAL:
            attempts.append(name)
            raise DataError("there is no network")
        return load(name, *arguments)

    monkeypatch.setattr(named_encoder, "load_encoder", offline)
    classifier = TextClassifier().fit(ENGLISH, LABELS)
    assert classifier.answers([*FOREIGN, "a flat tyre"]).status.tolist() == ["other language"] * 4 + ["ok"]
    with pytest.raises(UnusableError, match="no network"):
        classifier.predict(list(FOREIGN))
    assert len(attempts) == 1


def test_a_named_english_encoder_marks_what_it_cannot_read():
    classifier = TextClassifier(MINILM).fit(ENGLISH, LABELS)
    assert set(classifier.answers([*FOREIGN, "我的iPhone坏了"]).status) == {"other language"}
    for call in (classifier.predict, lambda examples: classifier.fit(examples, [0, 1])):
        with pytest.raises(UnusableError, match=f"position 1.*{MULTILINGUAL}"):
            call(["a fern", "玫瑰的叶子黄了"])


@pytest.mark.parametrize("encoder", ["auto", MINILM])
def test_the_language_of_the_examples_is_answered(encoder):
    examples = ["mae cadwyn fy meic yn llithro drwy'r amser", "mae angen dyfrio'r rhedyn bob wythnos"]
    assert TextClassifier(encoder).fit(examples, ["bike", "plant"]).predict([WELSH]) == ["bike"]


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "flat tyre",
        "I WANT A REFUND",
        "José needs a café table",
        "see https://example.org/de/konto/loeschen",
        "👍",
        "12",
    ],
)
def test_odd_english_is_english(text):
    assert language(text, english=english_words()) == "en"
