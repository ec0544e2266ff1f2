"""The files that a comparison leaves for a paper."""

from pathlib import Path

from fsl_core.classifiers.files.answers import write_answers
from fsl_core.classifiers.files.outputs import check_output
from fsl_core.errors import InputError
from fsl_core.experiments.comparison.compare import Comparison

_TABLES = ("classes", "scores", "leads")


def prepare_folder(folder: Path, examples: Path) -> None:
    """Fail now, and not after the training."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"output={str(folder)!r} must name a folder: {error.strerror}") from None
    for name in _TABLES:
        check_output(folder / f"{name}.csv", [examples])


def write_results(folder: Path, report: Comparison, reference: str) -> None:
    for name, frame in zip(_TABLES, (report.classes, report.frame, report.against(reference)), strict=True):
        write_answers(folder / f"{name}.csv", frame)
    for name, against in (("scores", None), ("leads", reference)):
        report.to_latex(folder / f"{name}.tex", against=against)
        figure = report.plot(folder / f"{name}.pdf", against=against)
        figure.savefig(folder / f"{name}.svg")
