"""The classifiers' heads. Each is fitted once to the supports, and then scores any number of queries.

They have nothing to train, and read only the direction of a vector. The constants were chosen on the validation splits
of BANKING77 and CLINC150 together.
"""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from fsl_core.models.heads import Fitted, Head, class_means, cosines
from fsl_core.models.induction import InductionHead, route
from fsl_core.models.views import whitening

_GAMMA, RIDGE, _MEAN_WEIGHT, _SMALL_CLASS_BONUS = 2.0, 0.05, 0.7, 0.5
_AGREEMENT = 5
_SHRINKAGE = 0.7


def _unit(vectors: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True)
    return vectors / lengths.clamp_min(1e-12)


class KernelHead(Head):
    """Kernel ridge regression on the labels, plus the cosine to each class's mean."""

    def fit(self, support: Tensor, labels: Tensor) -> Fitted:
        support = _unit(support)
        weights = ridge_solver(kernel(support, support), RIDGE)(labels)
        return kernel_scores(support, weights, support, labels)


def kernel(first: Tensor, second: Tensor) -> Tensor:
    """Of unit vectors."""
    return (first @ second.mT).sub_(1).mul_(_GAMMA).exp_()


def ridge_solver(gram: Tensor, ridge: float) -> Callable[[Tensor], Tensor]:
    """Multiplies by (gram + ridge · I)⁻¹. The matrix is overwritten, since it may be large."""
    gram = gram.mT  # symmetric, and in the layout that is factored in place
    if gram.requires_grad:  # the backward pass needs it as it is
        gram = gram.clone()
    gram.diagonal(dim1=-2, dim2=-1).add_(ridge)
    lower, solve = torch.linalg.cholesky(gram, out=None if gram.requires_grad else gram), torch.linalg.solve_triangular
    return lambda targets: solve(lower.mT, solve(lower, targets, upper=False), upper=True)


def kernel_scores(points: Tensor, weights: Tensor, support: Tensor, labels: Tensor) -> Fitted:
    """From a regression's `points` and `weights`, and the means of the supports."""
    noise = labels.sum(-2, keepdim=True).rsqrt()  # a class with few examples scores lower on its own queries
    bonus = _SMALL_CLASS_BONUS * (noise - noise.amin(-1, keepdim=True))
    return partial(_kernel_logits, points, weights, _unit(class_means(support, labels)), bonus)


def _kernel_logits(support: Tensor, weights: Tensor, means: Tensor, bonus: Tensor, queries: Tensor) -> Tensor:
    """In few calls, since for one query each costs more than its arithmetic: `a.baddbmm(b, c)` is a + b c."""
    queries = _unit(queries)
    scores = kernel(queries, support) @ weights + bonus.baddbmm(queries, means.mT, alpha=_MEAN_WEIGHT)
    return 7.5 * F.softplus(scores + 0.1, beta=10).log()  # a power law calibrates better than a softmax of the scores


class MeanHead(Head):
    """The cosine to each class's mean."""

    def fit(self, support: Tensor, labels: Tensor) -> Fitted:
        support = _unit(support)
        return _towards(class_means(support, labels), support, labels)


class RoutingHead(Head):
    """Eq. 7 to 10 of Induction Networks, with enough agreement to discount a wrong label, then a cosine."""

    def fit(self, support: Tensor, labels: Tensor) -> Fitted:
        support = _unit(support)
        return _towards(route(support, labels, 3, _AGREEMENT).classes[-1], support, labels)


class GaussianHead(Head):
    """A Gaussian for each class, as in the global-class VAE, with one covariance shrunk towards a sphere.

    That covariance is whitened away, and queries are then compared with the means by angle. Few supports leave equal
    eigenvalues, which have no gradient: an encoder cannot be trained under this head.
    """

    def fit(self, support: Tensor, labels: Tensor) -> Fitted:
        support = _unit(support)
        means, ridge = class_means(support, labels), _SHRINKAGE / (1 - _SHRINKAGE)
        whiten = torch.stack([whitening(residuals, ridge) for residuals in support - labels @ means])
        return partial(_whitened, whiten, _towards(means @ whiten, support, labels))


def _whitened(whiten: Tensor, logits: Fitted, queries: Tensor) -> Tensor:
    return logits(queries @ whiten)


def _towards(classes: Tensor, support: Tensor, labels: Tensor) -> Fitted:
    """If two examples of a class have cosine r, the mean of K has length √(r + (1 − r) / K).

    That length makes a query's expected score the same for every K. A small class's score is also noisier, and so
    wins more often by chance: each class vector gets only a power of it.
    """
    counts = labels.sum(-2)  # [episodes, classes]
    pairs = (counts * (counts - 1)).sum(-1).clamp_min(1)
    r = (((labels.mT @ support).square().sum((-2, -1)) - counts.sum(-1)) / pairs).clamp(0.05, 1)[..., None]
    length = (r + (1 - r) / counts).sqrt()
    return partial(_projections, 25 * _unit(classes) * (length / length.amin(-1, keepdim=True))[..., None] ** 0.7)


def _projections(classes: Tensor, queries: Tensor) -> Tensor:
    return _unit(queries) @ classes.mT


class UntiedInductionHead(Head):
    """A trained Induction Network's own routing and tensor layer, for its own vectors as they are.

    Eq. 11's ReLU ties the classes that a query does not resemble. A cosine breaks those ties.
    """

    def __init__(self, trained: InductionHead) -> None:
        super().__init__()
        self.trained = trained

    def fit(self, support: Tensor, labels: Tensor) -> Fitted:
        return partial(self.logits, self.trained.induction(support, labels))

    def logits(self, classes: Tensor, queries: Tensor) -> Tensor:
        parts = queries.split(256, dim=1)  # Eq. 11 holds 100 numbers for each query and class
        return torch.cat([self.trained.relation(classes, part) + 0.1 * cosines(part, classes) for part in parts], dim=1)


HEADS: dict[str, Head] = {
    "kernel": KernelHead(),
    "mean": MeanHead(),
    "routing": RoutingHead(),
    "gaussian": GaussianHead(),
}
