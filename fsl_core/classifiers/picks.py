"""Which unlabelled inputs are most worth a label: doubtful ones, in crowded places, and unlike each other."""

import torch.nn.functional as F
from torch import Tensor

from fsl_core.classifiers.pool import nearest_others

_NEIGHBOURS = 10


def worth_labelling(vectors: Tensor, probabilities: Tensor, count: int) -> list[int]:
    """Rows of `vectors`, the best first."""
    best, second = F.pad(probabilities, (0, 1)).topk(2).values.T
    similarity, neighbours = nearest_others(vectors, _NEIGHBOURS)
    crowding = (similarity.mean(1).argsort(stable=True).argsort() + 1) / len(vectors)  # a rank suits any encoder
    worth, picks = (1 - best + second).clamp_min(1e-12) * crowding.sqrt(), list[int]()
    for _ in range(min(count, len(vectors))):
        picks.append(pick := int(worth.argmax()))
        worth[neighbours[pick]] /= 4  # the pick's label will settle much of their doubt
        worth[picks] = -1
    return picks
