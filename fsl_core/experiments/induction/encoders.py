"""What matters more, the encoder or the head? The BiLSTM against a pretrained transformer, under two heads."""

from fsl_core.experiments.induction.arsc import SETTINGS, Arsc, as_written
from fsl_core.experiments.intents import IntentEpisodes, Intents
from fsl_core.experiments.tables import Row
from fsl_core.recipes.arsc import arsc_recipe
from fsl_core.recipes.heads import HeadName
from fsl_core.recipes.intents import intent_recipe
from fsl_core.recipes.text import ENGLISH, TextRecipe

TABLE = "encoders"
BILSTM, FROZEN, FINE_TUNED = "BiLSTM", "MiniLM, frozen (ours)", "MiniLM, fine-tuned (ours)"
HEADS: dict[str, HeadName] = {"Induction": "induction", "Prototypical": "prototypical"}
ARSC_FIXED, ARSC_REDRAWN = (f"ARSC, {SETTINGS[supports]}" for supports in ("fixed", "redrawn"))
CLINC = "CLINC150, 10-way 5-shot"
_RATE = 8e-5


def model_name(encoder: str, head: str) -> str:
    return f"{head} head on {encoder}"


def with_each_encoder[SomeText: TextRecipe](recipe: SomeText) -> dict[str, SomeText]:
    frozen = recipe.changed(transformer=ENGLISH)
    return {BILSTM: recipe, FROZEN: frozen, FINE_TUNED: frozen.changed(transformer_rate=_RATE)}


def intent_rows(intents: Intents) -> list[Row]:
    """Only the encoder changes: the episodes, the schedule and the head's own rate are the book's."""
    rows, test = [], IntentEpisodes(**intents.episodes(10, 5))
    for label, head in HEADS.items():
        for encoder, recipe in with_each_encoder(intent_recipe(head=head)).items():
            seeds = as_written(intents, recipe)[: None if encoder == BILSTM else 1]
            rows.append(Row(TABLE, model_name(encoder, label), CLINC, seeds, test))
    return rows


def review_rows(arsc: Arsc) -> list[Row]:
    """The same on ARSC, with three seeds of each and no frozen transformer."""
    return [
        Row(TABLE, model_name(encoder, label), setting, as_written(arsc, recipe), test)
        for label, head in HEADS.items()
        for encoder, recipe in with_each_encoder(arsc_recipe(head)).items()
        for setting, test in {ARSC_REDRAWN: arsc.test("redrawn"), ARSC_FIXED: arsc.test("fixed")}.items()
        if encoder != FROZEN
    ]
