"""What matters more, the encoder or the head? The BiLSTM against a pretrained transformer, under two heads."""

from dataclasses import replace

from fsl_core.experiments.induction.arsc import SETTINGS, Arsc, as_written
from fsl_core.experiments.intents import IntentEpisodes, Intents
from fsl_core.experiments.tables import Row
from fsl_core.recipes.arsc import ArscRecipe, arsc_recipe
from fsl_core.recipes.heads import HeadName
from fsl_core.recipes.intents import intent_recipe
from fsl_core.recipes.text import ENGLISH, TextRecipe

TABLE, IDEAS_TABLE = "encoders", "arsc-ideas"
BILSTM, FROZEN, FINE_TUNED = "BiLSTM", "MiniLM, frozen (ours)", "MiniLM, fine-tuned (ours)"
HEADS: dict[str, HeadName] = {"Induction": "induction", "Prototypical": "prototypical"}
ARSC_FIXED, ARSC_REDRAWN = (f"ARSC, {SETTINGS[supports]}" for supports in ("fixed", "redrawn"))
CLINC = "CLINC150, 10-way 5-shot"
PLAIN, LONGER_TEXTS, LONGER_TRAINING = "Fine-tuned MiniLM", "Twice the tokens", "Three times the episodes"
SLOWER_HEAD, ALL_IDEAS = "A tenth of the head's rate", "All three"
_RATE = 8e-5


def model_name(encoder: str, head: str) -> str:
    return f"{head} head on {encoder}"


def with_each_encoder[SomeText: TextRecipe](recipe: SomeText) -> dict[str, SomeText]:
    frozen = recipe.changed(transformer=ENGLISH)
    return {BILSTM: recipe, FROZEN: frozen, FINE_TUNED: frozen.changed(transformer_rate=_RATE)}


def intent_rows(intents: Intents) -> list[Row]:
    """Only the encoder changes: the episodes, the schedule and the head's own rate are the book's."""
    test = IntentEpisodes(**intents.episodes(10, 5))
    return [
        Row(TABLE, model_name(encoder, label), CLINC, as_written(intents, recipe), test)
        for label, head in HEADS.items()
        for encoder, recipe in with_each_encoder(intent_recipe(head=head)).items()
    ]


def first_intent_rows(intents: Intents) -> list[Row]:
    """What has been run: the BiLSTM's three seeds, and the transformer's first."""
    return [
        row if row.model.endswith(BILSTM) else replace(row, recipes=row.recipes[:1]) for row in intent_rows(intents)
    ]


def review_rows(arsc: Arsc) -> list[Row]:
    """As `intent_rows`, on ARSC."""
    return [
        Row(TABLE, model_name(encoder, label), setting, as_written(arsc, recipe), test)
        for label, head in HEADS.items()
        for encoder, recipe in with_each_encoder(arsc_recipe(head)).items()
        for setting, test in {ARSC_REDRAWN: arsc.test("redrawn"), ARSC_FIXED: arsc.test("fixed")}.items()
    ]


def ideas() -> dict[str, ArscRecipe]:
    """Ways to pass the paper's figure with redrawn supports, each a change to the fine-tuned Induction Network."""
    plain = with_each_encoder(arsc_recipe())[FINE_TUNED]
    steps, rate, tokens = 3 * plain.schedule.steps, plain.schedule.learning_rate / 10, 2 * plain.most_tokens
    return {
        PLAIN: plain,
        LONGER_TEXTS: plain.changed(most_tokens=tokens),
        LONGER_TRAINING: plain.changed(schedule=plain.schedule.changed(steps=steps)),
        SLOWER_HEAD: plain.changed(schedule=plain.schedule.changed(learning_rate=rate)),
        ALL_IDEAS: plain.changed(most_tokens=tokens, schedule=plain.schedule.changed(steps=steps, learning_rate=rate)),
    }


def idea_rows(arsc: Arsc) -> list[Row]:
    return [
        Row(IDEAS_TABLE, name, setting, as_written(arsc, recipe), test)
        for setting, test in arsc.every_split().items()
        for name, recipe in ideas().items()
    ]
