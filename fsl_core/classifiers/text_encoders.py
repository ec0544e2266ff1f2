"""Texts to vectors: a pretrained sentence encoder, or the book's Induction Network."""

import math
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from typing import Any

import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor

from fsl_core.errors import DataError
from fsl_core.experiments.intents import Intents
from fsl_core.hardware import encoder_precision
from fsl_core.models.int8 import to_int8
from fsl_core.runs import Runs

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
INDUCTION = "the book's Induction Network"

_WORDS_SHARE = 0.15  # of a vector's squared length, for the mean of its word vectors
_LEAST_WORDS = 1000  # English vocabularies hold a few hundred lone characters of other scripts
_BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}  # a processor is fastest on what fits its cache
_HAN = "Chinese or Japanese"


@cache
def _script(letter: str) -> str:
    name = unicodedata.name(letter, "UNKNOWN").replace("-", " ").split()[0].title()
    return _HAN if name in ("Cjk", "Hiragana", "Katakana") else "accented Latin" if name == "Latin" else name


class TextVectors(ABC):
    tokenizer: Tokenizer

    @abstractmethod
    def __call__(self, texts: Sequence[str]) -> Tensor: ...

    @cached_property
    def _scripts(self) -> set[str]:
        """The scripts, besides ASCII, in which the vocabulary has words."""
        words = self.tokenizer.decode_batch([[number] for number in range(self.tokenizer.get_vocab_size())])
        counts = Counter(
            script for word in words for script in {_script(x) for x in word if x.isalpha() and not x.isascii()}
        )
        return {script for script, count in counts.items() if count >= _LEAST_WORDS}

    def unread_script(self, text: str) -> str | None:
        """The script of a text that is over a third unreadable. A Chinese character counts as three letters."""
        if text.isascii():
            return None
        letters = [letter for letter in unicodedata.normalize("NFKC", text) if letter.isalpha()]
        unread = Counter(_script(x) for x in letters if not x.isascii() and _script(x) not in self._scripts)
        extra = 2 * unread[_HAN]
        if 3 * (unread.total() + extra) > len(letters) + extra:
            return unread.most_common(1)[0][0]
        known = self.tokenizer.decode(self.tokenizer.encode(text).ids).strip()
        return None if known else "symbols"


class SentenceVectors(TextVectors):
    """The encoder's sentence vector, joined to the mean of its word vectors, which keeps rare key words."""

    model: Any

    def __init__(self, name: str, device: torch.device) -> None:
        from sentence_transformers import SentenceTransformer  # takes seconds to import
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()  # it would be stored in notebooks
        try:
            self.model = SentenceTransformer(name, device=str(device), model_kwargs={"dtype": torch.float32})
            self.tokenizer = Tokenizer.from_str(self.model.tokenizer.backend_tokenizer.to_str())
            self.table = self.model[0].auto_model.get_input_embeddings().weight.detach().cpu()
        except (OSError, ValueError, AttributeError) as error:
            raise DataError(
                f"Could not load the encoder {name!r}: {error}\n"
                "Give the Hugging Face name or the folder of a sentence-transformers model built on a transformer."
            ) from error
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.mean_word = self.table.mean(0)
        if encoder_precision(device) == "bfloat16":
            self.model.bfloat16()
        elif encoder_precision(device) == "int8":
            to_int8(self.model)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """A text too long for the encoder is read in equal windows, whose vectors are averaged."""
        tokens, windows = self.tokenizer.encode_batch(list(texts), add_special_tokens=False), []
        for text, encoded in zip(texts, tokens, strict=True):
            count = max(1, math.ceil(len(encoded) / (self.model.max_seq_length - 16)))  # room for special tokens
            offsets = encoded.offsets if count > 1 else []
            starts = [0, *(offsets[part * len(encoded) // count][0] for part in range(1, count))]
            windows.append([text[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)])
        sentences = _means(
            [range(end - len(parts), end) for parts, end in zip(windows, accumulate(map(len, windows)), strict=True)],
            self._read([piece for parts in windows for piece in parts]),
        )
        words = _means([encoded.ids for encoded in tokens], self.table) - self.mean_word
        shares = [(sentences, 1 - _WORDS_SHARE), (words, _WORDS_SHARE)]
        return torch.cat([math.sqrt(share) * F.normalize(part) for part, share in shares], dim=1)

    def _read(self, texts: list[str]) -> Tensor:
        """Only texts of one length share a batch. Padding costs time, and in low precision it changes a vector."""
        by_length = defaultdict(list)
        for row, encoded in enumerate(self.tokenizer.encode_batch_fast(texts)):
            by_length[len(encoded)].append(row)
        vectors, most = dict[int, Tensor](), _BATCH_TOKENS[self.model.device.type]
        for length, rows in by_length.items():
            group, together = [texts[row] for row in rows], max(1, most // max(1, length))
            read = self.model.encode(group, batch_size=together, convert_to_tensor=True, show_progress_bar=False)
            vectors.update(zip(rows, read.cpu(), strict=True))
        return F.normalize(torch.stack([vectors[row] for row in range(len(texts))]).float())


def _means(groups: Sequence[Sequence[int]], table: Tensor) -> Tensor:
    rows = torch.tensor([row for group in groups for row in group], dtype=torch.long)
    return F.embedding_bag(rows, table, torch.tensor([0, *accumulate(map(len, groups[:-1]))]))


class InductionVectors(TextVectors):
    def __init__(self, device: torch.device) -> None:
        self.network = Runs(device="cpu").model(Intents().recipe("induction")).to(device)
        self.tokenizer = self.network.encoder.words.tokenizer

    def __call__(self, texts: Sequence[str]) -> Tensor:
        vectors: Tensor = self.network.encode(texts).cpu()
        return vectors


@lru_cache(maxsize=2)
def load_encoder(name: str, device: torch.device) -> Any:
    return InductionVectors(device) if name == INDUCTION else SentenceVectors(name, device)
