"""Texts to vectors: a pretrained sentence encoder, two of them joined, or the book's Induction Network."""

import json
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import compress
from operator import not_
from pathlib import Path
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from fsl_core.classifiers.text.engines import load_engine
from fsl_core.classifiers.text.languages import script
from fsl_core.data.hub import hub_file
from fsl_core.errors import DataError
from fsl_core.models.induction import InductionHead

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CENTRED = "centred e5-small-v2"
JOINED = "centred e5-small-v2 + all-MiniLM-L6-v2"
INDUCTION = "the book's Induction Network"

_E5, _E5_WIDTH = "intfloat/e5-small-v2", 384
_WORDS_SHARE = 0.15  # of a vector's squared length, for the mean of its word vectors
_E5_SHARE = 0.6  # of a joined vector's squared length
_LEAST_WORDS = 1000  # English vocabularies hold a few hundred lone characters of other scripts
# Their mean is e5's centre. Saved classifiers depend on it, so these never change.
_ANY_SENTENCES = (
    "Could you send me the minutes of yesterday's meeting?",
    "The council voted to rebuild the old bridge.",
    "i really enjoyed it, though the ending drags a little",
    "This kettle leaked after a week and nobody would replace it.",
    "What time does the last ferry leave?",
    "Stir the onions over a low heat until they soften.",
    "She said nothing and closed the door behind her.",
    "please update my phone number",
    "Prices rose more slowly than economists had expected.",
    "The patient reported a mild headache and no fever.",
    "thanks so much, see you soon",
    "An error appears whenever I open the settings page.",
    "They lost the match in the final minute.",
    "Why do leaves change colour in autumn?",
    "The tenant shall give two months' notice in writing.",
    "not sure how i feel about all this",
    "We stayed three nights. The room was small but clean, and the staff told us where to eat.",
    "set a reminder for tuesday",
    "The results suggest that the effect is weaker in older samples.",
    "My order still hasn't been confirmed, can someone check?",
    "A history of the region, from its first settlers to the railway.",
    "good value and easy to use",
    "That was a waste of an afternoon.",
    "how much would it cost to add another person",
)


class TextVectors(ABC):
    tokenizer: Tokenizer
    precision = "float32"

    @abstractmethod
    def __call__(self, texts: Sequence[str]) -> Tensor: ...

    @cached_property
    def scripts(self) -> set[str]:
        """The scripts, besides ASCII, in which the vocabulary has words."""
        numbers = [[number] for word, number in self.tokenizer.get_vocab().items() if not word.isascii()]
        words = self.tokenizer.decode_batch(numbers)
        counts = Counter(
            name for word in words for name in {script(x) for x in word if x.isalpha() and not x.isascii()}
        )
        return {name for name, count in counts.items() if count >= _LEAST_WORDS}

    def knows_any_of(self, text: str) -> bool:
        return text.isascii() or bool(self.tokenizer.decode(self.tokenizer.encode(text).ids).strip())


