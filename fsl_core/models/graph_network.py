"""The Graph Network of Garcia and Bruna (2017). Each query forms its own graph with the supports."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl_core.models.heads import Head

_MOST_EDGES = 25_000  # scored in one go; more would fall out of the processor's cache
_MOST_EDGES_ON_A_GPU = 1_000_000


def standardised(vectors: Tensor) -> Tensor:
    """What a node holds of its vector: the same, with mean 0 and variance 1."""
    return F.layer_norm(vectors, vectors.shape[-1:])


class GraphBlock(nn.Module):
    """Learns the adjacency A from |xᵢ − xⱼ| (their Eq. 3), then convolves with the operators {1, A} (Eq. 2)."""

    def __init__(self, inputs: int, outputs: int, hidden: int) -> None:
        super().__init__()
        self.difference = nn.Linear(inputs, hidden)
        self.edge = nn.Sequential(nn.LeakyReLU(), nn.Linear(hidden, hidden), nn.LeakyReLU(), nn.Linear(hidden, 1))
        self.own, self.neighbours = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, bias=False)
        with torch.no_grad():  # start as an L1 distance, so that near nodes are neighbours
            self.difference.weight.mul_(0.1).add_(1 / inputs)
            middle, last = (layer.weight for layer in self.edge if isinstance(layer, nn.Linear))
            middle.mul_(0.1).add_(torch.eye(hidden))
            last.fill_(-16 / hidden)

    def query_edges(self, support: Tensor, queries: Tensor) -> Tensor:
        """Nodes `[..., supports, d]` and `[..., 1, d]` to their edges' logits."""
        logits: Tensor = self.edge(self.difference((support - queries).abs()))
        return logits

    def pair_features(self, nodes: Tensor, start: int = 0) -> Tensor:
        """What the features from `start` on add to the edge network's first layer, for each pair of nodes."""
        weight = self.difference.weight[:, start : start + nodes.shape[-1]]
        return F.linear((nodes[..., None, :] - nodes[..., None, :, :]).abs(), weight)

    def convolve(self, nodes: Tensor, logits: Tensor, others: Tensor) -> Tensor:
        mixed: Tensor = self.own(nodes) + logits.softmax(-1) @ self.neighbours(others)
        return mixed


class GraphHead(Head):
    """Three densely connected blocks. The last one gives the query node's class logits."""

    def __init__(self, width: int, most_ways: int, growth: int = 16, hidden: int = 16) -> None:
        super().__init__()
        self.most_ways = most_ways
        inputs = most_ways + width
        self.blocks = nn.ModuleList(GraphBlock(inputs + depth * growth, growth, hidden) for depth in range(2))
        self.last = GraphBlock(inputs + 2 * growth, most_ways, hidden)
        with torch.no_grad():  # start by reading the neighbours' labels
            self.last.own.weight.mul_(0.1)
            self.last.neighbours.weight.mul_(0.1)[:, :most_ways].add_(8 * torch.eye(most_ways))

    def forward(self, support: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        ways = labels.shape[-1]

        def nodes(known: Tensor, vectors: Tensor) -> Tensor:
            return torch.cat([F.pad(known, (0, self.most_ways - ways)), standardised(vectors)], dim=-1)

        unknown = queries.new_full((*queries.shape[:2], ways), 1 / ways)
        support, queries = nodes(labels, support), nodes(unknown, queries)
        graphs = max(1, (_MOST_EDGES_ON_A_GPU if support.is_cuda else _MOST_EDGES) // support.shape[1] ** 2)
        together = max(1, graphs // queries.shape[1])
        parts = zip(support.split(together), queries.split(together), strict=True)
        return torch.cat([self._episodes(*part, graphs) for part in parts])[..., :ways]

    def _episodes(self, support: Tensor, queries: Tensor, graphs: int) -> Tensor:
        support, queries = support[:, None], queries[:, :, None]  # [episodes, graphs, nodes, d]
        # The supports' input features are the same in every query's graph, so their part of an edge is computed once.
        shared = [block.pair_features(support) + block.difference.bias for block in self._blocks]
        return torch.cat([self._graphs(support, part, shared) for part in queries.split(graphs, dim=1)], dim=1)

    def _graphs(self, support: Tensor, queries: Tensor, shared: list[Tensor]) -> Tensor:
        count, inputs = support.shape[2:]
        itself = torch.eye(count, dtype=torch.bool, device=support.device)
        each_graph = -1, queries.shape[1], -1, -1
        support = support.expand(each_graph)
        for block, pairs in zip(self._blocks, shared, strict=True):
            if support.shape[-1] > inputs:
                pairs = pairs + block.pair_features(support[..., inputs:], start=inputs)
            among = block.edge(pairs).squeeze(-1).masked_fill(itself, -torch.inf).expand(each_graph)
            to_query = block.query_edges(support, queries)
            new_support = block.convolve(support, torch.cat([among, to_query], -1), torch.cat([support, queries], -2))
            new_queries = block.convolve(queries, to_query.mT, support)
            support = torch.cat([support, F.leaky_relu(new_support)], dim=-1)
            queries = torch.cat([queries, F.leaky_relu(new_queries)], dim=-1)
        return self.last.convolve(queries, self.last.query_edges(support, queries).mT, support)[:, :, 0]

    @property
    def _blocks(self) -> list[GraphBlock]:
        return [block for block in self.blocks if isinstance(block, GraphBlock)]
