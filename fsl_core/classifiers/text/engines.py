"""What runs a sentence encoder: ONNX Runtime for a BERT on a processor, and sentence-transformers for the rest."""

import json
import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from safetensors import safe_open
from tokenizers import Encoding, Tokenizer

from fsl_core.classifiers.text.encoder_files import load_sentence_transformer, most_tokens, plain_bert_folder
from fsl_core.files import atomic_write, cache_folder, fingerprint
from fsl_core.hardware import gains_from_bfloat16


class Engine(ABC):
    tokenizer: Tokenizer
    table: np.ndarray  # of word vectors
    most_tokens: int
    precision: str
    _batch_tokens: int

    def __call__(self, texts: Sequence[str], tokens: Sequence[Encoding]) -> np.ndarray:
        """`tokens` are those of the texts. Only texts of one length share a batch, since padding costs time."""
        by_length = defaultdict(list)
        for row, encoded in enumerate(tokens):
            by_length[len(encoded)].append(row)
        batches = []
        for length, rows in by_length.items():
            together = max(1, self._batch_tokens // max(1, length))
            batches += [rows[first : first + together] for first in range(0, len(rows), together)]
        return self._read(batches, texts, tokens)

    @abstractmethod
    def _read(self, batches: list[list[int]], texts: Sequence[str], tokens: Sequence[Encoding]) -> np.ndarray:
        """`[texts, width]` in float32. `batches` lists the rows that go together."""


class OnnxEngine(Engine):
    precision, _batch_tokens = "int8", 256  # a processor is fastest on what fits its cache

    def __init__(self, folder: Path, graph: bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to Microsoft
        import onnxruntime

        with safe_open(folder / "model.safetensors", "numpy") as weights:
            self.table = np.asarray(weights.get_tensor("embeddings.word_embeddings.weight"), np.float32)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # threads take whole batches, and so never wait for each other
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.most_tokens = most_tokens(folder)

    def _read(self, batches: list[list[int]], texts: Sequence[str], tokens: Sequence[Encoding]) -> np.ndarray:
        vectors = np.empty((len(texts), self.table.shape[1]), np.float32)

        def read(rows: list[int]) -> None:
            ids = np.array([tokens[row].ids for row in rows])[:, : self.most_tokens]
            [vectors[rows]] = self._session.run(None, {"words": self.table[ids]})

        if (threads := min(torch.get_num_threads(), len(batches))) > 1:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(read, batches))
        else:
            for rows in batches:
                read(rows)
        return vectors


class TorchEngine(Engine):
    def __init__(self, name: str, device: torch.device) -> None:
        self._model = load_sentence_transformer(name, device)
        self.tokenizer = Tokenizer.from_str(self._model.tokenizer.backend_tokenizer.to_str())
        self.table = cast(Any, self._model[0].auto_model).get_input_embeddings().weight.numpy(force=True)
        self.most_tokens = cast(int, self._model.max_seq_length)
        self.precision, self._batch_tokens = "float32", 32_768 if device.type == "cuda" else 1024
        if gains_from_bfloat16(device):
            self._model, self.precision = self._model.bfloat16(), "bfloat16"

    def _read(self, batches: list[list[int]], texts: Sequence[str], tokens: Sequence[Encoding]) -> np.ndarray:
        vectors = dict[int, np.ndarray]()
        for rows in batches:
            batch = [texts[row] for row in rows]
            read = self._model.encode(batch, batch_size=len(rows), convert_to_tensor=True, show_progress_bar=False)
            vectors.update(zip(rows, read.float().cpu().numpy(), strict=True))
        return np.stack([vectors[row] for row in range(len(texts))])


def load_engine(name: str, device: torch.device) -> Engine:
    """sentence-transformers takes seconds to import, so a BERT needs it only for its download."""
    if device.type != "cpu" or not find_spec("onnxruntime"):  # which has no build for Python 3.15 yet
        return TorchEngine(name, device)
    if not (folder := plain_bert_folder(name)):
        engine = TorchEngine(name, device)
        if not (folder := plain_bert_folder(name)):
            return engine
    return OnnxEngine(folder, _graph(folder) if Path(name).is_absolute() else _kept_graph(folder))


def _graph(folder: Path) -> bytes:
    from fsl_core.classifiers.text.bert_graph import BertGraph

    with safe_open(folder / "model.safetensors", "numpy") as weights:
        return bytes(BertGraph(json.loads((folder / "config.json").read_bytes()), weights).model.SerializeToString())


def _kept_graph(snapshot: Path) -> bytes:
    """A snapshot from the hub never changes, so its graph is built again only if the code that builds it has."""
    code = Path(__file__).with_name("bert_graph.py").read_bytes()
    path = cache_folder() / "encoders" / fingerprint(str(snapshot), code)
    with suppress(OSError):
        checksum, _, graph = path.read_bytes().partition(b"\n")
        if checksum == fingerprint(graph).encode():
            return graph
    graph = _graph(snapshot)
    with suppress(OSError), atomic_write(path) as file:  # a cache that cannot be written costs only time
        file.write(fingerprint(graph).encode() + b"\n" + graph)
    return graph
