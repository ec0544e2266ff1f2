"""Our extension: look at a drawing eight ways, and compare it with the classes by angle."""

import torch
from torch import Tensor

from fsl_core.models.heads import class_means, cosines
from fsl_core.models.pixel_encoder import PixelEncoder

_NEIGHBOURS = 3
_CROWDING = 0.3


def eight_views(encoder: PixelEncoder, drawings: Tensor) -> Tensor:
    """The means of q(z|x) under each quarter turn, then under their mirror images: `[..., 2, 4, latents]`."""
    turned = torch.stack([drawings.rot90(turns, (-2, -1)) for turns in range(4)], dim=-3)
    return encoder.means(torch.stack([turned, turned.flip(-1)], dim=-4))


def views_of_turns(views: Tensor) -> Tensor:
    """From upright characters' views, those of all their turns: `[characters, ...]` to `[4 × characters, ...]`."""
    return torch.stack([views.roll(-turns, dims=-2) for turns in range(4)], dim=1).flatten(0, 1)


def cosine_less_crowding(support: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
    """A class that resembles many others attracts their queries too, so it pays for its nearest neighbours."""
    means = class_means(support, labels)
    nearest = cosines(means, means).topk(min(1 + _NEIGHBOURS, means.shape[-2])).values[..., 1:]
    return cosines(queries, means) - _CROWDING * nearest.mean(-1)[..., None, :]
