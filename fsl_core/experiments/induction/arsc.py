"""Sentiment on ARSC: Tables 2 and 4 of Induction Networks."""

from dataclasses import dataclass
from typing import get_args

from fsl_core.config import Budget
from fsl_core.experiments.induction.support_blind import Rule, SupportBlind
from fsl_core.experiments.intents import Intents
from fsl_core.experiments.plan import Plan
from fsl_core.experiments.tables import Row
from fsl_core.recipes.arsc import ArscRecipe, arsc_recipe
from fsl_core.recipes.arsc_tasks import FIXED_SHOTS, ArscTasks, Supports
from fsl_core.recipes.heads import MODELS, SLOT_HEADS, HeadName, ablations
from fsl_core.recipes.text import TextRecipe

SLOT_AWARE, SLOT_AWARE_SIMILAR = "Slot-aware, random start (ours)", "Slot-aware, similarity start (ours)"
ALWAYS_POSITIVE, TF_IDF = "Always positive", "TF-IDF, never sees the support"
UNTOLD, AT_THE_PRIOR = "TF-IDF, not told the threshold", "TF-IDF, cut at the prior"
UNTOLD_AT_THE_PRIOR = "TF-IDF, not told, cut at the prior"
_BLIND: dict[str, Rule] = {
    ALWAYS_POSITIVE: {"rule": "always positive"},
    TF_IDF: {"rule": "tf-idf"},
    UNTOLD: {"rule": "tf-idf", "told": False},
    AT_THE_PRIOR: {"rule": "tf-idf", "cut": "prior"},
    UNTOLD_AT_THE_PRIOR: {"rule": "tf-idf", "told": False, "cut": "prior"},
}
SETTINGS: dict[Supports, str] = {
    "fixed": "fixed supports",
    "swapped": "classes swapped",
    "redrawn": "redrawn supports",
}
VALIDATION = "validation"


@dataclass(frozen=True)
class Arsc(Plan):
    """The sentiment experiments. The defaults give the book's tables."""

    budget: Budget = "book"
    seed: int = 0
    episode_seed: int = 0
    shots: int = FIXED_SHOTS  # of the redrawn supports
    iterations: int = 3
    word_vectors: str = ""

    def recipes(self, head: HeadName, iterations: int | None = None) -> tuple[ArscRecipe, ...]:
        book = arsc_recipe(head)
        recipe = book.changed(
            seed=self.seed,
            iterations=(iterations or self.iterations) if head in ("induction", *SLOT_HEADS) else book.iterations,
            word_vectors=self.word_vectors or book.word_vectors,
        )
        return self.repeated(self.scaled(recipe))

    def rows(self) -> list[Row]:
        rows = []
        for supports in get_args(Supports):
            test, setting = self.test(supports), SETTINGS[supports]
            for metric in ("accuracy", "balanced accuracy"):
                for model, rule in _BLIND.items():
                    rows.append(Row("arsc", model, setting, (), SupportBlind(**dict(test), **rule), metric))
                models: dict[str, HeadName] = {**MODELS, SLOT_AWARE_SIMILAR: "slots", SLOT_AWARE: "random-slots"}
                for model, head in models.items():
                    rows.append(Row("arsc", model, setting, self.recipes(head), test, metric))
        return rows

    def ablation_rows(self, iterations: int = 5) -> list[Row]:
        return [
            Row("arsc-ablation", model, setting, self.recipes(*variant), self.test(supports))
            for supports, setting in SETTINGS.items()
            if supports != "swapped"
            for model, variant in ablations(iterations).items()
        ]

    def test(self, supports: Supports) -> ArscTasks:
        redrawn = supports == "redrawn"
        return ArscTasks(
            version=1,
            supports=supports,
            shots=self.shots if redrawn else FIXED_SHOTS,
            draws=self.sized(100, smoke=2) if redrawn else 1,
            seed=self.episode_seed,
            most_queries=self.sized(None, smoke=20),
        )

    def validation(self) -> ArscTasks:
        return self.test("redrawn").changed(split="validation")

    def every_split(self) -> dict[str, ArscTasks]:
        """For a choice between recipes: the validation tasks decide it, and the test tasks show what it cost."""
        return {VALIDATION: self.validation(), **{SETTINGS[name]: self.test(name) for name in ("redrawn", "fixed")}}


def as_written[SomeText: TextRecipe](plan: Arsc | Intents, recipe: SomeText) -> tuple[SomeText, ...]:
    """The seeds of a recipe that is itself what a row tests, so that the paper's budget must leave it alone."""
    return plan.repeated(plan.sized(recipe, recipe.for_smoke()).changed(seed=plan.seed))