class SentenceVectors(TextVectors):
    """The encoder's sentence vector, joined to the mean of its word vectors, which keeps rare key words."""

    _prompt = ""

    def __init__(self, name: str, device: torch.device) -> None:
        try:
            self.engine = load_engine(name, device)
        except (OSError, ValueError, AttributeError, SafetensorError) as error:
            raise DataError(
                f"Could not load the encoder {name!r}: {error}\n"
                "Give the Hugging Face name or the folder of a sentence-transformers model built on a transformer."
            ) from error
        self.tokenizer, self.precision = self.engine.tokenizer, self.engine.precision
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.window = self.engine.most_tokens - 16  # room for special tokens
        self.usual_word = torch.from_numpy(self.engine.table).mean(0).numpy()

    def __call__(self, texts: Sequence[str]) -> Tensor:
        tokens = self._tokens(texts)
        words = np.array([self._mean_word(encoded) for encoded in tokens]) - self.usual_word
        return _joined(self._sentences(texts, tokens), words, 1 - _WORDS_SHARE)

    def _mean_word(self, tokens: Encoding) -> np.ndarray:
        ids = list(compress(tokens.ids, map(not_, tokens.special_tokens_mask)))
        return np.asarray(self.engine.table[ids].sum(0) / max(1, len(ids)))

    def _tokens(self, texts: Sequence[str]) -> list[Encoding]:
        return self.tokenizer.encode_batch_fast([self._prompt + text for text in texts])

    def _sentences(self, texts: Sequence[str], tokens: Sequence[Encoding]) -> np.ndarray:
        """A text too long for the encoder is read in equal windows, whose vectors are averaged."""
        if max(map(len, tokens)) <= self.window:
            return self._read(texts, tokens)
        firsts, pieces, piece_tokens = list[int](), list[str](), list[Encoding]()
        for text, encoded in zip(texts, tokens, strict=True):
            windows = self._windows(text) if len(encoded) > self.window else [text]
            firsts.append(len(pieces))
            pieces += windows
            piece_tokens += self._tokens(windows) if len(windows) > 1 else [encoded]
        return _unit(np.add.reduceat(self._read(pieces, piece_tokens), firsts))

    def _windows(self, text: str) -> list[str]:
        offsets = self.tokenizer.encode(text, add_special_tokens=False).offsets
        count = math.ceil(len(offsets) / self.window)
        starts = [0, *(offsets[part * len(offsets) // count][0] for part in range(1, count))]
        return [text[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)]

    def _read(self, texts: Sequence[str], tokens: Sequence[Encoding]) -> np.ndarray:
        return _unit(self.engine([self._prompt + text for text in texts], tokens))


class CentredVectors(SentenceVectors):
    """e5 tells tone and form as well as topic. All its vectors lie close together, so their centre is taken away."""

    _prompt = "query: "

    def __init__(self, device: torch.device) -> None:
        super().__init__(_E5, device)
        self.centre = self._read(_ANY_SENTENCES, self._tokens(_ANY_SENTENCES)).mean(0)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        return torch.from_numpy(_unit(self._sentences(texts, self._tokens(texts)) - self.centre))


class JoinedVectors(TextVectors):
    """MiniLM adds fine differences of topic, as between many intents."""

    def __init__(self, device: torch.device) -> None:
        self.centred, self.minilm = load_encoder(CENTRED, device, ""), load_encoder(MINILM, device, "")
        self.tokenizer, self.precision = self.centred.tokenizer, self.centred.precision

    def __call__(self, texts: Sequence[str]) -> Tensor:
        return _joined(self.centred(texts).numpy(), self.minilm(texts).numpy(), _E5_SHARE)


@cache
def english_words() -> frozenset[str]:
    """The vocabulary that both English encoders share."""
    try:
        return frozenset(json.loads(Path(hub_file(MINILM, "tokenizer.json")).read_bytes())["model"]["vocab"])
    except OSError as error:
        raise DataError(f"Could not download {MINILM}: {error}\nIt is needed once, and then cached.") from error


def centred_part(joined: Tensor) -> Tensor:
    return F.normalize(joined[:, :_E5_WIDTH])


def _joined(first: np.ndarray, second: np.ndarray, share: float) -> Tensor:
    """Unit vectors whose cosines are the parts' cosines, weighted by `share` and the rest. `first` has length 1."""
    return torch.from_numpy(np.concatenate([math.sqrt(share) * first, math.sqrt(1 - share) * _unit(second)], axis=1))


def _unit(vectors: np.ndarray) -> np.ndarray:
    """In NumPy, whose calls cost a fraction of PyTorch's. That shows in the time of one query."""
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-24)[:, None])


class InductionVectors(TextVectors):
    def __init__(self, device: torch.device) -> None:
        from fsl_core.recipes.pretrained import pretrained  # slow to import, and the other encoders do without it

        self.network = pretrained("induction").requires_grad_(False).to(device)
        self.tokenizer = self.network.bilstm.words.tokenizer
        self.head = cast(InductionHead, self.network.head)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        vectors: Tensor = self.network.encode(texts).cpu()
        return vectors


@lru_cache(maxsize=5)
def load_encoder(name: str, device: torch.device, stamp: str, /) -> TextVectors:
    """`stamp` is the `folder_stamp` of `name`, so that a folder which has changed is read again."""
    own: dict[str, Callable[[torch.device], TextVectors]] = {
        INDUCTION: InductionVectors,
        CENTRED: CentredVectors,
        JOINED: JoinedVectors,
    }
    return own[name](device) if name in own else SentenceVectors(name, device)
