"""Our extension: a network that only classifies. It reads 56 pixels, twice over, and compares drawings by angle."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl_core.models.heads import cosines
from fsl_core.models.pixel_encoder import Stage, evaluating

_TOGETHER = 16  # drawings, whose eight views then fit the processor's cache


def paired(redrawn: Tensor, resized: Tensor | None = None) -> Tensor:
    """The two channels, `[..., 2, FRAME, FRAME]`.

    The resized one keeps where a drawing lay in Omniglot's box, how large it was, and its pen. None of that means
    anything on a reader's page, so there the redrawn image fills both channels, as it does for part of the training.
    """
    return torch.stack([redrawn, redrawn if resized is None else resized], dim=-3)


class CosineNetwork(nn.Module):
    def __init__(self, widths: Sequence[int], latents: int, classes: int, sharpness: float) -> None:
        super().__init__()
        self.sharpness = sharpness
        self.stem = nn.Sequential(nn.Conv2d(8, widths[0], 5, 2, padding=2, bias=False), nn.BatchNorm2d(widths[0]))
        steps = pairwise([widths[0], *widths])  # from 14 × 14, each stage that widens also halves the side
        self.stages = nn.Sequential(*(Stage(inputs, outputs, 1 + (outputs > inputs)) for inputs, outputs in steps))
        self.output = nn.Linear(widths[-1], latents)
        self.class_vectors = nn.Parameter(0.05 * torch.randn(classes, latents))  # used in training only

    def forward(self, pixels: Tensor) -> Tensor:
        """`[n, 2, FRAME, FRAME]` of grey in [0, 1] to `[n, latents]`."""
        x = F.pixel_unshuffle(pixels, 2).contiguous(memory_format=torch.channels_last)
        vectors: Tensor = self.output(self.stages(self.stem(x).relu()).mean((2, 3)))
        return vectors.float()

    def loss(self, pixels: Tensor, labels: Tensor) -> Tensor:
        vectors = self(pixels)
        with torch.autocast(pixels.device.type, enabled=False):
            return F.cross_entropy(self.sharpness * cosines(vectors, self.class_vectors), labels)

    def vectors(self, pairs: Tensor) -> Tensor:
        """As `forward` in evaluation mode, for any number of `paired` uint8 drawings, on any device."""
        with evaluating(self):  # so that no drawing's vector depends on the others
            parts = pairs.flatten(0, -4).split(8 * _TOGETHER)
            vectors = torch.cat([self(part.to(self.class_vectors.device) / 255) for part in parts])
        return vectors.view(*pairs.shape[:-3], -1)

    def eight_views(self, pairs: Tensor) -> Tensor:
        """`[n, 2, FRAME, FRAME]` under each quarter turn, then under their mirror images: `[n, 2, 4, latents]`."""
        views = []
        for part in pairs.split(_TOGETHER):
            turned = torch.stack([part.rot90(turns, (-2, -1)) for turns in range(4)], dim=1)
            views.append(self.vectors(torch.stack([turned, turned.flip(-1)], dim=1)))
        return torch.cat(views)

    def described(self, redrawn: Tensor) -> Tensor:
        """A reader's drawings, `[..., FRAME, FRAME]`, each as one unit vector of its eight views."""
        views = self.eight_views(paired(redrawn.flatten(0, -3)))
        return F.normalize(views.flatten(1)).view(*redrawn.shape[:-2], -1)
