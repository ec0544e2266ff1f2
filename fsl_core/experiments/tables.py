"""Rows of results: which runs make each one, and how their scores are summed up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from fsl_core.evaluation import ci95
from fsl_core.records import Protocol, Recipe
from fsl_core.runs import Job, Runs, run_name

COLUMNS = ["table", "model", "setting", "metric", "value", "ci95", "seeds", "published", "run"]


@dataclass(frozen=True)
class Row:
    table: str
    model: str
    setting: str
    recipes: tuple[Recipe, ...]  # one for each training seed; none for an untrained baseline
    protocol: Protocol
    metric: str = "accuracy"

    @property
    def jobs(self) -> list[Job]:
        return [(recipe, self.protocol) for recipe in self.recipes] or [(None, self.protocol)]

    def samples(self, runs: Runs, metric: str | None = None) -> np.ndarray:
        """`[seeds, episodes]`."""
        return np.array([runs.score(*job).record.values[metric or self.metric] for job in self.jobs], float)


def mean_and_interval(samples: np.ndarray) -> tuple[float, float]:
    """The mean of `[seeds, episodes]`, and a 95% interval that covers the noise of each axis longer than one."""
    parts = [ci95(samples.mean(axis)) for axis in (0, 1) if samples.shape[1 - axis] > 1]
    return float(samples.mean()), math.hypot(*parts) if parts else math.nan


def paired_difference(runs: Runs, row: Row, reference: Row) -> tuple[float, float]:
    """`row` minus `reference`, episode by episode and seed by seed."""
    return mean_and_interval(row.samples(runs) - reference.samples(runs))


@cache
def published() -> pd.DataFrame:
    """The papers' own figures, with the table that prints each."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))


def tabulate(runs: Runs, rows: Sequence[Row]) -> pd.DataFrame:
    """The columns of `results()`, and the `source` of each row: stored, or just computed."""
    jobs = [job for row in rows for job in row.jobs]
    runs.require(jobs)
    for job in sorted(jobs, key=lambda job: run_name(job[0])):  # a run's protocols in a row share its encodings
        runs.score(*job)
    printed = published().set_index(COLUMNS[:4])["published"].to_dict()
    lines = []
    for row in rows:
        key = row.table, row.model, row.setting, row.metric
        names = " ".join(run_name(recipe) for recipe, _ in row.jobs)
        source = ", ".join(sorted({runs.score(*job).source for job in row.jobs}))
        summary = mean_and_interval(row.samples(runs))
        lines.append((*key, *summary, len(row.recipes), printed.get(key, math.nan), names, source))
    return pd.DataFrame(lines, columns=[*COLUMNS, "source"])
