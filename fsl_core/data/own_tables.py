"""A reader's table of texts, as people save them: CSV, TSV, JSON Lines or xlsx. Every cell stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import openpyxl
from bs4.dammit import UnicodeDammit

from fsl_core.errors import InputError

MOST_BYTES, MOST_ROWS = 100_000_000, 200_000
_HEADER_WITHIN = 30  # rows from the top

Rows = Iterator[tuple[int, list[str]]]  # each with its line number


def read_columns(path: Path, names: Sequence[str]) -> list[list[str]]:
    """The named columns. Blank rows are passed over, and any other row that cannot be used is an error."""
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    readers = {
        ".csv": _delimited,
        ".tsv": _delimited,
        ".txt": _delimited,
        ".jsonl": _json_lines,
        ".ndjson": _json_lines,
    }
    read = {**readers, ".xlsx": _workbook}.get(path.suffix.lower())
    try:
        if read is None:
            raise InputError("save it as .csv, .tsv, .jsonl or .xlsx")
        _check_size(path.stat().st_size)
        rows = list(islice(read(path, names), MOST_ROWS + 1))
        if not 0 < len(rows) <= MOST_ROWS:
            raise InputError(f"it has more than {MOST_ROWS:,} rows, which is the limit" if rows else "it has no rows")
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    return [list(column) for column in zip(*rows, strict=True)]


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"it holds {size:,} bytes, and the limit is {MOST_BYTES:,}")


def _text(path: Path) -> io.StringIO:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return io.StringIO(text or "", newline=None)


def _plain(cell: str) -> str:
    return cell.strip().casefold()


def _header(rows: Rows, names: Sequence[str]) -> list[str] | None:
    """Read up to the first row that holds every name."""
    candidates = ([_plain(cell) for cell in row] for _, row in islice(rows, _HEADER_WITHIN))
    return next((row for row in candidates if set(map(_plain, names)) <= set(row)), None)


def _no_header(names: Sequence[str]) -> InputError:
    return InputError(f"none of its first {_HEADER_WITHIN} rows is a header with {' and '.join(map(repr, names))}")


def _chosen(number: int, header: Sequence[str], row: Sequence[str], names: Sequence[str]) -> list[str]:
    cells = []
    for name in names:
        if header.count(_plain(name)) > 1:
            raise InputError(f"it has two columns called {name!r}")
        cells.append(dict(zip(header, row, strict=False)).get(_plain(name), "").strip())
        if not cells[-1]:
            raise InputError(f"row {number} has no {name}. Fill it in, or delete the row.")
    return cells


def _below(header: list[str], rows: Rows, names: Sequence[str]) -> Iterator[list[str]]:
    for number, row in rows:
        if "".join(row[len(header) :]).strip():
            raise InputError(f"row {number} has more cells than the header. Put quotes around its text.")
        if len(header) > 1 and list(map(_plain, row)) == header:
            raise InputError(f"row {number} repeats the header. Delete it.")
        if "".join(row).strip():
            yield _chosen(number, header, row, names)


def _delimited(path: Path, names: Sequence[str]) -> Iterable[list[str]]:
    text, found = _text(path), {}
    csv.field_size_limit(MOST_BYTES)

    def parsed(delimiter: str) -> Rows:
        text.seek(0)
        reader, line = csv.reader(text, delimiter=delimiter, strict=True, skipinitialspace=True), 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f'row {line} has an unclosed or stray quote. Quote the whole cell, and write " as "".'
            ) from None

    # The first never occurs in text: in a file of one column, commas belong to the texts.
    for delimiter in "\x1f,;\t|":
        with suppress(InputError):
            if header := _header(parsed(delimiter), names):
                found[delimiter] = len(header)
    if not found:
        raise _no_header(names)
    rows = parsed(max(found, key=found.__getitem__))
    return _below(_header(rows, names) or [], rows, names)


def _json_lines(path: Path, names: Sequence[str]) -> Iterable[list[str]]:
    for number, line in enumerate(_text(path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str, parse_constant=lambda _: None)
            wanted = {key: value for key, value in record.items() if _plain(key) in map(_plain, names)}
        except (ValueError, AttributeError):
            raise InputError(f"row {number} is not a JSON object") from None
        if any(isinstance(value, list | dict) for value in wanted.values()):
            raise InputError(f"row {number} holds a list or an object where one value belongs")
        cells = [json.dumps(value) if isinstance(value, bool) else value or "" for value in wanted.values()]
        yield _chosen(number, list(map(_plain, wanted)), cells, names)


def _workbook(path: Path, names: Sequence[str]) -> Iterable[list[str]]:
    try:
        with ZipFile(path) as archive:
            _check_size(sum(part.file_size for part in archive.infolist()))
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            tables = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record too few rows
                rows = enumerate(([_shown(cell) for cell in row] for row in sheet.rows), 1)
                if header := _header(rows, names):
                    tables[sheet.title] = header, rows
            if len(tables) > 1:
                raise InputError(f"the sheets {', '.join(map(repr, tables))} all have the columns. Keep one.")
            if not tables:
                raise _no_header(names)
            [(header, rows)] = tables.values()
            yield from _below(header, ((number, row[: len(header)]) for number, row in rows), names)
    except (BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"it is not an xlsx workbook, or is damaged or locked ({error})") from None


def _shown(cell: Any) -> str:
    """The cell as the spreadsheet shows it, where that matters to a label: 7 in the format 000 is 007."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        return str(int(value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)
    return "" if value is None else str(value).removesuffix(" 00:00:00" if cell.is_date else "")
