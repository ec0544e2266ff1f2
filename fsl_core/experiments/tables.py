"""Rows of results: which runs make each one, and how their scores are summed up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from fsl_core.evaluation import mean_and_interval
from fsl_core.records import Protocol, Recipe
from fsl_core.runs import Job, Runs, run_name

KEY = ["table", "model", "setting", "metric"]
COLUMNS = [*KEY, "value", "ci95", "seeds", "published", "run"]


@dataclass(frozen=True)
class Row:
    """One number of a table: a protocol, measured on each seed's recipe."""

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


@cache
def _published() -> dict[Any, float]:
    return pd.read_csv(Path(__file__).with_name("published.csv")).set_index(KEY)["published"].to_dict()


def published_figure(table: str, model: str, setting: str, metric: str = "accuracy") -> float:
    """What the paper prints for this row, or NaN."""
    return _published().get((table, model, setting, metric), math.nan)


def quoted(table: str) -> pd.DataFrame:
    """The published rows that we do not rerun, with a column for each setting."""
    lines: dict[str, dict[str, str]] = {}
    for (name, model, setting, _), figure in _published().items():
        if name == table and model.endswith("(quoted)"):
            lines.setdefault(model, {})[setting] = f"{figure:.1f}"
    return pd.DataFrame.from_dict(lines, orient="index")


def tabulate(runs: Runs, rows: Sequence[Row]) -> pd.DataFrame:
    """The columns of `results()`, and the `source` of each row: stored, or just computed."""
    jobs = [job for row in rows for job in row.jobs]
    # Sorted, so that a run's protocols follow each other and share its encodings.
    pending = sorted(runs.require(jobs), key=lambda job: run_name(job[0]))
    for job in tqdm(pending, "Scoring", disable=None if pending else True, leave=False):
        runs.score(*job)
    lines = []
    for row in rows:
        key = row.table, row.model, row.setting, row.metric
        names = " ".join(run_name(recipe) for recipe, _ in row.jobs)
        source = ", ".join(sorted({runs.score(*job).source for job in row.jobs}))
        summary = mean_and_interval(row.samples(runs))
        lines.append((*key, *summary, len(row.recipes), published_figure(*key), names, source))
    return pd.DataFrame(lines, columns=[*COLUMNS, "source"])
