"""What is read from the store, and what is computed."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch
from torch import nn

from fsl_core.config import check_choice
from fsl_core.data.download import if_data_is_at_hand
from fsl_core.data.texts import forget_own_intents
from fsl_core.errors import NeedsTrainingError
from fsl_core.files import runs_folder
from fsl_core.hardware import CPU, resolve_device
from fsl_core.runs.records import Job, Protocol, Recipe, TrainingRecord, needs
from fsl_core.runs.scorer import score_jobs
from fsl_core.runs.store import Found, Scored, Store, load_model
from fsl_core.runs.trainer import expected_time, train_run

Recompute = Literal["nothing", "evaluation", "training", "unfinished"]


class Runs:
    """Answers from the shipped runs and the reader's own, and writes only to the reader's folder.

    `recompute` says how much to do afresh. With `skip_finished`, `"training"` keeps the reader's finished work, and is
    the same as `"unfinished"`. A stored result answers only while its code, data and weights are unchanged.
    """

    def __init__(
        self,
        recompute: Recompute = "nothing",
        device: str | torch.device = "auto",
        skip_finished: bool = False,
        folder: Path | None = None,
    ) -> None:
        check_choice("recompute", recompute, Recompute)
        self.recompute = "unfinished" if recompute == "training" and skip_finished else recompute
        self.may_train = recompute in ("training", "unfinished")
        self.device, self.own = resolve_device(device), folder or runs_folder()
        self._trained_now: set[Path] = set()
        self._scored_now: dict[Job, Scored] = {}
        self.look_again()

    def look_again(self) -> None:
        """Forget what was checked: the reader may have changed their code or files since."""
        self.store = Store(self.own, shipped=not self.may_train)
        forget_own_intents()

    # Questions. None of these trains or scores.

    def has_weights(self, recipe: Recipe) -> bool:
        return self.store.with_weights(recipe) is not None

    def wants_training(self, recipe: Recipe) -> bool:
        found = self.store.with_weights(recipe)
        return not found or (self.recompute == "training" and found.folder not in self._trained_now)

    def can_score(self, recipe: Recipe | None, protocol: Protocol) -> bool:
        at_hand = self.may_train or all(map(self.has_weights, needs(recipe, protocol)))
        return at_hand or self.stored(recipe, protocol) is not None

    def record(self, recipe: Recipe) -> TrainingRecord:
        """The record of a finished run, with its learning curve."""
        if found := next(self.store.found(recipe), None):
            return found.record
        raise self._needs_training([recipe])

    def stored(self, recipe: Recipe | None, protocol: Protocol) -> Scored | None:
        """The answer, if one is already there, still holds, and `recompute` accepts it."""
        ours = self._scored_now.get((recipe, protocol))
        if ours and ours.path in self.store.score_paths(recipe, protocol) and self.store.holds(ours, protocol):
            return ours
        afresh = self.recompute == "training" or (
            self.recompute == "evaluation" and all(map(self.has_weights, needs(recipe, protocol)))
        )
        return None if afresh else self.store.score(recipe, protocol)

    def check(self, jobs: Iterable[Job]) -> None:
        """Fail before any work if a job is impossible, or needs training that is not allowed."""
        jobs = list(jobs)
        needed = dict.fromkeys(recipe for job in jobs for recipe in needs(*job))
        refused = [] if self.may_train else [recipe for recipe in needed if not self.has_weights(recipe)]
        with if_data_is_at_hand() if refused else nullcontext():  # a refused request is not worth a download
            for protocol in dict.fromkeys(protocol for _, protocol in jobs):
                protocol.check()
        if refused:
            raise self._needs_training(refused)

    # Work

    def train(self, recipe: Recipe) -> Found:
        """The run with its weights, trained first if `recompute` says so. Nothing else starts any training."""
        if self.wants_training(recipe):
            if not self.may_train:
                raise self._needs_training([recipe])
            with self.store.lock(recipe):
                if self.wants_training(recipe):  # or another process finished it while this one waited
                    self._trained_now.add(train_run(recipe, self.store, self.device).folder)
        return self.store.finished(recipe)

    def complete(self, jobs: Iterable[Job]) -> dict[Job, Scored]:
        """Each job's score. Those that are not stored are checked, then trained, then scored."""
        stored = {job: self.stored(*job) for job in dict.fromkeys(jobs)}
        pending = [job for job, scored in stored.items() if not scored]
        self.check(pending)
        runs = {recipe: self.train(recipe) for recipe in dict.fromkeys(x for job in pending for x in needs(*job))}
        for job, scored in score_jobs(pending, runs, self.own, self.device):
            self.accept(job, scored, trained=job[0] is not None and runs[job[0]].folder in self._trained_now)
        return {job: scored or self._scored_now[job] for job, scored in stored.items()}

    def score(self, recipe: Recipe | None, protocol: Protocol) -> Scored:
        """`complete`, for one job."""
        return self.complete([(recipe, protocol)])[recipe, protocol]

    def model[Model: nn.Module](self, recipe: Recipe[Model]) -> Model:
        """The trained model: frozen, in float32, on the CPU. It is trained first if `recompute` says so."""
        self.look_again()
        return load_model(recipe, self.train(recipe).folder, CPU)[0]

    def accept(self, job: Job, scored: Scored, trained: bool) -> None:
        """Take a score that was just left in the reader's folder as the job's answer."""
        self._scored_now[job] = replace(scored, source="trained now" if trained else "scored now")

    def _needs_training(self, recipes: list[Recipe]) -> NeedsTrainingError:
        names = ", ".join(dict.fromkeys(recipe.name for recipe in recipes))
        cause = f"These settings need weights that are not at hand: {names}."
        for (recipe, folder, _), change in self.store.changes.items():
            if change and recipe in recipes:
                cause = f"The weights in {folder} are out of date: {change} has changed."
        return NeedsTrainingError(
            f'{cause} Set recompute="training" to train them, which takes {expected_time(recipes)}.'
        )
