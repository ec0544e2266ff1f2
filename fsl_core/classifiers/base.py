"""What both classifiers share: keep each example's vector, and fit a small head to them all."""

import warnings
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from fsl_core.classifiers import storage
from fsl_core.classifiers.arguments import check_how_many, label_array, label_list
from fsl_core.classifiers.calibration import calibrate, held_out_logits, one_hot_labels
from fsl_core.classifiers.fitted_heads import HEADS
from fsl_core.classifiers.frames import indexed_like, two_likeliest, with_runner_up
from fsl_core.classifiers.novelty import least_cosines
from fsl_core.classifiers.own import OwnHead
from fsl_core.classifiers.picks import worth_labelling
from fsl_core.classifiers.pool import PoolHead
from fsl_core.classifiers.reading import InputReader, Stored, at_position
from fsl_core.errors import InputError, LabelWarning, SettingError, UnusableError
from fsl_core.hardware import resolve_device
from fsl_core.models.heads import Head, class_means, cosines

MOST_EXAMPLES, MOST_KERNEL_EXAMPLES = 50_000, 12_000
NONE_OF_THESE = "none of these"


class Solution(NamedTuple):
    """What is slow to find from the vectors, and so may be saved with them."""

    width: int  # of the vectors that were chosen
    sharpness: float
    pool_weights: Tensor | None


class FewShotClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator, InputReader):  # type: ignore[misc]
    """After fitting, `first_copy_[i]` is the position of the first example that equals example `i`."""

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

    @abstractmethod
    def _saved(self) -> tuple[dict[str, Any], Stored]: ...

    @classmethod
    @abstractmethod
    def _restored(
        cls, settings: dict[str, Any], tensors: Stored, device: str | torch.device
    ) -> tuple[Self, Stored]: ...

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        """Learn the classes of these examples, forgetting any earlier ones.

        `unlabelled` is a pool of inputs like the queries to come. `n_unlabelled_` says how many of them were used.
        """
        fresh = self._fresh()
        if unlabelled is not None:
            fresh._take_pool(unlabelled)
        return self._become(fresh._with(X, y))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add examples, of old classes or new. Equals fitting on everything at once, with the same pool.

        `classes`, if given, lists every class: those with nothing to learn from yet get a probability of zero.
        """
        return self._become((copy(self) if hasattr(self, "classes_") else self._fresh())._with(X, y, classes))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each input."""
        winners = self._each(X, lambda reader, vectors: reader._logits(vectors[None])[0].argmax(-1), dtype=int)
        return np.asarray(self.classes_[self._learnt.numpy()[winners]])

    def predict_proba(self, X: Any) -> np.ndarray:
        """`[inputs, classes]`, in the order of `classes_`. Assumes that each input belongs to one of them."""
        check_is_fitted(self)
        return self._each(X, type(self)._probabilities, len(self.classes_))

    def novelty(self, X: Any) -> np.ndarray:
        """One minus the cosine to the nearest class mean. Higher means "none of these classes"."""
        return self._each(X, type(self)._novelty)

    def transform(self, X: Any) -> np.ndarray:
        """The vectors that the head sees, `[inputs, d]`. None goes to another encoder, so all share one space."""
        check_is_fitted(self)
        return self._each(X, lambda _, vectors: vectors, self._n_features_out, dtype=np.float32, alone=True)

    def fit_transform(self, X: Any, y: Any, unlabelled: Any = None) -> np.ndarray:
        """`fit`, and then the examples' vectors, without encoding them twice."""
        return self.fit(X, y, unlabelled).examples_["vectors"].numpy().copy()

    @property
    def _n_features_out(self) -> int:
        """scikit-learn names the columns of `transform` from this."""
        return self.examples_["vectors"].shape[1]

    def answers(self, X: Any) -> pd.DataFrame:
        """The `label`, its `probability`, the `novelty` and the `status` of each input, under the index of `X`.

        The status is "ok"; or "none of these", beside the best label; or names why the row has no answer.
        """

        def answer(reader: Self, vectors: Tensor) -> Tensor:
            probabilities = reader._probabilities(vectors)
            outside = (cosines(vectors, reader._means) < reader._least_cosines).all(-1)
            return torch.stack([probabilities.argmax(-1), probabilities.amax(-1), reader._novelty(vectors), outside], 1)

        refused: dict[int, str] = {}
        winners, probability, novelty, outside = self._each(X, answer, 4, refused=refused).T
        labels = pd.Series(self.classes_[winners.astype(int)])
        status = pd.Series([refused.get(row, "ok") for row in range(len(labels))], dtype=str)
        frame = pd.DataFrame({"label": labels, "probability": probability, "novelty": novelty})
        if refused:
            if labels.dtype.kind in "iub":  # a type that can be missing, so that the label 7 does not become 7.0
                frame["label"] = labels.convert_dtypes()
            frame = frame.where(status == "ok", axis=0)
        frame["status"] = status.mask(outside == 1, NONE_OF_THESE)
        return indexed_like(X, frame)

    def explain(self, X: Any, n: int = 3) -> pd.DataFrame:
        """`n` lines for each input, under its index: its two likeliest classes, beside each of its nearest examples.

        `example` is a position among the examples, and `similarity` a cosine.
        """
        check_is_fitted(self)
        distinct = torch.from_numpy(np.unique(self.first_copy_))
        n = min(check_how_many(n), len(distinct))

        def answer(reader: Self, vectors: Tensor) -> Tensor:
            similarity, nearest = cosines(vectors, reader.examples_["vectors"][distinct].to(vectors.device)).topk(n)
            return torch.cat([two_likeliest(reader._probabilities(vectors)), similarity, nearest], dim=1)

        likeliest, similarity, nearest = np.hsplit(self._each(X, answer, 4 + 2 * n), [4, 4 + n])
        rows, examples = np.arange(len(likeliest)).repeat(n), distinct.numpy()[nearest.astype(int).ravel()]
        frame = with_runner_up(likeliest, self.classes_).iloc[rows]
        frame = frame.assign(example=examples, example_label=self.labels_[examples], similarity=similarity.ravel())
        return indexed_like(X, frame)

    @torch.no_grad()
    def to_label(self, pool: Any, n: int = 20) -> pd.DataFrame:
        """The `n` inputs of `pool` that are most worth a label, the best first, with their two likeliest classes.

        The index is the position in `pool`, or its own index. Copies and unusable inputs are passed over.
        """
        check_is_fitted(self)
        n, inputs = check_how_many(n), self._inputs(pool)
        sample = self._sample(inputs, self._example_keys())
        reads = {key: read for key, (_, read) in sample.items()}
        self._asked = self._encoded_once(reads, self._pool_vectors | self._asked)
        positions, likeliest = list[int](), np.zeros((0, 4))
        if keys := list(self._asked):
            vectors = self._for_the_head(torch.stack(list(self._asked.values()))).to(self._means.device)
            picks = worth_labelling(vectors, probabilities := self._probabilities(vectors), n)
            positions = [sample[keys[pick]][0] for pick in picks]
            likeliest = two_likeliest(probabilities[picks]).cpu().numpy()
        frame = with_runner_up(likeliest, self.classes_).set_axis(pd.Index(positions, dtype=int))
        frame.insert(0, "input", pd.Series([inputs[at] for at in positions], frame.index, object))
        return indexed_like(pool, frame)

    @torch.no_grad()
    def held_out_answers(self) -> pd.DataFrame:
        """Each example's `label`, and the class `predicted` without it, with its `probability`, by 10-fold validation.

        The index is the example's position. Copies are held out together, and get one answer. A class's only example
        cannot be held out, and is left out with its copies.
        """
        check_is_fitted(self)
        (vectors, numbers, copies), answers = self._support(), dict[int, tuple[Any, float]]()
        for rows, logits in held_out_logits(self._head_with_pool(), vectors, numbers, copies):
            probability, winners = (self.sharpness_ * logits).softmax(-1).max(-1)
            found = zip(self.classes_[self._learnt[winners].numpy()], probability.tolist(), strict=True)
            answers.update(zip(copies[rows].tolist(), found, strict=True))
        firsts = self.first_copy_.tolist()
        lines = [(row, self.labels_[row], *answers[x]) for row, x in enumerate(firsts) if x in answers]
        return pd.DataFrame(lines, columns=["example", "label", "predicted", "probability"]).set_index("example")

    def conflicts(self) -> pd.DataFrame:
        """The examples that were given under two labels or more: each copy's `label` and `first_copy`, by position."""
        check_is_fitted(self)
        frame = pd.DataFrame({"label": self.labels_, "first_copy": self.first_copy_}).rename_axis("example")
        return frame[frame.groupby("first_copy").label.transform("nunique") > 1]

    def save(self, path: str | Path) -> None:
        """Write one file, which replaces `path` only once it is complete."""
        check_is_fitted(self)
        if isinstance(self.head_, OwnHead):
            raise self._unsaved(f"head, {self.head_.name}")
        settings, tensors = self._saved()
        settings |= {"head": self.head_, "labels": self.labels_.tolist(), "classes": self.classes_.tolist()}
        storage.write(Path(path).expanduser(), type(self).__name__, settings, tensors)

    def _unsaved(self, part: str, remedy: str = "") -> SettingError:
        return SettingError(
            f"this classifier cannot be saved: it runs your own {part}, and a saved file holds no code. "
            f"Keep the examples and fit again, or use pickle. {remedy}".strip()
        )

    @classmethod
    def load(cls, path: str | Path, device: str | torch.device = "auto") -> Self:
        """Open what `save` wrote, on any device."""
        return cls._opened(*storage.read(Path(path).expanduser(), cls.__name__), device)

    @classmethod
    def _opened(cls, settings: dict[str, Any], tensors: Stored, device: str | torch.device) -> Self:
        classifier, examples = cls._restored(settings, tensors, device)
        classifier.labels_ = np.array(settings["labels"])
        classifier.classes_ = np.unique(settings.get("classes", classifier.labels_))
        saved = (
            Solution(**settings["solution"], pool_weights=tensors.get("pool weights"))
            if "solution" in settings
            else None
        )
        return classifier._fitted(examples, saved)

    def _fresh(self) -> Self:
        fresh = type(self)(**self.get_params(deep=False))
        fresh._begin()
        return fresh

    def _become(self, other: Self) -> Self:
        """The work is done on a copy, so that a failure leaves this classifier as it was."""
        self.__dict__.update(other.__dict__)
        return self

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
        if len(conflicts := self.conflicts()):
            first = conflicts[conflicts.first_copy == conflicts.first_copy.iloc[0]].label.drop_duplicates()
            warnings.warn(
                f"the same example has the label {first.tolist()[0]!r} at position {first.index[0]} and "
                f"{first.tolist()[1]!r} at position {first.index[1]}. `conflicts()` lists all such examples.",
                LabelWarning,
                stacklevel=4,
            )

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

    def _support(self) -> tuple[Tensor, Tensor, Tensor]:
        """The vectors and class numbers of the examples and then the prior, and each of those examples' first copy.

        A copy is no new evidence, and is left out, unless its labels disagree: then the copies are votes.
        """
        counted = self.first_copy_ == np.arange(len(self.labels_))
        counted[self.conflicts().index] = True
        vectors, numbers = self._prior()
        own = torch.from_numpy(self.classes_.searchsorted(self.labels_[counted]))
        vectors = torch.cat([self.examples_["vectors"][torch.from_numpy(counted)], vectors]).to(
            resolve_device(self.device)
        )
        self._learnt, numbers = torch.cat([own, numbers]).unique(return_inverse=True)  # positions in `classes_`
        return vectors, numbers, torch.from_numpy(self.first_copy_[counted])

    @torch.no_grad()
    def _each(
        self,
        X: Any,
        answer: Callable[[Self, Tensor], Tensor],
        *shape: int,
        dtype: type = float,
        refused: dict[int, str] | None = None,
        alone: bool = False,
    ) -> np.ndarray:
        """An unusable input raises, or leaves its status in `refused` and zeros in the result."""
        check_is_fitted(self)
        inputs = self._inputs(X)
        result: np.ndarray = np.zeros((len(inputs), *shape), dtype)
        for chunk in self._chunks(inputs):
            shares: dict[Self, dict[int, Any]] = defaultdict(dict)
            for source, position in chunk:
                try:
                    with at_position(position):
                        reader, read = self._query(source, position, alone)
                    shares[reader][position] = read
                except UnusableError as error:
                    if refused is None:
                        raise
                    refused[position] = error.status
            for reader, share in shares.items():
                vectors = reader._encode(list(share.values()))["vectors"]
                result[list(share)] = answer(reader, vectors.to(self._means.device)).cpu().numpy()
        return result

    def _probabilities(self, vectors: Tensor) -> Tensor:
        learnt = (self.sharpness_ * self._logits(vectors[None])[0].double()).softmax(-1)
        if len(self._learnt) == len(self.classes_):
            return learnt
        return learnt.new_zeros(len(vectors), len(self.classes_)).index_copy_(1, self._learnt.to(learnt.device), learnt)

    def _novelty(self, vectors: Tensor) -> Tensor:
        return (1 - cosines(vectors, self._means).amax(-1)).clamp_min(0).double()
