"""What a training step of each method costs. Their runs were made on different machines, so cannot be compared."""

import statistics
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from benchmarks.timing import timed
from fsl_core.experiments.induction.arsc import Arsc
from fsl_core.experiments.rivals.tables import timed_rows
from fsl_core.experiments.vae.omniglot import Omniglot
from fsl_core.hardware import CPU, gains_from_bfloat16
from fsl_core.training.loop import steps

_ROUNDS, _STEPS = 3, 4


def step_times() -> Iterator[dict[str, Any]]:
    """The methods take turns, so that whatever else the machine is doing slows them alike."""
    rows = timed_rows(Omniglot(), Arsc())
    runs = [
        steps(recipe.task(recipe.untrained(), CPU), recipe.schedule, recipe.seed, CPU, gains_from_bfloat16(CPU))
        for recipe in (row.recipes[0] for row in rows)
    ]
    for run in runs:
        next(run)  # the first step also chooses kernels
    rounds = [[timed(partial(list, islice(run, _STEPS)))[1] / _STEPS for run in runs] for _ in range(_ROUNDS)]
    for row, seconds in zip(rows, zip(*rounds, strict=True), strict=True):
        yield {"table": row.table, "model": row.model, "seconds": statistics.mean(seconds)}
