"""Prototypical Networks on the VAE's encoder: Appendix D.1 of the global-class paper."""

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from fsl_core.config import Budget
from fsl_core.data.omniglot import TRAINING_DRAWERS
from fsl_core.data.pixels import distort
from fsl_core.episodes import random_episode
from fsl_core.experiments.glyph_recipe import GlyphRecipe
from fsl_core.experiments.vae_recipe import vae_recipe
from fsl_core.models.class_mixture import Gaussian
from fsl_core.models.heads import PrototypicalHead
from fsl_core.models.pixel_encoder import PixelEncoder
from fsl_core.training import Task

_WAYS, _QUERIES = 60, 5


class PrototypeRecipe(GlyphRecipe):
    shots: PositiveInt

    @property
    def name(self) -> str:
        return "omniglot-prototypes"

    @property
    def batch(self) -> int:
        return _WAYS * (self.shots + _QUERIES)

    def build(self) -> PixelEncoder:
        return self.encoder()

    def task(self, model: PixelEncoder, device: torch.device) -> Task:
        training, head = self.training_drawings(), PrototypicalHead()
        drawings, members = training.to(device), list(np.arange(len(training)).reshape(-1, TRAINING_DRAWERS))
        strength = torch.full([self.batch], self.distortion, device=device)

        def losses(random: np.random.Generator) -> dict[str, Tensor]:
            episode = random_episode(random, members, _WAYS, self.shots, _QUERIES)
            rows, labels, answers = (
                x.to(device, non_blocking=True)
                for x in (torch.cat([episode.support[0], episode.queries[0]]), episode.one_hot, episode.query_labels)
            )
            means = Gaussian.from_codes(model(distort(drawings[rows], strength))).mean
            support, queries = means[None].tensor_split([_WAYS * self.shots], dim=1)
            with torch.autocast(device.type, enabled=False):
                return {"classification": head.loss(head(support, labels, queries), answers)}

        optimiser, validate = self.optimiser(list(model.parameters())), self.validation(model.means, head, self.shots)
        return Task(model, optimiser, losses, validate, self.data_key())


def prototype_recipe(shots: int, budget: Budget = "book", seed: int = 0) -> PrototypeRecipe:
    """Trained on one shot for one shot, and on five otherwise. Together they see as many images as the VAE."""
    vae, shots = vae_recipe(budget, seed), 1 if shots == 1 else 5
    steps = max(1, vae.schedule.steps * vae.batch // (2 * _WAYS * (shots + _QUERIES)))
    schedule = vae.schedule.changed(steps=steps, validate_every=min(500, steps))
    shared = {name: getattr(vae, name) for name in GlyphRecipe.model_fields}
    return PrototypeRecipe(**{**shared, "schedule": schedule}, shots=shots)


def judge_recipe(budget: Budget = "book") -> PrototypeRecipe:
    """The classifier that judges samples. It shares no weight with the VAE, and never sees a sample in training."""
    return prototype_recipe(5, budget)
