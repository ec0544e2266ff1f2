"""Formats that name each value: JSON, JSON Lines and Parquet. A cell may hold a list or an object."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any, Self

from fsl_core.classifiers.files.formats.decoding import read_text
from fsl_core.classifiers.files.formats.table import (
    MOST_BYTES,
    MOST_CELLS,
    MOST_ROWS,
    Row,
    Table,
    check_limit,
    limited,
    plain,
)
from fsl_core.errors import InputError


class _Typed(float):
    """A number that remembers its digits, since the labels 1.1 and 1.10 differ."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = digits
        return number


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, _Typed):
        return cell.digits
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell).removesuffix(".0" if isinstance(cell, float) else "")  # pandas stores integers with gaps as floats


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("an object has the same key twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_float=_Typed, strict=False)


def read_json(path: Path, names: Sequence[str], encoding: str) -> Table:
    """An array of objects, or an object a line. Programs give both layouts either suffix."""
    text = read_text(path, encoding)
    if text.lstrip().startswith("["):
        return _table(enumerate(_parsed(text), 1), names)
    if text.lstrip().partition("\n")[0].strip() == "{":
        raise InputError("it holds an indented object. Save an array of objects, or one object a line.")
    return _table(_lines(text), names)


def _parsed(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error})") from None


def _lines(text: str) -> Iterator[tuple[int, Any]]:
    """Each line stands alone, so a broken one gives its error and the rest are still read."""
    for number, line in enumerate(StringIO(text), 1):
        if line.strip():
            try:
                yield number, _DECODER.decode(line.lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                yield number, InputError(f"is not valid JSON ({getattr(error, 'msg', error)})")


def _table(records: Iterable[tuple[int, Any]], names: Sequence[str]) -> Table:
    wanted, positions, rows, damaged = {plain(name): name for name in names}, dict[str, int](), list[Row](), {}

    @cache
    def position(key: str) -> int:
        return positions.setdefault(wanted.get(plain(key), key), len(positions))

    for number, record in limited(records):
        if not isinstance(record, dict):
            damaged[number], record = str(record) if isinstance(record, InputError) else "is not a JSON object", {}
        cells = {position(key): value for key, value in record.items()}
        if len(cells) < len(record):
            raise InputError(f"row {number} has two keys that differ only in case or spaces")
        rows.append((number, [cells.get(at) for at in range(len(positions))]))
        check_limit(len(rows) * len(positions), MOST_CELLS, "cells")
    table = Table(list(positions), rows, damaged=damaged)
    if not positions:
        table.refuse_damage()
        raise InputError("it has no rows")
    return table


def read_parquet(path: Path, names: Sequence[str], encoding: str) -> Table:
    from pyarrow import ArrowException, parquet  # slow to import

    try:
        with parquet.ParquetFile(path) as file:
            about = file.metadata
            check_limit(about.num_rows, MOST_ROWS, "rows")
            check_limit(about.num_rows * about.num_columns, MOST_CELLS, "cells")
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            check_limit(size, MOST_BYTES, "bytes")
            table = file.read(use_threads=False)
        columns = [[_decoded(cell) for cell in column.to_pylist()] for column in table.columns]
    except InputError, PermissionError:
        raise
    except (ArrowException, OSError, ValueError) as error:
        raise InputError(f"it is not a Parquet file, or is damaged ({error})") from None
    return Table(table.column_names, list(enumerate(map(list, zip(*columns, strict=True)), 1)))


def _decoded(cell: Any) -> Any:
    """Some programs store strings as bare bytes."""
    try:
        return cell.decode() if isinstance(cell, bytes) else cell
    except UnicodeDecodeError:
        return cell
