"""Few-shot integration, Table 2 of the global-class paper: new classes compete with thousands of old ones."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fsl_core.data.episodes import Episodes, draw
from fsl_core.data.omniglot import DRAWERS, ROTATIONS, TRAINING_CLASSES, TRAINING_DRAWERS
from fsl_core.errors import SettingError
from fsl_core.experiments.episode_protocol import EpisodeFields
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.codes import GlyphModel, Part, codes_of, data_key, joined, means_of, placements_of
from fsl_core.experiments.vae.glyph_protocol import GlyphEpisodes, glyph_row
from fsl_core.experiments.vae.omniglot import VAE, WIDE, Omniglot, OmniglotEpisodes
from fsl_core.files import fingerprint
from fsl_core.models.class_mixture import Gaussian, class_scores, squared_distances
from fsl_core.models.heads import PrototypicalHead, cosine_to_means, cosines
from fsl_core.models.vae import GlobalClassVAE
from fsl_core.models.views import views_of_turns, whitening
from fsl_core.runs.records import Outcome
from fsl_core.training.scoring import Scorer, batches

ALL_CLASSES, PAPERS_CLASSES = TRAINING_CLASSES["train"], 2880
HELD_OUT = DRAWERS - TRAINING_DRAWERS  # the queries that a base class can give, and so a new class too
GLOBAL_PROTOTYPES, NEAREST = "Global prototypes", "Nearest mean (ours)"
MEANS = "Global-class VAE, class means"  # the baseline's rule on the encoder of the shipped VAE
FITTED, WHITENED, PLACED = "Eight views, bonus (ours)", "+ whitening (ours)", "+ size and position (ours)"
METRICS = "novel", "base", "both"
GROWTH: tuple[int, ...] = 20, 80, 160, 320, 640
_RIDGE = 0.01  # of the whitening

RuleName = Literal["Eq. 14", "Eq. 14, wide start", "nearest mean", "eight views", "whitened", "placed", "prototypes"]
RULES: dict[str, RuleName] = {
    VAE: "Eq. 14",
    WIDE: "Eq. 14, wide start",
    MEANS: "prototypes",
    GLOBAL_PROTOTYPES: "prototypes",
    NEAREST: "nearest mean",
    FITTED: "eight views",
    WHITENED: "whitened",
    PLACED: "placed",
}
ON_ALL_CLASSES = VAE, GLOBAL_PROTOTYPES


class Rule(NamedTuple):
    vectors: Callable[[Part], Tensor]
    old: Callable[[Tensor], Tensor]  # queries to their scores for the base classes
    new: Scorer


class Contest(NamedTuple):
    """Each `[episodes, (novel, base), queries]`."""

    lead: Tensor  # the best new class's score, less the best old one's
    right: Tensor  # whether the best class of the query's own kind is its class

    def accuracy(self, bonus: float = 0.0) -> Tensor:
        """`[episodes, (novel, base)]` in percent, with `bonus` added to every new class's score."""
        own_kind_wins = (self.lead + bonus > 0) == torch.tensor([[True], [False]])
        return 100 * (self.right & own_kind_wins).double().mean(-1)


