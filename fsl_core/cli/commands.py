"""The `fsl` command. Each action imports what it needs, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from fsl_core.cli.classify import classify
from fsl_core.cli.classify_options import add_arguments
from fsl_core.errors import FslError


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        options.action(options)
    except (FslError, OSError) as error:
        sys.exit(f"fsl: {error}")
    except KeyboardInterrupt:
        sys.exit("fsl: stopped. The same command resumes any training from its last checkpoint.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fsl", description="Classify your own data, build the book, or rerun it.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    own = commands.add_parser("classify", help="learn classes from your texts or drawings, and answer queries")
    add_arguments(own)
    own.set_defaults(action=classify)

    book = commands.add_parser("book", help="execute the chapters and render them to DIR/html")
    book.add_argument("folder", nargs="?", type=Path, default=Path("_build"), metavar="DIR", help="default: _build")
    book.add_argument("--recompute", choices=["nothing", "evaluation", "training", "unfinished"], default="nothing")
    book.add_argument("--update", action="store_true", help="also store the outputs in the checkout's notebooks")
    book.set_defaults(action=_book)

    reproduce = commands.add_parser("reproduce", help="train and score tables from scratch, into your own runs folder")
    reproduce.add_argument("tables", nargs="*", metavar="TABLE", help="as in results(); default: all")
    reproduce.add_argument("--again", action="store_true", help="also repeat the runs that you have finished")
    where = reproduce.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, default=1, metavar="N", help="runs at once, over the cores or the GPUs")
    where.add_argument("--scheduler", metavar="ADDRESS", help="send the runs to this Dask scheduler's workers")
    reproduce.set_defaults(action=_reproduce)

    check = commands.add_parser("check-gpu", help="check CUDA against the CPU, and time both models on each")
    check.add_argument("--device", default="cuda", help="cuda (default) or cuda:N")
    check.set_defaults(action=_check_gpu)

    for command in (book, reproduce):
        command.add_argument("--budget", choices=["smoke", "book", "paper"], default="book")
        command.add_argument("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")

    ship = commands.add_parser("ship", help="for contributors: make your finished runs the package's records")
    ship.set_defaults(action=_ship)
    return parser


def _book(options: argparse.Namespace) -> None:
    try:
        from fsl_core.book.build import build
    except ModuleNotFoundError as error:
        raise FslError(f"building the book needs {error.name}: install this package with its [book] extra") from error
    settings = {"recompute": options.recompute, "budget": options.budget, "device": options.device}
    print(f"Open {build(options.folder, settings, options.update)}")


def _reproduce(options: argparse.Namespace) -> None:
    from fsl_core.experiments.catalogue import book_rows, results
    from fsl_core.experiments.tables import KEY, score_rows, tabulate
    from fsl_core.runs.scheduling import reproduce
    from fsl_core.runs.workers import Cluster, Processes, ThisProcess, Workers

    rows = book_rows(*options.tables, budget=options.budget)
    workers: Workers
    if options.scheduler:
        workers = Cluster(options.scheduler, options.device)
    else:
        workers = ThisProcess(options.device) if options.jobs == 1 else Processes(options.jobs, options.device)
    runs = reproduce([job for row in rows for job in row.jobs], workers, options.again)
    table = tabulate(rows, score_rows(runs, rows))
    table = table.merge(results()[[*KEY, "value"]].rename(columns={"value": "book"}), how="left", on=KEY)
    print(table[[*KEY, "value", "ci95", "book", "published", "source"]].round(2).to_string(index=False, na_rep=""))
    print(f"The runs are in {runs.own}")


def _check_gpu(options: argparse.Namespace) -> None:
    from fsl_core.cli.gpu_check import MIXED_TOLERANCE, TOLERANCE, disagreements, mixed_disagreement, timings
    from fsl_core.hardware import resolve_device

    device = resolve_device(options.device)
    errors = disagreements(device)
    print(errors.to_string(float_format="{:.1e}".format, header=False), flush=True)
    if not (errors <= TOLERANCE).all():
        raise FslError(f"{device} and the CPU differ by more than {TOLERANCE} of a result's length")
    if not (mixed := mixed_disagreement(device)) <= MIXED_TOLERANCE:
        raise FslError(f"in mixed precision, the gradient on {device} is off by {mixed:.2f} of its length")
    print(f"Induction Network, gradient as in training: {mixed:.1e}")
    print(f"{device} agrees with the CPU.\n\n{timings(device).to_string(float_format='{:.1f}'.format)}")


def _ship(options: argparse.Namespace) -> None:
    from fsl_core.experiments.catalogue import ship

    ship()
