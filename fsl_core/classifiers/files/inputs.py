"""A reader's examples and queries, once read from a table or from folders."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd


class Examples(NamedTuple):
    source: Path
    inputs: list[Any]  # texts, or paths of images
    labels: list[str]
    names: list[str]  # what to show for each
    rows: list[int]  # as a spreadsheet shows them. Drawings have none.
    notes: list[str]  # what was assumed, merged or passed over


class Queries(NamedTuple):
    inputs: list[Any]
    columns: pd.DataFrame  # `text` or `file`, then whatever else the reader's table holds
    places: list[str]  # where the reader finds each: its row, or its file
    faults: dict[int, str]  # statuses by position, for rows that must not reach the classifier
    notes: list[str]

    def sound(self) -> pd.Series:
        """The inputs that may reach the classifier, by position."""
        return pd.Series(self.inputs, dtype=object).drop(list(self.faults))

    @classmethod
    def none(cls) -> Queries:
        return cls([], pd.DataFrame({"file": []}), [], {}, [])
