"""Training the global-class VAE on Omniglot."""

from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from fsl_core.config import Budget
from fsl_core.data.omniglot import TRAINING_DRAWERS, load_omniglot
from fsl_core.data.pixels import distort
from fsl_core.episodes import sample_episodes
from fsl_core.evaluation import accuracies
from fsl_core.files import fingerprint
from fsl_core.models.pixel_decoder import PixelDecoder
from fsl_core.models.pixel_encoder import PixelEncoder
from fsl_core.models.vae import GlobalClassVAE
from fsl_core.records import Recipe
from fsl_core.training import Schedule, Task

BASE_CLASSES = 4112  # 1,028 training characters in four rotations


class VaeRecipe(Recipe):
    channels: PositiveInt
    latents: PositiveInt
    decoder_channels: PositiveInt
    decoder_layers: PositiveInt
    sigma2: PositiveFloat
    alpha: NonNegativeFloat
    batch: PositiveInt
    decoded: PositiveInt  # images in each batch that the decoder sees. They are left undistorted.
    distortion: NonNegativeFloat
    class_rate: PositiveFloat  # the class posteriors' learning rate, as a multiple of the networks'
    weight_decay: NonNegativeFloat
    validation_episodes: PositiveInt

    @property
    def name(self) -> str:
        return "omniglot-vae"

    def build(self) -> GlobalClassVAE:
        encoder = PixelEncoder(self.channels, self.latents)
        decoder = PixelDecoder(self.latents, self.decoder_channels, self.decoder_layers)
        model = GlobalClassVAE(encoder, decoder, BASE_CLASSES, self.latents, self.sigma2, self.alpha)
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        return model

    def task(self, model: GlobalClassVAE, device: torch.device) -> Task:
        training = load_omniglot("train").drawings[:, :TRAINING_DRAWERS].flatten(0, 1)
        drawings = training.to(device)
        strength = self.distortion * (torch.arange(self.batch, device=device) >= self.decoded)
        held_out = load_omniglot("validation")
        episodes = sample_episodes(held_out.labels, held_out.classes, 20, 1, 5, self.validation_episodes, seed=0)
        used, episodes = episodes.compacted()
        validation = held_out.drawings.flatten(0, 1)[used].to(device)

        def losses(random: np.random.Generator) -> dict[str, Tensor]:
            rows = torch.from_numpy(random.random(self.batch) * len(drawings)).long().to(device, non_blocking=True)
            with torch.autocast(device.type, enabled=False):  # pixel coordinates need float32
                pixels = distort(drawings[rows], strength)
            return model.objective(pixels, rows // TRAINING_DRAWERS, len(drawings), self.decoded)

        def validate() -> float:  # 20-way 1-shot, as in Appendix A.3
            return float(accuracies(partial(model.classify, exact=True), model.encode(validation), episodes).mean())

        rate = self.schedule.learning_rate
        groups: list[dict[str, Any]] = [
            {"params": [*model.encoder.parameters(), *model.decoder.parameters()], "weight_decay": self.weight_decay},
            {"params": list(model.base), "lr": rate * self.class_rate, "weight_decay": 0},
        ]
        optimiser = torch.optim.AdamW(groups, rate, fused=True)
        return Task(model, optimiser, losses, validate, fingerprint(training.numpy().tobytes()))


def vae_recipe(budget: Budget = "book", seed: int = 0) -> VaeRecipe:
    book = VaeRecipe(
        version=1,
        seed=seed,
        schedule=Schedule(steps=14_000, learning_rate=3e-3, validate_every=1000, decay=True),
        channels=64,
        latents=64,
        decoder_channels=32,
        decoder_layers=6,
        sigma2=0.1,
        alpha=100,
        batch=128,
        decoded=16,
        distortion=1,
        class_rate=10,
        weight_decay=0.05,
        validation_episodes=500,
    )
    if budget == "smoke":
        schedule = Schedule(steps=40, learning_rate=3e-3, validate_every=20, decay=True)
        return book.changed(schedule=schedule, channels=16, batch=32, decoded=4, validation_episodes=5)
    if budget == "paper":  # Appendix A.3: 1,500 epochs of plain Adam
        steps = 1500 * BASE_CLASSES * TRAINING_DRAWERS // 64
        schedule = Schedule(steps=steps, learning_rate=1e-3, validate_every=1000, decay=False)
        return book.changed(schedule=schedule, batch=64, decoded=64, distortion=0, class_rate=1, weight_decay=0)
    return book
