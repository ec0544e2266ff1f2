"""The arguments of `fsl classify`, and every check of them that needs no model."""

import argparse
from enum import IntEnum
from pathlib import Path

from fsl_core.classifiers.files.outputs import check_output
from fsl_core.errors import InputError, SettingError

SAVED = ".safetensors"
_PICKS = 20
_EPILOG = """\
examples:
  fsl classify tickets.csv inbox.xlsx -o answers.csv
  fsl classify symbols/ unsorted/ -o answers.csv
  fsl classify tickets.csv --pool pile.csv --to-label round1.csv
  fsl classify tickets.csv --pool pile.csv --labels round1.csv --save desk.safetensors
  fsl classify desk.safetensors inbox.xlsx -o answers.csv

exit codes:
  0 done, 1 a download or the disk failed, 2 a bad argument, 3 an input cannot be used,
  4 with --strict, some queries have no answer, 130 interrupted"""


class Exit(IntEnum):
    FAILED = 1
    BAD_ARGUMENT = 2  # as argparse has it
    BAD_INPUT = 3
    UNANSWERED = 4
    INTERRUPTED = 130


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Learn classes from a few texts or drawings, check their labels, and answer queries."
    parser.usage = "%(prog)s EXAMPLES [QUERIES -o OUTPUT] [options]"
    parser.epilog, parser.formatter_class = _EPILOG, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("examples", type=_path, metavar="EXAMPLES", help="a table, a folder for each class, or a saved classifier")
    add("queries", type=_path, nargs="?", metavar="QUERIES", help="a table, a folder of images, or one image")
    add("-o", "--output", type=_path, help="the CSV of answers")
    add("--explain", type=_path, metavar="CSV", help="also write each answer's runner-up and nearest examples")
    add("--save", type=_path, metavar="FILE", help=f"write the classifier to a {SAVED} file")
    add("--strict", action="store_true", help="exit with 4 if a query has no answer")
    add("--head", help="kernel, mean, routing, gaussian or induction (default: the classifier's own)")
    add("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")

    add = parser.add_argument_group("labelling").add_argument
    add("--pool", type=_path, metavar="PATH", help="unlabelled texts or drawings, to learn from and to pick from")
    add("--to-label", type=_path, metavar="CSV", help="a new file for the picks that are most worth labelling")
    add("-n", "--picks", type=_count, metavar="N", help=f"how many (default: {_PICKS})")
    add("--labels", type=_path, nargs="+", action="extend", default=[], metavar="FILE", help="such files, filled in")

    add = parser.add_argument_group("texts").add_argument
    add("--text-column", default="text", metavar="NAME", help="default: text")
    add("--label-column", default="label", metavar="NAME", help="default: label")
    add("--encoding", type=_encoding, metavar="NAME", help="of files that are not Unicode, such as windows-1252")
    add("--encoder", metavar="NAME", help="a sentence-transformers model or its folder (default: from the examples)")
    add("--describe-by-labels", action="store_true", help="count each label's words as one more example")


def _path(typed: str) -> Path:
    if not typed:  # as an unset variable leaves it
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(typed).expanduser()


def _count(typed: str) -> int:
    if not typed.isdecimal() or not int(typed):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a whole number above zero")
    return int(typed)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError("name a code page, such as windows-1252 or shift_jis") from None
    return name


def is_saved(path: Path) -> bool:
    return path.suffix.lower() == SAVED


def check_arguments(options: argparse.Namespace) -> None:
    """Also fills in the defaults that had to be told from a choice."""
    _check_together(options)
    inputs = [options.examples, options.queries, options.pool, *options.labels]
    try:
        _check_outputs(options, inputs)
    except InputError as error:
        raise SettingError(str(error)) from None
    for path in filter(None, inputs):
        if not path.exists():
            raise InputError(f"{path} does not exist")
    options.picks, options.encoding = options.picks or _PICKS, options.encoding or ""


def _check_together(options: argparse.Namespace) -> None:
    saved = is_saved(options.examples)
    faults = {
        "QUERIES needs -o OUTPUT, the file for the answers": options.queries and not options.output,
        "-o, --explain and --strict need QUERIES, which comes right after EXAMPLES": not options.queries
        and (options.output or options.explain or options.strict),
        "--to-label needs a --pool to pick from": options.to_label and not options.pool,
        "--picks needs --to-label": options.picks and not options.to_label,
        "--text-column and --label-column name the same column": options.text_column == options.label_column
        and not saved,
        "a saved classifier keeps its head and descriptions. To change them, start from the examples": saved
        and (options.head or options.describe_by_labels),
        "a saved classifier uses --pool only for --to-label. To learn from a pool, start from the examples": saved
        and options.pool
        and not options.to_label,
    }
    for fault, found in faults.items():
        if found:
            raise SettingError(fault)


def _check_outputs(options: argparse.Namespace, inputs: list[Path | None]) -> None:
    outputs = {"--output": options.output, "--explain": options.explain, "--to-label": options.to_label}
    taken = list(inputs)
    for name, path in {**outputs, "--save": options.save}.items():
        if path:
            check_output(path, taken, name, ".csv" if name in outputs else SAVED)
            taken.append(path)
    if options.to_label and options.to_label.exists():
        raise InputError(f"{options.to_label} exists, and may hold labels. Give it to --labels, and name a new file.")
    for path, column in ((options.output, b"novelty"), (options.explain, b"similarity")):
        if path and path.is_file():
            with path.open("rb") as file:
                header = file.readline()
            if header and column not in header:
                raise InputError(f"{path} exists, and is not an earlier output. Delete it, or choose another name.")
