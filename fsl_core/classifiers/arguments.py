"""A reader's `X` and `y`, as checked lists."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from fsl_core.errors import InputError, SettingError

MOST_CLASSES = 2_000


def one_column(X: Any, kind: str) -> list[Any]:
    """A sequence, or a table of one column as a scikit-learn pipeline passes it."""
    if isinstance(X, str | bytes | Path | dict | set) or not hasattr(X, "__iter__"):
        raise InputError(f"expected a list of {kind}, but got one {type(X).__name__}")
    if getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1:
            raise InputError(f"expected a list of {kind}, but got a table of shape {tuple(X.shape)}")
        return list(np.asarray(X)[:, 0])
    return list(X)


def check_how_many(n: Any) -> int:
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
        raise SettingError(f"n={n!r} is not valid: give a whole number, at least 1")
    return int(n)


def label_list(y: Any) -> list[Any]:
    labels = [label.item() if isinstance(label, np.generic | Tensor) else label for label in one_column(y, "labels")]
    for position, label in enumerate(labels):
        if not isinstance(label, str | int | float) or label != label:
            raise InputError(
                f"the label at position {position} is {label!r}: use strings or numbers, with none missing"
            )
    return labels


def label_array(labels: list[Any]) -> np.ndarray:
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("the labels mix strings and numbers: use one kind")
    if (count := len(set(labels))) > MOST_CLASSES:
        raise InputError(f"there are {count:,} different labels, and the limit is {MOST_CLASSES:,}")
    return np.array(labels)
