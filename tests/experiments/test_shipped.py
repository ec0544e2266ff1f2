"""The shipped records are complete, reach the book's figures, and still agree with the code."""

import shutil

import numpy as np
import pytest

import fsl_core
from fsl_core.experiments import catalogue
from fsl_core.experiments.catalogue import book_jobs, book_rows, shipped_models
from fsl_core.experiments.class_makers import ClassMaker
from fsl_core.experiments.classifiers.loop import Picking, PoolGain, Strays
from fsl_core.experiments.classifiers.texts import OwnTexts
from fsl_core.experiments.report import Report
from fsl_core.experiments.vae.generation import Judged
from fsl_core.recipes.cosine_network import CosineRecipe, cosine_recipe
from fsl_core.recipes.glyphs import GlyphRecipe
from fsl_core.recipes.heads import LEARNING_RATES
from fsl_core.recipes.intents import intent_recipe
from fsl_core.recipes.vae import vae_recipe
from fsl_core.runs import Runs
from fsl_core.runs.provenance import first_steps
from fsl_core.runs.store import SHIPPED, WEIGHTS, run_name
from fsl_core.runs.trainer import expected_seconds, expected_time

ACCURACY_TOLERANCE = 0.1  # points: a few near-ties may fall the other way on another processor
SILHOUETTE_TOLERANCE = 0.001
SAMPLE_TOLERANCE = 1  # one pixel that falls the other way changes the rest of a sample
PRECISION_FACTOR = 5  # the text classifier has another precision on other processors
CALIBRATION_TOLERANCE = 0.01  # which also moves queries between bins

TextProtocol = OwnTexts | Picking | PoolGain | Strays
JOBS = book_jobs()
FIRST_SEEDS = list(dict.fromkeys(row.recipes[0] for row in book_rows() if row.recipes and row.table != "tuning"))


@pytest.fixture(scope="module")
def results():
    return fsl_core.results()


def one_of_each_kind():
    """Nearly all of Part I's jobs. Of the slower ones, the first that takes each path through the code."""
    kinds = {}
    for recipe, protocol in JOBS:
        fields = dict(protocol)
        sampling = fields.get("sampling")
        if "others" in fields or "mpnet" in fields.get("encoder", "") or (sampling and sampling.candidates > 1):
            continue  # weights that are not shipped, or minutes of work
        if fields.get("told") is False or (fields.get("rule") == "prototypes" and recipe == vae_recipe()):
            continue  # slow, and the same code runs for the told TF-IDF and for the Prototypical baselines
        slow = isinstance(recipe, GlyphRecipe | CosineRecipe) or isinstance(protocol, TextProtocol | ClassMaker)
        paths = [fields.get(name) for name in ("rule", "exact", "narrow", "views", "comparison", "centres", "head")]
        paths += [fields.get("maker")]
        kinds.setdefault(
            (recipe, type(protocol), bool(sampling), *paths) if slow else (recipe, protocol), (recipe, protocol)
        )
    return kinds.values()


def test_time_is_estimated_from_the_most_similar_run():
    for recipe in FIRST_SEEDS:
        assert expected_seconds(recipe) == pytest.approx(Runs().record(recipe).origin.seconds), run_name(recipe)


def test_a_pace_from_a_gpu_is_not_passed_off_as_a_cpus():
    on_cpu, on_gpu = vae_recipe().changed(seed=7), cosine_recipe().changed(seed=7)
    assert expected_time([on_cpu]).endswith("min on one core") and "one core" not in expected_time([on_gpu])
    assert expected_time([on_cpu, on_gpu]) == f"{expected_time([on_cpu])}, and {expected_time([on_gpu])}"


def test_results_has_the_documented_shape(results):
    assert list(results) == ["table", "model", "setting", "metric", "value", "ci95", "seeds", "published", "run"]
    assert {"arsc", "arsc-ablation", "intents-zh", "intents-en", "omniglot"} <= set(results.table)
    assert {"integration", "generation", "omniglot-ablation", "within-alphabet", "own-texts"} <= set(results.table)
    assert results.value.notna().all() and not results.duplicated(["table", "model", "setting", "metric"]).any()
    assert results.published.notna().sum() == 7 + 6 + 28 + 24  # Tables 2 and 4 of one paper, 1 and 2 of the other


@pytest.mark.parametrize(
    ("table", "model", "setting", "least"),
    [
        ("intents-en", "Induction Network", "5-way 5-shot", 94),
        ("omniglot", "Global-class VAE", "20-way 1-shot", 96.7),
        ("omniglot", "Eight views (ours)", "20-way 1-shot", 97.2),
        ("generation", "Half the spread, best of 8 (ours)", "20-way 1-shot", 90),
        ("generation", "Half the spread, best of 8 (ours)", "20-way 5-shot", 95),
        ("arsc", "Induction Network", "redrawn supports", 83),
        ("arsc", "Slot-aware, random start (ours)", "fixed supports", 84),
    ],
)
def test_the_recipes_reach_their_targets(table, model, setting, least):
    samples = Report(Runs(), book_rows(table)).samples(model, setting)
    assert samples.mean() >= least
    assert table == "arsc" or samples[0].mean() >= least  # the shipped weights are the first seed's


