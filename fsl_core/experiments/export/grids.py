"""From a line for each number to a line for each model."""

import math
from collections.abc import Iterator

import pandas as pd

from fsl_core.experiments.estimates import Estimate

_MOST_COLUMNS = 4  # across a page


def pivoted(frame: pd.DataFrame, columns: str, values: str) -> pd.DataFrame:
    """Models and columns stay in the order in which they first appear."""
    grid = frame.pivot(index="model", columns=columns, values=values)
    return (
        grid.reindex(index=frame.model.unique(), columns=frame[columns].unique())
        .rename_axis(None)
        .rename_axis(None, axis=1)
    )


def estimates(frame: pd.DataFrame, spec: str) -> list[str]:
    return [format(Estimate(*pair), spec) for pair in zip(frame.value, frame.ci95, strict=True)]


def text_grid(frame: pd.DataFrame, columns: str, spec: str) -> pd.DataFrame:
    """Cells such as `97.1 ± 0.2 (paper: 96.5)`, then each model's seeds and where its scores came from."""
    papers = ["" if math.isnan(figure) else f" (paper: {figure})" for figure in frame.published]
    cells = [ours + paper for ours, paper in zip(estimates(frame, spec), papers, strict=True)]
    grid, models = pivoted(frame.assign(cell=cells), columns, "cell").fillna(""), frame.groupby("model")
    grid["Seeds"] = models.seeds.min().map(lambda count: str(count or "–"))
    grid["Source"] = models.source.agg(lambda sources: ", ".join(sorted(set(sources))))
    return grid


def blocks(frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Titled parts that each fit across a page, with the `column` of each line.

    Columns are settings, unless a table has more metrics than settings.
    """
    for table, lines in frame.groupby("table", sort=False):
        columns, each = "setting", "metric"
        if lines.metric.nunique() > lines.setting.nunique():
            columns, each = each, columns
        for name, part in lines.groupby(each, sort=False):
            title = f"{table}: {name}" if frame.table.nunique() > 1 else str(name)[:1].upper() + str(name)[1:]
            numbers, names = pd.factorize(part[columns])
            across = math.ceil(len(names) / math.ceil(len(names) / _MOST_COLUMNS))
            for _, block in part.assign(column=part[columns]).groupby(numbers // across):
                yield title, block
