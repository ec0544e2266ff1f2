"""The table of answers, and its CSV, which is safe to open in a spreadsheet."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from fsl_core.classifiers.files.formats.table import listed, plain
from fsl_core.classifiers.files.formulas import inert
from fsl_core.files import atomic_write


def with_answers(columns: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """The first column, the answers, then the other columns. One whose name is taken gets `input_` in front."""
    first, *others = columns.columns
    taken, own, names = {first, *answers.columns}, set(map(plain, others)), []
    for given in others:
        name = given
        while plain(name) in taken or (name != given and plain(name) in own):
            name = f"input_{name}"
        taken.add(plain(name))
        names.append(name)
    return pd.concat([columns.iloc[:, :1], answers, columns.iloc[:, 1:].set_axis(names, axis=1)], axis=1)


def status_counts(answers: pd.DataFrame, places: Sequence[str]) -> pd.DataFrame:
    """How many queries have each status, and where those are that need a look."""
    found = defaultdict(list)
    for status, place in zip(answers.status, places, strict=True):
        found[status].append(place)
    lines = [(status, len(where), "" if status == "ok" else listed(where)) for status, where in found.items()]
    lines.sort(key=lambda line: (line[0] != "ok", -line[1]))
    return pd.DataFrame(lines, columns=["status", "queries", "where"])


def write_answers(output: Path, answers: pd.DataFrame, quote_all: bool = False) -> None:
    safe = answers.map(inert).rename(columns=inert)
    quoting: Literal[0, 1] = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    text = safe.to_csv(index=False, float_format="%.4f", lineterminator="\r\n", quoting=quoting)
    with atomic_write(output) as file:
        file.write(text.encode("utf-8-sig"))  # the byte-order mark tells Excel that this is UTF-8
