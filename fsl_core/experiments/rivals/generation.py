"""The Neural Statistician's samples, before the judge of the VAE's."""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from fsl_core.data.omniglot import DRAWERS
from fsl_core.data.own_drawings import own_drawings
from fsl_core.data.pixels import binarised
from fsl_core.experiments.rivals.omniglot import STATISTICIAN, rival_recipes
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.codes import drawings_of
from fsl_core.experiments.vae.generation import (
    REFERENCES,
    SAMPLES,
    Judged,
    judged_drawings,
    judged_fields,
    judges_share,
    recognised,
    spread_within,
)
from fsl_core.experiments.vae.omniglot import Omniglot
from fsl_core.models.pixel_encoder import PixelEncoder
from fsl_core.models.rivals.neural_statistician import NeuralStatistician
from fsl_core.runs.records import Job, Outcome, Protocol

LIKELIEST = f"{STATISTICIAN}, likeliest pixels"
METRICS = "accuracy", "diversity"


class StatisticianGeneration(Judged):
    """As the VAE's `FewShotGeneration`, with the same supports, references and episodes."""

    shots: Annotated[int, Field(ge=1, le=DRAWERS - SAMPLES - REFERENCES)]
    likeliest: bool  # ink each pixel whose chance is over a half, and do not sample it

    def measure(self, model: tuple[NeuralStatistician, PixelEncoder]) -> Outcome:  # type: ignore[override]
        (statistician, judge), (classes, drawers, episodes) = model, self.dealt()
        given = drawings_of(self.split, self.redrawn)[classes, drawers[:, : self.shots]]
        chances = statistician.generate(given, SAMPLES, self.seed).cpu()
        noise = torch.Generator().manual_seed(self.seed + 1)  # not that of `generate`
        samples = judge.means(binarised(chances) if self.likeliest else chances.bernoulli(generator=noise)).cpu()
        real, references = judges_share(judged_drawings(judge, self.split)[classes, drawers])
        diversity = {"diversity": (spread_within(samples), spread_within(real))}
        return self.outcome(recognised(samples, references, episodes), episodes, diversity)


class StatisticianPictures(Protocol[NeuralStatistician]):
    """For a figure: each pixel's chance of ink, in new images of our own characters from one drawing of each."""

    characters: PositiveInt
    samples: PositiveInt

    def examples(self) -> Tensor:
        return own_drawings(hands=1)[: self.characters]

    def measure(self, model: NeuralStatistician) -> Outcome:
        chances = model.generate(self.examples(), self.samples, seed=0)
        return Outcome({"percent": (100 * chances).round().int().tolist()}, "")


def statistician_rows(omniglot: Omniglot, ways: int = 20) -> list[Row]:
    rows, recipes = [], (rival_recipes(omniglot)[STATISTICIAN],)
    for shots in omniglot.shots:
        for name in (STATISTICIAN, LIKELIEST):
            fields = judged_fields(omniglot, ways, "test", classes=1692)
            test = StatisticianGeneration(**fields, shots=shots, likeliest=name == LIKELIEST)
            rows += [Row("generation", name, f"{ways}-way {shots}-shot", recipes, test, x) for x in METRICS]
    return rows


def picture_job(omniglot: Omniglot) -> Job:
    return rival_recipes(omniglot)[STATISTICIAN], StatisticianPictures(version=1, characters=4, samples=6)
