"""What the chapters on a reader's texts and drawings both show: doubtful labels, and the answers."""

import pandas as pd

from fsl_core.book.chapter import say, show_verbatim
from fsl_core.classifiers.files.answers import status_counts, write_answers
from fsl_core.classifiers.files.inputs import Examples, Queries
from fsl_core.classifiers.files.samples import OwnFiles
from fsl_core.classifiers.review import Review


def show_notes(*parts: Examples | Queries) -> None:
    if notes := [note for part in parts for note in part.notes]:
        show_verbatim(pd.DataFrame({"About your files": notes}))


def show_suspects(review: Review) -> None:
    show_verbatim(review.suspects(), if_empty=review.all_clear("None."))
    if len(conflicts := review.conflicts()):
        say("**These examples are the same, but have different labels.** Up to 100 are listed.")
        show_verbatim(conflicts.head(100))


def deliver_answers(answers: pd.DataFrame, asked: Queries, files: OwnFiles, temporary: bool) -> None:
    """Write them, count their statuses, and show the first ten. A `temporary` file's path is not worth printing."""
    if files.queries:
        write_answers(files.output, answers)
        print(f"Wrote {len(answers):,} rows to {'a temporary file' if temporary else files.output}")
        show_verbatim(status_counts(answers, asked.places))
    show_verbatim(answers.head(10).astype(object).fillna(""), if_empty="You gave no queries.")
