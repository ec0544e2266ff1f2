"""A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""

import re


def _needs_apostrophe(text: str) -> bool:
    """A text's own apostrophes are looked past, or `'=1` could not be told from a guarded `=1`."""
    bare = text.lstrip("'")
    return bare.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[+-]?\d*\.?\d*", bare)


def inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _needs_apostrophe(cell) else cell


def as_typed(cell: object) -> object:
    """Undoes `inert`."""
    return cell.removeprefix("'") if isinstance(cell, str) and _needs_apostrophe(cell) else cell
