"""The CSV of answers: never over an input, and safe to open in a spreadsheet."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from fsl_core.errors import InputError
from fsl_core.files import atomic_write


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    if output.suffix.lower() != ".csv" or output.is_dir():
        raise InputError(f"output={str(output)!r} must name a .csv file")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"output={str(output)!r} is one of the inputs. Choose another name.")


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    runs = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if runs and not re.fullmatch(r"[+-]?\d*\.?\d*", str(cell)) else cell


def write_answers(output: Path, answers: pd.DataFrame) -> None:
    with atomic_write(output) as file:  # the byte-order mark tells Excel that this is UTF-8
        file.write(
            answers.map(_inert).to_csv(index=False, float_format="%.4f", lineterminator="\r\n").encode("utf-8-sig")
        )
