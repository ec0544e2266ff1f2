"""Episodes scored in batches from vectors that were encoded once, and the intervals around the scores."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from fsl_core.episodes import Episodes

Scorer = Callable[[Tensor, Tensor, Tensor], Tensor]  # support, one-hot labels, queries -> scores

_BATCH_VECTORS = 4096


@torch.no_grad()
def predict(head: Scorer, vectors: Tensor, episodes: Episodes) -> Tensor:
    """The class chosen for each query, `[episodes, queries]`, on the CPU."""
    together = max(1, _BATCH_VECTORS // (episodes.support.shape[1] + episodes.queries.shape[1]))
    batches = (episodes[start : start + together] for start in range(0, len(episodes), together))
    chosen = [
        head(vectors[batch.support], batch.one_hot.to(vectors), vectors[batch.queries]).argmax(-1) for batch in batches
    ]
    return torch.cat(chosen).cpu()


def accuracies(head: Scorer, vectors: Tensor, episodes: Episodes) -> np.ndarray:
    """The percentage of each episode's queries that the head gets right."""
    return 100 * (predict(head, vectors, episodes) == episodes.query_labels).double().mean(-1).numpy()


def mean_and_interval(samples: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    """The mean of `[seeds, episodes]` and half its interval. NaN for a single sample.

    Each axis longer than one gives Student's interval for its own means, and the two add in quadrature.
    """
    halves = [
        stdtrit(len(means) - 1, (1 + level) / 2) * means.std(ddof=1) / math.sqrt(len(means))
        for means in (samples.mean(0), samples.mean(1))
        if len(means) > 1
    ]
    return float(samples.mean()), math.hypot(*halves) if halves else math.nan
