"""A run is a function of its configuration: it is found under exactly that, or computed."""

import os
import time
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.torch
import torch
from filelock import FileLock

from fsl_core import hardware
from fsl_core.config import check_choice
from fsl_core.data.download import if_data_is_at_hand
from fsl_core.data.texts import forget_own_intents
from fsl_core.errors import NeedsTrainingError, RunError
from fsl_core.files import fingerprint, runs_folder
from fsl_core.provenance import (
    CODE,
    CPU,
    first_losses,
    score_inputs,
    training_inputs,
    untrained,
)
from fsl_core.records import Origin, Outcome, Protocol, Recipe, ScoreRecord, TrainingRecord
from fsl_core.store import NO_WEIGHTS, SHIPPED, TRAINING, WEIGHTS, Found, Scored, Store, run_name, score_name, write_run
from fsl_core.training import train

BUILD_BEGAN = "FSL_BUILD_BEGAN"  # a time, set while the book is built, so that its chapters train each run only once

Recompute = Literal["nothing", "evaluation", "training"]
Job = tuple[Recipe | None, Protocol]  # a baseline that needs no training has no recipe


class Runs:
    """Answers from the shipped runs and the reader's own, and writes only to the reader's folder.

    `recompute` says how much to do afresh. With `skip_finished`, `"training"` keeps the reader's finished work.
    A stored result answers only while the code, data and weights that made it are unchanged.
    """

    def __init__(
        self,
        recompute: Recompute = "nothing",
        device: str | torch.device = "auto",
        skip_finished: bool = False,
        folder: Path | None = None,
    ) -> None:
        check_choice("recompute", recompute, Recompute)
        self.recompute, self.skip_finished = recompute, skip_finished
        self.device = hardware.resolve_device(device)
        self.own = folder or runs_folder()
        self._trained_now: set[Path] = set()
        self._answers: dict[Job, Scored] = {}
        # Protocols cache their encodings by model, so the last few models stay the same objects.
        self._loaded = lru_cache(maxsize=4)(lambda recipe, folder, weights: self._load(recipe, folder, self.device))
        self.look_again()

    def look_again(self) -> None:
        """Forget what was checked: the reader may have changed their code or files since."""
        self.store = Store(self.own, shipped=self.recompute != "training")
        forget_own_intents()

    def require(self, jobs: Iterable[Job]) -> list[Job]:
        """The jobs left to do. Fails before any work if one is impossible, or needs training that is not allowed."""
        pending = [job for job in dict.fromkeys(jobs) if self.stored(*job) is None]
        # A request that will be refused anyway is not worth a download.
        with nullcontext() if all(self.can_score(*job) for job in pending) else if_data_is_at_hand():
            for protocol in dict.fromkeys(protocol for _, protocol in pending):
                protocol.check()
        self._require_weights(dict.fromkeys(recipe for job in pending for recipe in needs(*job)))
        return pending

    def has_weights(self, recipe: Recipe) -> bool:
        return self.store.with_weights(recipe) is not None

    def can_score(self, recipe: Recipe | None, protocol: Protocol) -> bool:
        allowed = self.recompute == "training" or all(map(self.has_weights, needs(recipe, protocol)))
        return allowed or self.stored(recipe, protocol) is not None

    def stored(self, recipe: Recipe | None, protocol: Protocol) -> Scored | None:
        """The answer, if one is already there, still holds, and `recompute` accepts it."""
        earlier = self._answers.get((recipe, protocol))
        afresh = (self.recompute == "training" and not self.skip_finished) or (
            self.recompute == "evaluation" and all(map(self.has_weights, needs(recipe, protocol)))
        )
        if afresh and not earlier:
            return None
        for path in self.store.score_paths(recipe, protocol):
            if earlier and earlier.path == path and self.store.holds(earlier, protocol):
                return earlier
            if not afresh and path.exists():
                found = Scored(ScoreRecord.read(path), path, "stored")
                if self.store.holds(found, protocol):
                    self._answers[recipe, protocol] = found
                    return found
        return None

    def score(self, recipe: Recipe | None, protocol: Protocol) -> Scored:
        if found := self.stored(recipe, protocol):
            return found
        self.require([(recipe, protocol)])
        return self.measure(recipe, protocol)

    def measure(self, recipe: Recipe | None, protocol: Protocol) -> Scored:
        """Score, whether or not an answer is stored."""
        models, weights, runs = [], [], [self._trained(needed) for needed in needs(recipe, protocol)]
        for needed, run in zip(needs(recipe, protocol), runs, strict=True):
            # The fingerprint is that of the weights in memory: another process may be replacing the files.
            model, loaded = self._loaded(needed, run.folder, run.record.weights)
            models.append(model)
            weights.append(loaded)
        began = time.monotonic()
        with torch.no_grad(), hardware.true_float32():
            outcome = protocol.measure(tuple(models) if len(models) > 1 else models[0] if models else None)
        _require_numbers(outcome, recipe)
        origin = Origin.here(outcome.data, self.device if recipe else CPU, outcome.precision, time.monotonic() - began)
        record = ScoreRecord(
            config=protocol.described(),
            weights=weights[0] if recipe else NO_WEIGHTS,
            made_from=score_inputs(
                protocol, dict(zip(map(run_name, protocol.companions()), weights[1:], strict=False))
            ),
            origin=origin,
            values=outcome.values,
        )
        path = self.own / (runs[0].folder.name if recipe else run_name(None)) / score_name(protocol, record.weights)
        record.write(path)
        trained = bool(runs) and runs[0].folder in self._trained_now
        self._answers[recipe, protocol] = Scored(record, path, "trained now" if trained else "scored now")
        return self._answers[recipe, protocol]

    def accept(self, job: Job, scored: Scored, trained: bool) -> None:
        """Take a score that a worker has just left in the reader's folder as the job's answer."""
        self._answers[job] = replace(scored, source="trained now" if trained else "scored now")

    def training(self, recipe: Recipe) -> TrainingRecord:
        """The record of the run, with its learning curve."""
        found = None if self.recompute == "training" else next(self.store.found(recipe), None)
        return (found or self._trained(recipe)).record

    def model(self, recipe: Recipe) -> Any:
        """The trained model: frozen, in float32, on the CPU."""
        self.look_again()
        return self._load(recipe, self._trained(recipe).folder, CPU)[0]

    def _load(self, recipe: Recipe, folder: Path, device: torch.device) -> tuple[Any, str]:
        record, stored = TrainingRecord.read(folder / TRAINING), (folder / WEIGHTS).read_bytes()
        if fingerprint(stored) != record.weights:
            raise RunError(f"{folder / WEIGHTS} is not the file that this run saved. Delete it, and train again.")
        if recipe.pretrained() != record.pretrained:
            raise RunError(f"The word vectors have changed since {folder} was trained. Train it again.")
        model = untrained(recipe)
        model.load_state_dict(safetensors.torch.load(stored))
        return model.eval().requires_grad_(False).to(device), record.weights

    def _require_weights(self, recipes: Iterable[Recipe]) -> None:
        missing = [recipe for recipe in recipes if self.recompute != "training" and not self.has_weights(recipe)]
        if not missing:
            return
        names = ", ".join(dict.fromkeys(recipe.name for recipe in missing))
        cause = f"These settings need weights that are not at hand: {names}."
        for (recipe, folder, _), change in self.store.changes.items():
            if change and recipe in missing:
                cause = f"The weights in {folder} are out of date: {change} has changed."
        minutes = max(1, round(sum(map(expected_seconds, missing)) / 60))
        raise NeedsTrainingError(
            f'{cause} Set recompute="training" to train them, which takes about {minutes} min on one core.'
        )

    def _trained(self, recipe: Recipe) -> Found:
        """The run with its weights, trained first if `recompute` says so."""
        self._require_weights([recipe])
        found = self.store.with_weights(recipe)
        if found and (self.recompute != "training" or found.folder in self._trained_now):
            return found
        with FileLock(self.own / run_name(recipe) / "lock"):
            found, began = self.store.with_weights(recipe), float(os.environ.get(BUILD_BEGAN, "inf"))
            if found and (found.folder / WEIGHTS).stat().st_mtime > began:
                self._trained_now.add(found.folder)
            elif not (found and self.skip_finished):
                found = self._train(recipe, self.store.folder(recipe))
        return found

    def _train(self, recipe: Recipe, folder: Path) -> Found:
        checkpoint, bfloat16 = folder / "checkpoint.pt", hardware.gains_from_bfloat16(self.device)
        for leftover in folder.glob("*.partial"):  # from a run that was killed while saving
            leftover.unlink()
        losses, inputs = first_losses(recipe), training_inputs(recipe)
        task = recipe.task(untrained(recipe).to(self.device), self.device)
        with hardware.true_float32():
            trained = train(
                task, recipe.schedule, recipe.seed, self.device, bfloat16, checkpoint, recipe.name, inputs[CODE]
            )
        state = task.model.state_dict()
        weights = safetensors.torch.save(
            {name: (x.half() if x.is_floating_point() else x).cpu().contiguous() for name, x in state.items()}
        )
        record = TrainingRecord(
            config=recipe.described(),
            weights=fingerprint(weights),
            made_from=inputs,
            pretrained=recipe.pretrained(),
            curve=trained.curve,
            first_losses=losses,
            origin=Origin.here(task.data, self.device, "mixed bfloat16" if bfloat16 else "float32", trained.seconds),
        )
        write_run(folder, {WEIGHTS: weights, TRAINING: record.as_file()})
        checkpoint.unlink(missing_ok=True)
        self._trained_now.add(folder)
        self.store.changes[recipe, folder, record.weights] = ""
        return Found(folder, record)


def _require_numbers(outcome: Outcome, recipe: Recipe | None) -> None:
    for metric, values in outcome.values.items():
        if (array := np.array(values)).dtype.kind == "f" and not np.isfinite(array).all():
            name = recipe.name if recipe else "the baseline"
            raise RunError(f"The {metric} of {name} is not a number: its encoder or head gives NaN or infinity.")


def expected_seconds(recipe: Recipe) -> float:
    """Training time, at the pace of the most similar shipped run of the same model, or else of the same data set."""
    wanted = recipe.described()
    for prefix in (f"{recipe.name}-", recipe.name.partition("-")[0]):
        if records := [TrainingRecord.read(path) for path in sorted(SHIPPED.glob(f"{prefix}*/{TRAINING}"))]:
            record = max(records, key=lambda run: sum(run.config.get(name) == wanted[name] for name in wanted))
            return record.origin.seconds / record.curve[-1]["step"] * recipe.schedule.steps
    return 0.0


def needs(recipe: Recipe | None, protocol: Protocol) -> tuple[Recipe, ...]:
    """The runs whose weights a job reads."""
    return (recipe, *protocol.companions()) if recipe else ()
