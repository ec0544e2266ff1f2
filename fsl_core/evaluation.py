"""Episodes scored in batches from vectors that were encoded once, and the intervals around the scores."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike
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


def ci95(samples: ArrayLike) -> float:
    """Half the width of Student's 95% interval for the mean. NaN for a single sample."""
    samples = np.asarray(samples, float)
    if len(samples) < 2:
        return float("nan")
    return float(stdtrit(len(samples) - 1, 0.975) * samples.std(ddof=1) / np.sqrt(len(samples)))
