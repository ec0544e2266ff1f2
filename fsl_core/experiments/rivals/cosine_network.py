"""Our own best Omniglot model."""

from typing import Literal

from torch import Tensor

from fsl_core.data.omniglot import ROTATIONS, load_omniglot
from fsl_core.experiments.episode_protocol import EpisodeProtocol
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.codes import joined
from fsl_core.experiments.vae.omniglot import Omniglot
from fsl_core.models.cosine_network import CosineNetwork, paired
from fsl_core.models.heads import cosine_to_means
from fsl_core.models.views import views_of_turns
from fsl_core.recipes.cosine_network import CosineRecipe, both_kinds, both_kinds_key, cosine_recipe
from fsl_core.runs.records import Outcome
from fsl_core.training.caching import once_for_these_weights

Split = Literal["test", "validation"]
Views = Literal[1, 8]
ONE_VIEW, COSINE = "Cosine network, one view (ours)", "Cosine network, eight views (ours)"
REDRAWN_ONLY = "Cosine network, eight views, redrawn only (ours)"
READINGS: dict[str, tuple[Views, bool]] = {ONE_VIEW: (1, True), COSINE: (8, True), REDRAWN_ONLY: (8, False)}
EPISODES = 3000


class CosineEpisodes(EpisodeProtocol[CosineNetwork]):
    """Each query goes to the class whose mean vector makes the least angle with its own."""

    split: Split
    views: Views
    resized: bool  # show the resized image too, and not the redrawn one twice

    def data_key(self) -> str:
        return both_kinds_key(self.split)

    def classes(self) -> tuple[Tensor, tuple[str, ...]]:
        glyphs = load_omniglot(self.split)
        return glyphs.labels, glyphs.classes

    def measure(self, model: CosineNetwork) -> Outcome:
        vectors = joined(_views(model, self.split, self.resized), self.views).flatten(0, 1)
        return Outcome({"accuracy": self.accuracy(cosine_to_means, vectors, self.drawn())}, self.data_key())


@once_for_these_weights(4)
def _views(model: CosineNetwork, split: Split, resized: bool) -> Tensor:
    pairs = paired(*(kind[::ROTATIONS] for kind in both_kinds(split)[: 1 + resized]))
    return views_of_turns(model.eight_views(pairs.flatten(0, 1)).unflatten(0, pairs.shape[:2]))


def cosine_recipes(omniglot: Omniglot) -> tuple[CosineRecipe, ...]:
    return omniglot.repeated(omniglot.scaled(cosine_recipe().changed(seed=omniglot.seed)))


def cosine_rows(omniglot: Omniglot) -> list[Row]:
    rows = []
    for name, (views, resized) in READINGS.items():
        for setting in omniglot.settings:
            fields = omniglot.episodes(*setting, count=EPISODES)
            test = CosineEpisodes(**fields, split="test", views=views, resized=resized)
            rows.append(Row("omniglot", name, test.setting, cosine_recipes(omniglot), test))
    return rows


def cosine_attempts(omniglot: Omniglot) -> list[Row]:
    """How the recipe was chosen: a first try, and one change to it at a time. The last is the book's."""
    chosen = cosine_recipe().changed(seed=omniglot.seed)
    first = chosen.changed(batch=320, redrawn_only=64)
    attempts = {
        "Cosine network, batches of 320": first,
        "Cosine network, sharpness 10": first.changed(sharpness=10),
        "Cosine network, more distortion": first.changed(distortion=1.7),
        "Cosine network, a third wider": first.changed(widths=(64, 128, 128, 256)),
        "Cosine network, batches of 800": chosen,
    }
    test = CosineEpisodes(**omniglot.episodes(20, 1, count=EPISODES), split="validation", views=8, resized=True)
    return [Row("omniglot-validation", name, test.setting, (omniglot.scaled(x),), test) for name, x in attempts.items()]
