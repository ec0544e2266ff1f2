"""SNAIL (Mishra et al. 2018): causal convolutions and attention over the supports, followed by one query.

Nothing looks ahead, so the supports' activations are the same for every query and are computed once. A sequence here
holds the supports and then all the queries, and every query is treated as the step right after the last support.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl_core.models.heads import Head


class DenseBlock(nn.Module):
    """Their Algorithm 1: a gated causal convolution of kernel 2, joined to its input."""

    def __init__(self, inputs: int, filters: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.now, self.earlier = nn.Linear(inputs, 2 * filters), nn.Linear(inputs, 2 * filters, bias=False)

    def forward(self, x: Tensor, supports: int) -> Tensor:
        time = torch.arange(x.shape[1], device=x.device).clamp(max=supports)
        earlier = F.pad(self.earlier(x[:, :supports]), (0, 0, self.dilation, 0)).index_select(1, time)
        value, gate = (self.now(x) + earlier).chunk(2, dim=-1)
        return torch.cat([x, value.tanh() * gate.sigmoid()], dim=-1)


class AttentionBlock(nn.Module):
    """Their Algorithm 3: causal key-value attention, joined to its input."""

    def __init__(self, inputs: int, keys: int, values: int) -> None:
        super().__init__()
        self.key, self.query, self.value = nn.Linear(inputs, keys), nn.Linear(inputs, keys), nn.Linear(inputs, values)

    def forward(self, x: Tensor, supports: int) -> Tensor:
        step = torch.arange(x.shape[1], device=x.device)
        visible = (step < step.clamp(max=supports)[:, None]) | (step == step[:, None])
        logits = self.query(x) @ self.key(x).mT / math.sqrt(self.key.out_features)
        return torch.cat([x, logits.masked_fill(~visible, -torch.inf).softmax(-1) @ self.value(x)], dim=-1)


class SnailHead(Head):
    def __init__(self, width: int, most_ways: int, most_supports: int, filters: int = 32) -> None:
        super().__init__()
        self.most_ways = most_ways
        self.blocks = nn.ModuleList()
        channels = most_ways + 1 + width
        for stage, (keys, values) in enumerate([(64, 32), (256, 128), (512, 256)]):
            for level in range(math.ceil(math.log2(most_supports + 1)) if stage else 0):  # their Algorithm 2
                self.blocks.append(DenseBlock(channels, filters, dilation=2**level))
                channels += filters
            self.blocks.append(attention := AttentionBlock(channels, keys, values))
            channels += values
        self.output = nn.Linear(channels, most_ways)
        with torch.no_grad():  # start by attending to similar supports and reading their labels
            for layer in (attention.key, attention.query, attention.value, self.output):
                layer.weight.mul_(0.1)
            for layer in (attention.key, attention.query):
                layer.weight[:width, most_ways + 1 : most_ways + 1 + width].add_(torch.eye(width))
            attention.key.weight[-1, most_ways] = -16  # a query is most similar to itself, but has no label to give
            attention.query.weight[-1, most_ways] = 16
            attention.value.weight[:most_ways, :most_ways].add_(torch.eye(most_ways))
            self.output.weight[:, -values : most_ways - values].add_(8 * torch.eye(most_ways))

    def inputs(self, support: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        """Each step is its label, a flag that marks a query, and its vector."""
        known = F.pad(labels, (0, self.most_ways + 1 - labels.shape[-1], 0, queries.shape[1]))
        known[:, support.shape[1] :, -1] = 1
        return torch.cat([known, F.layer_norm(torch.cat([support, queries], dim=1), support.shape[-1:])], dim=-1)

    def forward(self, support: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        x = self.inputs(support, labels, queries)
        for block in self.blocks:
            x = block(x, support.shape[1])
        scores: Tensor = self.output(x[:, support.shape[1] :])
        return scores[..., : labels.shape[-1]]
