"""q(z|x), Eq. 8 of the global-class paper: a residual network from pixels to a Gaussian."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl_core.data.pixels import binarised, to_pixels


def _convolution(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False), nn.BatchNorm2d(outputs))


class Stage(nn.Module):
    """A convolution that changes the size, then a residual one."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.resize = _convolution(inputs, outputs, stride)
        self.residual = _convolution(outputs, outputs, stride=1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.resize(x).relu_()
        return torch.relu_(x + self.residual(x))


class PixelEncoder(nn.Module):
    def __init__(self, widths: Sequence[int], latents: int, binary: bool = False) -> None:
        super().__init__()
        self.binary = binary
        # From 14 × 14, each stage that widens also halves the side.
        later = (Stage(inputs, outputs, stride=1 + (outputs > inputs)) for inputs, outputs in pairwise(widths))
        self.stages = nn.Sequential(Stage(4, widths[0], stride=1), *later)
        self.gaussian = nn.Linear(widths[-1], 2 * latents)
        with torch.no_grad():
            self.gaussian.bias[latents:] = -4  # a narrow start, so that noise does not drown the classes

    def forward(self, pixels: Tensor) -> Tensor:
        """`[n, 1, 28, 28]` to codes `[n, 2 × latents]`: the mean of q(z|x), then its log variance."""
        if self.binary:
            pixels = binarised(pixels)
        # Each 2 × 2 patch becomes four channels: a wide layer at full size would cost as much as all the rest.
        patches = F.pixel_unshuffle(pixels, 2).contiguous(memory_format=torch.channels_last)
        features = self.stages(patches).permute(0, 2, 3, 1).flatten(1, 2).mean(1)
        code: Tensor = self.gaussian(features)
        return code.float()

    def codes(self, images: Tensor) -> Tensor:
        """As `forward`, for any number of normalised drawings or samples, `[..., side, side]`, on any device."""
        parts = images.flatten(0, -3).split(128)
        codes = torch.cat([self(to_pixels(part.to(self.gaussian.weight.device))) for part in parts])
        return codes.view(*images.shape[:-2], -1)

    def means(self, images: Tensor) -> Tensor:
        return self.codes(images).chunk(2, dim=-1)[0]
