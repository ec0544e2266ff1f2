"""`fsl check-gpu`: does a GPU compute what the CPU does, and how much faster does it train?"""

import time
import warnings
from collections.abc import Callable
from itertools import islice

import pandas as pd
import torch
from torch import Tensor

from fsl_core import hardware
from fsl_core.data import own_sentences
from fsl_core.data.episodes import sample_episodes
from fsl_core.data.own_drawings import own_drawings
from fsl_core.data.pixels import binarised, to_pixels
from fsl_core.data.texts import LabelledTexts
from fsl_core.experiments.intents import Intents
from fsl_core.hardware import CPU
from fsl_core.models.class_mixture import Gaussian
from fsl_core.recipes.heads import HeadName
from fsl_core.recipes.vae import vae_recipe
from fsl_core.runs import Runs
from fsl_core.runs.records import Recipe
from fsl_core.training.loop import steps

TOLERANCE = 0.01  # the length of the difference, as a share of the result's
MIXED_TOLERANCE = 0.1  # bfloat16 keeps 7 bits
_WARM_UP = 10


def text_gradient(device: torch.device, head: HeadName = "induction", mixed: bool = False) -> Tensor:
    data = LabelledTexts.from_classes(own_sentences.SUPPORT)
    episode = sample_episodes(data.labels, data.classes, 5, 5, 3, 1, seed=0)
    model = Intents().recipe(head).changed(dropout=0).untrained().to(device)
    with torch.autocast(device.type, torch.bfloat16, mixed):
        loss = model.head.episode_loss(model.encode([data.texts[row] for row in episode.rows[0]]), episode)
    return _gradient(loss, model.encoder)


def vae_gradient(device: torch.device) -> Tensor:
    model = Runs(device="cpu").model(vae_recipe()).to(device).requires_grad_()
    pixels = to_pixels(own_drawings(2).flatten(0, 1).to(device))
    likelihood = model.pixel_decoder.log_likelihood(binarised(pixels), Gaussian.from_codes(model.encoder(pixels)).mean)
    return _gradient(likelihood.sum(), model.encoder)


def vae_scores(device: torch.device) -> Tensor:
    model = Runs(device="cpu").model(vae_recipe()).to(device)
    support, queries = model.encode(own_drawings(2).transpose(0, 1).flatten(0, 1))[None].chunk(2, dim=1)
    scores: Tensor = model.integrate(support, torch.eye(8, device=device)[None], queries)
    return scores


def _gradient(loss: Tensor, module: torch.nn.Module) -> Tensor:
    return torch.cat([part.flatten() for part in torch.autograd.grad(loss, list(module.parameters()))])


def disagreement(compute: Callable[[torch.device], Tensor], device: torch.device) -> float:
    with hardware.true_float32():
        there, here = compute(device).cpu(), compute(CPU)
    return float((there - here).norm() / here.norm())


def disagreements(device: torch.device) -> pd.Series:
    checks = {"Induction Network, gradient": text_gradient, "VAE, gradient": vae_gradient, "VAE, Eq. 16": vae_scores}
    return pd.Series({name: disagreement(compute, device) for name, compute in checks.items()})


def mixed_disagreement(device: torch.device) -> float:
    """The Induction Network's gradient in the precision that `device` trains in, against the CPU's float32."""
    there, here = text_gradient(device, mixed=hardware.gains_from_bfloat16(device)).cpu(), text_gradient(CPU)
    return float((there - here).norm() / here.norm())


def training_pace(recipe: Recipe, device: torch.device, count: int) -> tuple[float, float]:
    """Steps a second, and the times in each step that the CPU waits for the GPU."""
    task = recipe.task(recipe.untrained().to(device), device)
    taken = steps(task, recipe.schedule, recipe.seed, device, hardware.gains_from_bfloat16(device))

    def take(count: int) -> None:
        *_, last = islice(taken, count)
        float(sum(last.values()))  # waits for the device

    take(_WARM_UP)
    began = time.monotonic()
    take(count)
    pace = count / (time.monotonic() - began)
    if device.type != "cuda":
        return pace, 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        list(islice(taken, _WARM_UP))
        torch.cuda.set_sync_debug_mode("default")
    return pace, sum("called a synchronizing" in str(warning.message) for warning in caught) / _WARM_UP


def timings(device: torch.device, count: int = 50) -> pd.DataFrame:
    """The book's recipes, on the benchmark data."""
    recipes: dict[str, Recipe] = {"Induction Network": Intents().recipe(), "VAE": vae_recipe()}
    lines = {
        (name, hardware.describe(where)): training_pace(recipe, where, count)
        for name, recipe in recipes.items()
        for where in dict.fromkeys([CPU, device])
    }
    return pd.DataFrame(list(lines.values()), pd.MultiIndex.from_tuples(lines), ["steps a second", "waits a step"])
