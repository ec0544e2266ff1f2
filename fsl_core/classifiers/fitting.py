"""How both classifiers learn: keep each example's vector, and fit a small head to them all and to the pool."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fsl_core.classifiers.arguments import label_array, label_list
from fsl_core.classifiers.calibration import calibrate, one_hot_labels
from fsl_core.classifiers.fitted_heads import HEADS
from fsl_core.classifiers.novelty import least_cosines
from fsl_core.classifiers.own import OwnHead
from fsl_core.classifiers.pool import PoolHead
from fsl_core.classifiers.reading import InputReader, Stored
from fsl_core.errors import InputError, LabelWarning, SettingError
from fsl_core.hardware import resolve_device
from fsl_core.models.heads import Head, class_means, cosines

MOST_EXAMPLES, MOST_KERNEL_EXAMPLES = 50_000, 12_000


class Solution(NamedTuple):
    """What is slow to find from the vectors, and so may be saved with them."""

    width: int  # of the vectors that were chosen
    sharpness: float
    pool_weights: Tensor | None


class HeadFitter(InputReader):
    head: str | Head
    device: str | torch.device
    head_: str | OwnHead
    classes_: np.ndarray
    labels_: np.ndarray
    _solution: Solution
    _identity: ClassVar[str]  # the stored tensor in which copies of an example have equal rows
    _more_heads: ClassVar[tuple[str, ...]] = ()  # names besides those of `HEADS`

    @abstractmethod
    def _example_keys(self) -> set[int]: ...

    def _for_the_head(self, stored: Tensor) -> Tensor:
        return stored

    def _begin(self) -> None:
        """Check the parameters, and fix whatever later vectors must share with the first."""
        self._pool, self._pool_vectors, self._asked = dict[int, Any](), dict[int, Tensor](), dict[int, Tensor]()
        names = *HEADS, *self._more_heads
        if isinstance(self.head, Head):
            ours = [name for name, head in HEADS.items() if type(head) is type(self.head)]
            self.head_ = ours[0] if ours else OwnHead(self.head, resolve_device(self.device))
        elif self.head in names:
            self.head_ = self.head
        else:
            raise SettingError(
                f"head={self.head!r} is unknown: choose from {', '.join(names)}, or give a `Head` instance"
            )

    def _head(self) -> Head:
        return HEADS[self.head_] if isinstance(self.head_, str) else self.head_

    def _check_count(self, examples: int) -> None:
        if examples > MOST_EXAMPLES:
            raise InputError(f"there are {examples:,} examples, and the limit is {MOST_EXAMPLES:,}")
        if self.head_ == "kernel" and examples > MOST_KERNEL_EXAMPLES:
            raise InputError(
                f"{examples:,} examples pass the kernel head's limit of {MOST_KERNEL_EXAMPLES:,}: use head='gaussian'"
            )

    def _prior(self) -> tuple[Tensor, Tensor]:
        """Vectors and class numbers that join the examples."""
        return self.examples_["vectors"][:0], torch.zeros(0, dtype=torch.long)

    def _added(self, inputs: Sequence[Any]) -> Stored:
        """The examples so far, and these. `labels_` and `classes_` already include them."""
        parts = [self.examples_] if hasattr(self, "examples_") else []
        parts += [self._encode([self._example(*pair) for pair in chunk]) for chunk in self._chunks(inputs)]
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}

    def _choose(self, saved: Solution | None) -> None:
        """Settle whatever depends on all the examples, before the head is fitted."""

    def _with(self, X: Any, y: Any, classes: Any = None) -> Self:
        inputs, added = self._inputs(X), label_list(y)
        if len(inputs) != len(added) or not added:
            raise InputError(f"there are {len(inputs)} examples and {len(added)} labels: give one label for each")
        known = hasattr(self, "classes_")
        labels, earlier = [*(self.labels_.tolist() if known else []), *added], self.classes_.tolist() if known else []
        listed = [*earlier, *added] if classes is None else label_list(classes)
        if missing := {*earlier, *added} - set(listed):
            raise InputError(f"`classes` must list every class, and lacks {min(missing, key=str)!r}")
        self.classes_, self.labels_ = np.unique(label_array(listed)), np.array(labels)
        self._check_count(len(labels))
        self._fitted(self._added(inputs))
        self._warn_of_conflicts()
        return self

    def _warn_of_conflicts(self) -> None:
        if len(conflicts := self._conflicts()):
            first = conflicts[conflicts.first_copy == conflicts.first_copy.iloc[0]].label.drop_duplicates()
            warnings.warn(
                f"the same example has the label {first.tolist()[0]!r} at position {first.index[0]} and "
                f"{first.tolist()[1]!r} at position {first.index[1]}. `conflicts()` lists all such examples.",
                LabelWarning,
                stacklevel=4,
            )

    def _conflicts(self) -> pd.DataFrame:
        frame = pd.DataFrame({"label": self.labels_, "first_copy": self.first_copy_}).rename_axis("example")
        return frame[frame.groupby("first_copy").label.transform("nunique") > 1]

    @torch.no_grad()
    def _fitted(self, examples: Stored, saved: Solution | None = None) -> Self:
        self.examples_ = examples
        seen: dict[bytes, int] = {}
        identities = enumerate(examples[self._identity].numpy())
        self.first_copy_ = np.array([seen.setdefault(identity.tobytes(), row) for row, identity in identities])
        self._choose(saved)
        self._encode_pool()
        (vectors, numbers, copies), head = self._support(), self._head_with_pool()
        self.sharpness_ = saved.sharpness if saved else calibrate(head, vectors, numbers, copies).sharpness
        one_hot, weights = one_hot_labels(numbers, vectors), saved.pool_weights if saved else None
        if isinstance(head, PoolHead):
            weights = head.weights(vectors[None], one_hot[None]) if weights is None else weights
            self._logits = head.scores(weights, vectors[None], one_hot[None])
        else:
            self._logits = head.fit(vectors[None], one_hot[None])
        self._solution = Solution(vectors.shape[1], self.sharpness_, weights)
        self._means, self._least_cosines = class_means(vectors, one_hot), least_cosines(vectors, one_hot, len(copies))
        return self

    def _support(self) -> tuple[Tensor, Tensor, Tensor]:
        """The vectors and class numbers of the examples and then the prior, and each of those examples' first copy.

        A copy is no new evidence, and is left out, unless its labels disagree: then the copies are votes.
        """
        counted = self.first_copy_ == np.arange(len(self.labels_))
        counted[self._conflicts().index] = True
        vectors, numbers = self._prior()
        own = torch.from_numpy(self.classes_.searchsorted(self.labels_[counted]))
        vectors = torch.cat([self.examples_["vectors"][torch.from_numpy(counted)], vectors]).to(
            resolve_device(self.device)
        )
        self._learnt, numbers = torch.cat([own, numbers]).unique(return_inverse=True)  # positions in `classes_`
        return vectors, numbers, torch.from_numpy(self.first_copy_[counted])

    def _probabilities(self, vectors: Tensor) -> Tensor:
        learnt = (self.sharpness_ * self._logits(vectors[None])[0].double()).softmax(-1)
        if len(self._learnt) == len(self.classes_):
            return learnt
        return learnt.new_zeros(len(vectors), len(self.classes_)).index_copy_(1, self._learnt.to(learnt.device), learnt)

    def _novelty(self, vectors: Tensor) -> Tensor:
        return (1 - cosines(vectors, self._means).amax(-1)).clamp_min(0).double()

    def _take_pool(self, unlabelled: Any) -> None:
        if self.head_ != "kernel":
            raise SettingError("only the kernel head learns from unlabelled inputs: leave `head` at its default")
        inputs = self._inputs(unlabelled)
        self._pool = {key: read for key, (_, read) in self._sample(inputs).items()}
        if inputs and not self._pool:
            raise InputError(f"none of the {len(inputs):,} unlabelled inputs can be used: `answers` says why")

    def _encode_pool(self) -> None:
        if not self._pool_vectors:
            self._pool_vectors = self._encoded_once(self._pool, {})
        if self._pool and not self._pool_vectors:
            raise InputError("the examples' encoder can read none of the unlabelled inputs: is their language another?")
        self.n_unlabelled_ = len(self._pool_vectors.keys() - self._example_keys()) if self._pool_vectors else 0

    def _head_with_pool(self) -> Head:
        if not self.n_unlabelled_:
            return self._head()
        labelled = self._example_keys()
        pool = torch.stack([vector for key, vector in self._pool_vectors.items() if key not in labelled])
        return PoolHead(self._for_the_head(pool).to(resolve_device(self.device)))
