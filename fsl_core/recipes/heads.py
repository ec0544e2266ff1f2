"""The heads that the book compares, by name: how each starts, and its learning rate."""

import math
from typing import Literal

from torch import nn

from fsl_core.config import check_choice
from fsl_core.models import heads, induction
from fsl_core.models.graph_network import GraphHead
from fsl_core.models.snail import SnailHead

HeadName = Literal[
    "induction",
    "matching",
    "prototypical",
    "relation",
    "graph",
    "snail",
    "cosine",
    "sum",
    "attention",
    "slots",
    "random-slots",
    "sharp",
]

# The best of TRIED_RATES for each head on CLINC150's validation classes: see the table "tuning".
TRIED_RATES = (5e-4, 1e-3, 2e-3)
LEARNING_RATES: dict[HeadName, float] = {
    "induction": 1e-3,
    "matching": 5e-4,
    "prototypical": 5e-4,
    "relation": 5e-4,
    "graph": 2e-3,
    "snail": 5e-4,
    "cosine": 5e-4,
    "sum": 5e-4,
    "attention": 5e-4,
}
_SAME_RATE_AS: dict[HeadName, HeadName] = {"slots": "induction", "random-slots": "induction", "sharp": "matching"}
SLOT_HEADS = ("slots", "random-slots")

MODELS: dict[str, HeadName] = {  # Tables 2 and 3
    "Matching Networks": "matching",
    "Prototypical Networks": "prototypical",
    "Graph Network": "graph",
    "Relation Network": "relation",
    "SNAIL": "snail",
    "Induction Network": "induction",
}


def ablations(added_iterations: int) -> dict[str, tuple[HeadName, int]]:
    """The head and iterations of each row of Table 4, and of one more."""
    counts = sorted({added_iterations, 3, 2, 1}, reverse=True)
    return {
        **{f"Routing ({count}) + Relation": ("induction", count) for count in counts},
        "Routing (3) + Cosine": ("cosine", 3),
        "Sum + Relation": ("sum", 3),
        "Attention + Relation": ("attention", 3),
    }


def learning_rate(head: HeadName) -> float:
    check_choice("head", head, HeadName)
    return LEARNING_RATES[_SAME_RATE_AS.get(head, head)]


def build_head(
    name: HeadName, width: int, ways: int, shots: int, iterations: int, gain: float, bias: float
) -> heads.Head:
    """A new head for episodes of up to these ways and shots. `gain` and `bias` start its tensor layer, if any."""
    check_choice("head", name, HeadName)
    match name:
        case "matching":
            return heads.MatchingHead()
        case "sharp":
            return heads.MatchingHead(sharpness=10)
        case "prototypical":
            return heads.PrototypicalHead()
        case "relation":
            return heads.RelationNetworkHead(width)
        case "graph":
            return GraphHead(width, ways)
        case "snail":
            return SnailHead(width, ways, ways * shots)
    # The gain falls as the class vector grows: unsquashed it is about 3 times as long, and a sum K times that.
    module: nn.Module
    if name == "sum":
        module, gain = induction.SumInduction(), gain / (3 * shots)
    elif name == "attention":
        module, gain = induction.AttentionInduction(width), gain / 3
    else:
        module = induction.RoutingInduction(width, iterations)
    if name == "cosine":
        return induction.InductionHead(module, induction.CosineRelation())
    if name in SLOT_HEADS:
        relation = induction.SlotAwareRelation(width, ways, gain, bias)
        if name == "random-slots":
            relation.start_at_random()
        return induction.InductionHead(module, relation)
    return induction.InductionHead(module, induction.TensorRelation(width, gain, bias))


def start_at_random(head: heads.Head) -> None:
    """Glorot's weights for every matrix, each slice of Eq. 11's tensor included, and no bias."""
    for name, weight in head.named_parameters():
        if name.endswith("bias"):
            nn.init.zeros_(weight)
        elif weight.ndim > 1:
            bound = math.sqrt(6 / (weight.shape[0] + weight.shape[-1]))
            nn.init.uniform_(weight, -bound, bound)
