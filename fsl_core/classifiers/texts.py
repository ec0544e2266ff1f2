"""Classify texts from a few examples of each class."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from fsl_core.classifiers import storage
from fsl_core.classifiers.arguments import one_column
from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.calibration import calibrate
from fsl_core.classifiers.fitted_heads import UntiedInductionHead
from fsl_core.classifiers.fitting import Solution
from fsl_core.classifiers.own import OwnEncoder
from fsl_core.classifiers.reading import Stored, at_position
from fsl_core.classifiers.text.choice import encoder_for, known_languages
from fsl_core.classifiers.text.descriptions import Descriptions, check_descriptions, described
from fsl_core.classifiers.text.encoders import (
    CENTRED,
    INDUCTION,
    JOINED,
    MINILM,
    MULTILINGUAL,
    InductionVectors,
    centred_part,
    english_words,
)
from fsl_core.classifiers.text.languages import (
    ENGLISH,
    MULTILINGUAL_LANGUAGES,
    SURE_LEAD,
    class_languages,
    language,
    unread_script,
)
from fsl_core.classifiers.text.named_encoder import NamedEncoder, full_name
from fsl_core.classifiers.text.plain_text import checked_text, identity, plain_text, with_emoji_named
from fsl_core.errors import DataError, SettingError, UnusableError
from fsl_core.hardware import resolve_device
from fsl_core.models.heads import Head
from fsl_core.models.induction import InductionHead

HeadName = Literal["kernel", "mean", "routing", "gaussian", "induction"]
AUTO, OTHER_LANGUAGE = "auto", "other language"
_PREFERENCE = 1.0  # nats of held-out loss that joining must save: e5 alone usually wins, and few examples are noisy


class TextClassifier(FewShotClassifier):
    """A frozen sentence encoder with a small head.

    `encoder` is chosen from the examples, unless it is the Hugging Face name or the folder of a sentence-transformers
    model, or your own function or module from texts to vectors. `encoder_` names the one in use. `head` is a name or
    your own `Head`; `"induction"` is the book's Induction Network, which has its own encoder. `descriptions` maps
    labels to a sentence that counts as one more example of the class, and `"labels"` uses each label's own words.
    """

    _chunk, _identity, _more_heads = 4096, "identities", ("induction",)
    _encoder: NamedEncoder | OwnEncoder  # of `examples_["encoded"]`. `encoder_` names this one, or its centred part.
    _texts: list[str] | None  # kept if the encoder is chosen, since later examples may call for another
    _languages: Counter[str] | None  # of the examples. None if they were encoded as typed: queries are then, too.
    _abroad: Self | DataError | None  # answers other languages in an English classifier's place, once there are any

    def __init__(
        self,
        encoder: str | Path | nn.Module | Callable[[list[str]], Any] = AUTO,
        head: HeadName | Head = "kernel",
        descriptions: Descriptions = None,
        device: str | torch.device = "auto",
    ) -> None:
        self.encoder, self.head, self.descriptions, self.device = encoder, head, descriptions, device

    @classmethod
    def load(cls, path: str | Path, device: str | torch.device = "auto", encoder: str | Path | None = None) -> Self:
        """Open what `save` wrote, on any device. `encoder` says where the same named encoder is now, if it moved."""
        settings, tensors = storage.read(Path(path).expanduser(), cls.__name__)
        if encoder is not None:
            named = isinstance(encoder, str | Path) and AUTO not in (encoder, settings["encoder"])
            if not named or settings["head"] == "induction":
                raise SettingError(f"`encoder` can only replace a named encoder by a name: load {path} without it")
            settings["encoder"] = encoder
        elif (folder := Path(settings["encoder"])).is_absolute() and not folder.is_dir():
            raise DataError(f"{path} needs the encoder in {folder}, which is gone. Use load(path, encoder=NEW_FOLDER).")
        return cls._opened(settings, tensors, device)

    def explain(self, X: Any, n: int = 3) -> pd.DataFrame:
        """`n` lines for each text, under its index: its two likeliest classes, beside each of its nearest examples.

        `example` is a position among the examples, and `similarity` a cosine. `example_text` is missing for examples
        that were loaded from a file which keeps no texts.
        """
        lines = super().explain(X, n)
        return lines.assign(example_text=np.array(self._shown, object)[lines.example])

    def _begin(self) -> None:
        super()._begin()
        trained = isinstance(getattr(self.encoder, "head", None), InductionHead)
        if self.head_ == "induction" and not trained and self.encoder not in (AUTO, MINILM):  # it has MiniLM's words
            raise SettingError(
                "head='induction' has its own encoder: leave `encoder` at its default, or give an Induction Network"
            )
        if not isinstance(self.descriptions, Mapping) and self.descriptions not in (None, "labels"):
            raise SettingError("descriptions must be a dictionary from labels to sentences, 'labels' or None")
        if self.encoder in ("", None):
            raise SettingError(f"encoder={self.encoder!r} is not valid: give {AUTO!r}, a name, a folder or your own")
        self._texts = [] if self.encoder == AUTO and self.head_ != "induction" else None
        self._shown = list[str | None]()
        self._languages = Counter() if isinstance(self.encoder, str | Path) else None

    # The encoder

    def _use(self, chosen: str = "") -> None:
        """Take up the encoder that was chosen from the examples, or else the one that the parameters give."""
        if chosen:
            self._encoder = NamedEncoder(chosen, self.device)
        elif isinstance(self.encoder, str | Path):
            name = INDUCTION if self.head_ == "induction" else full_name(self.encoder)
            self._encoder = NamedEncoder(name, self.device)
        else:
            self._encoder = OwnEncoder(self.encoder, resolve_device(self.device))
        self.encoder_, self._described = self._encoder.name, dict[str, Tensor]()
        self._pool_vectors, self._asked = {}, {}

    @torch.no_grad()
    def _vectors_of(self, texts: Sequence[str], name: str) -> Tensor:
        return (self._encoder if isinstance(self._encoder, OwnEncoder) else self._encoder.loaded(name))(texts)

    def _encode(self, inputs: Sequence[str]) -> Stored:
        return {"vectors": self._vectors_of([self._spelt(text) for text in inputs], self.encoder_)}

    def _stored_vectors(self, inputs: Sequence[str]) -> Tensor:
        return self._vectors_of([self._spelt(text) for text in inputs], self._encoder.name)

    def _for_the_head(self, stored: Tensor) -> Tensor:
        return stored if self.encoder_ == self._encoder.name else centred_part(stored)

    def _head(self) -> Head:
        if self.head_ != "induction":
            return super()._head()
        if isinstance(self._encoder, OwnEncoder):
            return UntiedInductionHead(self._encoder.model.head)
        return UntiedInductionHead(cast(InductionVectors, self._encoder.loaded()).head)

    # Reading

    def _inputs(self, X: Any) -> Sequence[str]:
        if isinstance(encoder := getattr(self, "_encoder", None), NamedEncoder):
            encoder.require_unchanged()
        return one_column(X, "texts")

    def _read(self, source: Any, position: int) -> str:
        return self._checked(source, f"the text at position {position}")

    def _key(self, read: str) -> int:
        return identity(read)

    def _example_keys(self) -> set[int]:
        return set(self.examples_["identities"].tolist())

    def _can_encode(self, read: str) -> bool:
        try:
            self._query(read, 0, alone=True)
        except UnusableError:
            return False
        return True

    def _checked(self, source: Any, name: str) -> str:
        return checked_text(source, name) if self._languages is None else plain_text(source, name)

    def _spelt(self, text: str) -> str:
        return text if self._languages is None else with_emoji_named(text)

    @property
    def _english(self) -> frozenset[str]:
        """A named encoder must not need a download of another's vocabulary."""
        return english_words() if self._texts is not None or self.encoder in (MINILM, JOINED) else frozenset()

    @property
    def _chose_english(self) -> bool:
        return self._texts is not None and self._encoder.name == JOINED

    def _query(self, source: Any, position: int, alone: bool) -> tuple[Self, str]:
        text = self._read(source, position)
        if alone or not self._chose_english:
            self._check_script(text, position)
            if self._known and (found := language(text, self._expected, SURE_LEAD, self._english)) not in self._known:
                raise self._unread(text, position, found)
            return self, text
        reader = self
        if (found := language(text, self._expected, english=self._english)) != ENGLISH:
            if found not in MULTILINGUAL_LANGUAGES and found not in self._expected:
                raise self._unread(text, position, found, "Add examples in that language")
            if isinstance(abroad := self._multilingual(), DataError):
                raise self._unread(text, position, found, str(abroad))
            reader = abroad
        reader._check_script(text, position)
        return reader, text

    def _check_script(self, text: str, position: int) -> None:
        if not text.isascii() and isinstance(self._encoder, NamedEncoder):
            encoder = self._encoder.loaded(self.encoder_)
            if script := unread_script(text, encoder.scripts):
                raise self._unread(text, position, script)
            if not encoder.knows_any_of(self._spelt(text)):
                raise self._unread(text, position, "symbols", "Remove it", "unreadable")

    def _unread(
        self, text: str, position: int, cause: str, remedy: str = "", status: str = OTHER_LANGUAGE
    ) -> UnusableError:
        remedy = remedy or ("Remove it" if self.encoder_ == MULTILINGUAL else f"Try encoder={MULTILINGUAL!r}")
        return UnusableError(
            f"{self.encoder_} cannot read the text at position {position}, {text[:40]!r} ({cause}). {remedy}", status
        )

    def _multilingual(self) -> Self | DataError:
        """A failure is kept too, or each further text would wait for the download again."""
        if self._abroad is None:
            abroad = copy(self)
            abroad._pool = {}  # or one query would wait for all of it to be encoded again
            try:
                abroad._use(MULTILINGUAL)
                self._abroad = abroad._fitted(abroad._encoded(self._texts or []))
            except DataError as error:
                self._abroad = error
        return self._abroad

    # Fitting

    def _added(self, inputs: Sequence[Any]) -> Stored:
        check_descriptions(self.descriptions, self.classes_.tolist())
        texts, chosen = [self._example(source, at) for at, source in enumerate(inputs)], ""
        self._shown = [*self._shown, *texts]
        if self._languages is not None:
            seen = set(self.examples_["identities"].tolist() if hasattr(self, "examples_") else [])
            new = {key: text for text in reversed(texts) if (key := identity(text)) not in seen}  # the first copies
            self._languages = self._languages + Counter(language(x, english=self._english) for x in new.values())
            if self._texts is not None:
                self._texts = [*self._texts, *texts]
                chosen = encoder_for(self._languages, class_languages(self._texts, self.labels_, self._english))
        continued = hasattr(self, "examples_") and chosen in ("", self._encoder.name)
        if not continued:
            self._use(chosen)
        self.encoder_ = self._encoder.name
        for position, text in enumerate(texts):
            if not (self._chose_english and unread_script(text)):  # or else it is read abroad
                with at_position(position):
                    self._check_script(text, position)
        if not continued:
            return self._encoded(self._texts or texts)
        return {name: torch.cat([self.examples_[name], part]) for name, part in self._encoded(texts).items()}

    def _encoded(self, texts: Sequence[str]) -> Stored:
        parts = [self._encode([text for text, _ in chunk])["vectors"] for chunk in self._chunks(texts)]
        return {"encoded": torch.cat(parts), "identities": torch.tensor([identity(text) for text in texts])}

    def _choose(self, saved: Solution | None) -> None:
        self._abroad, self.encoder_, self._known = None, self._encoder.name, frozenset[str]()
        self._expected = {*(self._languages or ()), *class_languages(self._texts or [], self.labels_, self._english)}
        if self._languages is not None and isinstance(self._encoder, NamedEncoder):
            self._known = known_languages(self._encoder, self._languages, self._expected)
        self.examples_ = self.examples_ | {"vectors": self.examples_["encoded"]}
        if self._chose_english and (saved.width < self._n_features_out if saved else self._one_encoder_suffices()):
            self.encoder_, self.examples_["vectors"] = CENTRED, centred_part(self.examples_["encoded"])

    def _one_encoder_suffices(self) -> bool:
        vectors, numbers, copies = self._support()
        joined, alone = (calibrate(self._head(), x, numbers, copies).loss for x in (vectors, centred_part(vectors)))
        return bool(joined) and alone <= joined + _PREFERENCE

    def _prior(self) -> tuple[Tensor, Tensor]:
        sentences = described(self.descriptions, self.classes_.tolist())
        if not sentences:
            return super()._prior()
        if new := {text: number for number, text in sentences.items() if text not in self._described}:
            read = [self._description(text, self.classes_[number]) for text, number in new.items()]
            self._described = self._described | dict(zip(new, self._vectors_of(read, self._encoder.name), strict=True))
        vectors = torch.stack([self._described[text] for text in sentences.values()])
        return self._for_the_head(vectors), torch.tensor(list(sentences))

    def _description(self, source: Any, label: Any) -> str:
        name, encoder = f"the description of {label}", self._encoder
        text = self._checked(source, name)
        doubtful = unread_script(text)  # listing an encoder's scripts is slow
        if doubtful and isinstance(encoder, NamedEncoder) and (script := unread_script(text, encoder.loaded().scripts)):
            raise SettingError(f"{encoder.name} cannot read {name} ({script}). Try encoder={MULTILINGUAL!r}")
        return self._spelt(text)

    # Saving

    def _saved(self) -> tuple[dict[str, Any], Stored]:
        if isinstance(encoder := self._encoder, OwnEncoder):
            raise self._unsaved(f"encoder, {encoder.name}", "A sentence-transformers model can be given as its folder.")
        given: Any = self.descriptions
        if isinstance(given, Mapping):  # as pairs, since JSON would turn integer keys into strings
            given = [[np.asarray(label).item(), text] for label, text in given.items()]
        settings: dict[str, Any] = {"encoder": encoder.name, "descriptions": given}
        settings |= {"languages": self._languages, "weights": encoder.weights}
        tensors = {"vectors": self.examples_["encoded"], "identities": self.examples_["identities"]}
        if self._texts is not None:  # as a tensor, since the settings' size is limited
            settings |= {"encoder": AUTO, "source": encoder.name}
            tensors |= {"texts": _packed(self._texts), "pool texts": _packed(list(self._pool.values()))}
        if self._pool_vectors:
            tensors["pool"] = torch.stack(list(self._pool_vectors.values()))
            tensors["pool identities"] = torch.tensor(list(self._pool_vectors))
        settings["solution"] = {"width": self._solution.width, "sharpness": self._solution.sharpness}
        if self._solution.pool_weights is not None:
            tensors["pool weights"] = self._solution.pool_weights
        return settings, {**tensors, "probe": encoder.probe}

    @classmethod
    def _restored(cls, settings: dict[str, Any], tensors: Stored, device: str | torch.device) -> tuple[Self, Stored]:
        head, given, languages = settings["head"], settings["descriptions"], settings.get("languages")
        encoder = AUTO if head == "induction" else settings["encoder"]
        classifier = cls(encoder, head, dict(given) if isinstance(given, list) else given, device)._fresh()
        classifier._use(settings.get("source", ""))
        cast(NamedEncoder, classifier._encoder).require(tensors["probe"], settings.get("weights", ""))
        classifier._languages = None if languages is None else Counter(languages)
        classifier._texts = _unpacked(tensors["texts"]) if "texts" in tensors else None
        classifier._shown = list(classifier._texts) if classifier._texts else [None] * len(tensors["vectors"])
        if "pool texts" in tensors:
            classifier._pool = {identity(text): text for text in _unpacked(tensors["pool texts"])}
        if "pool" in tensors:
            classifier._pool_vectors = dict(zip(tensors["pool identities"].tolist(), tensors["pool"], strict=True))
        identities = tensors.get("identities", torch.arange(len(tensors["vectors"])))
        return classifier, {"encoded": tensors["vectors"], "identities": identities}


def _packed(texts: list[str]) -> Tensor:
    return torch.frombuffer(bytearray(json.dumps(texts).encode()), dtype=torch.uint8)


def _unpacked(packed: Tensor) -> list[str]:
    return list(json.loads(packed.numpy().tobytes()))
