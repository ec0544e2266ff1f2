"""Every table of the book, and what the package ships for them."""

import shutil
from functools import cache
from pathlib import Path

import pandas as pd

from fsl_core.config import Budget
from fsl_core.errors import SettingError
from fsl_core.experiments.class_makers import maker_rows
from fsl_core.experiments.classifiers.loop import loop_rows
from fsl_core.experiments.classifiers.scans import scan_rows
from fsl_core.experiments.classifiers.texts import own_text_rows
from fsl_core.experiments.induction.arsc import Arsc
from fsl_core.experiments.induction.separability import map_jobs
from fsl_core.experiments.induction.tables import part_one_rows
from fsl_core.experiments.intents import Intents
from fsl_core.experiments.report import Report
from fsl_core.experiments.rivals.cosine_network import cosine_attempts, cosine_rows
from fsl_core.experiments.rivals.generation import picture_job
from fsl_core.experiments.rivals.tables import rerun_rows
from fsl_core.experiments.tables import COLUMNS, Row, score_rows, tabulate
from fsl_core.experiments.vae import beyond
from fsl_core.experiments.vae.latent_space import latent_map_job
from fsl_core.experiments.vae.omniglot import Omniglot
from fsl_core.experiments.vae.tables import part_two_rows
from fsl_core.recipes.cosine_network import cosine_recipe
from fsl_core.recipes.prototypes import prototype_recipe
from fsl_core.recipes.vae import vae_recipe
from fsl_core.runs import Runs
from fsl_core.runs.records import Job, Recipe
from fsl_core.runs.store import SHIPPED, TRAINING, WEIGHTS, run_name
from fsl_core.runs.trainer import expected_seconds


def book_rows(*tables: str, budget: Budget = "book") -> list[Row]:
    """The rows of the named tables, or of all."""
    english, arsc, omniglot = Intents("clinc150", budget), Arsc(budget), Omniglot(budget)
    rows = [
        *part_one_rows(english, arsc),
        *part_two_rows(omniglot),
        *rerun_rows(omniglot, arsc),
        *cosine_rows(omniglot),
        *cosine_attempts(omniglot),
        *maker_rows(english, omniglot),
        *own_text_rows(english),
        *loop_rows(english),
        *scan_rows(omniglot),
    ]
    known = list(dict.fromkeys(row.table for row in rows))
    if unknown := [table for table in tables if table not in known]:
        raise SettingError(f"there is no table {unknown[0]!r}: choose from {', '.join(known)}")
    return [row for row in rows if row.table in (tables or known)]


def book_jobs() -> list[Job]:
    pictures = [*map_jobs(Intents()).values(), latent_map_job(Omniglot()), picture_job(Omniglot())]
    return list(dict.fromkeys([*(job for row in book_rows() for job in row.jobs), *pictures]))


def shipped_models() -> list[Recipe]:
    """The runs whose weights are in the package."""
    text = [Intents().recipe("induction"), Intents().recipe("relation")]
    prototypes = [prototype_recipe(1), prototype_recipe(5), Omniglot().judge]
    return [*text, vae_recipe(), *prototypes, beyond.background_recipe(Omniglot()), cosine_recipe()]


@cache
def shipped_table(name: str) -> Report:
    return Report(Runs(device="cpu"), book_rows(name))


def results() -> pd.DataFrame:
    """The shipped results: table, model, setting, metric, value, ci95, seeds, published and run."""
    rows = book_rows()
    return tabulate(rows, score_rows(Runs(device="cpu"), rows))[COLUMNS]


def recorded_minutes(*tables: str, on_a_gpu: bool) -> float:
    """How long the shipped runs behind these tables took to train and score, on CPUs or else on a GPU."""
    runs, jobs = Runs(device="cpu"), {job for row in book_rows(*tables) for job in row.jobs}
    origins = [runs.record(recipe).origin for recipe in {recipe for recipe, _ in jobs} if recipe]
    origins += [runs.score(*job).record.origin for job in jobs]
    return sum(origin.seconds for origin in origins if origin.on_a_gpu == on_a_gpu) / 60


def paper_budget_hours(*tables: str) -> float:
    """An estimate of the training alone."""
    return sum(map(expected_seconds, {x for row in book_rows(*tables, budget="paper") for x in row.recipes})) / 3600


def ship() -> None:
    """Make the package's records the book's, preferring runs that are finished in the reader's folder."""
    own, either = Runs("training", "cpu", skip_finished=True), Runs(device="cpu")
    by_run: dict[Recipe | None, list[Job]] = {}
    for job in book_jobs():
        by_run.setdefault(job[0], []).append(job)
    files: dict[Path, Path] = {}
    for recipe, jobs in by_run.items():
        runs = own if recipe and own.has_weights(recipe) else either
        scores = [runs.score(*job).path for job in jobs]
        files |= {SHIPPED / run_name(recipe) / "scores" / path.name: path for path in scores}
        names = [TRAINING, WEIGHTS] if recipe in shipped_models() else [TRAINING] if recipe else []
        source = own.store.folder(recipe) if runs is own else SHIPPED / run_name(recipe)
        files |= {SHIPPED / run_name(recipe) / name: source / name for name in names}
    contents = {target: source.read_bytes() for target, source in files.items()}
    shutil.rmtree(SHIPPED, ignore_errors=True)
    for target, content in contents.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
