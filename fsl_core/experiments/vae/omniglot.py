"""Few-shot classification on Omniglot: Table 1 of the global-class paper."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import ClassVar, Literal

import torch

from fsl_core.config import Budget
from fsl_core.experiments.episode_protocol import EpisodeFields
from fsl_core.experiments.plan import Plan
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.codes import GlyphModel, codes_of, means_of
from fsl_core.experiments.vae.glyph_protocol import GlyphEpisodes, glyph_row
from fsl_core.models.heads import PrototypicalHead, cosine_to_means
from fsl_core.models.vae import GlobalClassVAE, Inference
from fsl_core.models.views import cosine_less_crowding
from fsl_core.recipes.prototypes import PrototypeRecipe, prototype_recipe
from fsl_core.recipes.vae import VaeRecipe, vae_recipe
from fsl_core.runs.records import Outcome
from fsl_core.training.scoring import Scorer

VAE, WIDE, CLOSED_FORM = "Global-class VAE", "Global-class VAE, wide start", "Global-class VAE, closed form"
PROTOTYPES = "Prototypical Networks, same encoder"

Comparison = Literal["distance", "cosine", "cosine less crowding"]
HEADS: dict[Comparison, Scorer] = {
    "distance": PrototypicalHead(),
    "cosine": cosine_to_means,
    "cosine less crowding": cosine_less_crowding,
}


class OmniglotEpisodes(GlyphEpisodes[GlobalClassVAE]):
    """Eq. 14, then Eq. 15."""

    exact: bool  # the closed form at α = 0 in place of Eq. 14
    narrow: bool = False  # start Eq. 14 from small variances

    def measure(self, model: GlobalClassVAE) -> Outcome:
        self.check_images(model)
        inference: Inference = "closed form" if self.exact else "Eq. 14" if self.narrow else "Eq. 14, wide start"
        codes = codes_of(model, self.split).flatten(0, 1)
        accuracy = self.accuracy(partial(model.classify, inference=inference), codes, self.drawn())
        return Outcome({"accuracy": accuracy}, self.data_key())


class ByMeans[Measured](GlyphEpisodes[Measured]):
    """Each query goes to the nearest mean of its supports' vectors."""

    views: Literal[1, 4, 8] = 1
    comparison: Comparison = "distance"

    def outcome(self, *models: GlyphModel) -> Outcome:
        """Several models' vectors go end to end."""
        self.check_images(*models)
        vectors = torch.cat([means_of(model, self.split, self.views) for model in models], dim=-1).flatten(0, 1)
        return Outcome({"accuracy": self.accuracy(HEADS[self.comparison], vectors, self.drawn())}, self.data_key())


class NearestMean(ByMeans[GlyphModel]):
    def measure(self, model: GlyphModel) -> Outcome:
        return self.outcome(model)


@dataclass(frozen=True)
class Omniglot(Plan):
    """The settings that Part II's tables share."""

    budget: Budget = "book"
    seed: int = 0
    episode_seed: int = 0
    ways: tuple[int, ...] = (5, 20)
    shots: tuple[int, ...] = (1, 5)
    _most_seeds: ClassVar[dict[Budget, int]] = {"smoke": 1, "paper": 1}

    @property
    def settings(self) -> list[tuple[int, int]]:
        return list(product(self.ways, self.shots))

    @property
    def vaes(self) -> tuple[VaeRecipe, ...]:
        return self.repeated(self.scaled(vae_recipe().changed(seed=self.seed)))

    @property
    def book_vae(self) -> VaeRecipe:
        """For the tables that are about the book's recipe, and so keep it under the paper's budget."""
        book = vae_recipe().changed(seed=self.seed)
        return self.sized(book, smoke=book.for_smoke())

    @property
    def judge(self) -> PrototypeRecipe:
        """The classifier that judges samples. It shares no weight with the VAE, and never sees a sample in training."""
        vae = self.scaled(vae_recipe())
        return prototype_recipe(5, vae.changed(schedule=vae.schedule.changed(steps=vae.schedule.steps // 2)))

    def prototypes(self, shots: int) -> tuple[PrototypeRecipe, ...]:
        return tuple(prototype_recipe(shots, vae) for vae in self.vaes)

    def episodes(self, ways: int, shots: int, queries: int = 5, count: int = 1000) -> EpisodeFields:
        count = self.sized(count, smoke=2)
        return EpisodeFields(version=1, ways=ways, shots=shots, queries=queries, episodes=count, seed=self.episode_seed)

    def rows(self) -> list[Row]:
        rows = []
        for name in (VAE, WIDE, CLOSED_FORM):
            for ways, shots in self.settings:
                test = OmniglotEpisodes(**self.episodes(ways, shots), exact=name == CLOSED_FORM, narrow=name == VAE)
                rows.append(glyph_row("omniglot", name, test.setting, self.vaes, test))
        for ways, shots in self.settings:
            nearest = NearestMean(**self.episodes(ways, shots))
            rows.append(glyph_row("omniglot", PROTOTYPES, nearest.setting, self.prototypes(shots), nearest))
        return rows
