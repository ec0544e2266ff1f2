"""Scored rows, looked up by name. `tables` scores them, `estimates` pairs them, and `export` lays them out."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fsl_core.errors import SettingError
from fsl_core.experiments.estimates import Estimate, check_paired
from fsl_core.experiments.export.grids import text_grid
from fsl_core.experiments.export.latex import latex_tables
from fsl_core.experiments.tables import Row, samples_of, score_rows, tabulate
from fsl_core.runs import Runs
from fsl_core.training.intervals import mean_and_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Estimate", "Report"]


def _refuse_repeats(rows: Sequence[Row]) -> None:
    """One of two rows with the same name would hide the other."""
    for (model, setting, _), count in Counter((row.model, row.setting, row.metric) for row in rows).items():
        if count > 1:
            remedy = "choose one table with `of`" if len({row.table for row in rows}) > 1 else "rename one"
            raise SettingError(f"{count} rows are called {model!r} at {setting!r}: {remedy}")


class Report:
    """Scores the rows, or finds their stored scores. `score` and `lead` give estimates, and `table` all of them.

    `frame` is tidy: a line for each row, with the columns of `results()` and its `source`.
    """

    def __init__(self, runs: Runs, rows: Sequence[Row]) -> None:
        for table in {row.table for row in rows}:
            _refuse_repeats([row for row in rows if row.table == table])
        self.runs, self.rows, self._scores = runs, rows, score_rows(runs, rows)
        self.frame = tabulate(rows, self._scores)

    def of(self, table: str) -> Report:
        return Report(self.runs, [row for row in self.rows if row.table == table])

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(row.model for row in self.rows))

    @property
    def settings(self) -> list[str]:
        return list(dict.fromkeys(row.setting for row in self.rows))

    @property
    def hardest(self) -> str:
        """The setting with the fewest shots, and then the most ways."""
        shapes = {row.setting: dict(row.protocol) for row in self.rows}
        return min(shapes, key=lambda setting: (shapes[setting]["shots"], -shapes[setting]["ways"]))

    # Estimates

    def samples(self, model: str, setting: str, metric: str = "accuracy") -> np.ndarray:
        """`[seeds, episodes]`, for any metric that the row's protocol records."""
        return samples_of(self._row(model, setting, metric), self._scores, metric)

    def score(self, model: str, setting: str, metric: str = "accuracy") -> Estimate:
        return Estimate(*mean_and_interval(self.samples(model, setting, metric)))

    def lead(self, model: str, other: str, setting: str, metric: str = "accuracy", level: float = 0.95) -> Estimate:
        """`model` minus `other`, paired episode by episode and seed by seed."""
        return Estimate(*mean_and_interval(self._paired(model, other, setting, metric), level))

    def lead_growth(self, model: str, other: str, before: str, after: str) -> Estimate:
        """How much the lead changes between two settings, whose episodes are drawn separately."""
        first, second = (self._paired(model, other, setting) for setting in (before, after))
        return Estimate(*mean_and_interval(second - first))

    def against(self, reference: str) -> pd.DataFrame:
        """As `frame`, but each value is a model's paired lead over the reference, wherever that has a row."""
        theirs = {(row.table, row.setting, row.metric): row for row in self.rows if row.model == reference}
        leads = {
            number: mean_and_interval(self._difference(row, other, row.metric))
            for number, row in enumerate(self.rows)
            if row.model != reference and (other := theirs.get((row.table, row.setting, row.metric)))
        }
        if not leads:
            raise SettingError(f"no row can be compared with {reference!r}: the models are {self.models}")
        frame = self.frame.loc[list(leads)].assign(published=math.nan)
        frame[["value", "ci95"]] = list(leads.values())
        return frame.assign(metric=frame.metric + f", minus {reference}").reset_index(drop=True)

    def _row(self, model: str, setting: str, metric: str) -> Row:
        named = [row for row in self.rows if (row.model, row.setting) == (model, setting)]
        if not named:
            raise SettingError(f"no row is called {model!r} at {setting!r}: there are {self.models} at {self.settings}")
        _refuse_repeats(named)
        return next((row for row in named if row.metric == metric), named[0])

    def _paired(self, model: str, other: str, setting: str, metric: str = "accuracy") -> np.ndarray:
        return self._difference(self._row(model, setting, metric), self._row(other, setting, metric), metric)

    def _difference(self, first: Row, second: Row, metric: str) -> np.ndarray:
        check_paired(first, second)
        return np.asarray(samples_of(first, self._scores, metric) - samples_of(second, self._scores, metric))

    # Tables of text

    def table(self, metric: str = "accuracy", spec: str = ".1f") -> pd.DataFrame:
        """A line for each model and a column for each setting, with the paper's figure where it prints one."""
        return text_grid(self._lines("metric", metric), "setting", spec)

    def metrics(self, setting: str, spec: str = ".1f") -> pd.DataFrame:
        """As `table`, for one setting and with a column for each metric."""
        return text_grid(self._lines("setting", setting), "metric", spec).rename(columns=str.capitalize)

    def _lines(self, column: str, value: str) -> pd.DataFrame:
        chosen = self.frame[self.frame[column] == value]
        _refuse_repeats([self.rows[number] for number in chosen.index])
        return chosen

    def leads(self, reference: str, spec: str = "+.1f") -> pd.DataFrame:
        """Each model minus the reference, in Markdown. Bold where the interval excludes zero."""

        def cell(model: str, setting: str) -> str:
            lead = self.lead(model, reference, setting)
            return f"**{lead:{spec}}**" if lead.sign else f"{lead:{spec}}"

        others = [model for model in self.models if model != reference]
        return pd.DataFrame({setting: [cell(model, setting) for model in others] for setting in self.settings}, others)

    def seeds(self, metric: str = "accuracy") -> pd.DataFrame:
        """Every training seed's score."""

        def cell(model: str, setting: str) -> str:
            return ", ".join(f"{x:.1f}" for x in self.samples(model, setting, metric).mean(1))

        trained = list(dict.fromkeys(row.model for row in self.rows if row.recipes))
        return pd.DataFrame(
            {setting: [cell(model, setting) for model in trained] for setting in self.settings}, trained
        )

    # For a paper

    def to_latex(self, path: str | Path | None = None, *, against: str | None = None, spec: str = "") -> str:
        """Every score, or every paired lead `against` one model, as LaTeX that needs no package.

        It is also written to `path`, if given. `spec` is a format such as `".2f"`; by default the intervals decide it.
        """
        text = latex_tables(self.against(against), spec, "+") if against else latex_tables(self.frame, spec)
        if path:
            Path(path).expanduser().write_text(text, "utf-8")
        return text

    def plot(self, path: str | Path | None = None, *, against: str | None = None) -> Figure:
        """Every score, or every paired lead `against` one model, as a matplotlib figure.

        It is also saved to `path`, if given, in the format of its suffix: `.pdf`, `.svg` or `.png`.
        """
        from fsl_core.experiments.export.figure import dot_figure  # matplotlib is slow to import

        figure = dot_figure(self.against(against), zero=True) if against else dot_figure(self.frame)
        if path:
            figure.savefig(Path(path).expanduser())
        return figure
