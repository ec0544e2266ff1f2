"""Learning from unlabelled inputs: guess their classes, let neighbours correct each other, and fit to the guesses too.

The constants were chosen on the validation splits of BANKING77, CLINC150 and SST-2.
"""

from collections.abc import Callable
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from fsl_core.classifiers.fitted_heads import RIDGE, KernelHead, kernel, kernel_scores, ridge_solver
from fsl_core.models.heads import Fitted, Head, cosines

_NEIGHBOURS, _TEMPERATURE = 5, 0.1
_SHARPNESS, _OWN_SHARE, _ROUNDS = 2.5, 0.5, 10
_BALANCE = 0.5  # 1 would assume that the pool holds every class equally, and 0 lets a strong class swallow a weak one
_GUESS_RIDGE = 0.2


class PoolHead(Head):
    """The kernel head, whose regression also fits guessed labels for a pool. It serves one episode.

    The pool stays out of the class means, which inputs of no class would drag. The work on the pool alone is done
    once, so that cross-validation does not repeat it.
    """

    def __init__(self, pool: Tensor) -> None:
        super().__init__()
        self.pool = F.normalize(pool)

    @cached_property
    def nearest(self) -> tuple[Tensor, Tensor]:
        return nearest_others(self.pool, _NEIGHBOURS)

    @cached_property
    def solve(self) -> Callable[[Tensor], Tensor]:
        return ridge_solver(kernel(self.pool, self.pool), _GUESS_RIDGE)

    def fit(self, support: Tensor, labels: Tensor) -> Fitted:
        return self.scores(self.weights(support, labels), support, labels)

    def scores(self, weights: Tensor, support: Tensor, labels: Tensor) -> Fitted:
        examples = F.normalize(support, dim=-1)
        return kernel_scores(torch.cat([examples[0], self.pool]), weights.to(support.device), examples, labels)

    def weights(self, support: Tensor, labels: Tensor) -> Tensor:
        """`[examples + pool, classes]`."""
        examples, known = F.normalize(support[0]), labels[0]
        first = (_SHARPNESS * KernelHead()(support, labels, self.pool[None])[0]).softmax(-1)
        guesses = spread(known, first, *self.edges(examples))
        # One linear system over examples and pool, solved by eliminating the pool's block.
        between = kernel(self.pool, examples)
        through, alone = self.solve(between), self.solve(guesses)
        remainder = kernel(examples, examples).sub_(between.T @ through)
        own = ridge_solver(remainder, RIDGE)(known - between.T @ alone)
        return torch.cat([own, alone - through @ own])

    def edges(self, examples: Tensor) -> tuple[Tensor, Tensor]:
        """The cosines and rows of each pool vector's neighbours, counting through the examples and then the pool."""
        similarity, rows = self.nearest
        every_example = torch.arange(len(examples), device=rows.device).expand(len(rows), -1)
        similarity = torch.cat([self.pool @ examples.T, similarity], dim=1)
        similarity, kept = similarity.topk(min(_NEIGHBOURS, similarity.shape[1]))
        return similarity, torch.cat([every_example, len(examples) + rows], dim=1).gather(1, kept)


def nearest_others(vectors: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """For each vector, the cosines and rows of its nearest among the others."""
    similarity, rows = cosines(vectors, vectors).fill_diagonal_(-1).topk(min(count, len(vectors)))
    return similarity, rows


def spread(labels: Tensor, first: Tensor, similarity: Tensor, neighbours: Tensor) -> Tensor:
    """Label propagation. The examples' `labels` stay fixed."""
    edges, guesses = (similarity / _TEMPERATURE).softmax(-1), first
    for _ in range(_ROUNDS):
        heard = F.embedding_bag(neighbours, torch.cat([labels, guesses]), per_sample_weights=edges, mode="sum")
        guesses = _OWN_SHARE * first + (1 - _OWN_SHARE) * heard
        guesses = F.normalize(guesses / guesses.mean(0).clamp_min(1e-9) ** _BALANCE, p=1)
    return guesses
