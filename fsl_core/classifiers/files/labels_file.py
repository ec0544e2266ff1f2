"""A labels file: a row for each pick, with the reader's label, or with none if they passed it over."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import pandas as pd

from fsl_core.classifiers.files.answers import write_answers
from fsl_core.classifiers.files.formats.table import NAME_THE_COLUMNS, Table, plain
from fsl_core.classifiers.files.inputs import Examples
from fsl_core.classifiers.files.tables import (
    GUESSES,
    cell_text,
    examples_in,
    filled_in,
    naming,
    read_table,
    without_apostrophes,
)
from fsl_core.errors import InputError

Column = Literal["text", "file"]  # a drawing is named by its path from the labels file's folder


class LabelsFile(NamedTuple):
    path: Path
    column: Column
    table: Table

    @classmethod
    def blank(cls, path: Path, column: Column) -> Self:
        return cls(path, column, Table([column, "label", *GUESSES], []))

    @classmethod
    def read(cls, path: Path, column: Column, encoding: str = "") -> Self:
        with naming(path):
            try:
                table = read_table(path, [column, "label"], encoding)
            except InputError as error:
                remedy = f"A labels file needs the columns {column} and label."
                raise InputError(str(error).replace(NAME_THE_COLUMNS, remedy)) from None
        return cls(path, column, without_apostrophes(table))

    def inputs(self) -> list[Any]:
        """Each row's text or path, whether it has a label or not."""
        cells = self.table.cells(self.table.position(self.column))
        return [cell_text(cell) if self.column == "text" else (self._folder / str(cell)).resolve() for cell in cells]

    def labels(self) -> list[str]:
        return list(map(cell_text, self.table.cells(self.table.position("label"))))

    def examples(self) -> Examples:
        """The rows that have a label."""
        with naming(self.path):
            examples = examples_in(filled_in(self.table, "label"), self.path, self.column, "label")
        if self.column == "text":
            return examples
        paths = dict(zip((number for number, _ in self.table.rows), self.inputs(), strict=True))
        return examples._replace(inputs=[paths[row] for row in examples.rows], rows=[])

    def with_rows(self, rows: Iterable[Sequence[Any]]) -> Self:
        """Each new row is an input, its label, and the two likeliest labels. A reader's own columns stay."""
        names, numbered = [self.column, "label", *GUESSES], list(self.table.rows)
        for source, *labels in rows:
            if self.column == "file":
                source = Path(source).resolve().relative_to(self._folder, walk_up=True).as_posix()
            cells = dict(zip(names, [source, *labels], strict=False))
            number = numbered[-1][0] + 1 if numbered else 2
            numbered.append((number, [cells.get(plain(name), "") for name in self.table.columns]))
        return self._replace(table=self.table._replace(rows=numbered))

    def without_last_row(self) -> Self:
        return self._replace(table=self.table._replace(rows=self.table.rows[:-1]))

    def write(self) -> None:
        """A table with no rows cannot be read, so it is kept as no file."""
        if not self.table.rows:
            self.path.unlink(missing_ok=True)
            return
        cells = pd.DataFrame({at: self.table.cells(at) for at in range(len(self.table.columns))}, dtype=object)
        write_answers(self.path.resolve(), cells.set_axis(self.table.columns, axis=1), quote_all=True)

    @property
    def _folder(self) -> Path:
        return self.path.resolve().parent
