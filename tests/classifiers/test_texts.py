import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from fsl_core import TextClassifier
from fsl_core.classifiers.text_encoders import DEFAULT, MULTILINGUAL, SentenceVectors, load_encoder
from fsl_core.data.own_sentences import QUERIES, SUPPORT
from fsl_core.data.texts import load_intent_split
from fsl_core.errors import DataError, InputError, SettingError
from fsl_core.experiments.own_texts import _Remembering, calibration_error

TEXTS, LABELS = zip(*((text, label) for label, texts in SUPPORT.items() for text in texts), strict=True)


@pytest.fixture(scope="module")
def fitted():
    return TextClassifier().fit(TEXTS, LABELS)


@pytest.mark.parametrize("text", ["我的自行车坏了", "我的iPhone坏了", "мой велосипед сломался", "ÎÒµÄ×ÔÐÐ³µ", "🙂🙂"])
def test_text_that_the_encoder_cannot_read_is_refused(fitted, text):
    for call in (fitted.predict, lambda texts: TextClassifier().fit(texts, [0, 1])):
        with pytest.raises(InputError, match=f"position 1.*{MULTILINGUAL}"):
            call(["a fern", text])


def test_a_few_foreign_letters_are_read(fitted):
    texts = ["my bike broke down outside the café in 北京 🙂", "the fern’s leaves are yellow"]
    assert fitted.predict(texts).tolist() == ["bike repair", "plant care"]


def test_the_multilingual_encoder_reads_chinese():
    classifier = TextClassifier(MULTILINGUAL).fit(["自行车的链条掉了", "兰花多久浇一次水"], ["修车", "养花"])
    assert classifier.predict(["玫瑰的叶子黄了", "单车的刹车不灵"]).tolist() == ["养花", "修车"]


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
        ({"descriptions": {"0": "zero"}}, SettingError, "no key"),
        ({"encoder": "/no/such/folder"}, DataError, "/no/such/folder"),
    ],
)
def test_bad_parameters_are_named(parameters, error, cause):
    with pytest.raises(error, match=cause):
        TextClassifier(**parameters).fit(TEXTS[:2], [0, 1])


def test_an_encoder_from_a_folder_must_not_change_under_a_saved_classifier(tmp_path):
    load_encoder(DEFAULT, torch.device("cpu")).model.save(str(tmp_path / "encoder"), create_model_card=False)
    classifier = TextClassifier(tmp_path / "encoder").fit(TEXTS, LABELS)
    classifier.save(tmp_path / "saved")
    assert TextClassifier.load(tmp_path / "saved").predict(QUERIES.values()).tolist() == list(QUERIES)
    classifier._vectors.table.neg_()
    with pytest.raises(InputError, match="no longer the encoder"):
        TextClassifier.load(tmp_path / "saved")


def test_a_file_of_format_1_opens():
    classifier = TextClassifier.load(Path(__file__).with_name("texts-format-1.safetensors"))
    assert classifier.predict(QUERIES.values()).tolist() == list(QUERIES)


@pytest.mark.parametrize(
    ("bfloat16", "int8", "dtype"),
    [(True, True, torch.bfloat16), (False, True, torch.int8), (False, False, torch.float32)],
)
def test_a_processor_gets_only_the_precision_that_it_has(monkeypatch, fitted, bfloat16, int8, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat16)
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: int8)
    encoder = SentenceVectors(DEFAULT, torch.device("cpu"))
    layer = encoder.model[0].auto_model.encoder.layer[0].output.dense
    assert getattr(layer, "whole", layer.weight).dtype == dtype
    together = encoder(TEXTS)
    assert (together * fitted.examples_["vectors"]).sum(1).min() > 0.998
    assert torch.allclose(encoder(TEXTS[:1]), together[:1], atol=2e-3)


def test_calibration_error():
    assert calibration_error(np.array([0.9, 0.9, 0.5, 0.5]), np.array([1, 1, 0, 0])) == pytest.approx(0.3)


@pytest.mark.benchmark_data
@pytest.mark.parametrize("head", ["kernel", "mean", "routing", "gaussian"])
def test_classes_with_one_example_get_their_share_beside_classes_with_ten(head):
    examples, queries = (load_intent_split("CLINC150", part) for part in ("train_10", "valid"))
    rows = [row for row, label in enumerate(examples.labels) if label < 40 and (label % 2 or row % 10 == 0)]
    classifier = _Remembering(head=head).fit([examples.texts[row] for row in rows], examples.labels[rows])
    assert 0.42 < np.mean(classifier.predict(queries.texts[: 40 * 20]) % 2 == 0) < 0.58


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_a_thousand_classes_and_a_hundred_thousand_queries_fit_in_two_gigabytes():
    script = """
import torch
from fsl_core import TextClassifier
class Random(TextClassifier):
    def _encode(self, inputs): return {"vectors": torch.nn.functional.normalize(torch.randn(len(inputs), 768))}
peak = lambda: int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
before = peak()
assert Random().fit(["x"] * 3000, [*range(1000)] * 3).predict_proba(["x"] * 100_000).shape == (100_000, 1000)
print(peak() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) * 1024 < 1.5e9