def class_order() -> Tensor:
    """The training classes, shuffled once by character. A smaller base set is the first of these."""
    characters = np.arange(ALL_CLASSES // ROTATIONS)
    shuffled = torch.from_numpy(draw(np.random.default_rng(0), characters, len(characters)))
    return (ROTATIONS * shuffled[:, None] + torch.arange(ROTATIONS)).flatten()


def make_rule(name: RuleName, model: GlyphModel, kept: Tensor) -> Rule:
    """How to score queries when the base classes are those in `kept`."""
    if name == "prototypes":
        return _nearest(model, means_of(model, "seen drawers").mean(1)[kept])
    if name in ("whitened", "placed"):
        return _whitened(model, kept, placed=name == "placed")
    if not isinstance(model, GlobalClassVAE):
        raise SettingError(f"rule={name!r} needs the learnt classes of a VAE")
    base = Gaussian(*(part[kept] for part in model.base))
    if name == "Eq. 14" or name == "Eq. 14, wide start":
        return Rule(
            partial(codes_of, model),
            lambda queries: class_scores(Gaussian.from_codes(queries).mean, base),
            partial(model.classify, inference=name, base=base),
        )
    if name == "eight views":  # the mixture already holds each base class under every turn and mirror
        views = model.class_means.unflatten(0, (-1, ALL_CLASSES // ROTATIONS, ROTATIONS)).transpose(0, 1)
        count = views.shape[1] * ROTATIONS
        centres = joined(views_of_turns(views), count)[kept]
        return Rule(lambda part: means_of(model, part, count), lambda x: cosines(x, centres), cosine_to_means)
    return _nearest(model, base.mean)


def _nearest(model: GlyphModel, centres: Tensor) -> Rule:
    return Rule(partial(means_of, model), lambda x: -squared_distances(x, centres), PrototypicalHead())


def _whitened(model: GlyphModel, kept: Tensor, placed: bool) -> Rule:
    def described(part: Part) -> Tensor:
        views = means_of(model, part, 8)
        return torch.cat([views, placements_of(part).to(views)], dim=-1) if placed else views

    seen = described("seen drawers")[kept]
    centre, matrix = seen.mean((0, 1)), whitening((seen - seen.mean(1, keepdim=True)).flatten(0, 1), _RIDGE)
    centres = (seen.mean(1) - centre) @ matrix
    return Rule(lambda part: (described(part) - centre) @ matrix, lambda x: cosines(x, centres), cosine_to_means)


def contest(rule: Rule, part: Part, episodes: Episodes, kept: Tensor, asked: Tensor) -> Contest:
    """Eq. 16 on each episode's novel queries, and on the held-out drawings of its `asked` base classes."""
    novel = rule.vectors(part).flatten(0, 1)
    vectors = torch.cat([novel, rule.vectors("held-out drawers").flatten(0, 1)])
    base_rows = len(novel) + (HELD_OUT * asked[..., None] + torch.arange(HELD_OUT)).flatten(1)
    queries = torch.cat([episodes.queries, base_rows], dim=1)
    answers = torch.stack([episodes.query_labels, asked.repeat_interleave(HELD_OUT, dim=1)], dim=1)

    # A query's best old class is the same in every episode.
    used, position = queries.unique(return_inverse=True)
    old = [rule.old(vectors[rows]).max(-1) for rows in used.split(512)]
    old_score, old_class = (torch.cat(parts).cpu()[position].view_as(answers) for parts in zip(*old, strict=True))
    mixed = Episodes(episodes.support, episodes.support_labels, queries, answers.flatten(1), episodes.ways)
    new = [rule.new(*batch).max(-1) for batch in batches(vectors, mixed)]
    new_score, new_class = (torch.cat(parts).cpu().view_as(answers) for parts in zip(*new, strict=True))
    return Contest(new_score - old_score, torch.stack([new_class[:, 0], kept[old_class[:, 1]]], dim=1) == answers)


class Integration(GlyphEpisodes[GlyphModel]):
    base_classes: int
    rule: RuleName

    @property
    def setting(self) -> str:
        return f"{super().setting}, {self.base_classes} base classes"

    @property
    def has_bonus(self) -> bool:
        return self.rule in ("eight views", "whitened", "placed")

    def data_key(self) -> str:
        return fingerprint(super().data_key(), data_key("held-out drawers", self.redrawn))

    def check(self) -> None:
        super().check()
        if self.has_bonus:
            if not ALL_CLASSES / 2 <= self.base_classes <= ALL_CLASSES - self.ways:
                raise SettingError("the bonus is fitted on training classes that the test leaves out")
            GlyphEpisodes.check(self.changed(split="validation"))

    def contest(self, model: GlyphModel, kept: Tensor, askable: Tensor) -> Contest:
        random = np.random.default_rng([self.seed, 1])
        asked = np.stack([draw(random, askable.numpy(), self.ways) for _ in range(self.episodes)])
        return contest(make_rule(self.rule, model, kept), self.split, self.drawn(), kept, torch.from_numpy(asked))

    def fitted_bonus(self, model: GlyphModel) -> float:
        """The best on validation characters, against as many base classes, asking only those left out of the test."""
        order, trial = class_order(), self.changed(split="validation")
        result = trial.contest(model, order[-self.base_classes :], order[self.base_classes :])
        return max((step / 100 for step in range(61)), key=lambda bonus: result.accuracy(bonus).mean().item())

    def measure(self, model: GlyphModel) -> Outcome:
        self.check_images(model)
        kept, bonus = class_order()[: self.base_classes], self.fitted_bonus(model) if self.has_bonus else 0
        result = self.contest(model, kept, kept)
        novel, base = result.accuracy(bonus).T
        scores = dict(zip(METRICS, (novel, base, (novel + base) / 2), strict=True))
        values = {metric: score.round(decimals=2).tolist() for metric, score in scores.items()}
        return Outcome({**values, "bonus": [bonus]}, self.data_key())


def _rows(table: str, omniglot: Omniglot, name: str, fields: EpisodeFields, base_classes: int) -> list[Row]:
    test = Integration(**fields, base_classes=base_classes, rule=RULES[name])
    recipes = omniglot.prototypes(test.shots) if name == GLOBAL_PROTOTYPES else omniglot.vaes
    aside = name == MEANS or (name == GLOBAL_PROTOTYPES and base_classes != PAPERS_CLASSES)
    every_seed = table == "integration" and not aside
    return [glyph_row(table, name, test.setting, recipes[: None if every_seed else 1], test, x) for x in METRICS]


def integration_rows(omniglot: Omniglot, names: Sequence[str], base_classes: int = PAPERS_CLASSES) -> list[Row]:
    return [
        row
        for setting in omniglot.settings
        for name in names
        for row in _rows("integration", omniglot, name, omniglot.episodes(*setting, HELD_OUT), base_classes)
    ]


def growth_rows(omniglot: Omniglot, shots: int = 1) -> list[Row]:
    """More and more classes added at once. Each point scores about as many queries."""
    return [
        row
        for name in (VAE, GLOBAL_PROTOTYPES, PLACED)
        for ways in omniglot.sized(GROWTH, smoke=GROWTH[:2])
        for fields in [omniglot.episodes(ways, shots, HELD_OUT, count=6400 // ways)]
        for row in _rows("integration-growth", omniglot, name, fields, PAPERS_CLASSES)
    ]


def start_rows(omniglot: Omniglot) -> list[Row]:
    """What chooses the start of Eq. 14: one shot on the validation characters, alone and among the old classes."""
    rows, recipes = [], omniglot.vaes[:1]
    for name in (VAE, WIDE):
        alone = OmniglotEpisodes(**omniglot.episodes(20, 1), split="validation", exact=False, narrow=name == VAE)
        fields = omniglot.episodes(20, 1, HELD_OUT)
        among = Integration(**fields, split="validation", base_classes=PAPERS_CLASSES, rule=RULES[name])
        rows.append(glyph_row("omniglot-start", name, alone.setting, recipes, alone))
        rows += [glyph_row("omniglot-start", name, among.setting, recipes, among, metric) for metric in METRICS]
    return rows
