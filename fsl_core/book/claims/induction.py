"""What *Induction Networks* claims, against our records."""

import math
from collections.abc import Iterator

from fsl_core.book.claims import rivals
from fsl_core.book.claims.verdicts import (
    FIXED,
    INDUCTION,
    OURS,
    Claim,
    Finding,
    lead_finding,
    level_finding,
    on_limit,
    signed,
)
from fsl_core.experiments.catalogue import shipped_table as table
from fsl_core.experiments.induction import encoders, ladder, routing
from fsl_core.experiments.induction.arsc import SETTINGS
from fsl_core.experiments.induction.separability import VIEWS
from fsl_core.experiments.tables import published_figure
from fsl_core.recipes.heads import MODELS

SNAIL, FULL = "SNAIL", "Routing (3) + Relation"
REDRAWN = SETTINGS["redrawn"]
FIVE, TEN = "5-way 5-shot", "5-way 10-shot"
STAND_INS = {"FewJoint": "intents-zh", "CLINC150": "intents-en"}
_BASELINES = [model for model in MODELS if model != INDUCTION]


def _printed_lead(name: str, model: str, other: str, setting: str) -> float:
    return published_figure(name, model, setting) - published_figure(name, other, setting)


def _over_the_best(name: str, setting: str, test: str, published: float, stand_in: bool) -> Finding:
    report = table(name)
    best = max(_BASELINES, key=lambda model: report.score(model, setting).value)
    return lead_finding(report.lead(INDUCTION, best, setting), published, f"{test}, over {best}", OURS, stand_in)


def _sentiment() -> Iterator[Claim]:
    arsc, published = table("arsc"), published_figure("arsc", INDUCTION, FIXED)
    scores = [level_finding(arsc.score(INDUCTION, x), published, x, OURS, x != FIXED) for x in (FIXED, REDRAWN)]
    as_written = table(ladder.TABLE).score(ladder.PAPER, FIXED)
    scores.insert(0, level_finding(as_written, published, FIXED, "the paper's recipe, without GloVe"))
    tuned = table(encoders.TABLE).score(encoders.model_name(encoders.FINE_TUNED, "Induction"), encoders.ARSC_REDRAWN)
    scores.append(level_finding(tuned, published, REDRAWN, f"{OURS}, on fine-tuned MiniLM", stand_in=True))
    yield Claim("Its accuracy on ARSC", "sentiment#the-result", f"{published}", scores)
    lead = min(_printed_lead("arsc", INDUCTION, model, FIXED) for model in _BASELINES)
    leads = [_over_the_best("arsc", setting, setting, lead, setting != FIXED) for setting in (FIXED, REDRAWN)]
    yield Claim("It beats the five other heads on ARSC", "sentiment#the-result", f"{signed(lead)} over the best", leads)


def _intents() -> Iterator[Claim]:
    lead = min(_printed_lead("odic", INDUCTION, model, FIVE) for model in _BASELINES)
    leads = [_over_the_best(name, FIVE, data, lead, stand_in=True) for data, name in STAND_INS.items()]
    yield Claim(f"It is first on intents, at {FIVE}", "intents#the-result", f"{signed(lead)} over the best", leads)

    lead = _printed_lead("odic", INDUCTION, SNAIL, FIVE)
    leads = [
        lead_finding(table(name).lead(INDUCTION, SNAIL, FIVE), lead, data, OURS, stand_in=True)
        for data, name in STAND_INS.items()
    ]
    yield Claim("Its lead over SNAIL is significant", "intents#the-papers-three-claims", signed(lead), leads)

    change = _printed_lead("odic", INDUCTION, SNAIL, TEN) - lead
    changes = [
        lead_finding(table(name).lead_growth(INDUCTION, SNAIL, FIVE, TEN), math.nan, data, OURS, stand_in=True)
        for data, name in STAND_INS.items()
    ]
    yield Claim(
        "That lead grows from 5 shots to 10",
        "intents#the-papers-three-claims",
        f"it changes by {signed(change)}",
        changes,
    )


def _ablations() -> Iterator[Claim]:
    reviews, intents = table("arsc-ablation"), table("intents-ablation")
    others = {
        "Three iterations beat one": "Routing (1) + Relation",
        "Three iterations beat two": "Routing (2) + Relation",
        "Routing beats a sum": "Sum + Relation",
        "Routing beats attention": "Attention + Relation",
        "The tensor layer beats a cosine": "Routing (3) + Cosine",
    }
    tests = [(reviews, FIXED, FIXED), (reviews, REDRAWN, REDRAWN), (intents, FIVE, "CLINC150")]
    for text, other in others.items():
        lead = _printed_lead("arsc-ablation", FULL, other, FIXED)
        leads = [lead_finding(x.lead(FULL, other, at), lead, test, OURS, at != FIXED) for x, at, test in tests]
        yield Claim(text, "ablations#which-differences-exceed-the-noise", signed(lead), leads)

    gain = reviews.lead("Routing (5) + Relation", FULL, FIXED)
    finding = Finding(f"{gain:+.2f}", f"five iterations, {FIXED}", OURS, on_limit(gain, 0))
    yield Claim("More than three do not help", "ablations#which-differences-exceed-the-noise", "no figure", [finding])


def _vectors() -> Iterator[Claim]:
    noisy = table("routing").lead(routing.routing_name(1), routing.MEAN, f"{FIVE}, 2 wrong")
    finding = lead_finding(noisy, math.nan, "CLINC150, over the mean, with 2 wrong labels in 5", OURS, stand_in=True)
    yield Claim(
        "Routing resists noisy supports",
        "routing_dynamics#routing-beats-the-mean-when-labels-are-wrong",
        "argued, not measured",
        [finding],
    )

    def separated(one: str, other: str, test: str) -> list[Finding]:
        metrics = {"silhouette, euclidean": "+.3f", "nearest neighbour, cosine": "+.2f"}
        return [
            lead_finding(
                table("separability").lead(one, other, TEN, metric), math.nan, f"{test}: {metric}", OURS, True, x
            )
            for metric, x in metrics.items()
        ]

    before, after, relation, summed, induction = VIEWS
    yield Claim(
        "Eq. 5 makes supports more separable",
        "separability#measured-in-the-original-space",
        "one t-SNE",
        separated(after, before, "CLINC150"),
    )
    leads = [*separated(induction, relation, "over Sung's"), *separated(induction, summed, "over Sum + Relation")]
    yield Claim(
        "Its queries separate better than the Relation Network's",
        "separability#measured-in-the-original-space",
        "one t-SNE",
        leads,
    )


def claims() -> list[Claim]:
    return [*_sentiment(), rivals.on_arsc(), *_intents(), *_ablations(), *_vectors()]
