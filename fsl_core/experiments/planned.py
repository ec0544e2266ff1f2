"""Rows that are written but have not been run. A row moves to the catalogue once its records are shipped."""

from fsl_core.config import Budget
from fsl_core.experiments.induction import encoders, ladder
from fsl_core.experiments.induction.arsc import Arsc
from fsl_core.experiments.intents import Intents
from fsl_core.experiments.rivals.tables import planned_rivals
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae import controls
from fsl_core.experiments.vae import ladder as vae_ladder
from fsl_core.experiments.vae.omniglot import Omniglot

PLANNED = "planned"


def planned_rows(budget: Budget = "book") -> list[Row]:
    english, arsc, omniglot = Intents("clinc150", budget), Arsc(budget), Omniglot(budget)
    return [
        *ladder.ladder_rows(arsc),
        *ladder.rate_rows(arsc),
        *encoders.intent_rows(english),
        *encoders.review_rows(arsc),
        *encoders.idea_rows(arsc),
        *vae_ladder.ladder_rows(omniglot, vae_ladder.UNRUN),
        *controls.encoder_rows(omniglot),
        *controls.full_length_baseline_rows(omniglot),
        *planned_rivals(omniglot),
    ]
