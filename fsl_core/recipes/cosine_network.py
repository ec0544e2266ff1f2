"""Training our own Omniglot classifier: every training character, turned and mirrored, is a class."""

from functools import cache
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from fsl_core.data.episodes import sample_episodes
from fsl_core.data.images import FRAME
from fsl_core.data.omniglot import DRAWERS, ROTATIONS, TRAINING_CLASSES, load_omniglot
from fsl_core.data.pixels import random_grid
from fsl_core.files import fingerprint
from fsl_core.models.cosine_network import CosineNetwork, paired
from fsl_core.models.heads import cosine_to_means
from fsl_core.runs.records import Recipe
from fsl_core.training.loop import Schedule, Task
from fsl_core.training.optimiser import AdamWithMuon
from fsl_core.training.scoring import accuracies


def both_kinds(split: str) -> list[Tensor]:
    """The redrawn drawings and the resized ones, each `[classes, drawers, FRAME, FRAME]`."""
    return [load_omniglot(split, redrawn).drawings for redrawn in (True, False)]


@cache
def both_kinds_key(split: str) -> str:
    return fingerprint(*(kind[::ROTATIONS].numpy().tobytes() for kind in both_kinds(split)))


class CosineRecipe(Recipe[CosineNetwork]):
    widths: tuple[PositiveInt, ...]
    latents: PositiveInt
    sharpness: PositiveFloat
    batch: PositiveInt
    redrawn_only: NonNegativeInt  # images in each batch that are shown as a reader's drawings will be
    distortion: NonNegativeFloat
    weight_decay: NonNegativeFloat
    validation_episodes: PositiveInt

    @property
    def name(self) -> str:
        return "omniglot-cosine"

    def for_smoke(self) -> Self:
        return super().for_smoke().changed(widths=(8, 16), batch=16, redrawn_only=4, validation_episodes=2)

    def data_key(self) -> str:
        return both_kinds_key("train")

    def validation_key(self) -> str:
        return both_kinds_key("validation")

    def build(self) -> CosineNetwork:
        model = CosineNetwork(self.widths, self.latents, 2 * TRAINING_CLASSES["train"], self.sharpness)
        return model.to(memory_format=torch.channels_last)

    def task(self, model: CosineNetwork, device: torch.device) -> Task:
        redrawn, resized = (kind.flatten(0, 1).to(device) for kind in both_kinds("train"))
        strength, count = torch.full([self.batch], self.distortion, device=device), len(redrawn)

        def losses(random: np.random.Generator) -> dict[str, Tensor]:
            rows = torch.from_numpy(random.random(self.batch) * 2 * count).long().to(device, non_blocking=True)
            real, mirrored = rows % count, rows >= count
            pairs = paired(redrawn[real], resized[real])
            pairs[: self.redrawn_only, 1] = pairs[: self.redrawn_only, 0]
            pairs = torch.where(mirrored.view(-1, 1, 1, 1), pairs.flip(-1), pairs)
            with torch.autocast(device.type, enabled=False):  # pixel coordinates need float32
                pixels = F.grid_sample(pairs / 255, random_grid(strength, FRAME), align_corners=False)
            return {"classification": model.loss(pixels, rows // DRAWERS)}

        glyphs = load_omniglot("validation")
        drawn = sample_episodes(glyphs.labels, glyphs.classes, 20, 1, 5, self.validation_episodes, seed=0)
        used, episodes = drawn.compacted()

        def validate() -> float:
            vectors = model.vectors(paired(*(kind.flatten(0, 1)[used] for kind in both_kinds("validation"))))
            return float(accuracies(cosine_to_means, vectors, episodes).mean())

        groups = [
            {"params": [weight for weight in model.parameters() if (weight.ndim == 4) == muon], "muon": muon}
            for muon in (False, True)
        ]
        optimiser = AdamWithMuon(groups, self.schedule.learning_rate, weight_decay=self.weight_decay, fused=True)
        return Task(model, optimiser, losses, validate, self.data_key())


def cosine_recipe() -> CosineRecipe:
    """The book's recipe."""
    return CosineRecipe(
        version=1,
        seed=0,
        schedule=Schedule(steps=9000, learning_rate=3e-3, validate_every=1500, decay=True),
        widths=(48, 96, 96, 192),
        latents=128,
        sharpness=16,
        batch=800,
        redrawn_only=160,
        distortion=1.2,
        weight_decay=0.1,
        validation_episodes=1000,
    )
