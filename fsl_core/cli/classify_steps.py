"""The steps of the two chapters on a reader's own data. The report goes to stdout, and progress to stderr.

What only drawings need is imported where it is used, so that texts do not wait for it.
"""

import re
import sys
from argparse import Namespace
from pathlib import Path
from textwrap import indent

import pandas as pd

from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.files.answers import status_counts, write_answers
from fsl_core.classifiers.files.inputs import Examples, Queries
from fsl_core.classifiers.files.labels_file import Column, LabelsFile
from fsl_core.classifiers.files.tables import read_examples, read_queries
from fsl_core.classifiers.labelling import as_filed, next_picks
from fsl_core.classifiers.on_files import answer_queries, explain_answers, fit_examples, label_notes, with_examples
from fsl_core.classifiers.review import Review, counted
from fsl_core.classifiers.storage import saved_kind
from fsl_core.classifiers.text.descriptions import Descriptions
from fsl_core.classifiers.texts import AUTO, TextClassifier
from fsl_core.cli.classify_options import is_saved
from fsl_core.errors import SettingError

_SHOWN, _WIDEST = 10, 60  # rows of a table in the report, and characters of a cell


def run(options: Namespace) -> int:
    """Returns how many queries have no answer. Every file is read before anything is fitted."""
    column = _column(options)
    given = None if is_saved(options.examples) else _read_examples(options, column)
    asked, pool = (_read_queries(path, options, column) for path in (options.queries, options.pool))
    files = [LabelsFile.read(path, column, options.encoding) for path in options.labels]
    later = [file.examples() for file in files]
    notes = [note for part in filter(None, [given, *later, asked, pool]) for note in part.notes]
    _report(*notes)

    classifier = _fitted(options, column, given, pool) if given else _loaded(options, column)
    for file, part in zip(files, later, strict=True):
        _report(f"{file.path.name}: {len(part.labels):,} of {counted(len(file.table.rows), 'row')} labelled.")
    _report(*(new for new in label_notes(classifier, later) if not any(new in note for note in notes)))
    classifier = with_examples(classifier, later)
    if given and options.pool:
        remark = "" if classifier.head_ == "kernel" else " Only --head kernel learns from a pool."
        _report(f"Learnt from {classifier.n_unlabelled_:,} unlabelled, of {len(pool.inputs):,} in the pool.{remark}")
    names = _reviewed(Review.of(classifier, given, *later)) if given else []

    if options.save:
        classifier.save(options.save)
        _report(f"Saved the classifier to {options.save}")
    if options.to_label:
        _progress(f"Picking from {options.pool}")
        picks = next_picks(classifier, as_filed(pool.sound(), column), files, options.picks)
        _write_picks(picks, LabelsFile.blank(options.to_label, column))
    return _answer(classifier, asked, names, options) if options.queries else 0


def _column(options: Namespace) -> Column:
    source = options.examples
    if not (saved_kind(source) == "GlyphClassifier" if is_saved(source) else source.is_dir()):
        return "text"
    columns = options.text_column, options.label_column
    if options.encoder or options.describe_by_labels or columns != ("text", "label"):
        raise SettingError(f"{source} is for drawings, which have no columns, --encoder or --describe-by-labels")
    return "file"


def _read_examples(options: Namespace, column: Column) -> Examples:
    if column == "file":
        from fsl_core.classifiers.files.folders import read_example_folders

        return read_example_folders(options.examples)
    return read_examples(options.examples, options.text_column, options.label_column, options.encoding)


def _read_queries(path: Path | None, options: Namespace, column: Column) -> Queries:
    if path is None:
        return Queries.none()
    if column == "file":
        from fsl_core.classifiers.files.folders import read_query_folder

        return read_query_folder(path)
    return read_queries(path, options.text_column, options.encoding)


def _fitted(options: Namespace, column: Column, given: Examples, pool: Queries) -> FewShotClassifier:
    unlabelled = f", with {len(pool.inputs):,} unlabelled" if pool.inputs else ""
    _progress(f"Fitting {len(given.inputs):,} examples{unlabelled}")
    if column == "file":
        from fsl_core.classifiers.glyphs import GlyphClassifier

        return fit_examples(GlyphClassifier(options.device, head=options.head or "auto"), given, pool)
    descriptions: Descriptions = "labels" if options.describe_by_labels else None
    classifier = TextClassifier(options.encoder or AUTO, options.head or "kernel", descriptions, options.device)
    return fit_examples(classifier, given, pool)


def _loaded(options: Namespace, column: Column) -> FewShotClassifier:
    _progress(f"Loading {options.examples}")
    if column == "file":
        from fsl_core.classifiers.glyphs import GlyphClassifier

        return GlyphClassifier.load(options.examples, options.device)
    return TextClassifier.load(options.examples, options.device, options.encoder)


def _reviewed(review: Review) -> list[str]:
    """Reports on the examples, and returns their names."""
    if encoder := getattr(review.classifier, "encoder_", None):
        _report(f"Encoder: {encoder}")
    _report(review.summary())
    _report_table("Classes that were confused", review.confusions())
    _report_table("Labels that look wrong", review.suspects())
    _report_table("The same example with different labels", review.conflicts())
    return review.examples.example.tolist()


def _write_picks(picks: pd.DataFrame, file: LabelsFile) -> None:
    if picks.empty:
        _report(f"Nothing in the pool is left to label, so {file.path} was not written.")
        return
    rows = picks.assign(answer="")[["input", "answer", "label", "runner_up"]]
    file.with_rows(rows.itertuples(index=False)).write()
    _report(f"Wrote {counted(len(picks), 'pick')} to {file.path}. Fill in its label column, and add it to --labels.")


def _answer(classifier: FewShotClassifier, asked: Queries, names: list[str], options: Namespace) -> int:
    _progress(f"Answering {options.queries}")
    answers = answer_queries(classifier, asked)
    write_answers(options.output, answers)
    _report_table(f"Wrote {len(answers):,} rows to {options.output}", status_counts(answers, asked.places))
    if options.explain:
        _progress("Explaining the answers")
        write_answers(options.explain, explain_answers(classifier, asked, answers, names))
        _report(f"Wrote their nearest examples to {options.explain}")
    return int(answers.label.isna().sum())


def _report(*lines: str) -> None:
    for line in lines:
        print(line, flush=True)


def _report_table(title: str, table: pd.DataFrame) -> None:
    if len(table):
        shown = table.head(_SHOWN).map(_printable)
        lines = shown.to_string(index=False, float_format="{:.2f}".format, max_colwidth=_WIDEST)
        _report(f"{title}:", indent(lines, "    "))


def _printable(cell: object) -> object:
    """A terminal obeys the control characters in a text."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell) if isinstance(cell, str) else cell


def _progress(step: str) -> None:
    print(f"{step}...", file=sys.stderr, flush=True)
