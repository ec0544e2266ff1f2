"""How a measurement becomes a verdict."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from fsl_core.experiments.induction.arsc import SETTINGS
from fsl_core.experiments.report import Estimate

OURS, PAPERS = "our recipe", "the paper's recipe, cut short"
ONE, FIXED, INDUCTION = "20-way 1-shot", SETTINGS["fixed"], "Induction Network"  # what the headlines are about
SINGLE_SCORE = 10.0  # points: about twice the half interval of our three seeds on ARSC's fixed supports
MATCHING_INTERVAL = 1.0  # points. A wider interval cannot tell a match from a miss.
SHORTFALL = 2.0  # points below its own paper, past which a rival is not at full strength


class Verdict(StrEnum):
    HOLDS = "Holds"
    INCONCLUSIVE = "Inconclusive"
    NOT_REPRODUCED = "Not reproduced"
    CARRIES_OVER = "Carries over"
    DOES_NOT_CARRY_OVER = "Does not carry over"

    @property
    def on_other_data(self) -> Verdict:
        """A stand-in can neither confirm nor refute what a paper saw on its own data."""
        other = {Verdict.HOLDS: Verdict.CARRIES_OVER, Verdict.NOT_REPRODUCED: Verdict.DOES_NOT_CARRY_OVER}
        return other.get(self, self)


def on_lead(lead: Estimate, published: float = math.nan) -> Verdict:
    """For a claim that something is better, by `published` if the paper says how much."""
    if lead.sign == 1:
        return Verdict.HOLDS
    holds_both = lead.sign == 0 and abs(published - lead.value) <= lead.ci95
    return Verdict.INCONCLUSIVE if holds_both or math.isnan(lead.ci95) else Verdict.NOT_REPRODUCED


def on_level(score: Estimate, least: float) -> Verdict:
    """For a claim that a score reaches `least`."""
    if math.isnan(score.ci95):  # a single score decides only if it is far from the figure
        score = Estimate(score.value, SINGLE_SCORE)
    if score.value - score.ci95 >= least:
        return Verdict.HOLDS
    if score.value + score.ci95 < least:
        return Verdict.NOT_REPRODUCED
    return Verdict.HOLDS if score.ci95 <= MATCHING_INTERVAL else Verdict.INCONCLUSIVE


def on_limit(score: Estimate, most: float) -> Verdict:
    """For a claim that a score or a change stays below `most`."""
    return on_level(Estimate(-score.value, score.ci95), -most)


def on_rival(verdict: Verdict, score: float, published: float) -> Verdict:
    """Matching or beating a rival shows nothing if the rival fell far short of its own paper. Losing to it does."""
    return Verdict.INCONCLUSIVE if verdict is Verdict.HOLDS and falls_short(score, published) else verdict


def falls_short(score: float, published: float) -> bool:
    return score < published - SHORTFALL


class Finding(NamedTuple):
    ours: str
    test: str
    recipe: str
    verdict: Verdict


class Claim(NamedTuple):
    text: str
    chapter: str  # and the heading above the evidence, as in "sentiment#the-result"
    published: str
    findings: Sequence[Finding]


def lead_finding(
    lead: Estimate, published: float, test: str, recipe: str, stand_in: bool = False, spec: str = "+.2f"
) -> Finding:
    verdict = on_lead(lead, published)
    return Finding(format(lead, spec), test, recipe, verdict.on_other_data if stand_in else verdict)


def level_finding(score: Estimate, least: float, test: str, recipe: str, stand_in: bool = False) -> Finding:
    verdict = on_level(score, least)
    return Finding(str(score), test, recipe, verdict.on_other_data if stand_in else verdict)


def signed(points: float) -> str:
    return format(Estimate(points, math.nan), "+.2f")


def as_markdown(claims: Iterable[Claim]) -> str:
    """A line for each finding. Only a claim's first line names it."""
    lines = ["| Claim | Ours | Verdict |", "|---|---|---|"]
    for claim in claims:
        chapter, mark, heading = claim.chapter.partition("#")
        link = f"../notebooks/{chapter}.ipynb{mark}{heading}"
        name = f"[{claim.text}]({link})<br><small>published: {claim.published}</small>"
        for finding in claim.findings:
            conditions = "; ".join(filter(None, (finding.test, finding.recipe)))
            lines.append(f"| {name} | {finding.ours}<br><small>{conditions}</small> | **{finding.verdict}** |")
            name = ""
    return "\n".join(lines)
