"""The parts that a classifier's DataFrames share."""

from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor


def two_likeliest(probabilities: Tensor) -> Tensor:
    """`[inputs, 4]`: two class numbers, then their probabilities. Ties fall as in `predict`."""
    values, numbers = F.pad(probabilities, (0, 1)).sort(descending=True, stable=True)
    return torch.cat([numbers[:, :2].clamp_max(probabilities.shape[1] - 1), values[:, :2]], dim=1)


def with_runner_up(likeliest: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
    """The result of `two_likeliest`, by name."""
    first, second = classes[likeliest[:, :2].astype(int).T]
    frame = pd.DataFrame({"label": first, "probability": likeliest[:, 2]})
    return frame.assign(runner_up=second if len(classes) > 1 else None, runner_up_probability=likeliest[:, 3])


def indexed_like(X: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame's index holds positions in `X`."""
    return frame.set_axis(X.index[frame.index]) if isinstance(X, pd.Series | pd.DataFrame) else frame
