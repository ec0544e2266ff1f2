"""Every row of the chapter on the rivals."""

from dataclasses import replace

from fsl_core.experiments.induction.arsc import SETTINGS, Arsc
from fsl_core.experiments.rivals.arsc import ROBUSTTC, robusttc_rows
from fsl_core.experiments.rivals.cosine_network import COSINE, cosine_rows
from fsl_core.experiments.rivals.generation import METRICS, statistician_rows
from fsl_core.experiments.rivals.omniglot import (
    graph_attempts,
    maml_attempts,
    rival_recipes,
    rival_rows,
    statistician_attempts,
)
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.generation import generation_rows
from fsl_core.experiments.vae.ladder import PAPERS, ladder_rows
from fsl_core.experiments.vae.omniglot import PROTOTYPES, VAE, Omniglot, OmniglotEpisodes
from fsl_core.recipes.heads import MODELS

PAPERS_VAE = f"{VAE}, the paper's recipe"


def rerun_rows(omniglot: Omniglot, arsc: Arsc) -> list[Row]:
    """The quoted rivals, with the runs that diagnose them."""
    return [
        *rival_rows(omniglot),
        *graph_attempts(omniglot),
        *maml_attempts(omniglot),
        *statistician_attempts(omniglot),
        *statistician_rows(omniglot),
        *robusttc_rows(arsc),
    ]


def compared_rows(omniglot: Omniglot, arsc: Arsc) -> list[Row]:
    """The rivals, beside the models of both papers' tables."""
    ours = [row for row in [*omniglot.rows(), *arsc.rows()] if row.model in (PROTOTYPES, VAE, *MODELS)]
    as_written = [
        replace(row, table="omniglot", model=PAPERS_VAE)
        for row in ladder_rows(omniglot)
        if row.model == PAPERS and isinstance(row.protocol, OmniglotEpisodes)
    ]
    samples = [row for row in generation_rows(omniglot) if row.metric in METRICS]
    rows = [*rerun_rows(omniglot, arsc), *as_written, *ours, *samples]
    return [row for row in rows if row.setting != SETTINGS["swapped"]]


def timed_rows(omniglot: Omniglot, arsc: Arsc) -> list[Row]:
    """A row for each method in the papers' tables, and for ours: in the hardest setting, or on fixed supports."""
    names = {"omniglot": [*rival_recipes(omniglot), PROTOTYPES, VAE, COSINE], "arsc": [*MODELS, ROBUSTTC]}
    settings = f"{max(omniglot.ways)}-way {min(omniglot.shots)}-shot", SETTINGS["fixed"]
    return [
        row
        for row in [*omniglot.rows(), *arsc.rows(), *rival_rows(omniglot), *cosine_rows(omniglot), *robusttc_rows(arsc)]
        if row.model in names.get(row.table, []) and row.setting in settings and row.metric == "accuracy"
    ]
