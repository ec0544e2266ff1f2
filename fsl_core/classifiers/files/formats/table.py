"""What every format is read into, and its limits."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from fsl_core.errors import InputError

MOST_BYTES, MOST_ROWS, MOST_CELLS = 100_000_000, 200_000, 20_000_000
NAME_THE_COLUMNS = "Name the right ones in text_column and label_column, or add a header."
_LISTED = 12

Row = tuple[int, list[Any]]  # its number as a spreadsheet shows it, and its cells, which may stop short


class Table(NamedTuple):
    columns: list[str]
    rows: list[Row]
    notes: Sequence[str] = ()  # what was assumed or passed over
    damaged: Mapping[int, str] = {}  # rows that could not be parsed, with the cause. They have no cells.

    def position(self, name: str) -> int:
        found = [at for at, column in enumerate(self.columns) if plain(column) == plain(name)]
        if len(found) > 1:
            raise InputError(f"it has two columns called {name!r}")
        if not found:
            raise InputError(
                f"no column is called {name!r}. Its columns are {listed(repr(x[:40]) for x in self.columns)}. "
                + NAME_THE_COLUMNS
            )
        return found[0]

    def refuse_damage(self) -> None:
        if self.damaged:
            raise InputError(f"row {min(self.damaged)} {self.damaged[min(self.damaged)]}")

    def cells(self, position: int) -> list[Any]:
        return [cells[position] if position < len(cells) else "" for _, cells in self.rows]


def plain(name: str) -> str:
    return name.strip().casefold()


def listed(items: Iterable[object]) -> str:
    words = list(map(str, items))
    return ", ".join(words[:_LISTED]) + (f" and {len(words) - _LISTED:,} more" if len(words) > _LISTED else "")


def rows_named(numbers: Sequence[int]) -> str:
    return f"row{'s' * (len(numbers) > 1)} {listed(numbers)}"


def check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"it holds more than {limit:,} {unit}, which is the limit")


def limited[Item](rows: Iterable[Item], spare: int = 0) -> list[Item]:
    """Stops reading at the limit. `spare` leaves room for a header."""
    read = list(islice(rows, MOST_ROWS + spare + 1))
    check_limit(len(read) - spare, MOST_ROWS, "rows")
    return read
