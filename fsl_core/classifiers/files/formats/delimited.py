"""CSV and TSV. The `csv` module parses; this file refuses what it would read in a way that the writer did not mean."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import islice
from pathlib import Path

from fsl_core.classifiers.files.formats.decoding import read_text
from fsl_core.classifiers.files.formats.header import HEADER_WITHIN, find_header, tabulate, without_blanks
from fsl_core.classifiers.files.formats.table import MOST_BYTES, Row, Table, limited
from fsl_core.errors import InputError

_NONE = "\x1f"  # never occurs in text: in a file of one column, commas belong to the texts
_DELIMITERS = "\t,;|"
_QUOTE_IT = 'Put quotes around the whole cell, and write each " inside it as "".'


class _StrayQuoteError(InputError):
    pass


def read_delimited(path: Path, names: Sequence[str], encoding: str) -> Table:
    csv.field_size_limit(MOST_BYTES)

    def row_after(before: str) -> int:
        return sum(1 for _ in _lenient(f"{before}?", _delimiter(before, names)))

    text, suffix = read_text(path, encoding, row_after), path.suffix.lower()
    delimiter = _delimiter(text, names)
    # Many programs write tab-separated files with no quoting at all.
    may_be_bare = delimiter == "\t" or (delimiter == _NONE and suffix != ".csv")
    sources: dict[int, str] = {}
    try:
        rows = limited(without_blanks(_quoted(text, delimiter, sources)), HEADER_WITHIN)
    except _StrayQuoteError:
        if not may_be_bare:
            raise
        rows, sources = limited(without_blanks(_bare(text, delimiter)), HEADER_WITHIN), {}
    table = tabulate(rows, names, a_text_a_line=suffix == ".txt")
    positions = [table.position(name) for name in names]
    _check_widths(table, last_is_read=len(table.columns) - 1 in positions)
    if sources and (may_be_bare or delimiter != _NONE):
        _check_merged_rows(table, delimiter, sources)
    if delimiter in ",;":
        _check_split_texts(table, positions, delimiter, sources)
    return table


def _lenient(text: str, delimiter: str) -> Iterator[Row]:
    return enumerate(csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True), 1)


def _bare(text: str, delimiter: str) -> Iterator[Row]:
    return enumerate(csv.reader(StringIO(text), delimiter=delimiter, quoting=csv.QUOTE_NONE), 1)


def _quoted(text: str, delimiter: str, sources: dict[int, str]) -> Iterator[Row]:
    """Also keeps each row as it was written, in `sources`."""
    file, number, start = StringIO(text), 0, 0
    try:
        for number, cells in enumerate(csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True), 1):
            if cells:
                sources[number] = text[start : file.tell()].strip("\n")
                yield number, cells
            start = file.tell()
    except csv.Error:
        raise _StrayQuoteError(f"row {number + 1} has an unclosed or stray quote. {_QUOTE_IT}") from None


def _delimiter(text: str, names: Sequence[str]) -> str:
    """The one that gives the widest header. With no header, the first that splits most rows alike."""
    top, headers, regular = text[:1_000_000], {}, []
    for delimiter in _NONE + _DELIMITERS:
        rows = list(islice(without_blanks(_lenient(top, delimiter)), 2 * HEADER_WITHIN))
        at = find_header(rows, names)
        widths = [len(cells) for _, cells in rows[at:]]
        if at is not None and (at == 0 or widths[0] == 1 or widths.count(1) <= len(widths) / 2):
            headers[delimiter] = widths[0]
        if any(width > 1 and count > len(widths) / 2 for width, count in Counter(widths).items()):
            regular.append(delimiter)
    if headers:
        return max(headers, key=headers.__getitem__)
    return regular[0] if regular else "\t" if "\t" in top.partition("\n")[0] else _NONE


def _check_widths(table: Table, last_is_read: bool) -> None:
    """An empty cell too many is a shift too, unless every row has it or it follows a cell that must be filled."""
    width = len(table.columns)
    usual = max(width, min((len(cells) for _, cells in table.rows), default=0))
    for number, cells in table.rows:
        if "".join(cells[width:]).strip() or (len(cells) > usual and not last_is_read):
            raise InputError(f"row {number} has more cells than the table has columns. Put quotes around its text.")


def _check_merged_rows(table: Table, delimiter: str, sources: dict[int, str]) -> None:
    """A quote that opens one text, and a quote that ends a later one, make one cell of all the rows between."""
    if sources[min(sources)].startswith('"') and sources[min(sources)].endswith('"') and len(table.columns) > 1:
        return  # its writer quotes even the header
    one_line = (cells for number, cells in table.rows if "\n" not in sources[number])
    if delimiter not in "\t" + _NONE and any(delimiter in cell for cells in one_line for cell in cells):
        return  # its writer knows how to quote
    for number, cells in table.rows:
        if '"' in sources[number] and _has_swallowed(sources[number], cells, delimiter, len(table.columns)):
            raise InputError(
                f"row {number} opens a quote that seems to swallow the cells or rows after it. {_QUOTE_IT} "
                "If it is all one text, save the table as .xlsx or .jsonl."
            )


def _has_swallowed(source: str, cells: list[str], delimiter: str, width: int) -> bool:
    counts = [line.count(delimiter) + 1 for line in source.split("\n") if line]
    if delimiter == "\t":  # rare in a text, so it takes less to doubt
        return min(counts) > 1 and (len(counts) > 1 or len(cells) < width) and any("\t" in cell for cell in cells)
    is_prose = any(re.search(rf"{re.escape(delimiter)}\s", cell) for cell in cells)  # "Dear Sir," is no row
    return len(counts) > 1 and set(counts) == {width} and not is_prose


def _check_split_texts(table: Table, positions: list[int], delimiter: str, sources: dict[int, str]) -> None:
    """A row that leaves out its last cell has room for a stray comma. The space after that comma gives it away."""
    gap, last = f"{delimiter} ", len(table.columns) - 1
    if all(sources[number].count(gap) == sources[number].count(delimiter) for number, _ in table.rows):
        return
    knows_quoting = any(delimiter in text for text in table.cells(positions[0]))
    for at in sorted({*positions[1:], *([] if knows_quoting else [positions[0] + 1])} - {0, last + 1}):
        cells = [cell.strip() for cell in table.cells(at)]
        spaced = [
            bool(cell) and f"{row[at - 1]}{gap}" in sources[number] and f"{gap}{cell}" in sources[number]
            for (number, row), cell in zip(table.rows, cells, strict=True)
        ]
        seen = Counter(cell for cell, has_space in zip(cells, spaced, strict=True) if at == last or not has_space)
        for (number, _), cell, has_space in zip(table.rows, cells, spaced, strict=True):
            if has_space and seen[cell] <= (at == last):
                raise InputError(
                    f"row {number} seems to have a stray {delimiter!r}, which puts {cell[:40]!r} in the column "
                    f"{table.columns[at]!r}. Put quotes around its text, or else delete the space after {delimiter!r}."
                )
