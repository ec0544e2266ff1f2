"""Training against the plain references."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any
from unittest.mock import Mock

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks import plain
from benchmarks.timing import Race, require, timed
from fsl_core.cli import gpu_check
from fsl_core.data.episodes import Episodes
from fsl_core.data.omniglot import TRAINING_DRAWERS, load_omniglot
from fsl_core.data.pixels import to_pixels
from fsl_core.data.word_vectors import Tokens
from fsl_core.experiments.induction.arsc import Arsc
from fsl_core.hardware import CPU, gains_from_bfloat16, resolve_device
from fsl_core.models.four_layers import FourLayers
from fsl_core.models.heads import PrototypicalHead, squared_error
from fsl_core.recipes.vae import vae_recipe
from fsl_core.runs.records import Recipe
from fsl_core.training.loop import steps

_EPISODES = 30
_TARGET, _VALIDATE_EVERY = 95, 50
_PATIENCE = 4  # the other side is stopped once it has had this many times our slower time


def token_lists(tokens: Tokens) -> list[Tensor]:
    return [tokens.ids[start : start + length] for start, length in zip(tokens.starts, tokens.lengths, strict=True)]


def induction() -> Iterator[Race]:
    book = Arsc().recipes("induction")[0].changed(dropout=0)  # dropout would make the two sides' losses differ
    whole = book.changed(most_tokens=10**6)
    yield _induction_race(whole, "whole reviews")
    yield _induction_race(book, f"cut to {book.most_tokens} tokens")
    if gains_from_bfloat16(CPU):
        yield _induction_race(whole, "whole, our side in bfloat16", bfloat16=True)


def _induction_race(recipe: Recipe, length: str, bfloat16: bool = False) -> Race:
    network = recipe.untrained()
    reference = plain.PaddedInduction(network)
    read, loss = Mock(wraps=network.encoder.read), Mock(wraps=network.head.episode_loss)
    network.encoder.read, network.head.episode_loss = read, loss  # keeps the episodes for the other side
    taken = steps(recipe.task(network, CPU), recipe.schedule, recipe.seed, CPU, bfloat16)
    our_loss, ours = timed(lambda: _mean_loss(terms["loss"] for terms in taken))
    seen = [(token_lists(a.args[0]), b.args[1]) for a, b in zip(read.call_args_list, loss.call_args_list, strict=True)]
    their_loss, theirs = timed(lambda: _mean_loss(_padded_steps(reference, seen, recipe)))
    reviews = sum(len(texts) for texts, _ in seen)
    paces = f"{reviews / ours:.0f} and {reviews / theirs:.0f} reviews a second"
    check = f"mean loss {our_loss:.3f} and {their_loss:.3f}, at {paces}"
    require(abs(our_loss - their_loss) < 0.02, check)
    return Race(f"Induction training on ARSC, {length}", "padding to the longest review", ours, theirs, check)


def _mean_loss(losses: Iterator[Tensor]) -> float:
    return float(torch.stack(list(islice(losses, _EPISODES))).mean())


def _padded_steps(
    model: plain.PaddedInduction, episodes: list[tuple[list[Tensor], Episodes]], recipe: Recipe
) -> Iterator[Tensor]:
    optimiser = torch.optim.Adam(model.parameters(), recipe.schedule.learning_rate)
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, recipe.schedule.factor)
    for texts, episode in episodes:
        loss = squared_error(model(texts, episode.support_labels[0]).sigmoid(), episode.query_labels[0])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        rates.step()
        yield loss.detach()


def on_a_gpu() -> Iterator[dict[str, Any]]:
    """The table of `fsl check-gpu`."""
    table = gpu_check.timings(resolve_device("cuda")).reset_index(names=["model", "device"])
    for line in table.to_dict("records"):
        yield {str(name): value for name, value in line.items()}


def omniglot() -> Iterator[Race]:
    recipe = vae_recipe()
    finishes = {
        "the book's VAE": _vae_to_target(recipe),
        "no decoder": _vae_to_target(recipe.changed(decoder_layers=0)),
    }

    torch.manual_seed(0)
    encoder = FourLayers()
    encoder.to(memory_format=torch.channels_last)
    validate = recipe.validation(
        lambda drawings: torch.cat([encoder(to_pixels(part)) for part in drawings.split(128)]), PrototypicalHead()
    )
    allowed = _PATIENCE * max(seconds for _, seconds in finishes.values())
    their_score, theirs = _until_target(encoder, _prototype_steps(encoder), validate, allowed)
    for model, (our_score, ours) in finishes.items():
        check = require(our_score >= _TARGET, f"{our_score:.1f}% and {their_score:.1f}% at best")
        work = f"Training to {_TARGET}% on Omniglot, {model}"
        yield Race(work, "a four-layer Prototypical Network", ours, theirs, check, unfinished=their_score < _TARGET)


def _vae_to_target(recipe: Recipe) -> tuple[float, float]:
    task = recipe.task(recipe.untrained(), CPU)
    taken = steps(task, recipe.schedule, recipe.seed, CPU, bfloat16=False)
    return _until_target(task.model, taken, task.validate)


def _until_target(
    model: torch.nn.Module, taken: Iterator[object], validate: Callable[[], float], allowed: float = 3600
) -> tuple[float, float]:
    """The best score and the seconds of training, which leave out validation."""
    best = seconds = 0.0
    while best < _TARGET and seconds < allowed:
        model.train()
        done, spent = timed(lambda: list(islice(taken, _VALIDATE_EVERY)))
        if not done:  # the schedule has ended
            break
        seconds += spent
        model.eval()
        with torch.no_grad():
            best = max(best, validate())
        print(f"  {best:.2f}% after {seconds:.0f} s", flush=True)
    return best, seconds


def _prototype_steps(encoder: torch.nn.Module) -> Iterator[None]:
    """Snell et al.'s recipe on our redrawn drawings: 60 ways, 5 queries, and a rate halved every 2,000 episodes."""
    drawings, random = load_omniglot("train").drawings[:, :TRAINING_DRAWERS], np.random.default_rng(0)
    optimiser = torch.optim.Adam(encoder.parameters(), 1e-3)
    rates = torch.optim.lr_scheduler.StepLR(optimiser, 2000, 0.5)
    for _ in count():
        classes = torch.from_numpy(random.choice(len(drawings), 60, replace=False))
        drawers = torch.from_numpy(random.random((60, TRAINING_DRAWERS)).argsort()[:, :6])
        vectors = encoder(to_pixels(drawings[classes[:, None], drawers].flatten(0, 1))).view(60, 6, -1)
        distances = torch.cdist(vectors[:, 1:].flatten(0, 1), vectors[:, 0]).square()
        optimiser.zero_grad()
        F.cross_entropy(-distances, torch.arange(60).repeat_interleave(5)).backward()
        optimiser.step()
        rates.step()
        yield None
