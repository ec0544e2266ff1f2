"""ARSC: Amazon reviews (Blitzer et al. 2007) as the two-class tasks of Yu et al. (2018).

A task is a product domain and a star threshold, such as `books.t4`. Label 1 is positive and 0 is negative.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from fsl_core.data.download import fetch, reading
from fsl_core.data.texts import LabelledTexts

THRESHOLDS = ("t2", "t4", "t5")
VALIDATION_DOMAINS = ("music", "video")


@dataclass(frozen=True)
class HeldOutTask:
    queries: LabelledTexts  # the .test file
    pool: LabelledTexts  # the .dev file less every query, to draw supports from
    support: LabelledTexts | None  # the benchmark's fixed ten, which only target tasks have


@cache
def load_arsc_targets() -> dict[str, HeldOutTask]:
    """The 12 test tasks."""
    return _held_out(_domains()[1], excluded=(), fixed_support=True)


@cache
def load_arsc_validation() -> dict[str, HeldOutTask]:
    """Six tasks from two source domains that training never sees."""
    return _held_out(VALIDATION_DOMAINS, excluded=_queries(load_arsc_targets()), fixed_support=False)


@cache
def load_arsc_training() -> dict[str, LabelledTexts]:
    """The `.train` files of the other source domains, less every review that a held-out task asks about."""
    sources = [domain for domain in _domains()[0] if domain not in VALIDATION_DOMAINS]
    excluded = _queries(load_arsc_targets()) | _queries(load_arsc_validation())
    return {task: _read(path, excluded) for task, path in _files(sources, "train").items()}


def _domains() -> tuple[list[str], list[str]]:
    listed, targets = (
        path.read_text("utf-8").split() for path in fetch("arsc/workspace.filtered.list", "arsc/workspace.target.list")
    )
    return [domain for domain in listed if domain not in targets], targets


def _files(domains: Collection[str], part: str) -> dict[str, Path]:
    tasks = [f"{domain}.{threshold}" for domain in domains for threshold in THRESHOLDS]
    return dict(zip(tasks, fetch(*(f"arsc/{task}.{part}" for task in tasks)), strict=True))


def _read(path: Path, excluded: Collection[str] = ()) -> LabelledTexts:
    with reading(path):
        rows = [line.rsplit("\t", 1) for line in path.read_text("utf-8").split("\n") if line]
        texts, labels = zip(*((text, int(int(label) > 0)) for text, label in rows if text not in excluded), strict=True)
    return LabelledTexts(texts, torch.tensor(labels), (f"{path.stem} negative", f"{path.stem} positive"))


def _queries(tasks: dict[str, HeldOutTask]) -> set[str]:
    return {text for task in tasks.values() for text in task.queries.texts}


def _held_out(domains: Collection[str], excluded: Collection[str], fixed_support: bool) -> dict[str, HeldOutTask]:
    pools, supports = _files(domains, "dev"), _files(domains, "train") if fixed_support else {}
    tasks = {}
    for name, path in _files(domains, "test").items():
        queries = _read(path, excluded)
        pool = _read(pools[name], {*excluded, *queries.texts})
        tasks[name] = HeldOutTask(queries, pool, _read(supports[name]) if supports else None)
    return tasks
