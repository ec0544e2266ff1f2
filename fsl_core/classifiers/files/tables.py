"""A reader's table of examples or of queries, in any of the formats that people save. Every cell stays text."""

import ast
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from fsl_core.classifiers.files.formats.delimited import read_delimited
from fsl_core.classifiers.files.formats.rasa import read_rasa
from fsl_core.classifiers.files.formats.records import as_text, read_json, read_parquet
from fsl_core.classifiers.files.formats.table import (
    MOST_BYTES,
    MOST_CELLS,
    MOST_ROWS,
    Table,
    check_limit,
    plain,
    rows_named,
)
from fsl_core.classifiers.files.formulas import as_typed
from fsl_core.classifiers.files.inputs import Examples, Queries
from fsl_core.classifiers.files.labels import tidy_labels
from fsl_core.errors import InputError


def _read_workbook(path: Path, names: Sequence[str], encoding: str) -> Table:
    from fsl_core.classifiers.files.formats.workbook import read_workbook  # whose library is slow to import

    return read_workbook(path, names, encoding)


READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_delimited),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], read_json),
    **dict.fromkeys([".yml", ".yaml"], read_rasa),
    ".xlsx": _read_workbook,
    ".parquet": read_parquet,
}
# What a failed formula leaves, in a workbook and in any file exported from one.
_ERROR_CELLS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"}
GUESSES = ["likeliest", "runner_up"]  # of a labels file, which is known by the first


def read_examples(path: Path, text_column: str = "text", label_column: str = "label", encoding: str = "") -> Examples:
    """Rows with an error cell are left out, with a note. Any other row that cannot be used is an error."""
    with naming(path):
        if plain(text_column) == plain(label_column):
            raise InputError(f"text_column and label_column are both {text_column!r}")
        table = read_table(path, [text_column, label_column], encoding)
        if GUESSES[0] in map(plain, table.columns):
            table = filled_in(without_apostrophes(table), label_column)
            if not table.rows:
                raise InputError("no row has a label yet")
        return examples_in(table, path, text_column, label_column)


def without_apostrophes(table: Table) -> Table:
    """A table that this package wrote, as it was before its cells were made safe for a spreadsheet."""
    return table._replace(rows=[(number, list(map(as_typed, cells))) for number, cells in table.rows])


def filled_in(table: Table, label_column: str) -> Table:
    labels = table.cells(table.position(label_column))
    return table._replace(rows=[row for row, label in zip(table.rows, labels, strict=True) if cell_text(label)])


def examples_in(table: Table, path: Path, text_column: str, label_column: str) -> Examples:
    table.refuse_damage()
    numbers, texts = [number for number, _ in table.rows], table.cells(table.position(text_column))
    if nested := [number for number, text in zip(numbers, texts, strict=True) if _fault(text) == "not text"]:
        raise InputError(f"the {text_column} is a list, an object or binary data in {rows_named(nested)}")
    texts = list(map(cell_text, texts))
    labels, notes = tidy_labels(list(map(_label, numbers, table.cells(table.position(label_column)), strict=True)))
    rows = list(zip(numbers, texts, labels, strict=True))
    errors = {number: sorted(cells) for number, *row in rows if (cells := _ERROR_CELLS.intersection(row))}
    rows = [row for row in rows if row[0] not in errors]
    for at, name in ((1, text_column), (2, label_column)):
        if empty := [row[0] for row in rows if not row[at]]:
            raise InputError(f"there is no {name} in {rows_named(empty)}. Fill it in, or delete the row.")
    if errors:
        codes = ", ".join(sorted(set().union(*errors.values())))
        if not rows:
            raise InputError(f"every row has an error cell ({codes})")
        notes.insert(0, f"Left out {rows_named(list(errors))}, with error cells ({codes}).")
    numbers, texts, labels = [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows]
    return Examples(path, texts, labels, texts, numbers, [f"{path.name}: {note}" for note in [*table.notes, *notes]])


def read_queries(path: Path, text_column: str = "text", encoding: str = "") -> Queries:
    """Every row, with its other columns. A row whose cell holds no text gets a status."""
    with naming(path):
        table = read_table(path, [text_column], encoding)
        position, width = table.position(text_column), max(len(table.columns), *(len(row) for _, row in table.rows))
        check_limit(width * len(table.rows), MOST_CELLS, "cells")
    cells = table.cells(position)
    texts = list(map(cell_text, cells))
    columns = [("text", texts)]
    for at, name in enumerate([*table.columns, *[""] * (width - len(table.columns))]):
        if at != position and (any(values := [_readable(cell) for cell in table.cells(at)]) or name.strip()):
            columns.append((_readable(name).strip() or f"column {at + 1}", values))
    frame = pd.DataFrame({at: values for at, (_, values) in enumerate(columns)}, dtype=object)
    faults = {at: fault for at, cell in enumerate(cells) if (fault := _fault(cell))}
    faults |= {at: "damaged" for at, (number, _) in enumerate(table.rows) if number in table.damaged}
    notes = [f"{path.name}: {note}" for note in table.notes]
    places = [f"row {number}" for number, _ in table.rows]
    return Queries(texts, frame.set_axis([name for name, _ in columns], axis=1), places, faults, notes)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def read_table(path: Path, names: Sequence[str], encoding: str) -> Table:
    if not path.is_file():
        raise InputError("it is not a file")
    if (read := READERS.get(path.suffix.lower())) is None:
        raise InputError(f"save it as one of {', '.join(READERS)}")
    check_limit(path.stat().st_size, MOST_BYTES, "bytes")
    table = read(path, names, encoding)
    for name in names:
        table.position(name)
    check_limit(len(table.rows), MOST_ROWS, "rows")
    if not table.rows:
        raise InputError("it has no rows")
    return table


def _fault(cell: Any) -> str:
    if isinstance(cell, list | dict | bytes):
        return "not text"
    return "error cell" if isinstance(cell, str) and cell.strip() in _ERROR_CELLS else ""


def _readable(cell: Any) -> str:
    """With one kind of line end, and without the half of an emoji that cutting a text short can leave."""
    text = as_text(cell).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


def cell_text(cell: Any) -> str:
    return unicodedata.normalize("NFC", _readable(cell)).replace("\xa0", " ").strip()


def _label(number: int, cell: Any) -> str:
    if isinstance(cell, str) and cell.strip().startswith(("['", '["')):  # a list, as pandas writes one to CSV
        with suppress(ValueError, SyntaxError, TypeError):
            cell = ast.literal_eval(cell.strip().replace("' '", "', '"))  # numpy's arrays have no commas
    if isinstance(cell, list):
        if len(set(map(as_text, cell))) > 1:
            raise InputError(
                f"row {number} has {len(cell)} labels, and a classifier gives each text one. Keep one, or for "
                "multi-label use wrap TextClassifier in scikit-learn's OneVsRestClassifier, as the manual's "
                "page on tables shows."
            )
        cell = cell[0] if cell else ""
    if _fault(cell) == "not text":
        raise InputError(f"row {number} holds a list, an object or binary data where one label belongs")
    return _readable(cell).strip()
