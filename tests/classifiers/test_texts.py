import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_predict

from fsl_core import TextClassifier
from fsl_core.classifiers.text.encoders import CENTRED, JOINED, MINILM, MULTILINGUAL
from fsl_core.classifiers.text.plain_text import plain_text
from fsl_core.data.own_sentences import QUERIES, SUPPORT
from fsl_core.data.texts import load_intent_split
from fsl_core.errors import DataError, InputError, SettingError
from fsl_core.experiments.classifiers.texts import OwnTexts, Remembering, calibration_error

TEXTS, LABELS = zip(*((text, label) for label, texts in SUPPORT.items() for text in texts), strict=True)


@pytest.fixture(scope="module")
def fitted():
    return TextClassifier().fit(TEXTS, LABELS)


def test_the_default_reads_tone_with_e5_alone():
    good = ["the room was spotless", "a charming host", "we slept very well", "breakfast was superb", "no noise at all"]
    bad = ["the room was filthy", "a surly host", "we barely slept", "breakfast was stale", "not worth a visit"]
    classifier = TextClassifier().fit(good + bad, ["good"] * 5 + ["bad"] * 5)
    queries = ["the room was not clean", "the bed was wonderful", "I would never go back", "the bed was awful"]
    assert classifier.encoder_ == CENTRED and classifier.predict(queries).tolist() == ["bad", "good", "bad", "bad"]
    named = TextClassifier(classifier.encoder_).fit(good + bad, classifier.labels_)
    assert_allclose(named.predict_proba(queries), classifier.predict_proba(queries), atol=1e-4)


@pytest.mark.parametrize("shots", [1, 10])
def test_loading_keeps_the_choice_of_encoder_without_validating_again(shots, tmp_path, monkeypatch):
    texts = [text for label in list(SUPPORT)[:2] for text in SUPPORT[label][:shots]]
    classifier = TextClassifier().fit(texts, [0] * shots + [1] * shots)
    classifier.save(tmp_path / "saved")
    monkeypatch.setattr("fsl_core.classifiers.calibration.held_out_logits", None)
    loaded = TextClassifier.load(tmp_path / "saved")
    assert loaded.encoder_ == classifier.encoder_ == (JOINED if shots == 1 else CENTRED)
    assert_allclose(loaded.predict_proba(TEXTS), classifier.predict_proba(TEXTS))


def test_with_nothing_to_validate_on_both_encoders_are_used():
    assert TextClassifier().fit(["my chain slips", "water the fern"], [0, 1]).encoder_ == JOINED


@pytest.mark.benchmark_data
def test_the_default_joins_the_encoders_for_many_intents_and_reads_sentiment():
    intents = load_intent_split("BANKING77", "train_5")
    assert Remembering().fit(intents.texts, intents.labels).encoder_ == JOINED
    outcome = OwnTexts(version=1, dataset="SST-2", shots=8, split="valid", subsets=3, encoder="auto").measure(None)
    assert np.mean(outcome.values["accuracy"]) > 78


def test_a_named_encoder_is_used_as_given_and_keeps_no_text(tmp_path):
    classifier = TextClassifier(MINILM).fit(TEXTS, LABELS)
    classifier.save(tmp_path / "saved")
    assert classifier.encoder_ == MINILM and TEXTS[0].encode() not in (tmp_path / "saved").read_bytes()


def test_each_odd_query_gets_its_status(fitted):
    odd = [
        *[(text, "empty") for text in (None, np.nan, pd.NA, "")],
        *[(text, "blank") for text in (" \n", "\u200b\ufeff", "\u200d\t", "\ud83d")],
        *[(text, "damaged") for text in ("ÎÒµÄ×ÔÐÐ³µ", "Ð“Ð´Ðµ Ð¼Ð¾Ð¹", "\ufffd\ufffd")],
        *[(text, "not text") for text in (7, b"a fern", ["a", "b"])],
        ("a" * 100_001, "too long"),
        ("⟡⟡ ⦿", "unreadable"),
        *[(text, "ok") for text in ("10 µg", "the fern \ud83d", "👍", "hääyö")],
    ]
    statuses = fitted.answers([text for text, _ in odd]).status.replace("none of these", "ok")  # both have an answer
    assert statuses.tolist() == [status for _, status in odd]


