"""The clock, and what a comparison reports."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Race(NamedTuple):
    work: str
    against: str
    ours: float  # seconds
    theirs: float
    check: str  # what both sides were seen to share
    unfinished: bool = False  # the other side was stopped, so the ratio is a lower bound


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """In processor time, which other programs on the machine barely change."""
    began = time.process_time()
    result = work()
    return result, time.process_time() - began


def typical(work: Callable[[], Any], repeats: int = 3) -> float:
    return statistics.median(timed(work)[1] for _ in range(repeats))


def in_turns(*sides: Callable[[], Any], repeats: int = 3) -> list[float]:
    """Each side's median. They take turns, so that a busy minute slows them all."""
    rounds = [[timed(side)[1] for side in sides] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def require(holds: object, check: str) -> str:
    if not holds:
        raise SystemExit(f"The two sides differ, so their times mean nothing. {check}")
    return check
