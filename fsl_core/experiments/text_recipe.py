"""What every text model's recipe shares: the same encoder and training, under a choice of heads."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from fsl_core.data.word_vectors import Tokens, load_word_vectors
from fsl_core.episodes import Episodes
from fsl_core.models import heads, induction
from fsl_core.models.graph_network import GraphHead
from fsl_core.models.snail import SnailHead
from fsl_core.models.text_encoder import TextEncoder
from fsl_core.models.text_network import TextNetwork
from fsl_core.records import Recipe
from fsl_core.training import Task

WIDTH = 256  # 2u
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"

HeadName = Literal[
    "induction", "matching", "prototypical", "relation", "graph", "snail", "cosine", "sum", "attention", "slots"
]


class TextRecipe(Recipe):
    dataset: str
    head: HeadName
    iterations: PositiveInt  # of routing, for the heads that route
    word_vectors: str
    dropout: float
    ways: tuple[PositiveInt, ...]  # each training episode takes one of these at random
    shots: tuple[PositiveInt, ...]
    queries: PositiveInt  # in a training episode, for each class
    most_tokens: PositiveInt  # training reads a window of each text; scoring reads all of it
    optimiser: Literal["adam", "adagrad"]

    @property
    def name(self) -> str:
        return f"{self.dataset}-{self.head}"

    def pretrained(self) -> str:
        return load_word_vectors(self.word_vectors).fingerprint

    def build(self) -> TextNetwork:
        # The encoder comes first, so that one seed starts every head on the same encoder.
        return TextNetwork(TextEncoder(load_word_vectors(self.word_vectors), self.dropout), self._head())

    def _head(self) -> heads.Head:
        ways, supports = max(self.ways), max(self.ways) * max(self.shots)
        match self.head:
            case "matching":
                return heads.MatchingHead()
            case "prototypical":
                return heads.PrototypicalHead()
            case "relation":
                return heads.RelationNetworkHead(WIDTH)
            case "graph":
                return GraphHead(WIDTH, ways)
            case "snail":
                return SnailHead(WIDTH, ways, supports)
            case "sum":  # a sum is K times as long as a mean, so its relation starts K times as gently
                gain = 1 / max(self.shots)
                return induction.InductionHead(induction.SumInduction(), induction.TensorRelation(WIDTH, gain=gain))
            case "attention":
                return induction.InductionHead(induction.AttentionInduction(WIDTH), induction.TensorRelation(WIDTH))
        relation: nn.Module
        if self.head == "cosine":
            relation = induction.CosineRelation()
        else:
            relation = (
                induction.SlotAwareRelation(WIDTH, ways) if self.head == "slots" else induction.TensorRelation(WIDTH)
            )
        return induction.InductionHead(induction.RoutingInduction(WIDTH, self.iterations), relation)

    def episodic_task(
        self,
        model: TextNetwork,
        tokens: Tokens,
        draw_episode: Callable[[np.random.Generator], Episodes],
        validate: Callable[[], float],
        data: str,
    ) -> Task:
        """Algorithm 1: one episode for each step."""

        def losses(random: np.random.Generator) -> dict[str, Tensor]:
            episode = draw_episode(random)
            rows = torch.cat([episode.support[0], episode.queries[0]])
            windows = tokens[rows].windows(self.most_tokens, torch.zeros(len(rows)))
            return {"loss": model.episode_loss(windows, episode)}

        rate = self.schedule.learning_rate
        if self.optimiser == "adagrad":
            return Task(model, torch.optim.Adagrad(model.parameters(), rate), losses, validate, data)
        return Task(model, torch.optim.Adam(model.parameters(), rate, fused=True), losses, validate, data)
