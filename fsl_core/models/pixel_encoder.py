"""q(z|x), Eq. 8 of the global-class paper: a residual network from pixels to a Gaussian."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl_core.data.pixels import binarised, check_drawings, to_pixels
from fsl_core.models.winograd import convolution

Layer = Callable[[Tensor], Tensor]

_TOGETHER = 138  # images. With a power of two, the rows of Winograd's transforms would evict each other from the cache.


class NormalisedConvolution(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__(nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        layer, norm = cast(Any, self)
        y = convolution(layer.weight, None, layer.stride[0])(x)
        return cast(Tensor, norm(y.contiguous(memory_format=torch.channels_last)))

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of one convolution that does the same, once training is over."""
        layer, norm = cast(Any, self)
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return layer.weight * scale.view(-1, 1, 1, 1), norm.bias - scale * norm.running_mean


class Stage(nn.Module):
    """A convolution that changes the size, then a residual one."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.resize = NormalisedConvolution(inputs, outputs, stride)
        self.residual = NormalisedConvolution(outputs, outputs, stride=1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.resize(x).relu_()
        return torch.relu_(x + self.residual(x))

    def folded(self) -> Layer:
        """As `forward` in evaluation mode, for weights that stay as they are now."""
        weight, bias = self.residual.folded()
        weight[:, :, 1, 1].diagonal().add_(1)  # the skip connection
        resize, residual = convolution(*self.resize.folded(), self.stride), convolution(weight, bias, stride=1)
        return lambda x: residual(resize(x).relu_()).relu_()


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

    def forward(self, pixels: Tensor, stages: Sequence[Layer] = ()) -> Tensor:
        """`[n, 1, 28, 28]` to codes `[n, 2 × latents]`: the mean of q(z|x), then its log variance."""
        # Each 2 × 2 patch becomes four channels: a wide layer at full size would cost as much as all the rest.
        x = F.pixel_unshuffle(binarised(pixels) if self.binary else pixels, 2)
        for stage in stages or self.stages:
            x = stage(x)
        code: Tensor = self.gaussian(x.permute(0, 2, 3, 1).flatten(1, 2).mean(1))
        return code.float()

    def codes(self, images: Tensor) -> Tensor:
        """As `forward` in evaluation mode, for any number of drawings or samples `[..., side, side]`, on any device."""
        check_drawings(images)
        flat, stages = images.flatten(0, -3), [stage.folded() for stage in cast(Sequence[Stage], self.stages)]
        codes = self.gaussian.weight.new_empty(len(flat), self.gaussian.out_features)  # pieces would fragment memory
        for start in range(0, len(flat), _TOGETHER):
            rows = slice(start, start + _TOGETHER)
            codes[rows] = self(to_pixels(flat[rows].to(codes.device)), stages)
        return codes.view(*images.shape[:-2], -1)

    def means(self, images: Tensor) -> Tensor:
        return self.codes(images).chunk(2, dim=-1)[0]
