"""Fit a classifier to a reader's files and answer their queries, in their own terms: files, rows and columns."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy

import pandas as pd

from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.files.answers import with_answers
from fsl_core.classifiers.files.formats.table import listed
from fsl_core.classifiers.files.inputs import Examples, Queries
from fsl_core.classifiers.files.labels import tidy_labels
from fsl_core.errors import InputError, LabelWarning, UnusableError


def fit_examples[Classifier: FewShotClassifier](
    classifier: Classifier, examples: Examples, pool: Queries | None = None
) -> Classifier:
    """`fit`, with errors that name the file and its row. A head that cannot learn from a pool goes without."""
    unlabelled = pool.sound().tolist() if pool and pool.inputs and classifier.head in ("kernel", "auto") else None
    with _naming([examples]):
        return classifier.fit(examples.inputs, examples.labels, unlabelled=unlabelled)


def with_examples[Classifier: FewShotClassifier](classifier: Classifier, parts: Sequence[Examples]) -> Classifier:
    """A copy that has learnt these too. A label that no eye could tell from a class joins that class."""
    inputs = [source for part in parts for source in part.inputs]
    if not inputs:
        return classifier
    labels, _ = _spelt_as_classes(classifier, parts)
    with _naming(parts):
        return copy(classifier).partial_fit(inputs, labels)


def label_notes(classifier: FewShotClassifier, parts: Sequence[Examples]) -> list[str]:
    """What `with_examples` makes of these labels. A slip of the keyboard shows up as a new class."""
    labels, notes = _spelt_as_classes(classifier, parts)
    new = sorted(set(labels) - set(map(str, classifier.classes_)))
    return [*notes, f"New classes: {listed(map(repr, new))}."] if new else notes if labels else []


def _spelt_as_classes(classifier: FewShotClassifier, parts: Sequence[Examples]) -> tuple[list[str], list[str]]:
    classes = list(map(str, classifier.classes_))
    tidy, notes = tidy_labels([*classes, *(label for part in parts for label in part.labels)])
    spelling = dict(zip(tidy, classes, strict=False))
    return [spelling.get(label, label) for label in tidy[len(classes) :]], notes


@contextmanager
def _naming(parts: Sequence[Examples]) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=LabelWarning):  # `Review` lists these by row
            yield
    except UnusableError as error:
        places = [f"{part.source}, row {row}" for part in parts for row in part.rows]
        if error.position is None or not places:  # a drawing's error names its file
            raise
        cause = str(error).replace(f" at position {error.position}", "")
        raise InputError(f"Cannot use {places[error.position]}: {cause}") from None
    except InputError as error:
        raise InputError(f"Cannot use {listed(part.source for part in parts)}: {error}") from None


def answer_queries(classifier: FewShotClassifier, queries: Queries) -> pd.DataFrame:
    """A row for each query, with an answer or a status, and with the query's own columns."""
    answers = classifier.answers(queries.sound()).reindex(range(len(queries.inputs)))
    answers.loc[list(queries.faults), "status"] = list(queries.faults.values())
    return with_answers(queries.columns, answers)


def explain_answers(
    classifier: FewShotClassifier, queries: Queries, answers: pd.DataFrame, names: Sequence[str] = (), n: int = 3
) -> pd.DataFrame:
    """The `n` nearest examples of each of these `answers` that has a label. `names` has each example's text or file."""
    lines = classifier.explain(queries.sound().loc[answers.index[answers.label.notna()]], n)
    asked = queries.columns.iloc[lines.index, :1].reset_index(drop=True)
    lines = lines.reset_index(drop=True)
    numbered = "number " + (lines.example + 1).astype(str)  # all that some saved classifiers know of an example
    named = lines.example.map(dict(enumerate(names))) if names else lines.get("example_text", numbered).fillna(numbered)
    return asked.join(lines.assign(example=named).drop(columns="example_text", errors="ignore"))
