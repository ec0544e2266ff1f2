"""The 8-bit graph against sentence-transformers in float32, and which encoders get which."""

import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from fsl_core.classifiers.text import encoders, engines
from fsl_core.classifiers.text.bert_graph import rounded_weights
from fsl_core.classifiers.text.encoder_files import load_sentence_transformer, most_tokens, plain_bert_folder
from fsl_core.classifiers.text.encoders import CENTRED, MINILM, MULTILINGUAL, load_encoder
from fsl_core.classifiers.text.engines import OnnxEngine, TorchEngine, load_engine
from fsl_core.data.own_sentences import SUPPORT
from fsl_core.hardware import CPU

SHORT = [text for texts in SUPPORT.values() for text in texts]
TEXTS = [*SHORT, "?", "el grifo gotea", "[SEP] ORDER #88-b, café 北京", " ".join(SHORT * 2)]
needs_onnxruntime = pytest.mark.skipif(not find_spec("onnxruntime"), reason="ONNX Runtime is not installed")


@needs_onnxruntime
@pytest.mark.parametrize("name", [MINILM, CENTRED, MULTILINGUAL])
def test_eight_bits_give_nearly_the_vectors_of_float32(monkeypatch, name):
    ours = load_encoder(name, CPU, "")
    monkeypatch.setattr(encoders, "load_engine", TorchEngine)
    monkeypatch.setattr(engines, "gains_from_bfloat16", lambda device: False)
    exact = load_encoder.__wrapped__(name, CPU, "")
    assert (ours.precision, exact.precision) == ("int8", "float32") and ours.window == exact.window
    assert [ours.tokenizer.encode(x).ids for x in TEXTS] == [exact.tokenizer.encode(x).ids for x in TEXTS]
    cosines = (ours(TEXTS) * exact(TEXTS)).sum(1)
    assert cosines.mean() > 0.998 and cosines.min() > 0.99


@needs_onnxruntime
def test_a_vector_depends_on_neither_its_batch_nor_the_threads(monkeypatch):
    encoder = load_encoder(MINILM, CPU, "")
    alone = torch.cat([encoder([text]) for text in TEXTS])
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        assert_allclose(encoder(TEXTS), alone, atol=1e-7)


def test_bfloat16_is_used_where_it_is_native(monkeypatch):
    usual = load_encoder(MINILM, CPU, "")(SHORT[:3])
    monkeypatch.setattr(encoders, "load_engine", TorchEngine)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    encoder = encoders.SentenceVectors(MINILM, CPU)
    assert encoder.precision == "bfloat16" and (encoder(SHORT[:3]) * usual).sum(1).min() > 0.99


def test_no_pair_of_weights_can_overflow_sixteen_bits():
    weight = np.random.default_rng(0).standard_t(5, (500, 64)).astype(np.float32)
    weight[0], weight[1] = 0, 1
    levels, step = rounded_weights(weight)
    assert (np.abs(levels * step[:, None] - weight) <= 0.5001 * step[:, None]).all()
    for sign in (1, -1):
        worst = 255 * (sign * levels.astype(int)).clip(0).reshape(500, 32, 2).sum(-1).max(1)
        assert_array_equal(worst < 2**15, True)
    assert np.median(np.abs(levels).max(1)) > 90  # 7 bits would stop at 63


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    load_sentence_transformer(MINILM, CPU).save(str(folder), create_model_card=False)
    return folder


@needs_onnxruntime
def test_a_folder_that_sentence_transformers_saved_runs_in_eight_bits(saved):
    assert isinstance(load_engine(str(saved), CPU), OnnxEngine) and most_tokens(saved) == 256


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("1_Pooling/config.json", {"pooling_mode": "cls"}),
        ("1_Pooling/config.json", {"pooling_mode": ["mean", "max"]}),
        ("config.json", {"hidden_act": "relu"}),
        ("config.json", {"model_type": "roberta"}),
        ("config.json", {"num_hidden_layers": 7}),
        ("config_sentence_transformers.json", {"default_prompt_name": "query"}),
    ],
)
def test_any_other_encoder_is_left_to_sentence_transformers(saved, file, change):
    original = (saved / file).read_bytes()
    assert plain_bert_folder(str(saved)) == saved
    (saved / file).write_text(json.dumps(json.loads(original) | change))
    found = plain_bert_folder(str(saved))
    (saved / file).write_bytes(original)
    assert found is None


@needs_onnxruntime
def test_a_graph_is_built_once_and_outlives_a_bad_cache(monkeypatch, tmp_path):
    def vectors(cache):
        monkeypatch.setenv("FSL_CACHE", str(cache))
        return encoders.SentenceVectors(MINILM, CPU)(SHORT[:1])

    built = vectors(tmp_path)
    [kept] = (tmp_path / "encoders").iterdir()
    assert_array_equal(vectors(kept), built)  # a file, so no folder can be made in it
    kept.write_bytes(kept.read_bytes()[:-100])
    assert_array_equal(vectors(tmp_path), built)
    monkeypatch.delattr(engines, "_graph")
    assert_array_equal(vectors(tmp_path), built)


@needs_onnxruntime
def test_a_cached_bert_answers_without_transformers_or_telemetry():
    load_encoder(MINILM, CPU, "")  # so that it is cached
    script = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
from fsl_core import TextClassifier
TextClassifier({MINILM!r}, device="cpu").fit(["my chain slips", "water the fern"], [0, 1]).predict(["a flat tyre"])
assert "onnxruntime" in sys.modules and "transformers" not in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
