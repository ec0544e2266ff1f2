"""Learning from unlabelled inputs: guess their classes, let neighbours correct each other, and fit to the guesses too.

The constants were chosen on the validation splits of BANKING77, CLINC150 and SST-2.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from fsl_core.classifiers.fitted_heads import KernelHead
from fsl_core.models.heads import Fitted, Head, cosines

_NEIGHBOURS, _TEMPERATURE = 5, 0.1
_SHARPNESS, _OWN_SHARE, _ROUNDS = 2.0, 0.5, 10
_BALANCE = 0.35  # 1 would assume that the pool holds every class equally, and 0 lets a strong class swallow a weak one


class PoolHead(Head):
    """The kernel head, with the vectors of a pool. It serves one episode."""

    def __init__(self, pool: Tensor) -> None:
        super().__init__()
        self.head, self.pool = KernelHead(), pool

    def fit(self, support: Tensor, labels: Tensor) -> Fitted:
        first = (_SHARPNESS * self.head(support, labels, self.pool[None])[0]).softmax(-1)
        edges = nearest_others(torch.cat([support[0], self.pool]), len(self.pool), _NEIGHBOURS)
        return self.head.fit_with_guesses(support, labels, self.pool[None], spread(labels[0], first, *edges)[None])


def nearest_others(vectors: Tensor, last: int, count: int) -> tuple[Tensor, Tensor]:
    """For each of the `last` vectors, the cosines and rows of its nearest among all the others."""
    similarity = cosines(vectors[-last:], vectors)
    similarity.diagonal(len(vectors) - last).fill_(-1)
    return similarity.topk(min(count, len(vectors)))


def spread(labels: Tensor, first: Tensor, similarity: Tensor, neighbours: Tensor) -> Tensor:
    """Label propagation. `neighbours` counts through the examples, whose `labels` stay fixed, and then the pool."""
    edges, guesses = (similarity / _TEMPERATURE).softmax(-1), first
    for _ in range(_ROUNDS):
        heard = F.embedding_bag(neighbours, torch.cat([labels, guesses]), per_sample_weights=edges, mode="sum")
        guesses = _OWN_SHARE * first + (1 - _OWN_SHARE) * heard
        guesses = F.normalize(guesses / guesses.mean(0).clamp_min(1e-9) ** _BALANCE, p=1)
    return guesses
