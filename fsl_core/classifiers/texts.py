"""Classify texts from a few examples of each class."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fsl_core.classifiers.base import FewShotClassifier, Stored, one_column
from fsl_core.classifiers.text_encoders import DEFAULT, INDUCTION, MULTILINGUAL, load_encoder
from fsl_core.errors import InputError, SettingError, UnusableError
from fsl_core.hardware import resolve_device
from fsl_core.models.fitted_heads import FittedHead, gaussian_head, induction_head, kernel_head, mean_head, routing_head

HeadName = Literal["kernel", "mean", "routing", "gaussian", "induction"]
HEADS: dict[str, FittedHead] = {
    "kernel": kernel_head,
    "mean": mean_head,
    "routing": routing_head,
    "gaussian": gaussian_head,
}
MOST_CHARACTERS, MOST_KERNEL_EXAMPLES = 100_000, 12_000
_PROBE = "A saved classifier checks that its encoder still reads this sentence the same way."


class TextClassifier(FewShotClassifier):
    """A frozen sentence encoder with a small head.

    `encoder` is the Hugging Face name or the folder of a sentence-transformers model. `head="induction"` uses the
    book's Induction Network instead, which has its own. `descriptions` maps labels to a sentence that counts as one
    more example of the class, and `"labels"` uses each label's own words.
    """

    _chunk, _identity = 4096, "vectors"

    def __init__(
        self,
        encoder: str | Path = DEFAULT,
        head: HeadName = "kernel",
        descriptions: Mapping[Any, str] | Literal["labels"] | None = None,
        device: str | torch.device = "auto",
    ) -> None:
        self.encoder, self.head, self.descriptions, self.device = encoder, head, descriptions, device

    def _begin(self) -> None:
        if self.head not in (*HEADS, "induction"):
            raise SettingError(f"head={self.head!r} is unknown: choose from {', '.join(HEADS)} or induction")
        if self.head == "induction" and self.encoder != DEFAULT:
            raise SettingError("head='induction' has its own encoder: leave `encoder` at its default")
        if not isinstance(self.descriptions, Mapping) and self.descriptions not in (None, "labels"):
            raise SettingError("descriptions must be a dictionary from labels to sentences, 'labels' or None")
        folder = Path(self.encoder).expanduser()
        name = str(folder.resolve() if folder.is_dir() else self.encoder)
        self.encoder_, self.head_ = INDUCTION if self.head == "induction" else name, self.head
        self._described: dict[str, Tensor] = {}

    @property
    def _vectors(self) -> Any:
        return load_encoder(self.encoder_, resolve_device(self.device))

    def _check_count(self, examples: int) -> None:
        super()._check_count(examples)
        if self.head_ == "kernel" and examples > MOST_KERNEL_EXAMPLES:
            raise InputError(
                f"{examples:,} examples pass the kernel head's limit of {MOST_KERNEL_EXAMPLES:,}: use head='gaussian'"
            )

    def _inputs(self, X: Any) -> Sequence[str]:
        return one_column(X, "texts")

    def _read(self, text: Any, position: int) -> str:
        if not isinstance(text, str) or not text.strip():
            raise UnusableError(
                f"the text at position {position} is {repr(text)[:40]}, not a string with words", "empty"
            )
        if len(text) > MOST_CHARACTERS:
            raise UnusableError(
                f"the text at position {position} passes the limit of {MOST_CHARACTERS:,} characters", "too long"
            )
        if not text.isascii() and (script := self._vectors.unread_script(text)):
            remedy = "Remove it" if self.encoder_ == MULTILINGUAL else f"Try encoder={MULTILINGUAL!r}"
            raise UnusableError(
                f"{self.encoder_} cannot read the text at position {position}, {text[:40]!r} ({script}). {remedy}."
            )
        return str(text)

    @torch.no_grad()
    def _encode(self, inputs: Sequence[str]) -> Stored:
        return {"vectors": self._vectors(inputs)}

    def _head(self) -> FittedHead:
        return partial(induction_head, self._vectors.network.head) if self.head_ == "induction" else HEADS[self.head_]

    def _prior(self) -> tuple[Tensor, Tensor]:
        if not self.descriptions:
            return super()._prior()
        labels, given = self.classes_.tolist(), self.descriptions
        if isinstance(given, str):
            given = {label: str(label).replace("_", " ") for label in labels}
        described = {number: given[label] for number, label in enumerate(labels) if label in given}
        if not described:
            raise SettingError(
                f"no key of descriptions is a label: one key is {next(iter(given))!r}, one label {labels[0]!r}"
            )
        if new := [text for text in dict.fromkeys(described.values()) if text not in self._described]:
            self._described = self._described | dict(
                zip(new, self._encode([self._read(x, 0) for x in new])["vectors"], strict=True)
            )
        return torch.stack([self._described[text] for text in described.values()]), torch.tensor(list(described))

    def _saved(self) -> tuple[dict[str, Any], Stored]:
        given: Any = self.descriptions
        if isinstance(given, Mapping):  # as pairs, since JSON would turn integer keys into strings
            given = [[np.asarray(label).item(), text] for label, text in given.items()]
        encoder = DEFAULT if self.encoder_ == INDUCTION else self.encoder_
        settings = {"encoder": encoder, "head": self.head_, "descriptions": given}
        return settings, {**self.examples_, "probe": self._encode([_PROBE])["vectors"]}

    @classmethod
    def _restored(cls, settings: dict[str, Any], tensors: Stored, device: str | torch.device) -> tuple[Self, Stored]:
        given = settings["descriptions"]
        classifier = cls(
            settings["encoder"], settings["head"], dict(given) if isinstance(given, list) else given, device
        )
        classifier._begin()
        then, now = tensors.pop("probe"), classifier._encode([_PROBE])["vectors"]
        if then.shape != now.shape or F.cosine_similarity(then, now) < 0.99:
            raise InputError(f"{classifier.encoder_} is no longer the encoder that this classifier was fitted with")
        return classifier, tensors