@pytest.mark.parametrize(
    "text", ["𝓶𝔂 𝓬𝓱𝓪𝓲𝓷", "ｍｙ\u3000ｃｈａｉｎ", "ᴍʏ ᴄʜᴀɪɴ", "ⓜⓨ ⓒⓗⓐⓘⓝ", "🅼🆈 🅲🅷🅰🅸🅽", "m̶y̶ ch\u00adain™"]
)
def test_styled_letters_read_as_plain_ones(fitted, text):
    assert_allclose(fitted.predict_proba([text]), fitted.predict_proba(["my chain"]), atol=1e-6)


def test_emoji_carry_their_meaning():
    examples = [
        "the parcel came 😍",
        "saw the update 🎉",
        "new menu 🙂",
        "it arrived 😞",
        "tried it 🤬",
        "the price 💔",
    ]
    classifier = TextClassifier().fit(examples, ["glad"] * 3 + ["sorry"] * 3)
    queries = ["the coat 😊", "the coat 😭😭😭", "🥳", "the coat 😠", "👏🏽", "it came 😂", "new menu 🙄"]
    assert classifier.predict(queries).tolist() == ["glad", "sorry", "glad", "sorry", "glad", "glad", "sorry"]


@pytest.mark.parametrize(
    "footer",
    [
        "\r\n\r\nBest wishes,\r\nAda Rose\r\nHead Gardener, Fern & Orchid Nurseries",
        "\n-- \nAda\nGet Outlook for Android",
        "\n\nThe information in this message is confidential.\nIf it is not for you, please destroy all copies of it.",
    ],
)
def test_a_footer_is_not_read(fitted, footer):
    assert_allclose(fitted.predict_proba(["my chain slips" + footer]), fitted.predict_proba(["my chain slips"]), 1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "Hi,\nThanks\nchain slips",
        "what I did today:\n- oiled it\n- chain slips",
        "the last job was fine\nThanks\nbut on every hill now the chain slips",
        "the last job was fine\nRegards\nAda\nPS chain slips",
        "hello, about order 77\nThanks\nThe chain slips again",
        "This message is confidential: chain slips",
    ],
)
def test_the_body_of_a_message_is_never_taken_for_a_footer(text):
    assert "chain slips" in plain_text(text, "it")


def test_a_few_foreign_letters_are_read(fitted):
    texts = ["my bike broke down outside the café in 北京 🙂", "the fern’s leaves are yellow"]
    assert fitted.predict(texts).tolist() == ["bike repair", "plant care"]


def test_the_end_of_a_long_text_is_read(fitted):
    opening = "hello and good morning to you all. " * 40  # more than the encoder's 256 tokens
    assert fitted.predict([opening + " ".join(texts * 6) for texts in SUPPORT.values()]).tolist() == list(SUPPORT)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ("one text", "list of texts"),
        (["a", " "], "position 1"),
        ([None], "position 0"),
        (["a" * 100_001], "100,000 characters"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), r"shape \(1, 2\)"),
    ],
)
def test_bad_texts_are_named(fitted, texts, cause):
    with pytest.raises(InputError, match=cause):
        fitted.predict(texts)


def test_a_column_of_a_table_is_a_list(fitted):
    table = pd.DataFrame({"text": QUERIES.values()}, index=range(9, 4, -1))
    assert fitted.predict(table).tolist() == fitted.predict(table.text).tolist() == list(QUERIES)


def test_descriptions_are_a_prior_that_is_saved(tmp_path):
    examples, query = ["i have a question", "i have a query"], ["my dog is ill"]
    for descriptions, answer in [({1: "pets and vets", 2: "cars"}, 1), ({1: "cars", 2: "pets and vets"}, 2)]:
        TextClassifier(descriptions=descriptions).fit(examples, [1, 2]).save(tmp_path / "saved")
        assert TextClassifier.load(tmp_path / "saved").predict(query) == [answer]
    assert TextClassifier(descriptions="labels").fit(examples, ["sick_pets", "cars"]).predict(query) == ["sick_pets"]


