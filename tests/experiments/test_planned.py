"""The rows that wait for their runs are well formed, and can be run."""

import pytest

from fsl_core.experiments.catalogue import book_rows
from fsl_core.experiments.planned import PLANNED
from fsl_core.experiments.report import Report
from fsl_core.experiments.vae.controls import encoder_rows
from fsl_core.experiments.vae.omniglot import Omniglot
from fsl_core.runs import Runs


def test_no_planned_row_is_shipped_whole():
    shipped = set(book_rows())
    assert all(row not in shipped or row.table in ("arsc-ladder", "encoders") for row in book_rows(PLANNED))


def test_each_image_encoder_sees_as_many_images():
    recipes = [row.recipes[0] for row in encoder_rows(Omniglot())]
    assert len(set(recipes)) == 4 and len({recipe.schedule.steps * recipe.batch for recipe in recipes}) == 1


@pytest.mark.slow
@pytest.mark.benchmark_data
def test_every_planned_row_runs_on_the_smoke_budget():
    assert Report(Runs("training", "cpu"), book_rows(PLANNED, budget="smoke")).frame.value.notna().all()
