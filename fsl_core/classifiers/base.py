"""The methods that both classifiers offer, as scikit-learn estimators."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from fsl_core.classifiers import storage
from fsl_core.classifiers.arguments import check_how_many
from fsl_core.classifiers.calibration import held_out_logits
from fsl_core.classifiers.fitting import HeadFitter, Solution
from fsl_core.classifiers.frames import indexed_like, two_likeliest, with_runner_up
from fsl_core.classifiers.own import OwnHead
from fsl_core.classifiers.picks import worth_labelling
from fsl_core.classifiers.reading import Stored, at_position
from fsl_core.errors import SettingError, UnusableError
from fsl_core.models.heads import cosines

NONE_OF_THESE = "none of these"


class FewShotClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator, HeadFitter):  # type: ignore[misc]
    """After fitting, `first_copy_[i]` is the position of the first example that equals example `i`."""

    @abstractmethod
    def _saved(self) -> tuple[dict[str, Any], Stored]: ...

    @classmethod
    @abstractmethod
    def _restored(
        cls, settings: dict[str, Any], tensors: Stored, device: str | torch.device
    ) -> tuple[Self, Stored]: ...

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
        return self._conflicts()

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
