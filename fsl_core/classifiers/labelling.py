"""The loop of labelling: pick from a pool what is worth a label, and learn the labels that come back."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

import pandas as pd

from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.files.inputs import Examples
from fsl_core.classifiers.files.labels_file import Column, LabelsFile
from fsl_core.classifiers.files.tables import cell_text
from fsl_core.classifiers.on_files import with_examples
from fsl_core.errors import FslError, InputError


def next_picks(classifier: FewShotClassifier, pool: pd.Series, files: Sequence[LabelsFile], n: int) -> pd.DataFrame:
    """`to_label`, without what these files have asked already: a pick that was passed over does not come back."""
    asked = {source for file in files for source in file.inputs()}
    return classifier.to_label(pool[~pool.isin(asked)], n)


def as_filed(pool: Sequence[Any] | pd.Series, column: Column) -> pd.Series:
    """Texts or paths, as a labels file gives them back."""
    if column == "text":
        return pd.Series([cell_text(text) for text in pool if isinstance(text, str)], dtype=object)
    if not all(isinstance(path, str | Path) for path in pool):
        raise InputError("a labels file names each drawing by its path, so the pool must hold paths")
    return pd.Series([Path(path).expanduser().resolve() for path in pool], dtype=object)


class Labelling:
    """One answer at a time. The file is the only record, and is read again for each step: others may write it too."""

    labels: list[str]  # of each row in the file, and empty for a skip

    def __init__(self, classifier: FewShotClassifier, pool: Sequence[Any], path: Path, column: Column) -> None:
        if classifier.classes_.dtype.kind != "U":
            raise InputError("a labels file holds text, so fit the classifier with strings for labels")
        self.pool, self.path, self.column = as_filed(pool, column), path, column
        self._given = self.classifier = copy(classifier)
        self.learnt = LabelsFile.blank(path, column).examples()
        self.refit()

    def file(self) -> LabelsFile:
        return (LabelsFile.read if self.path.exists() else LabelsFile.blank)(self.path, self.column)

    def answer(self, source: Any, label: str, likeliest: Sequence[str]) -> None:
        """An empty label passes the pick over."""
        row = source, label, *likeliest[:2]
        if label and not _is_read_back(LabelsFile.blank(self.path, self.column).with_rows([row])):
            raise InputError(f"A table would not give “{label}” back as a label. Choose another name.")
        self._write(self.file().with_rows([row]))

    def undo(self) -> tuple[Any, str]:
        """Takes the last row out of the file, and returns its input and label."""
        file = self.file()
        if not file.table.rows:
            raise InputError("There is nothing to undo.")
        self._write(file.without_last_row())
        return file.inputs()[-1], file.labels()[-1]

    def refit(self) -> None:
        """Only new rows are encoded, unless an earlier one has changed."""
        file = self.file()
        now, before = file.examples(), self.learnt
        known = len(before.inputs)
        if (now.inputs[:known], now.labels[:known]) == (before.inputs, before.labels):
            new = Examples(now.source, now.inputs[known:], now.labels[known:], now.names[known:], now.rows[known:], [])
            self.classifier = with_examples(self.classifier, [new])
        else:
            self.classifier = with_examples(self._given, [now])
        self.learnt, self.labels = now, file.labels()

    def picks(self, n: int) -> pd.DataFrame:
        return next_picks(self.classifier, self.pool, [self.file()], n)

    def _write(self, file: LabelsFile) -> None:
        file.write()
        self.labels = file.labels()


def _is_read_back(file: LabelsFile) -> bool:
    """`#N/A` is an error cell, and `['a']` a list."""
    try:
        return list(map(cell_text, file.examples().labels)) == file.labels()
    except FslError:
        return False
