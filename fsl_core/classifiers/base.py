"""What both classifiers share: keep each example's vector, and fit a small head to them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor
from tqdm.auto import tqdm

from fsl_core.classifiers import storage
from fsl_core.classifiers.calibration import fitted_sharpness, held_out_logits, one_hot_labels
from fsl_core.errors import InputError
from fsl_core.hardware import resolve_device
from fsl_core.models.fitted_heads import FittedHead
from fsl_core.models.heads import class_means, cosines

MOST_CLASSES, MOST_EXAMPLES = 2_000, 50_000
Stored = dict[str, Tensor]  # what is kept of the examples, a row for each. Holds at least "vectors".


class FewShotClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    device: str
    _chunk: ClassVar[int]  # inputs encoded at once

    @abstractmethod
    def _inputs(self, X: Any) -> Sequence[Any]:
        """The inputs as a list. Refuses what can be refused without encoding."""

    @abstractmethod
    def _encode(self, inputs: Sequence[Any], first: int) -> Stored:
        """`first` is the position of `inputs[0]`, for error messages."""

    @abstractmethod
    def _head(self) -> FittedHead: ...

    @abstractmethod
    def _saved(self) -> tuple[dict[str, Any], Stored]: ...

    @classmethod
    @abstractmethod
    def _restored(cls, settings: dict[str, Any], tensors: Stored, device: str) -> tuple[Self, Stored]: ...

    def _begin(self) -> None:
        """Check the parameters, and fix whatever later vectors must share with the first."""

    def _check_count(self, examples: int) -> None:
        if examples > MOST_EXAMPLES:
            raise InputError(f"there are {examples:,} examples, and the limit is {MOST_EXAMPLES:,}")

    def _prior(self) -> tuple[Tensor, Tensor]:
        """Vectors and class numbers that join the examples."""
        return self.examples_["vectors"][:0], torch.zeros(0, dtype=torch.long)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the classes of these examples, forgetting any earlier ones."""
        fresh = type(self)(**self.get_params())
        fresh._begin()
        return self._become(fresh._with(X, y))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add examples, of old classes or new. Equals fitting on everything at once. `classes` is not needed."""
        return self._become(copy(self)._with(X, y)) if hasattr(self, "classes_") else self.fit(X, y)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each input."""
        winners = self._each(X, lambda vectors: self._probabilities(vectors).argmax(-1), dtype=int)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: Any) -> np.ndarray:
        """`[inputs, classes]`, in the order of `classes_`. Assumes that each input belongs to one of them."""
        check_is_fitted(self)
        return self._each(X, self._probabilities, len(self.classes_))

    def novelty(self, X: Any) -> np.ndarray:
        """One minus the cosine to the nearest class mean. Higher means "none of these classes"."""
        return self._each(X, self._novelty)

    def answers(self, X: Any) -> pd.DataFrame:
        """The `label`, its `probability` and the `novelty` of each input, from one pass of the encoder."""

        def answer(vectors: Tensor) -> Tensor:
            probabilities = self._probabilities(vectors)
            return torch.stack([probabilities.argmax(-1), probabilities.amax(-1), self._novelty(vectors)], dim=1)

        winners, probability, novelty = self._each(X, answer, 3).T
        return pd.DataFrame(
            {"label": self.classes_[winners.astype(int)], "probability": probability, "novelty": novelty}
        )

    @torch.no_grad()
    def held_out_answers(self) -> pd.DataFrame:
        """Each example's `label`, and the class `predicted` without it, with its `probability`, by 10-fold validation.

        The index is the example's position. A class's only example cannot be held out, and is left out.
        """
        check_is_fitted(self)
        (vectors, labels), lines = self._support(), list[tuple[Any, ...]]()
        for rows, logits in held_out_logits(self._head(), vectors, labels, len(self.labels_)):
            probability, winners = (self.sharpness_ * logits).softmax(-1).max(-1)
            lines += zip(
                rows.tolist(),
                self.labels_[rows.numpy()],
                self.classes_[winners.numpy()],
                probability.tolist(),
                strict=True,
            )
        frame = pd.DataFrame(lines, columns=["example", "label", "predicted", "probability"])
        return frame.set_index("example").sort_index()

    def save(self, path: str | Path) -> None:
        """Write one file, which replaces `path` only once it is complete."""
        check_is_fitted(self)
        settings, tensors = self._saved()
        storage.write(
            Path(path).expanduser(), type(self).__name__, {**settings, "labels": self.labels_.tolist()}, tensors
        )

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        """Open what `save` wrote, on any device."""
        settings, tensors = storage.read(Path(path).expanduser(), cls.__name__)
        labels = np.array(settings.pop("labels"))
        classifier, examples = cls._restored(settings, tensors, device)
        return classifier._fitted(examples, labels)

    def _become(self, other: Self) -> Self:
        """The work is done on a copy, so that a failure leaves this classifier as it was."""
        self.__dict__.update(other.__dict__)
        return self

    def _with(self, X: Any, y: Any) -> Self:
        inputs, added = self._inputs(X), _label_list(y)
        if len(inputs) != len(added) or not added:
            raise InputError(f"there are {len(inputs)} examples and {len(added)} labels: give one label for each")
        known = hasattr(self, "classes_")
        labels = _label_array([*(self.labels_.tolist() if known else []), *added])
        self._check_count(len(labels))
        parts = [*([self.examples_] if known else []), *(part for _, part in self._encoded(inputs))]
        return self._fitted({name: torch.cat([part[name] for part in parts]) for name in parts[0]}, labels)

    @torch.no_grad()
    def _fitted(self, examples: Stored, labels: np.ndarray) -> Self:
        self.examples_, self.labels_, self.classes_ = examples, labels, np.unique(labels)
        (vectors, numbers), head = self._support(), self._head()
        self.sharpness_ = fitted_sharpness(held_out_logits(head, vectors, numbers, len(labels)), numbers)
        one_hot = one_hot_labels(numbers, vectors)
        self._logits, self._means = head(vectors, one_hot), class_means(vectors, one_hot)
        return self

    def _support(self) -> tuple[Tensor, Tensor]:
        vectors, numbers = self._prior()
        own = torch.from_numpy(self.classes_.searchsorted(self.labels_))
        return torch.cat([self.examples_["vectors"], vectors]).to(resolve_device(self.device)), torch.cat(
            [own, numbers]
        )

    def _encoded(self, inputs: Sequence[Any]) -> Iterator[tuple[slice, Stored]]:
        with tqdm(desc="Encoding", total=len(inputs), delay=2, disable=None, leave=False) as bar:
            for first in range(0, len(inputs), self._chunk):
                rows = slice(first, first + self._chunk)
                yield rows, self._encode(inputs[rows], first)
                bar.update(len(inputs[rows]))

    @torch.no_grad()
    def _each(self, X: Any, answer: Callable[[Tensor], Tensor], *shape: int, dtype: type = float) -> np.ndarray:
        check_is_fitted(self)
        inputs = self._inputs(X)
        result: np.ndarray = np.empty((len(inputs), *shape), dtype)
        for rows, part in self._encoded(inputs):
            result[rows] = answer(part["vectors"].to(self._means.device)).cpu().numpy()
        return result

    def _probabilities(self, vectors: Tensor) -> Tensor:
        return (self.sharpness_ * self._logits(vectors).double()).softmax(-1)

    def _novelty(self, vectors: Tensor) -> Tensor:
        return (1 - cosines(vectors, self._means).amax(-1)).clamp_min(0).double()


def one_column(X: Any, kind: str) -> list[Any]:
    """A sequence, or a table of one column as a scikit-learn pipeline passes it."""
    if isinstance(X, str | bytes | Path | dict | set) or not hasattr(X, "__iter__"):
        raise InputError(f"expected a list of {kind}, but got one {type(X).__name__}")
    if getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1:
            raise InputError(f"expected a list of {kind}, but got a table of shape {tuple(X.shape)}")
        return list(np.asarray(X)[:, 0])
    return list(X)


def _label_list(y: Any) -> list[Any]:
    labels = [label.item() if isinstance(label, np.generic | Tensor) else label for label in one_column(y, "labels")]
    for position, label in enumerate(labels):
        if not isinstance(label, str | int | float) or label != label:
            raise InputError(
                f"the label at position {position} is {label!r}: use strings or numbers, with none missing"
            )
    return labels


def _label_array(labels: list[Any]) -> np.ndarray:
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("the labels mix strings and numbers: use one kind")
    if (count := len(set(labels))) > MOST_CLASSES:
        raise InputError(f"there are {count:,} different labels, and the limit is {MOST_CLASSES:,}")
    return np.array(labels)
