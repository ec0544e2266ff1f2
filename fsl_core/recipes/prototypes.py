"""Prototypical Networks on the VAE's encoder: Appendix D.1 of the global-class paper."""

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from fsl_core.data.episodes import random_episode
from fsl_core.data.omniglot import TRAINING_DRAWERS
from fsl_core.data.pixels import distort
from fsl_core.models.class_mixture import Gaussian
from fsl_core.models.heads import PrototypicalHead
from fsl_core.models.pixel_encoder import PixelEncoder
from fsl_core.recipes.glyphs import GlyphRecipe
from fsl_core.recipes.vae import VaeRecipe, vae_recipe
from fsl_core.training.loop import Task

_WAYS, _QUERIES = 60, 5


class PrototypeRecipe(GlyphRecipe[PixelEncoder]):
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
            pixels = distort(drawings[episode.rows[0].to(device, non_blocking=True)], strength)
            return {"classification": head.episode_loss(Gaussian.from_codes(model(pixels)).mean, episode)}

        optimiser, validate = self.optimiser(list(model.parameters())), self.validation(model.means, head, self.shots)
        return Task(model, optimiser, losses, validate, self.data_key())


def prototype_recipe(shots: int, vae: VaeRecipe | None = None) -> PrototypeRecipe:
    """Trained on one shot for one shot, and on five otherwise. Each sees as many images as the VAE."""
    vae, shots = vae or vae_recipe(), 1 if shots == 1 else 5
    steps = max(1, vae.schedule.steps * vae.batch // (_WAYS * (shots + _QUERIES)))
    schedule = vae.schedule.changed(steps=steps, validate_every=min(500, steps))
    shared = {name: getattr(vae, name) for name in GlyphRecipe.model_fields}
    return PrototypeRecipe(**{**shared, "schedule": schedule}, shots=shots)
