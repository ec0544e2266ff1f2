"""The rivals in Table 1 of the global-class paper, on the episodes that the VAE meets."""

from collections.abc import Mapping
from dataclasses import replace

from torch import Tensor

from fsl_core.data.omniglot import load_omniglot
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.glyph_protocol import GlyphEpisodes
from fsl_core.experiments.vae.omniglot import Omniglot
from fsl_core.models.graph_network import standardised
from fsl_core.models.heads import PrototypicalHead
from fsl_core.models.rivals.glyph_network import GlyphNetwork
from fsl_core.recipes.rivals.omniglot import (
    RivalRecipe,
    four_layer_recipe,
    maml_recipe,
    statistician_recipe,
)
from fsl_core.runs.records import Outcome
from fsl_core.training.caching import once_for_these_weights

MATCHING, SHARP = "Matching Networks", "Matching Networks, cosine × 10 (ours)"
PROTOTYPICAL, GRAPH = "Prototypical Networks, four layers", "Graph Network"
MAML, STATISTICIAN = "MAML", "Neural Statistician"
NO_GRAPH = f"{GRAPH}'s vectors, nearest mean"
SHORT, NARROW = f"{STATISTICIAN}, short", f"{STATISTICIAN}, short, 2 latents"
SHORT_MAML, SMALL_STEPS = f"{MAML}, short", f"{MAML}, short, five steps of 0.1"


class RivalEpisodes(GlyphEpisodes[GlyphNetwork]):
    """A rival's own head, on its own vectors."""

    def measure(self, model: GlyphNetwork) -> Outcome:
        accuracy = self.accuracy(model.head, _vectors(model, self.split, self.redrawn), self.drawn())
        return Outcome({"accuracy": accuracy}, self.data_key())


class WithoutTheGraph(GlyphEpisodes[GlyphNetwork]):
    """The nearest mean, on the vectors that the Graph Network's first block reads."""

    def measure(self, model: GlyphNetwork) -> Outcome:
        vectors = _vectors(model, self.split, self.redrawn)
        accuracy = self.accuracy(PrototypicalHead(), standardised(vectors), self.drawn())
        return Outcome({"accuracy": accuracy}, self.data_key())


@once_for_these_weights(1)
def _vectors(model: GlyphNetwork, split: str, redrawn: bool) -> Tensor:
    return model.encode(load_omniglot(split, redrawn).drawings.flatten(0, 1))


def rival_recipes(omniglot: Omniglot, ways: int = 20) -> dict[str, RivalRecipe]:
    """Only MAML has a run for each number of ways."""
    recipes: dict[str, RivalRecipe] = {
        MATCHING: four_layer_recipe("matching"),
        SHARP: four_layer_recipe("sharp"),
        PROTOTYPICAL: four_layer_recipe("prototypical"),
        GRAPH: four_layer_recipe("graph"),
        MAML: maml_recipe(ways),
        STATISTICIAN: statistician_recipe(),
    }
    return {name: omniglot.scaled(recipe.changed(seed=omniglot.seed)) for name, recipe in recipes.items()}


def rival_rows(omniglot: Omniglot) -> list[Row]:
    rows = []
    for name in rival_recipes(omniglot):
        for ways, shots in omniglot.settings:
            recipe = rival_recipes(omniglot, ways)[name]
            test = RivalEpisodes(**omniglot.episodes(ways, shots), redrawn=recipe.redrawn)
            rows.append(Row("omniglot", name, test.setting, (recipe,), test))
    return rows


def graph_attempts(omniglot: Omniglot) -> list[Row]:
    """Does the graph add anything to its encoder?"""
    [row] = _validated(omniglot, {GRAPH: four_layer_recipe("graph")})
    return [row, replace(row, model=NO_GRAPH, protocol=WithoutTheGraph(**dict(row.protocol)))]


def _shortened[SomeRival: RivalRecipe](recipe: SomeRival) -> SomeRival:
    """A tenth of the steps."""
    steps = recipe.schedule.steps // 10
    return recipe.changed(schedule=recipe.schedule.changed(steps=steps, validate_every=steps // 2))


def statistician_attempts(omniglot: Omniglot) -> list[Row]:
    """Does z take what the context should hold? Two short runs differ only in its size."""
    recipe = statistician_recipe()
    short = _shortened(recipe)
    return _validated(omniglot, {STATISTICIAN: recipe, SHORT: short, NARROW: short.changed(latents=2)})


def maml_attempts(omniglot: Omniglot) -> list[Row]:
    """Are our three large inner steps at fault? Two short runs compare them with their paper's five small ones."""
    recipe = maml_recipe(20)
    short = _shortened(recipe)
    theirs = short.changed(inner_steps=5, inner_rate=0.1)
    return _validated(omniglot, {MAML: recipe, SHORT_MAML: short, SMALL_STEPS: theirs})


def _validated(omniglot: Omniglot, attempts: Mapping[str, RivalRecipe]) -> list[Row]:
    rows = []
    for name, recipe in attempts.items():
        test = RivalEpisodes(**omniglot.episodes(20, 1), redrawn=recipe.redrawn, split="validation")
        scaled = omniglot.scaled(recipe.changed(seed=omniglot.seed))
        rows.append(Row("omniglot-validation", name, test.setting, (scaled,), test))
    return rows
