"""What a reader would run in place of `TextClassifier`, each on all-MiniLM-L6-v2."""

from collections.abc import Callable, Sequence
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
import torch
from tokenizers import Tokenizer

from benchmarks.timing import timed
from fsl_core.classifiers.calibration import one_hot_labels
from fsl_core.classifiers.fitted_heads import HEADS
from fsl_core.classifiers.text.encoder_files import plain_bert_folder
from fsl_core.classifiers.text.encoders import MINILM
from fsl_core.data.hub import hub_file
from fsl_core.data.texts import LabelledTexts

Encode = Callable[[Sequence[str]], np.ndarray]
Predict = Callable[[Sequence[str]], np.ndarray]
_EXPORT, _MOST_TOKENS, _BATCH = "Xenova/all-MiniLM-L6-v2", 256, 32
_SETFIT_PAIRS = 20  # `num_iterations`, as in SetFit's paper. Its library's default draws over nine times as many.


class OnnxExport:
    """The stock int8 export in sorted batches of 32. sentence-transformers sorts by characters; tokens pad less."""

    def __init__(self, by_tokens: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(hub_file(_EXPORT, "onnx/model_quantized.onnx"), options)
        self._tokenizer, self._by_tokens = Tokenizer.from_file(hub_file(MINILM, "tokenizer.json")), by_tokens
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        tokens = [encoded.ids for encoded in self._tokenizer.encode_batch_fast(list(texts))]
        order = np.argsort([len(x) for x in (tokens if self._by_tokens else texts)])
        vectors = np.empty((len(texts), 384), np.float32)
        for rows in np.split(order, range(_BATCH, len(order), _BATCH)):
            longest = max(len(tokens[row]) for row in rows)
            ids = np.array([tokens[row] + [0] * (longest - len(tokens[row])) for row in rows])
            mask = (ids != 0).astype(np.int64)
            [states] = self._session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
            vectors[rows] = (mask[:, None].astype(np.float32) @ states)[:, 0]
        return vectors


def with_our_head(encode: Encode, examples: LabelledTexts) -> Predict:
    """The peers only encode. The same head on both sides makes the accuracies comparable."""
    support = torch.from_numpy(encode(examples.texts))
    logits = HEADS["kernel"].fit(support[None], one_hot_labels(examples.labels, support)[None])
    return lambda texts: logits(torch.from_numpy(encode(texts))[None])[0].argmax(-1).numpy()


def trained_setfit(examples: LabelledTexts, steps: int = -1) -> tuple[Any, float, float]:
    """The model, the seconds of its training, and the share of that training which `steps` allowed."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(str(plain_bert_folder(MINILM)), device="cpu")  # our own copy
    data = Dataset.from_dict({"text": list(examples.texts), "label": examples.labels.tolist()})
    with TemporaryDirectory() as folder:
        quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
        trainer = Trainer(
            model, TrainingArguments(folder, num_iterations=_SETFIT_PAIRS, max_steps=steps, **quiet), data
        )
        return model, timed(trainer.train)[1], trainer.st_trainer.state.epoch
