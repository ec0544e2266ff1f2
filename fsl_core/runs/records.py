"""What a run is asked to do, and the JSON records that it leaves."""

import math
import subprocess
from abc import abstractmethod
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import torch
from pydantic import BaseModel, BeforeValidator, JsonValue, NonNegativeInt, ValidationError
from torch import nn

from fsl_core import hardware
from fsl_core.config import Config
from fsl_core.errors import RunError
from fsl_core.files import PACKAGE, atomic_write
from fsl_core.training.loop import Schedule, Task, seeded

_LIBRARIES = ("torch", "numpy", "tokenizers", "pillow", "scikit-image", "scikit-learn")


class Recipe[Model: nn.Module = Any](Config):
    """How to train one model."""

    version: int  # raised whenever the code would give another result for the same fields
    seed: NonNegativeInt
    schedule: Schedule

    @property
    @abstractmethod
    def name(self) -> str:
        """Shared by the recipes that differ only in budget, seed or small settings."""

    @abstractmethod
    def build(self) -> Model:
        """The untrained model. Needs no benchmark data."""

    @abstractmethod
    def task(self, model: Model, device: torch.device) -> Task: ...

    def untrained(self) -> Model:
        """The model as this seed starts it."""
        with seeded(self.seed, hardware.CPU):
            return self.build()

    def for_smoke(self) -> Self:
        """A few steps of this recipe, to check that the code runs."""
        return self.changed(schedule=self.schedule.changed(steps=10, validate_every=10))

    def for_paper(self) -> Self:
        """This model under its paper's own optimiser and schedule."""
        return self

    def data_key(self) -> str:
        """A fingerprint of the training data, as in `Task.data`, to tell whether a stored run still holds."""
        return ""

    def validation_key(self) -> str:
        return ""

    def pretrained(self) -> str:
        """A fingerprint of whatever the model needs besides its stored weights."""
        return ""


class Outcome(NamedTuple):
    values: dict[str, list[Any]]
    data: str  # a fingerprint of the data that was scored
    precision: str = "float32"


class Protocol[Measured = Any](Config):
    """How to measure a trained model, or a baseline that needs none."""

    version: int

    def check(self) -> None:
        """Raise `SettingError` if the data cannot fill this protocol. Called before any training."""

    def data_key(self) -> str:
        """A fingerprint of the data, as in `Outcome.data`, to tell whether a stored score still holds."""
        return ""

    def companions(self) -> tuple[Recipe, ...]:
        """Other models that the measurement needs. With any, `measure` gets a tuple: the model, then these."""
        return ()

    @abstractmethod
    def measure(self, model: Measured) -> Outcome: ...


Job = tuple[Recipe | None, Protocol]  # a baseline that needs no training has no recipe


def needs(recipe: Recipe | None, protocol: Protocol) -> tuple[Recipe, ...]:
    """The runs whose weights a job reads."""
    return (recipe, *protocol.companions()) if recipe else ()


class Origin(BaseModel):
    data: str
    commit: str | None
    libraries: dict[str, str]
    hardware: str
    precision: str
    seconds: float

    @property
    def on_a_gpu(self) -> bool:
        return "thread" not in self.hardware  # see `hardware.describe`

    @classmethod
    def here(cls, data: str, device: torch.device, precision: str, seconds: float) -> Origin:
        return cls(
            data=data,
            commit=_commit(),
            libraries={name: version(name) for name in _LIBRARIES},
            hardware=hardware.describe(device),
            precision=precision,
            seconds=round(seconds, 1),
        )


class Record(BaseModel):
    format: Literal[1] = 1
    config: dict[str, JsonValue]
    weights: str  # the fingerprint of the weights that were trained, or scored
    made_from: dict[str, str] = {}  # fingerprints of what else decided the result: see `provenance`
    origin: Origin

    def as_file(self) -> bytes:
        return self.model_dump_json(exclude=None if self.made_from else {"made_from"}).encode() + b"\n"

    def write(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(self.as_file())

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["loc"] == ("format",):
                raise RunError(
                    f"{path} has format {fault['input']}, from a newer fsl_core. Upgrade to read it."
                ) from None
            raise RunError(f"{path} is damaged ({fault['msg']}). Delete it to compute it again.") from error


class TrainingRecord(Record):
    pretrained: str
    curve: list[dict[str, Annotated[float, BeforeValidator(lambda x: math.nan if x is None else x)]]]  # JSON has no NaN
    first_losses: list[float]  # in float32 on the CPU, so that any machine can check that the code still agrees
    first_effects: list[float] = []  # of the optimiser over those steps: see `provenance.FirstSteps`


class ScoreRecord(Record):
    values: dict[str, list[Any]]


def _commit() -> str | None:
    root = PACKAGE.parent
    if not (root / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout.strip() or None
    except FileNotFoundError:
        return None
