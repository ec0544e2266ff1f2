"""Figures 1 to 3 of the global-class paper, measured: a separately trained classifier judges the samples."""

from typing import Literal, TypedDict

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor

from fsl_core.data.episodes import draw
from fsl_core.data.omniglot import DRAWERS
from fsl_core.data.pixels import binarised, to_pixels
from fsl_core.errors import SettingError
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.codes import Part, codes_of, data_key, drawings_of
from fsl_core.experiments.vae.glyph_protocol import GlyphProtocol, glyph_row
from fsl_core.experiments.vae.omniglot import VAE, NearestMean, Omniglot
from fsl_core.models.class_mixture import squared_distances
from fsl_core.models.pixel_encoder import PixelEncoder
from fsl_core.models.vae import BEST_OF_EIGHT, GlobalClassVAE, Inference, Sampling
from fsl_core.recipes.prototypes import PrototypeRecipe
from fsl_core.runs.records import Outcome, Recipe
from fsl_core.training.caching import once_for_these_weights

SAMPLES, REFERENCES = 3, 10  # for each class: what is judged, and the drawings that it is judged against
REAL, CENTRED, CHOSEN = "Real drawings", "No spread (ours)", "Half the spread, best of 8 (ours)"
IDEAS = {
    "As in the paper": Sampling(),
    "Temperature 0.8": Sampling(temperature=0.8),
    "Half the spread": Sampling(spread=0.5),
    "No spread": Sampling(spread=0),
    "No spread, temperature 0.8": Sampling(spread=0, temperature=0.8),
    "Half the spread, best of 8": BEST_OF_EIGHT,
    "No spread, temperature 0.8, best of 8": Sampling(spread=0, temperature=0.8, candidates=8),
}
FEW_SHOT_METRICS = "accuracy", "diversity", "distance from supports"
ZERO_SHOT_METRICS = "accuracy", "diversity", "distance from other rows", "distance from training"
Centres = Literal["real", "prior", "learnt spread"]
IMAGINED: dict[str, Centres] = {REAL: "real", VAE: "prior", "Centres with the learnt spread (ours)": "learnt spread"}


@once_for_these_weights(3)
def judged_drawings(judge: PixelEncoder, part: Part, drawers: int = DRAWERS) -> Tensor:
    """Real drawings in the judge's space, `[classes, drawers, latents]`. They are thresholded, as samples are."""
    drawings = drawings_of(part, judge.redrawn)[:, :drawers]
    return judge.means(binarised(to_pixels(drawings.flatten(0, 1)))[:, 0]).view(*drawings.shape[:2], -1).cpu()


def spread_within(points: Tensor) -> Tensor:
    """The mean distance between the points of each class: `[classes, points, d]` to `[classes]`."""
    count = points.shape[1]
    return torch.cdist(points, points).sum((1, 2)) / (count * (count - 1))


def recognised(samples: Tensor, references: Tensor, episodes: Tensor) -> Tensor:
    """For each episode's classes, the percentage of their samples that lie nearest their own references' mean."""
    nearest = [squared_distances(samples[row].flatten(0, 1), references[row].mean(1)).argmin(-1) for row in episodes]
    answers = torch.arange(episodes.shape[1]).repeat_interleave(samples.shape[1])
    return 100 * (torch.stack(nearest) == answers).double().mean(1)


class Judged(GlyphProtocol[tuple[GlobalClassVAE, PixelEncoder]]):
    """Each class is drawn once. Episodes then choose which classes the judge must tell apart."""

    judge: PrototypeRecipe
    split: Literal["test", "validation"]
    classes: PositiveInt  # at most
    ways: PositiveInt
    episodes: PositiveInt
    seed: NonNegativeInt

    def companions(self) -> tuple[Recipe, ...]:
        return (self.judge,)

    def data_key(self) -> str:
        return data_key(self.split, self.redrawn)

    def check(self) -> None:
        if self.ways > (count := len(drawings_of(self.split, self.redrawn)[: self.classes])):
            raise SettingError(f"ways={self.ways} is impossible: only {count} classes are drawn")

    def dealt(self) -> tuple[Tensor, Tensor, Tensor]:
        """Class and drawer numbers that shuffle each class's drawings, and the classes of each episode."""
        random, total = np.random.default_rng(self.seed), len(drawings_of(self.split, self.redrawn))
        classes = draw(random, np.arange(total), self.classes)
        drawers = random.random((len(classes), DRAWERS)).argsort()
        episodes = np.stack([draw(random, np.arange(len(classes)), self.ways) for _ in range(self.episodes)])
        return torch.from_numpy(classes[:, None]), torch.from_numpy(drawers), torch.from_numpy(episodes)

    def outcome(self, accuracy: Tensor, episodes: Tensor, against_real: dict[str, tuple[Tensor, Tensor]]) -> Outcome:
        """Each distance is a percentage of its mean for real drawings."""
        ratios = {name: 100 * ours[episodes].mean(1) / real.mean() for name, (ours, real) in against_real.items()}
        values = {"accuracy": accuracy, **ratios}
        return Outcome({name: x.double().round(decimals=1).tolist() for name, x in values.items()}, self.data_key())


