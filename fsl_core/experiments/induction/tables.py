"""Every row of Part I."""

from dataclasses import replace

from fsl_core.experiments.induction.arsc import Arsc
from fsl_core.experiments.induction.encoders import intent_rows, review_rows
from fsl_core.experiments.induction.ladder import ladder_rows
from fsl_core.experiments.induction.routing import wrong_label_rows
from fsl_core.experiments.induction.separability import separability_rows
from fsl_core.experiments.intents import Intents
from fsl_core.experiments.tables import Row


def part_one_rows(english: Intents, arsc: Arsc) -> list[Row]:
    chinese = replace(english, dataset="fewjoint")
    return [
        *english.rows(),
        *chinese.rows(),
        *english.diagnosis_rows(),
        *chinese.diagnosis_rows(),
        *english.ablation_rows(),
        *english.tuning_rows(),
        *wrong_label_rows(english),
        *separability_rows(english),
        *arsc.rows(),
        *arsc.ablation_rows(),
        *ladder_rows(arsc),
        *intent_rows(english),
        *review_rows(arsc),
    ]
