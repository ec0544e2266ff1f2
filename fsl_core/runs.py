"""The run store. A run is a function of its configuration: it is found under exactly that, or computed.

<recipe name>-<recipe key>/
    training.json                          the recipe, learning curve and origin
    weights.safetensors                    half precision
    scores/<protocol key>-<weights>.json   one for each protocol measured on those weights
"""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import safetensors.torch
import torch
from filelock import FileLock

from fsl_core import hardware
from fsl_core.data.download import if_data_is_at_hand
from fsl_core.errors import NeedsTrainingError, RunError
from fsl_core.files import atomic_write, fingerprint, runs_folder
from fsl_core.records import Origin, Protocol, Recipe, ScoreRecord, TrainingRecord
from fsl_core.training import seeded, steps, train

SHIPPED = Path(__file__).with_name("shipped")
TRAINING, WEIGHTS = "training.json", "weights.safetensors"
CPU = torch.device("cpu")
BUILD_BEGAN = "FSL_BUILD_BEGAN"  # a time, set while the book is built, so that its chapters train each run only once
_NO_WEIGHTS = "none"

Recompute = Literal["nothing", "evaluation", "training"]
Job = tuple[Recipe | None, Protocol]  # a baseline that needs no training has no recipe


@dataclass(frozen=True)
class Scored:
    record: ScoreRecord
    path: Path
    source: Literal["stored", "scored now", "trained now"]


def run_name(recipe: Recipe | None) -> str:
    return f"{recipe.name}-{recipe.key}" if recipe else "untrained"


def first_losses(recipe: Recipe, device: torch.device = CPU, count: int = 3) -> list[float]:
    """The total loss at the recipe's first steps, in float32."""
    task = recipe.task(untrained(recipe).to(device), device)
    return [
        float(sum(terms.values())) for terms in islice(steps(task, recipe.schedule, recipe.seed, device, False), count)
    ]


