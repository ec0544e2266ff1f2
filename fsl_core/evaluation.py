"""Episodes scored in batches from vectors that were encoded once, and the intervals around the scores."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from fsl_core.episodes import Episodes

Scorer = Callable[[Tensor, Tensor, Tensor], Tensor]  # support, one-hot labels, queries -> scores

_BATCH_VECTORS = 4096


def batches(vectors: Tensor, episodes: Episodes) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """A head's arguments, for a few episodes at a time."""
    together = max(1, _BATCH_VECTORS // (episodes.support.shape[1] + episodes.queries.shape[1]))
    for start in range(0, len(episodes), together):
        batch = episodes[start : start + together]
        yield vectors[batch.support], batch.one_hot.to(vectors), vectors[batch.queries]


@torch.no_grad()
def votes(head: Scorer, vectors: Tensor, episodes: Episodes) -> Tensor:
    """Each query's vote, `[episodes, queries, classes]`, on the CPU.

    Classes that tie for the best score share it, so their order never matters. Ties do happen: the ReLU of Eq. 11
    gives exactly the same score to every class that a query does not resemble.
    """
    scores = torch.cat([head(*batch) for batch in batches(vectors, episodes)]).cpu()
    best = scores == scores.amax(-1, keepdim=True)
    return best.double() / best.sum(-1, keepdim=True)


def accuracies(head: Scorer, vectors: Tensor, episodes: Episodes) -> np.ndarray:
    """The percentage of each episode's queries that the head gets right."""
    right = votes(head, vectors, episodes).gather(-1, episodes.query_labels[..., None])
    return (100 * right.mean((1, 2))).numpy()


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
