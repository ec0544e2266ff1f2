"""The benchmarks' stored timings, and from them what each method costs to train on one machine."""

import json
from typing import Any, NamedTuple

from fsl_core.book.build import SOURCES
from fsl_core.experiments.induction.arsc import Arsc
from fsl_core.experiments.rivals.tables import timed_rows
from fsl_core.experiments.vae.omniglot import Omniglot


def speed(*names: str) -> list[dict[str, Any]]:
    """The stored lines of these benchmarks, each with its benchmark's name and hardware."""
    records = {name: json.loads((SOURCES / f"book/speed/{name}.json").read_bytes()) for name in names}
    return [{**line, "name": name, "hardware": x["hardware"]} for name, x in records.items() for line in x["lines"]]


class Costs(NamedTuple):
    hardware: str
    minutes: dict[str, float]  # for each model: the time of a step, times the steps of the book's recipe


def training_costs(table: str) -> Costs:
    lines = [line for line in speed("rivals") if line["table"] == table]
    steps = {row.model: row.recipes[0].schedule.steps for row in timed_rows(Omniglot(), Arsc()) if row.table == table}
    return Costs(lines[0]["hardware"], {line["model"]: line["seconds"] * steps[line["model"]] / 60 for line in lines})
