"""The one training loop. It knows no model: a task gives it named loss terms and a validation score."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from tqdm.auto import tqdm

from fsl_core.config import Config
from fsl_core.errors import RunError
from fsl_core.files import atomic_write

_WARMUP = 0.03  # of the steps
_CHECK_EVERY = 50  # steps between looks at the loss, which make a GPU wait
_SAVE_SECONDS = 60


class Schedule(Config):
    steps: PositiveInt
    learning_rate: PositiveFloat
    validate_every: PositiveInt
    decay: bool  # warm up, then fall linearly to zero; otherwise constant

    def factor(self, step: int) -> float:
        return min((step + 1) / (_WARMUP * self.steps), 1 - step / self.steps) if self.decay else 1.0


@dataclass(frozen=True)
class Task:
    model: nn.Module
    optimiser: torch.optim.Optimizer
    losses: Callable[[np.random.Generator], dict[str, Tensor]]  # draws a batch; the terms' sum is minimised
    validate: Callable[[], float]  # higher is better
    data: str  # a fingerprint of the training data


@dataclass(frozen=True)
class Trained:
    curve: list[dict[str, float]]  # at each validation: the step, the score, and each term's mean since the last
    seconds: float


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed PyTorch inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def steps(
    task: Task, schedule: Schedule, seed: int, device: torch.device, bfloat16: bool, start: int = 0
) -> Iterator[dict[str, Tensor]]:
    """Take one optimiser step for each item. A step's randomness depends on the seed and its number alone."""
    for step in range(start, schedule.steps):
        random = np.random.default_rng([seed, step])
        for group in task.optimiser.param_groups:
            group["lr"] = group.setdefault("peak_lr", group["lr"]) * schedule.factor(step)
        task.model.train()
        with seeded(int(random.random() * 2**32), device), torch.autocast(device.type, torch.bfloat16, bfloat16):
            terms = task.losses(random)
        task.optimiser.zero_grad()
        torch.autograd.backward(list(terms.values()))
        task.optimiser.step()
        yield {name: term.detach() for name, term in terms.items()}


def train(
    task: Task, schedule: Schedule, seed: int, device: torch.device, bfloat16: bool, checkpoint: Path, title: str = ""
) -> Trained:
    """Train, resuming from `checkpoint` if it exists, and leave the best validated weights in the model."""
    state: dict[str, Any] = {"step": 0, "seconds": 0.0, "curve": [], "sums": {}, "best": None}
    if checkpoint.exists():
        try:
            state = torch.load(checkpoint, map_location=device, weights_only=True)
            task.model.load_state_dict(state.pop("model"))
            task.optimiser.load_state_dict(state.pop("optimiser"))
        except Exception as error:
            raise RunError(f"Cannot resume from {checkpoint}. Delete it to start this run again.") from error
    curve, sums, start = state["curve"], state["sums"], state["step"]
    began, saved = time.monotonic() - state["seconds"], time.monotonic()

    with tqdm(desc=title, total=schedule.steps, initial=start, disable=None, leave=False) as bar:
        for step, terms in enumerate(steps(task, schedule, seed, device, bfloat16, start), start + 1):
            bar.update()
            for name, term in terms.items():
                sums[name] = sums.get(name, 0) + term
            validating = step % schedule.validate_every == 0 or step == schedule.steps
            if not validating and step % _CHECK_EVERY:
                continue
            since = step - (curve[-1]["step"] if curve else 0)
            means = {name: float(total) / since for name, total in sums.items()}
            if broken := [name for name, mean in means.items() if not math.isfinite(mean)]:
                raise RunError(f"{title} diverged by step {step}: {broken[0]} is not finite. Lower the learning rate.")
            if validating:
                task.model.eval()
                with torch.no_grad():
                    score = task.validate()
                if all(score >= point["validation"] for point in curve):
                    state["best"] = {name: value.clone() for name, value in task.model.state_dict().items()}
                curve.append({"step": step, "validation": score, **means})
                sums.clear()
                bar.set_postfix(validation=f"{score:.1f}")
            if time.monotonic() - saved >= _SAVE_SECONDS:
                saved = time.monotonic()
                state.update(step=step, seconds=saved - began)
                content = BytesIO()  # torch.save would hide the cause of a failed write
                torch.save(
                    {**state, "model": task.model.state_dict(), "optimiser": task.optimiser.state_dict()}, content
                )
                with atomic_write(checkpoint) as file:
                    file.write(content.getbuffer())

    task.model.load_state_dict(state["best"])
    return Trained(curve, time.monotonic() - began)
