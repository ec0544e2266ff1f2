"""Training the five Omniglot rivals, on the 1,028 training characters with their quarter turns and all 20 drawers."""

from abc import abstractmethod
from functools import cache
from statistics import fmean
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl_core.data.episodes import sample_episodes
from fsl_core.data.omniglot import DRAWERS, ROTATIONS, TRAINING_CLASSES, load_omniglot
from fsl_core.data.pixels import SIDE, distort, to_pixels
from fsl_core.files import fingerprint
from fsl_core.models.four_layers import FourLayers
from fsl_core.models.graph_network import GraphHead
from fsl_core.models.heads import MatchingHead, PrototypicalHead
from fsl_core.models.rivals.glyph_network import GlyphNetwork
from fsl_core.models.rivals.maml import MamlHead
from fsl_core.models.rivals.neural_statistician import SET_SIZE, NeuralStatistician
from fsl_core.runs.records import Recipe
from fsl_core.training.loop import Schedule, Task
from fsl_core.training.scoring import accuracies

Shape = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]  # episodes, ways, shots, and queries of each class
_CHANNELS = 64


@cache
def _key(split: str, redrawn: bool) -> str:
    return fingerprint(load_omniglot(split, redrawn).drawings[::ROTATIONS].numpy().tobytes())


def random_rows(random: np.random.Generator, episodes: int, ways: int, drawings: int) -> Tensor:
    """`[episodes, ways, drawings]` of the flattened training set. No episode repeats a class, and no class a drawer."""
    classes = random.random((episodes, TRAINING_CLASSES["train"])).argsort()[:, :ways]
    drawers = random.random((episodes, ways, DRAWERS)).argsort()[..., :drawings]
    return torch.from_numpy(classes[..., None] * DRAWERS + drawers)


class RivalRecipe[Network: GlyphNetwork = Any](Recipe[Network]):
    """Adam, with the checkpoint chosen by one-shot accuracy on the validation characters."""

    redrawn: bool = False
    validation_ways: PositiveInt = 20
    validation_episodes: PositiveInt = 200

    @abstractmethod
    def losses(self, model: Network, drawings: Tensor, random: np.random.Generator) -> dict[str, Tensor]: ...

    @property
    @abstractmethod
    def images_a_step(self) -> float: ...

    def for_smoke(self) -> Self:
        return self.changed(schedule=self.schedule.changed(steps=3, validate_every=3), validation_episodes=2)

    def data_key(self) -> str:
        return _key("train", self.redrawn)

    def validation_key(self) -> str:
        return _key("validation", self.redrawn)

    def task(self, model: Network, device: torch.device) -> Task:
        drawings = load_omniglot("train", self.redrawn).drawings.flatten(0, 1).to(device)
        glyphs, shape = load_omniglot("validation", self.redrawn), (self.validation_ways, 1, 5)
        used, episodes = sample_episodes(glyphs.labels, glyphs.classes, *shape, self.validation_episodes, 0).compacted()

        def validate() -> float:
            return float(accuracies(model.head, model.encode(glyphs.drawings.flatten(0, 1)[used]), episodes).mean())

        optimiser = torch.optim.Adam(model.parameters(), self.schedule.learning_rate, fused=True)
        return Task(model, optimiser, lambda random: self.losses(model, drawings, random), validate, self.data_key())


class EpisodicRecipe(RivalRecipe[GlyphNetwork]):
    shapes: tuple[Shape, ...]  # each step takes one of these at random

    @property
    def images_a_step(self) -> float:
        return fmean(episodes * ways * (shots + queries) for episodes, ways, shots, queries in self.shapes)

    def for_smoke(self) -> Self:
        return super().for_smoke().changed(shapes=tuple((1, ways, 1, 1) for _, ways, _, _ in self.shapes))

    def losses(self, model: GlyphNetwork, drawings: Tensor, random: np.random.Generator) -> dict[str, Tensor]:
        episodes, ways, shots, queries = self.shapes[int(random.random() * len(self.shapes))]
        rows = random_rows(random, episodes, ways, shots + queries).to(drawings.device, non_blocking=True)
        pixels = to_pixels(drawings[rows.flatten()]).view(*rows.shape, SIDE, SIDE)
        return {"classification": model.episode_loss(pixels, shots)}


