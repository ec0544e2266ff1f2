"""A stored result must not outlive what made it: what a record notes of its inputs, and whether they have changed."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fsl_core.data.download import if_data_is_at_hand
from fsl_core.files import fingerprint
from fsl_core.own_code import PYTHON, own_code
from fsl_core.records import Protocol, Recipe, ScoreRecord, TrainingRecord
from fsl_core.training import seeded, steps

CPU = torch.device("cpu")
CODE, PACKAGE, VALIDATION = "own code", "package", "validation data"
_SOURCE = fingerprint(*(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))
_ROUNDING = 1e-3, 1e-2, 1e-2  # of the first losses between processors. Each optimiser step magnifies it.


def untrained(recipe: Recipe) -> Any:
    with seeded(recipe.seed, CPU):
        return recipe.build()


def first_losses(recipe: Recipe, device: torch.device = CPU, count: int = 3) -> list[float]:
    """The total loss at the recipe's first steps, in float32."""
    task = recipe.task(untrained(recipe).to(device), device)
    return [
        float(sum(terms.values())) for terms in islice(steps(task, recipe.schedule, recipe.seed, device, False), count)
    ]


def recipe_code(recipe: Recipe) -> str:
    """Empty for the package's own recipes. A model's layers count too, however the recipe came by them."""
    if type(recipe).__module__.startswith(f"{__package__}."):
        return ""
    return own_code(type(recipe).__name__, type(recipe), *(type(layer) for layer in untrained(recipe).modules()))


def training_inputs(recipe: Recipe) -> dict[str, str]:
    return {CODE: recipe_code(recipe), PACKAGE: _SOURCE, VALIDATION: recipe.validation_key()}


def score_inputs(protocol: Protocol, companions: Mapping[str, str]) -> dict[str, str]:
    """`companions` has the weights' fingerprint of each other run that was read."""
    return {CODE: own_code(type(protocol)), **companions}


def check_training(record: TrainingRecord, recipe: Recipe, code: str) -> tuple[str, dict[str, str]]:
    """What has changed since the run, if anything, and the inputs that its record is now known to hold for.

    Without the data at hand, only the code's fingerprint can be checked.
    """
    then = record.made_from.get(CODE)  # records of 0.2 have none, and another Python's cannot be compared
    if then is not None and then != code and (not then or not code or then.startswith(PYTHON)):
        return f"the code of {type(recipe).__name__} or its model", {}
    with if_data_is_at_hand():
        if recipe.data_key() not in ("", record.origin.data):
            return "the training data", {}
        inputs = {CODE: code, PACKAGE: _SOURCE, VALIDATION: recipe.validation_key()}
        if record.made_from.get(VALIDATION, inputs[VALIDATION]) != inputs[VALIDATION]:
            return "the validation data", {}
        if recipe.pretrained() != record.pretrained:
            return "the table of word vectors", {}
        # A reader's code may read files or lists that no fingerprint covers, so it always has to repeat its steps.
        if (code or inputs != record.made_from) and not _repeats(recipe, record.first_losses):
            return f"what {type(recipe).__name__} or its model computes", {}
        return "", inputs
    return "", record.made_from


def _repeats(recipe: Recipe, stored: list[float]) -> bool:
    def close(losses: list[float], others: list[float]) -> bool:
        return bool(np.allclose(losses, others, rtol=np.array(_ROUNDING[: len(losses)]), atol=0))

    now = first_losses(recipe)
    return close(now, stored) or first_losses(recipe) != now  # unseeded randomness never repeats, so it shows nothing


def score_is_outdated(record: ScoreRecord, protocol: Protocol) -> bool:
    if any(value is None for values in record.values.values() for value in values):  # a NaN, which 0.2 stored
        return True
    with if_data_is_at_hand():
        return protocol.data_key() not in ("", record.origin.data)
    return False
