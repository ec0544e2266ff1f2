"""When is an input none of the classes? When it lies further from each than the examples themselves are likely to."""

import math

import torch
import torch.nn.functional as F
from scipy.special import stdtrit
from torch import Tensor

from fsl_core.models.heads import class_means, cosines

_COVERED = 0.975  # of inputs like the examples. Chosen on the validation splits of BANKING77 and CLINC150.


def least_cosines(vectors: Tensor, labels: Tensor, examples: int) -> Tensor:
    """For each class, the cosine to its mean under which an input is none of it. The first rows are `examples`.

    Two inputs of a class have cosine r, so the mean of K has length √(r + (1 − r) / K), and the cosine to that mean
    shrinks as the length grows. Cosine times length is therefore comparable between small classes and large ones.
    """
    counts = labels.sum(0)
    tested = (labels @ counts > 1)[:examples].nonzero()[:, 0]
    freedom = len(tested) - int((counts > 1).sum())
    if freedom < 3:
        return torch.full_like(counts, -math.inf)
    pairs = (labels.T @ F.normalize(vectors)).square().sum(1) - counts  # each class's sum of cosines, both ways
    r = (pairs / (counts * (counts - 1)))[counts > 1].mean().clamp(0.05, 1)

    def length(count: Tensor) -> Tensor:
        return (r + (1 - r) / count).sqrt()

    held, own = vectors[tested], labels[tested].argmax(1)
    nearness = cosines(held, class_means(vectors, labels)) * length(counts)
    others = (labels.T @ vectors)[own] - held  # each example's class without it
    nearness[torch.arange(len(own)), own] = F.cosine_similarity(held, others) * length(counts[own] - 1)
    nearest, n = nearness.amax(1), len(tested)
    spread = nearest.std() * math.sqrt(1 + 1 / n) * float(stdtrit(freedom, _COVERED))  # Student's prediction interval
    noisier = ((1 + 1 / counts) / (1 + 1 / (counts[own] - 1)).mean()).sqrt().clamp_min(1)  # for a smaller class
    return (nearest.mean() - noisier * spread) / length(counts)