def test_the_package_holds_exactly_the_books_records_and_its_models():
    runs = Runs()
    assert {runs.stored(*job).path for job in JOBS} == set(SHIPPED.glob("*/scores/*"))
    weights = list(SHIPPED.glob(f"*/{WEIGHTS}"))
    assert {path.parent.name for path in weights} == set(map(run_name, shipped_models()))
    assert sum(path.stat().st_size for path in weights) < 40e6


def test_shipping_again_changes_nothing_but_drops_what_is_unused(tmp_path, monkeypatch):
    copy = shutil.copytree(SHIPPED, tmp_path / "shipped")
    (copy / "untrained/scores/unused.json").write_text("{}")
    monkeypatch.setattr(catalogue, "SHIPPED", copy)
    catalogue.ship()
    assert {path.relative_to(copy): path.read_bytes() for path in copy.rglob("*.*")} == {
        path.relative_to(SHIPPED): path.read_bytes() for path in SHIPPED.rglob("*.*")
    }


def test_each_head_has_the_rate_that_won_on_validation(results):
    tuning = results[results.table == "tuning"]
    best = tuning.loc[tuning.groupby("model").value.idxmax()]
    assert dict(zip(best.model, best.setting, strict=True)) == {
        head: f"rate {rate}" for head, rate in LEARNING_RATES.items()
    }


RESCORED = [job for job in one_of_each_kind() if job[0] in [*shipped_models(), None]]


def headline_jobs():
    """The first job of each kind of shipped model, and of the untrained baselines."""
    firsts = {}
    for recipe, protocol in RESCORED:
        if not isinstance(recipe, CosineRecipe) and not isinstance(protocol, TextProtocol):  # which take minutes
            firsts.setdefault(recipe and recipe.name, (recipe, protocol))
    return set(firsts.values())


HEADLINES = headline_jobs()


@pytest.mark.benchmark_data
@pytest.mark.parametrize(
    ("recipe", "headline"),
    [
        pytest.param(recipe, first, id=f"{run_name(recipe)}, {first}", marks=[] if first else pytest.mark.slow)
        for recipe, first in dict.fromkeys((job[0], job in HEADLINES) for job in RESCORED)
    ],
)
def test_scoring_again_gives_the_record(recipe, headline):
    stored, again = Runs(), Runs("evaluation", "cpu")
    for job in (job for job in RESCORED if job[0] == recipe and (job in HEADLINES) == headline):
        old, new = stored.score(*job), again.score(*job)
        assert (old.source, new.source) == ("stored", "scored now")
        assert new.record.origin.data == old.record.origin.data
        for metric, values in old.record.values.items():
            if metric not in ("map", "class", "tasks", "bonus"):  # t-SNE differs between processors
                tolerance = ACCURACY_TOLERANCE if np.max(values) > 1 else SILHOUETTE_TOLERANCE
                tolerance = SAMPLE_TOLERANCE if isinstance(job[1], Judged) else tolerance
                tolerance *= PRECISION_FACTOR if isinstance(job[1], TextProtocol) else 1
                tolerance = CALIBRATION_TOLERANCE if metric == "calibration error" else tolerance
                assert np.mean(new.record.values[metric]) == pytest.approx(np.mean(values), abs=tolerance), job[1]


def variants_marked_slow():
    """The first recipe of each model on each data set always runs, and so does each whose weights are shipped."""
    firsts = {recipe.name: recipe for recipe in reversed(FIRST_SEEDS)}
    quick = {*firsts.values(), *shipped_models()}
    return [pytest.param(recipe, marks=[] if recipe in quick else pytest.mark.slow) for recipe in FIRST_SEEDS]


@pytest.mark.benchmark_data
@pytest.mark.parametrize("recipe", variants_marked_slow(), ids=run_name)
def test_a_recipes_first_steps_still_give_the_stored_losses_and_effects(recipe):
    now, record = first_steps(recipe), Runs().record(recipe)
    assert record.first_effects and now.repeats(record), (now, record.first_losses, record.first_effects)


def ascending(optimiser):
    for group in optimiser.param_groups:
        group["maximize"] = True


def twice_as_fast(optimiser):
    optimiser.param_groups[-1]["lr"] *= 2


@pytest.mark.benchmark_data
@pytest.mark.parametrize("recipe", [intent_recipe(), vae_recipe()], ids=run_name)
@pytest.mark.parametrize("fault", [lambda optimiser: setattr(optimiser, "step", list), ascending, twice_as_fast])
def test_the_first_steps_see_a_broken_optimiser(recipe, fault, monkeypatch):
    sound = type(recipe).task

    def broken(*arguments):
        task = sound(*arguments)
        fault(task.optimiser)
        return task

    monkeypatch.setattr(type(recipe), "task", broken)
    assert not first_steps(recipe).repeats(Runs().record(recipe))
