"""Whether a file may be written. This is asked before the slow work, and not after it."""

import os
from collections.abc import Iterable
from pathlib import Path

from fsl_core.errors import InputError


def check_output(output: Path, others: Iterable[Path | None], name: str = "output", suffix: str = ".csv") -> None:
    """`name` is the parameter that gave `output`, and `others` are the files that it must not replace."""
    given = f"{name}={str(output)!r}"
    if output.suffix.lower() != suffix or output.is_dir():
        raise InputError(f"{given} must name a {suffix} file")
    if any(other and _same_file(output, other) for other in others):
        raise InputError(f"{given} is one of the inputs, or another output. Choose another name.")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{given} cannot be written: {folder} is not a folder that you may write to")


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
