"""The book's numbers come from the records, but its conclusions are prose. These tests tie the two together."""

from functools import cache

from fsl_core.book import SOURCES
from fsl_core.experiments.arsc import ALWAYS_POSITIVE, SLOT_AWARE, TF_IDF
from fsl_core.experiments.catalogue import book_rows
from fsl_core.experiments.intents import FLOOR, SHARP
from fsl_core.experiments.omniglot import VAE
from fsl_core.experiments.report import Report
from fsl_core.experiments.routing import MEAN, routing_name
from fsl_core.experiments.separability import VIEWS
from fsl_core.experiments.tables import published_figure
from fsl_core.experiments.text_recipe import MODELS
from fsl_core.runs import Runs

INDUCTION, FIXED, REDRAWN = "Induction Network", "fixed supports", "redrawn supports"


@cache
def table(name):
    return Report(Runs(), book_rows(name))


def best(name, setting):
    return max(MODELS.keys() - {INDUCTION}, key=lambda model: table(name).score(model, setting).value)


def test_the_readme_repeats_the_records():
    readme = (SOURCES / "README.md").read_text("utf-8")
    for name, model, setting in [
        ("intents-en", INDUCTION, "5-way 5-shot"),
        ("arsc", INDUCTION, FIXED),
        ("arsc", TF_IDF, FIXED),
        ("omniglot", VAE, "20-way 1-shot"),
    ]:
        assert f"| {table(name).score(model, setting).value:.1f} |" in readme


def test_routing_helps_only_with_wrong_labels():
    routing = table("routing")
    clean, *noisy = routing.settings
    assert routing.lead(routing_name(1), MEAN, clean).sign <= 0 and routing.lead(routing_name(20), MEAN, clean).sign < 0
    assert all(routing.lead(routing_name(1), MEAN, setting).sign == 1 for setting in noisy)
    assert all(routing.lead(routing_name(5), routing_name(1), setting).sign == 1 for setting in noisy)


def test_arsc_rewards_ignoring_the_support():
    arsc, published = table("arsc"), published_figure("arsc", INDUCTION, FIXED)
    assert arsc.score(INDUCTION, FIXED).value < arsc.score(ALWAYS_POSITIVE, FIXED).value
    assert [row.model for row in arsc.rows if arsc.score(row.model, row.setting).value > published] == [TF_IDF] * 6
    assert arsc.score(INDUCTION, "classes swapped") == arsc.score(INDUCTION, FIXED)
    assert arsc.score(SLOT_AWARE, "classes swapped").value < 30
    assert (best("arsc", FIXED), best("arsc", REDRAWN)) == ("SNAIL", "Relation Network")
    for model in ("Matching Networks", "Prototypical Networks"):
        assert arsc.lead(model, TF_IDF, REDRAWN, "balanced accuracy").sign == 1


def test_the_induction_network_leads_on_no_intents():
    for name in ("intents-en", "intents-zh"):
        for setting in table(name).settings:
            assert table(name).lead(INDUCTION, "SNAIL", setting).value < 0
            assert table(name).lead(SHARP, "Matching Networks", setting).sign == 1
        diagnosis = table(f"{name}-diagnosis")
        seen, unseen, _ = diagnosis.settings
        assert all(diagnosis.lead(m, FLOOR, seen).value > diagnosis.lead(m, FLOOR, unseen).value for m in MODELS)


def test_only_the_sum_and_the_cosine_differ_from_the_full_model():
    full = "Routing (3) + Relation"
    clear = {
        (row.model, row.setting)
        for report in (table("arsc-ablation"), table("intents-ablation"))
        for row in report.rows
        if report.lead(row.model, full, row.setting).sign
    }
    sums = {("Sum + Relation", setting) for setting in table("intents-ablation").settings}
    assert clear == {("Routing (3) + Cosine", FIXED), *sums}


def test_separability_comes_from_length_and_does_not_favour_induction():
    apart, (before, after, relation, induction) = table("separability"), VIEWS
    [setting] = apart.settings
    euclidean, cosine = (apart.lead(after, before, setting, f"silhouette, {d}") for d in ("euclidean", "cosine"))
    assert euclidean.sign == 1 and euclidean.value > 3 * cosine.value
    assert all(apart.lead(induction, relation, setting, f"silhouette, {d}").sign < 0 for d in ("euclidean", "cosine"))