class Runs:
    """Answers from the shipped runs and the reader's own, and writes only to the reader's folder.

    `recompute` says how much to do afresh. With `skip_finished`, `"training"` keeps the reader's finished work.
    """

    def __init__(
        self,
        recompute: Recompute = "nothing",
        device: str = "auto",
        skip_finished: bool = False,
        folder: Path | None = None,
    ) -> None:
        self.recompute, self.skip_finished = recompute, skip_finished
        self.device = hardware.resolve_device(device)
        self.own = folder or runs_folder()
        self.roots = [self.own] if recompute == "training" else [SHIPPED, self.own]
        self._trained_now: set[Recipe] = set()
        self._answers: dict[Job, Scored] = {}
        # Protocols cache their encodings by model, so the last few models stay the same objects.
        self._loaded = lru_cache(maxsize=4)(lambda recipe: self._load(recipe, self.device))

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
        return self._with(recipe, WEIGHTS) is not None

    def can_score(self, recipe: Recipe | None, protocol: Protocol) -> bool:
        allowed = self.recompute == "training" or all(map(self.has_weights, needs(recipe, protocol)))
        return allowed or self.stored(recipe, protocol) is not None

    def stored(self, recipe: Recipe | None, protocol: Protocol) -> Scored | None:
        """The answer, if one is already there and `recompute` accepts it."""
        if (recipe, protocol) in self._answers:
            return self._answers[recipe, protocol]
        if self.recompute == "training" and not self.skip_finished:
            return None
        if self.recompute == "evaluation" and all(map(self.has_weights, needs(recipe, protocol))):
            return None
        for folder in (root / run_name(recipe) for root in self.roots):
            if recipe is None or (folder / TRAINING).exists():
                name = _score_name(protocol, TrainingRecord.read(folder / TRAINING).weights if recipe else _NO_WEIGHTS)
                for path in (folder / name, self.own / folder.name / name):  # readers also score shipped weights
                    if path.exists():
                        self._answers[recipe, protocol] = Scored(ScoreRecord.read(path), path, "stored")
                        return self._answers[recipe, protocol]
        return None

    def score(self, recipe: Recipe | None, protocol: Protocol) -> Scored:
        if found := self.stored(recipe, protocol):
            return found
        self.require([(recipe, protocol)])
        return self.measure(recipe, protocol)

    def measure(self, recipe: Recipe | None, protocol: Protocol) -> Scored:
        """Score, whether or not an answer is stored."""
        # The fingerprint is that of the weights in memory: another process may be replacing the files.
        model, weights = self._loaded(recipe) if recipe else (None, _NO_WEIGHTS)
        if companions := protocol.companions():
            model = model, *(self._loaded(companion)[0] for companion in companions)
        began = time.monotonic()
        with torch.no_grad():
            outcome = protocol.measure(model)
        origin = Origin.here(outcome.data, self.device if recipe else CPU, outcome.precision, time.monotonic() - began)
        record = ScoreRecord(config=protocol.described(), weights=weights, origin=origin, values=outcome.values)
        record.write(self.own / run_name(recipe) / _score_name(protocol, record.weights))
        return self.accept((recipe, protocol), record, recipe in self._trained_now)

    def accept(self, job: Job, record: ScoreRecord, trained: bool) -> Scored:
        """Take a record that was just written to the reader's folder as the job's answer."""
        path = self.own / run_name(job[0]) / _score_name(job[1], record.weights)
        self._answers[job] = Scored(record, path, "trained now" if trained else "scored now")
        return self._answers[job]

    def training(self, recipe: Recipe) -> TrainingRecord:
        """The record of the run, with its learning curve."""
        folder = None if self.recompute == "training" else self._with(recipe, TRAINING)
        return TrainingRecord.read((folder or self._weights_folder(recipe)) / TRAINING)

    def model(self, recipe: Recipe) -> Any:
        """The trained model: frozen, in float32, on the CPU."""
        return self._load(recipe, CPU)[0]

    def _load(self, recipe: Recipe, device: torch.device) -> tuple[Any, str]:
        folder = self._weights_folder(recipe)
        record, stored = TrainingRecord.read(folder / TRAINING), (folder / WEIGHTS).read_bytes()
        if fingerprint(stored) != record.weights:
            raise RunError(f"{folder / WEIGHTS} is not the file that this run saved. Delete it, and train again.")
        if recipe.pretrained() != record.pretrained:
            raise RunError(f"The word vectors have changed since {folder} was trained. Train it again.")
        model = untrained(recipe)
        model.load_state_dict(safetensors.torch.load(stored))
        return model.eval().requires_grad_(False).to(device), record.weights

    def _with(self, recipe: Recipe, file: str) -> Path | None:
        folders = (root / run_name(recipe) for root in self.roots)
        return next((folder for folder in folders if (folder / file).exists() and (folder / TRAINING).exists()), None)

    def _require_weights(self, recipes: Iterable[Recipe]) -> None:
        missing = [recipe for recipe in recipes if not self.has_weights(recipe)]
        if missing and self.recompute != "training":
            names = ", ".join(dict.fromkeys(recipe.name for recipe in missing))
            minutes = max(1, round(sum(map(expected_seconds, missing)) / 60))
            raise NeedsTrainingError(
                f"These settings need weights that are not at hand: {names}. "
                f'Set recompute="training" to train them, which takes about {minutes} min on one core.'
            )

    def _weights_folder(self, recipe: Recipe) -> Path:
        self._require_weights([recipe])
        if self.recompute == "training" and recipe not in self._trained_now:
            folder = self.own / run_name(recipe)
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock"):
                began = float(os.environ.get(BUILD_BEGAN, "inf"))
                if self.has_weights(recipe) and (folder / TRAINING).stat().st_mtime > began:
                    self._trained_now.add(recipe)
                elif not (self.skip_finished and self.has_weights(recipe)):
                    self._train(recipe, folder)
        return self._with(recipe, WEIGHTS) or self.own / run_name(recipe)

    def _train(self, recipe: Recipe, folder: Path) -> None:
        checkpoint, bfloat16 = folder / "checkpoint.pt", hardware.gains_from_bfloat16(self.device)
        for leftover in folder.glob("*.partial"):  # from a run that was killed while saving
            leftover.unlink()
        losses = first_losses(recipe)
        task = recipe.task(untrained(recipe).to(self.device), self.device)
        trained = train(task, recipe.schedule, recipe.seed, self.device, bfloat16, checkpoint, recipe.name)
        state = task.model.state_dict()
        weights = safetensors.torch.save(
            {name: (x.half() if x.is_floating_point() else x).cpu().contiguous() for name, x in state.items()}
        )
        record = TrainingRecord(
            config=recipe.described(),
            weights=fingerprint(weights),
            pretrained=recipe.pretrained(),
            curve=trained.curve,
            first_losses=losses,
            origin=Origin.here(task.data, self.device, "mixed bfloat16" if bfloat16 else "float32", trained.seconds),
        )
        write_run(folder, {WEIGHTS: weights, TRAINING: record.as_file()})
        checkpoint.unlink(missing_ok=True)
        self._trained_now.add(recipe)


def read_run(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in (TRAINING, WEIGHTS)}


def write_run(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace a run's weights and record. A record never stands beside other weights than its own."""
    with atomic_write(folder / TRAINING) as record, atomic_write(folder / WEIGHTS) as weights:
        for file, name in ((record, TRAINING), (weights, WEIGHTS)):
            file.write(files[name])
            file.flush()  # a full disk fails here, while the old run is whole
        (folder / TRAINING).unlink(missing_ok=True)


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


def untrained(recipe: Recipe) -> Any:
    with seeded(recipe.seed, CPU):
        return recipe.build()


def _score_name(protocol: Protocol, weights: str) -> str:
    return f"scores/{protocol.key}-{weights}.json"