@pytest.mark.parametrize(
    ("parameters", "error", "cause"),
    [
        ({"head": "forest"}, SettingError, "kernel, mean"),
        ({"head": "induction", "encoder": MULTILINGUAL}, SettingError, "own encoder"),
        ({"descriptions": {"0": "zero"}}, SettingError, "the key '0'"),
        ({"descriptions": {0: "自行车", 1: None}}, SettingError, "cannot read the description of 0"),
        ({"encoder": "/no/such/folder"}, DataError, "/no/such/folder"),
    ],
)
def test_bad_parameters_are_named(parameters, error, cause):
    with pytest.raises(error, match=cause):
        TextClassifier(**parameters).fit(TEXTS[:2], [0, 1])


@pytest.mark.parametrize(
    ("descriptions", "cause"),
    [({1: "bikes", 2: "plants"}, "the key 2"), ({1: "bikes"}, "lacks"), ("labels", "numbers")],
)
def test_descriptions_are_refused_where_scikit_learn_renumbers_the_labels(descriptions, cause):
    with pytest.raises(SettingError, match=f"{cause}.*renumbers"):
        cross_val_predict(
            TextClassifier(descriptions=descriptions), TEXTS[:4], [1, 1, 2, 2], cv=2, method="predict_proba"
        )


def test_a_misspelt_description_is_refused_and_a_declared_class_needs_only_its_description():
    classifier = TextClassifier(descriptions={"bike": None, "pets": "my dog or my cat is ill"})
    with pytest.raises(SettingError, match="the key 'pets'"):
        classifier.fit(["my chain slips", "the puppy limps"], ["bike", "pet"])
    classifier.partial_fit(["my chain slips"], ["bike"], classes=["bike", "pets"])
    assert classifier.predict(["the kitten will not eat"]) == ["pets"]


def test_a_file_of_format_1_opens_and_reads_texts_as_it_did(tmp_path):
    classifier = TextClassifier.load(Path(__file__).with_name("texts-format-1.safetensors"))
    assert classifier.encoder_ == MINILM and classifier.predict(QUERIES.values()).tolist() == list(QUERIES)
    classifier.partial_fit(["el grifo de la cocina gotea mucho"], ["tap"]).save(tmp_path / "saved")
    assert TextClassifier.load(tmp_path / "saved").predict(["el grifo del baño gotea sin parar"]) == ["tap"]


def test_calibration_error():
    assert calibration_error(np.array([0.9, 0.9, 0.5, 0.5]), np.array([1, 1, 0, 0])) == pytest.approx(0.3)


@pytest.mark.benchmark_data
@pytest.mark.parametrize("head", ["kernel", "mean", "routing", "gaussian"])
def test_classes_with_one_example_get_their_share_beside_classes_with_ten(head):
    examples, queries = (load_intent_split("CLINC150", part) for part in ("train_10", "valid"))
    rows = [row for row, label in enumerate(examples.labels) if label < 40 and (label % 2 or row % 10 == 0)]
    classifier = Remembering(MINILM, head).fit([examples.texts[row] for row in rows], examples.labels[rows])
    assert 0.42 < np.mean(classifier.predict(queries.texts[: 40 * 20]) % 2 == 0) < 0.58


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_a_thousand_classes_and_a_hundred_thousand_queries_fit_in_two_gigabytes():
    script = f"""
import torch
from fsl_core import TextClassifier
class Random(TextClassifier):
    def _vectors_of(self, texts, name): return torch.nn.functional.normalize(torch.randn(len(texts), 768))
    def _query(self, text, position, alone): return self, text
peak = lambda: int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
Random({MULTILINGUAL!r}).fit(["a", "b"], [0, 1])  # loads the encoder, which is not counted
with open("/proc/self/clear_refs", "w") as file: file.write("5")  # the peak starts again from here
before = peak()
classifier = Random({MULTILINGUAL!r}).fit([str(n) for n in range(3000)], [*range(1000)] * 3)
assert classifier.predict_proba(["x"] * 100_000).shape == (100_000, 1000)
print(peak() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) * 1024 < 1.5e9
