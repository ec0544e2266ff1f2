"""Both papers' claims about the state of the art, against the rivals that we reran."""

from fsl_core.book.claims.verdicts import (
    FIXED,
    INDUCTION,
    ONE,
    OURS,
    PAPERS,
    Claim,
    Finding,
    Verdict,
    falls_short,
    on_lead,
    on_level,
    on_rival,
    signed,
)
from fsl_core.experiments.catalogue import shipped_table
from fsl_core.experiments.induction.arsc import Arsc
from fsl_core.experiments.report import Estimate, Report
from fsl_core.experiments.rivals.arsc import CLUSTERS, ROBUSTTC
from fsl_core.experiments.rivals.omniglot import GRAPH, PROTOTYPICAL
from fsl_core.experiments.rivals.tables import PAPERS_VAE, compared_rows
from fsl_core.experiments.tables import published_figure
from fsl_core.experiments.vae.omniglot import VAE, Omniglot
from fsl_core.runs import Runs

_CHAPTER = "rivals#on-the-same-episodes"


def _finding(rival: str, score: float, published: float, lead: Estimate, recipe: str, verdict: Verdict) -> Finding:
    """`score` is the rival's here, and `published` in its paper."""
    short = f", {published - score:.1f} below its paper" if falls_short(score, published) else ""
    return Finding(f"{lead:+.2f}", f"over one seed of {rival}{short}", recipe, on_rival(verdict, score, published))


def on_omniglot() -> Claim:
    """To match a rival is not to trail it. These two are the best in the paper's table."""
    report, findings = Report(Runs(device="cpu"), compared_rows(Omniglot(), Arsc())).of("omniglot"), []
    for rival in (GRAPH, PROTOTYPICAL):
        theirs = report.score(rival, ONE).value, published_figure("omniglot", rival, ONE)
        for model, recipe in {PAPERS_VAE: PAPERS, VAE: f"{OURS}, with augmentation"}.items():
            lead = report.lead(model, rival, ONE)
            findings.append(_finding(rival, *theirs, lead, recipe, on_level(lead, 0)))
    published = published_figure("omniglot", VAE, ONE) - published_figure("omniglot", GRAPH, ONE)
    return Claim(f"It matches the state of the art, {ONE}", _CHAPTER, f"{signed(published)} over the best", findings)


def on_arsc() -> Claim:
    report, findings, theirs = shipped_table("arsc"), [], published_figure("arsc", ROBUSTTC, FIXED)
    published = published_figure("arsc", INDUCTION, FIXED) - theirs
    for rival in CLUSTERS:
        score, lead = report.score(rival, FIXED).value, report.lead(INDUCTION, rival, FIXED)
        findings.append(_finding(rival, score, theirs, lead, OURS, on_lead(lead, published)))
    return Claim("It beats the state of the art on ARSC", _CHAPTER, signed(published), findings)
