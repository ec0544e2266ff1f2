"""The `fsl` command. Each action imports what it needs, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from fsl_core.errors import FslError


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        options.action(options)
    except FslError as error:
        sys.exit(f"fsl: {error}")
    except KeyboardInterrupt:
        sys.exit("fsl: stopped. The same command resumes any training from its last checkpoint.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fsl", description="Build the book, or rerun its experiments.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    book = commands.add_parser("book", help="execute the chapters and render them to DIR/html")
    book.add_argument("folder", nargs="?", type=Path, default=Path("_build"), metavar="DIR", help="default: _build")
    book.add_argument("--recompute", choices=["nothing", "evaluation", "training"], default="nothing")
    book.add_argument("--update", action="store_true", help="also store the outputs in the checkout's notebooks")
    book.set_defaults(action=_book)

    reproduce = commands.add_parser("reproduce", help="train and score tables from scratch, into your own runs folder")
    reproduce.add_argument("tables", nargs="*", metavar="TABLE", help="as in results(); default: all")
    reproduce.add_argument("--again", action="store_true", help="also repeat the runs that you have finished")
    reproduce.set_defaults(action=_reproduce)

    for command in (book, reproduce):
        command.add_argument("--budget", choices=["smoke", "book", "paper"], default="book")
        command.add_argument("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")

    ship = commands.add_parser("ship", help="for contributors: make your finished runs the package's records")
    ship.set_defaults(action=_ship)
    return parser


def _book(options: argparse.Namespace) -> None:
    try:
        from fsl_core.book import build
    except ModuleNotFoundError as error:
        raise FslError(f"building the book needs {error.name}: install this package with its [book] extra") from error
    settings = {"recompute": options.recompute, "budget": options.budget, "device": options.device}
    print(f"Open {build(options.folder, settings, options.update)}")


def _reproduce(options: argparse.Namespace) -> None:
    from fsl_core.experiments.catalogue import book_rows, results
    from fsl_core.experiments.tables import KEY, tabulate
    from fsl_core.runs import Runs

    runs = Runs("training", options.device, skip_finished=not options.again)
    table = tabulate(runs, book_rows(*options.tables, budget=options.budget))
    table = table.merge(results()[[*KEY, "value"]].rename(columns={"value": "book"}), how="left", on=KEY)
    print(table[[*KEY, "value", "ci95", "book", "published", "source"]].round(2).to_string(index=False, na_rep=""))
    print(f"The runs are in {runs.own}")


def _ship(options: argparse.Namespace) -> None:
    from fsl_core.experiments.catalogue import ship

    ship()
