"""What the global-class paper claims, against our records."""

import math
from collections.abc import Iterator

from fsl_core.book.claims import rivals
from fsl_core.book.claims.verdicts import (
    ONE,
    OURS,
    PAPERS,
    Claim,
    Finding,
    lead_finding,
    level_finding,
    on_level,
    on_limit,
    signed,
)
from fsl_core.experiments.catalogue import shipped_table as table
from fsl_core.experiments.tables import published_figure
from fsl_core.experiments.vae import generation, ladder
from fsl_core.experiments.vae.integration import GLOBAL_PROTOTYPES, GROWTH, MEANS, PAPERS_CLASSES
from fsl_core.experiments.vae.omniglot import PROTOTYPES, VAE, WIDE

FIVE, AMONG = "20-way 5-shot", f", {PAPERS_CLASSES} base classes"
RECOGNISED = 90  # percent of samples, where the paper shows only pictures
COLLAPSED = 10  # percent of novel queries
DEGRADED = 2  # points
_RUNGS = {
    ladder.OPTIMISER: "the paper's images, our optimiser",
    ladder.DISTORTED: "the paper's images, our optimiser and augmentation",
}


def _classification() -> Iterator[Claim]:
    omniglot, rungs = table("omniglot"), table("omniglot-ladder")
    for setting in omniglot.settings:
        published = published_figure("omniglot", VAE, setting)
        between = _RUNGS if setting == ONE else {}
        scores = {
            PAPERS: rungs.score(ladder.PAPERS, setting),
            **{recipe: rungs.score(name, setting) for name, recipe in between.items()},
            OURS: omniglot.score(VAE, setting),
        }
        findings = [level_finding(score, published, "", recipe) for recipe, score in scores.items()]
        yield Claim(
            f"Its accuracy at {setting}",
            "classification#our-recipe-reaches-the-published-accuracy",
            f"{published}",
            findings,
        )
    for setting in (ONE, FIVE):
        lead = published_figure("omniglot", VAE, setting) - published_figure("omniglot", PROTOTYPES, setting)
        finding = lead_finding(omniglot.lead(VAE, PROTOTYPES, setting), lead, "at equal images", OURS)
        yield Claim(
            f"It beats Prototypical Networks on its encoder, {setting}",
            "classification#prototypical-networks-do-as-well-on-the-same-encoder",
            signed(lead),
            [finding],
        )


def _integration() -> Iterator[Claim]:
    joined, rungs = table("integration"), table("omniglot-ladder")
    for setting, metric in [(ONE, "both"), (FIVE, "both"), (ONE, "novel"), (ONE, "base")]:
        published = published_figure("integration", VAE, setting + AMONG, metric)
        scores = {
            ("narrow start", PAPERS): rungs.score(ladder.PAPERS, setting + AMONG, metric),
            ("narrow start", OURS): joined.score(VAE, setting + AMONG, metric),
            ("wide start", OURS): joined.score(WIDE, setting + AMONG, metric),
        }
        findings = [level_finding(score, published, *conditions) for conditions, score in scores.items()]
        yield Claim(
            f"Integration at {setting}, {metric}",
            "integration#from-our-start-of-eq-14-the-vae-matches-its-paper-overall",
            f"{published}",
            findings,
        )

    ours, theirs = (published_figure("integration", x, ONE + AMONG, "both") for x in (VAE, GLOBAL_PROTOTYPES))
    leads = [
        lead_finding(joined.lead(model, GLOBAL_PROTOTYPES, ONE + AMONG, "both"), ours - theirs, rule, OURS)
        for model, rule in {VAE: "narrow start", WIDE: "wide start", MEANS: "class means on both sides"}.items()
    ]
    yield Claim(
        "It integrates better than global prototypes, at one shot",
        "integration#the-baseline-does-not-collapse",
        signed(ours - theirs),
        leads,
    )

    novel, base = (joined.score(GLOBAL_PROTOTYPES, ONE + AMONG, metric) for metric in ("novel", "base"))
    finding = Finding(str(novel), f"and {base} on old ones", OURS, on_limit(novel, COLLAPSED))
    published = published_figure("integration", GLOBAL_PROTOTYPES, ONE + AMONG, "novel")
    yield Claim(
        "Global prototypes fail completely on new classes",
        "integration#the-baseline-does-not-collapse",
        f"{published}",
        [finding],
    )

    growth = table("integration-growth")
    few, many = (growth.score(VAE, setting, "base") for setting in (growth.settings[0], growth.settings[-1]))
    test = f"with {GROWTH[-1]} added; {few} with {GROWTH[0]}"
    finding = Finding(str(many), test, OURS, on_level(many, few.value - DEGRADED))
    yield Claim(
        "New classes do not degrade old ones",
        "integration#hundreds-of-new-classes-cost-the-old-ones-little",
        "argued, not measured",
        [finding],
    )


def _generation() -> Iterator[Claim]:
    drawn = table("generation")
    real = drawn.score(generation.REAL, ONE)
    findings = [level_finding(drawn.score(VAE, x), RECOGNISED, f"{x}; real drawings {real}", OURS) for x in (ONE, FIVE)]
    yield Claim(
        "It draws new classes with high fidelity", "generation#the-judge-recognises-most-samples", "pictures", findings
    )
    finding = level_finding(drawn.score(VAE, "20-way 0-shot"), RECOGNISED, "a row is recognised as one class", OURS)
    yield Claim("It imagines coherent classes", "generation#characters-that-nobody-has-drawn", "pictures", [finding])

    rungs, published = table("omniglot-ladder"), published_figure("omniglot", VAE, ONE)
    findings = [
        lead_finding(rungs.lead(ladder.BOOKS, ladder.NO_DECODER, ONE), math.nan, "what the decoder adds", OURS),
        level_finding(rungs.score(ladder.NO_ALPHA, ONE), published, f"with α = 0, against {published}", OURS),
    ]
    yield Claim(
        "Modelling the data is what makes it a few-shot learner",
        "latent_space#without-the-classification-term-it-falls-far-behind",
        "the hypothesis",
        findings,
    )


def claims() -> list[Claim]:
    return [*_classification(), rivals.on_omniglot(), *_integration(), *_generation()]
