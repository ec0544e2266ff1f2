"""Every row of Part II."""

from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae import beyond, controls, generation, integration
from fsl_core.experiments.vae.ablations import ablation_rows
from fsl_core.experiments.vae.ladder import ladder_rows
from fsl_core.experiments.vae.latent_space import latent_rows
from fsl_core.experiments.vae.omniglot import Omniglot


def part_two_rows(omniglot: Omniglot) -> list[Row]:
    return [
        *omniglot.rows(),
        *beyond.extension_rows(omniglot),
        *beyond.ensemble_rows(omniglot),
        *beyond.idea_rows(omniglot),
        *beyond.within_alphabet_rows(omniglot),
        *integration.integration_rows(omniglot, list(integration.RULES)),
        *integration.integration_rows(omniglot, integration.ON_ALL_CLASSES, integration.ALL_CLASSES),
        *integration.growth_rows(omniglot),
        *integration.start_rows(omniglot),
        generation.judge_row(omniglot),
        *generation.generation_rows(omniglot),
        *generation.zero_shot_rows(omniglot),
        *generation.sampling_idea_rows(omniglot),
        *ablation_rows(omniglot),
        *ladder_rows(omniglot),
        *controls.encoder_rows(omniglot),
        *latent_rows(omniglot),
    ]