class FourLayerRecipe(EpisodicRecipe):
    head: Literal["matching", "sharp", "prototypical", "graph"]

    @property
    def name(self) -> str:
        return f"omniglot-{self.head}"

    def build(self) -> GlyphNetwork:
        encoder = FourLayers(_CHANNELS)
        encoder.to(memory_format=torch.channels_last)
        match self.head:
            case "prototypical":
                return GlyphNetwork(encoder, PrototypicalHead())
            case "graph":
                projected = nn.Sequential(encoder, nn.Linear(_CHANNELS, _CHANNELS))
                return GlyphNetwork(projected, GraphHead(_CHANNELS, most_ways=20, growth=32, hidden=32))
        return GlyphNetwork(encoder, MatchingHead(sharpness=10 if self.head == "sharp" else 1))


class MamlRecipe(EpisodicRecipe):
    inner_steps: PositiveInt
    test_steps: PositiveInt
    inner_rate: PositiveFloat

    @property
    def name(self) -> str:
        return "omniglot-maml"

    def build(self) -> GlyphNetwork:
        ways = max(shape[1] for shape in self.shapes)
        return GlyphNetwork(nn.Flatten(), MamlHead(ways, self.inner_steps, self.test_steps, self.inner_rate))


class StatisticianRecipe(RivalRecipe[NeuralStatistician]):
    sets: PositiveInt  # in a batch
    channels: PositiveInt
    hidden: PositiveInt
    context: PositiveInt
    latents: PositiveInt
    distortion: NonNegativeFloat

    @property
    def name(self) -> str:
        return "omniglot-statistician"

    @property
    def images_a_step(self) -> float:
        return self.sets * SET_SIZE

    def for_smoke(self) -> Self:
        return super().for_smoke().changed(sets=4, channels=4)

    def build(self) -> NeuralStatistician:
        model = NeuralStatistician(self.channels, self.hidden, self.context, self.latents)
        return model.to(memory_format=torch.channels_last)

    def losses(self, model: NeuralStatistician, drawings: Tensor, random: np.random.Generator) -> dict[str, Tensor]:
        """A set is five drawings of a class, all mirrored or none."""
        rows = random_rows(random, 1, self.sets, SET_SIZE).flatten().to(drawings.device, non_blocking=True)
        strength = torch.full(rows.shape, self.distortion, device=drawings.device)
        pixels = distort(drawings[rows], strength).view(self.sets, SET_SIZE, SIDE, SIDE)
        pixels[::2] = pixels[::2].flip(-1)
        kept = torch.from_numpy(np.arange(SET_SIZE) <= random.random((self.sets, 1)) * SET_SIZE)  # from one to five
        return model.objective(pixels, kept.to(drawings.device, non_blocking=True))


def _schedule(steps: int, learning_rate: float) -> Schedule:
    return Schedule(steps=steps, learning_rate=learning_rate, validate_every=steps // 10, decay=True)


def four_layer_recipe(head: Literal["matching", "sharp", "prototypical", "graph"]) -> FourLayerRecipe:
    """One run serves all four settings."""
    shapes: tuple[Shape, ...] = ((1, 20, 1, 4),)
    steps = 5000
    if head == "prototypical":  # more ways in training than in the test, as they advise
        shapes, steps = ((1, 60, 1, 5),), 3000
    if head == "graph":  # its weights depend on the ways and shots, so it trains on several
        shapes, steps = (*[(4, 20, 1, 2)] * 4, (1, 20, 3, 2), (4, 5, 5, 3), (12, 5, 1, 2)), 7000
    return FourLayerRecipe(version=1, seed=0, schedule=_schedule(steps, 3e-3), head=head, shapes=shapes)


def maml_recipe(ways: int) -> MamlRecipe:
    """One run for up to 5 ways, and one for up to 20. Each serves any number of shots."""
    few = ways <= 5
    return MamlRecipe(
        version=1,
        seed=0,
        schedule=_schedule(5000 if few else 3000, 4e-3),
        shapes=((32, 5, 1, 2) if few else (8, 20, 1, 3),),
        validation_ways=5 if few else 20,
        inner_steps=1 if few else 3,
        test_steps=3 if few else 5,
        inner_rate=0.4,
    )


def statistician_recipe() -> StatisticianRecipe:
    """On redrawn images, which are what the judge of samples knows."""
    return StatisticianRecipe(
        version=1,
        seed=0,
        schedule=_schedule(6000, 2e-3),
        redrawn=True,
        sets=32,
        channels=32,
        hidden=256,
        context=512,
        latents=16,
        distortion=0.25,
    )
