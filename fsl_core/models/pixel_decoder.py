"""p(x|z), Eq. 3 of the global-class paper: a PixelCNN over binary pixels, conditioned on z."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl_core.data.pixels import SIDE

_FIRST_KERNEL = 5


class MaskedConv(nn.Conv2d):
    """A convolution that sees the rows above, the pixels to the left and, if asked, its own position."""

    mask: Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int, sees_centre: bool) -> None:
        super().__init__(inputs, outputs, kernel, padding=kernel // 2)
        visible = torch.arange(kernel**2) < kernel**2 // 2 + sees_centre  # in reading order
        self.register_buffer("mask", visible.view(kernel, kernel), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        upper = (self.weight * self.mask)[:, :, : len(self.mask) // 2 + 1]  # the rows below are all zero
        return F.conv2d(x, upper, self.bias, padding=self.padding)[:, :, : x.shape[2]]


class PixelDecoder(nn.Module):
    def __init__(self, latents: int, channels: int, layers: int) -> None:
        super().__init__()
        self.sketch = nn.Sequential(  # z to a feature map that says roughly where strokes go
            nn.Linear(latents, 256),
            nn.ReLU(),
            nn.Linear(256, 2 * channels * 7 * 7),
            nn.ReLU(),
            nn.Unflatten(1, (2 * channels, 7, 7)),
            nn.ConvTranspose2d(2 * channels, channels, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.ConvTranspose2d(channels, channels, 4, stride=2, padding=1),
        )
        self.first = MaskedConv(1, channels, _FIRST_KERNEL, sees_centre=False)
        self.layers = nn.ModuleList(MaskedConv(channels, channels, 3, sees_centre=True) for _ in range(layers - 1))
        self.logit = nn.Conv2d(channels, 1, 1)

    def forward(self, binary: Tensor, z: Tensor) -> Tensor:
        """The logit of ink at each pixel of `[n, 1, 28, 28]`, given z and the pixels before it."""
        hidden = self.sketch(z) + self.first(binary)
        for layer in self.layers:
            hidden = hidden + layer(hidden.relu())
        logits: Tensor = self.logit(hidden.relu())
        return logits.float()

    def log_likelihood(self, binary: Tensor, z: Tensor) -> Tensor:
        """log p(x|z) for each image, in nats."""
        return -F.binary_cross_entropy_with_logits(self(binary, z), binary, reduction="none").sum((1, 2, 3))

    @torch.no_grad()
    def sample(self, z: Tensor, uniform: Tensor, temperature: float = 1.0) -> Tensor:
        """Draw `[n, 28, 28]`: a pixel is ink where its `uniform` draw falls below its probability.

        Each activation is computed once. A pixel looks at most two columns ahead in the rows above,
        so all pixels with the same `column + 3 × row` are drawn together: 109 steps instead of 784.
        """
        pad = _FIRST_KERNEL // 2
        width = SIDE + 2 * pad
        convolutions = [layer for layer in (self.first, *self.layers) if isinstance(layer, MaskedConv)]
        inputs = [z.new_zeros(len(z), width * width, layer.in_channels) for layer in convolutions]
        taps = [layer.mask.nonzero() - len(layer.mask) // 2 for layer in convolutions]  # [taps, (row, column)]
        offsets = [tap[:, 0] * width + tap[:, 1] for tap in taps]
        weights = [layer.weight[:, :, layer.mask].mT.flatten(1) for layer in convolutions]
        sketch = self.sketch(z).permute(0, 2, 3, 1)
        rows, columns = torch.cartesian_prod(*[torch.arange(SIDE, device=z.device)] * 2).T
        fronts = columns + (pad + 1) * rows
        for front in fronts.unique():
            row, column = rows[fronts == front], columns[fronts == front]
            at = (row + pad) * width + column + pad
            hidden = sketch[:, row, column]
            for depth, layer in enumerate(convolutions):
                if depth:
                    inputs[depth][:, at] = hidden.relu()
                patches = inputs[depth][:, at[:, None] + offsets[depth]].flatten(2)
                hidden = hidden + F.linear(patches, weights[depth], layer.bias)
            logits = F.linear(hidden.relu(), self.logit.weight.flatten(1), self.logit.bias)
            inputs[0][:, at] = (uniform[:, row, column, None] < torch.sigmoid(logits / temperature)).to(z.dtype)
        return inputs[0].view(-1, width, width)[:, pad:-pad, pad:-pad]