class FewShotGeneration(Judged):
    shots: PositiveInt
    inference: Inference
    sampling: Sampling | None  # None puts more real drawings in place of samples

    def check(self) -> None:
        if self.shots > (most := DRAWERS - SAMPLES - REFERENCES):
            raise SettingError(f"shots={self.shots} is impossible: the judge leaves {most} of each class's drawings")
        super().check()

    def measure(self, model: tuple[GlobalClassVAE, PixelEncoder]) -> Outcome:
        self.check_images(*model)
        (vae, judge), (classes, drawers, episodes) = model, self.dealt()
        drawings = judged_drawings(judge, self.split)[classes, drawers]
        supports, (real, references) = drawings[:, : self.shots], judges_share(drawings)
        samples = real
        if self.sampling:
            codes = codes_of(vae, self.split)[classes, drawers[:, : self.shots]]
            centres = vae.centres(codes, self.inference)
            samples = judge.means(vae.generate(centres, SAMPLES, self.seed, self.sampling)).cpu()

        def from_supports(points: Tensor) -> Tensor:
            return torch.cdist(points, supports).amin(-1).mean(-1)

        measures = dict(zip(FEW_SHOT_METRICS[1:], (spread_within, from_supports), strict=True))
        distances = {name: (measure(samples), measure(real)) for name, measure in measures.items()}
        return self.outcome(recognised(samples, references, episodes), episodes, distances)


class ZeroShotGeneration(Judged):
    """A row's samples are judged against more samples of the same row."""

    centres: Centres

    def measure(self, model: tuple[GlobalClassVAE, PixelEncoder]) -> Outcome:
        self.check_images(*model)
        (vae, judge), (classes, drawers, episodes) = model, self.dealt()
        real = rows = judged_drawings(judge, self.split)[classes, drawers[:, : SAMPLES + REFERENCES]]
        if self.centres != "real":
            centres = vae.imagined_centres(len(real), self.seed, learnt_spread=self.centres == "learnt spread")
            rows = judge.means(vae.generate(centres, SAMPLES + REFERENCES, self.seed)).cpu()
        training = judged_drawings(judge, "seen drawers", min(REFERENCES, self.classes // 20)).mean(1)

        def from_rows(points: Tensor) -> Tensor:
            return torch.cdist(points.mean(1), points.mean(1)).sum(-1) / (len(points) - 1)

        def from_training(points: Tensor) -> Tensor:
            return torch.cdist(points.mean(1), training).amin(-1)

        measures = dict(zip(ZERO_SHOT_METRICS[1:], (spread_within, from_rows, from_training), strict=True))
        distances = {name: (measure(rows), measure(real)) for name, measure in measures.items()}
        return self.outcome(recognised(*judges_share(rows), episodes), episodes, distances)


def judges_share(drawings: Tensor) -> tuple[Tensor, Tensor]:
    """From the end of each class's drawings: those to judge, and the references."""
    return drawings[:, -SAMPLES - REFERENCES : -REFERENCES], drawings[:, -REFERENCES:]


class JudgedFields(TypedDict):
    version: int
    judge: PrototypeRecipe
    split: Literal["test", "validation"]
    classes: int
    ways: int
    episodes: int
    seed: int


def judged_fields(omniglot: Omniglot, ways: int, split: Literal["test", "validation"], classes: int) -> JudgedFields:
    classes, episodes = omniglot.sized((classes, 1000), smoke=(max(20, ways), 2))
    judge, seed = omniglot.judge, omniglot.episode_seed
    return JudgedFields(version=1, judge=judge, split=split, classes=classes, ways=ways, episodes=episodes, seed=seed)


def generation_rows(omniglot: Omniglot, ways: int = 20) -> list[Row]:
    rows = []
    for shots in omniglot.shots:
        for name, sampling in {REAL: None, VAE: Sampling(), CENTRED: IDEAS["No spread"], CHOSEN: BEST_OF_EIGHT}.items():
            inference: Inference = "Eq. 14" if name == VAE else "closed form"
            fields = judged_fields(omniglot, ways, "test", classes=1692)
            test = FewShotGeneration(**fields, shots=shots, inference=inference, sampling=sampling)
            recipes, setting = omniglot.vaes[: None if sampling else 1], f"{ways}-way {shots}-shot"
            rows += [glyph_row("generation", name, setting, recipes, test, metric) for metric in FEW_SHOT_METRICS]
    return rows


def judge_row(omniglot: Omniglot) -> Row:
    """How well the judge classifies real drawings."""
    test = NearestMean(**omniglot.episodes(20, 5))
    return glyph_row("judge", "The judge of samples", test.setting, (omniglot.judge,), test)


def zero_shot_rows(omniglot: Omniglot, ways: int = 20) -> list[Row]:
    rows = []
    for name, centres in IMAGINED.items():
        test = ZeroShotGeneration(**judged_fields(omniglot, ways, "test", classes=400), centres=centres)
        recipes = omniglot.vaes[: 1 if name == REAL else None]
        rows += [
            glyph_row("generation", name, f"{ways}-way 0-shot", recipes, test, metric) for metric in ZERO_SHOT_METRICS
        ]
    return rows


def sampling_idea_rows(omniglot: Omniglot) -> list[Row]:
    fields = judged_fields(omniglot, 20, "validation", classes=688)
    tests = {
        name: FewShotGeneration(**fields, shots=1, inference="closed form", sampling=sampling)
        for name, sampling in IDEAS.items()
    }
    return [
        glyph_row("generation-ideas", name, "20-way 1-shot", omniglot.vaes[:1], test, metric)
        for name, test in tests.items()
        for metric in FEW_SHOT_METRICS
    ]
