"""The book's numbers come from the records, but its conclusions are prose. These tests tie the two together."""

import json
from functools import cache, partial
from itertools import pairwise, product

import pytest

from fsl_core.book.build import SOURCES
from fsl_core.book.costs import speed
from fsl_core.data.arsc import load_arsc_training
from fsl_core.experiments import class_makers
from fsl_core.experiments.catalogue import book_rows
from fsl_core.experiments.classifiers import texts as own_texts
from fsl_core.experiments.induction import encoders
from fsl_core.experiments.induction import ladder as arsc_ladder
from fsl_core.experiments.induction.arsc import (
    ALWAYS_POSITIVE,
    AT_THE_PRIOR,
    SLOT_AWARE,
    TF_IDF,
    UNTOLD,
    UNTOLD_AT_THE_PRIOR,
    Arsc,
)
from fsl_core.experiments.induction.routing import MEAN, routing_name
from fsl_core.experiments.induction.separability import VIEWS
from fsl_core.experiments.intents import FLOOR, SHARP
from fsl_core.experiments.report import Report
from fsl_core.experiments.rivals import omniglot as rivals
from fsl_core.experiments.rivals.arsc import CLUSTERS
from fsl_core.experiments.rivals.cosine_network import COSINE, cosine_attempts
from fsl_core.experiments.rivals.generation import LIKELIEST
from fsl_core.experiments.rivals.tables import PAPERS_VAE, compared_rows, timed_rows
from fsl_core.experiments.tables import published_figure
from fsl_core.experiments.vae import ablations as vae_ablations
from fsl_core.experiments.vae import controls, generation
from fsl_core.experiments.vae.integration import GLOBAL_PROTOTYPES, MEANS, PLACED
from fsl_core.experiments.vae.ladder import BOOKS, CLIMB, DISTORTED, NO_ALPHA, NO_DECODER, PAPERS
from fsl_core.experiments.vae.omniglot import CLOSED_FORM, PROTOTYPES, VAE, WIDE, Omniglot
from fsl_core.recipes.arsc import arsc_recipe
from fsl_core.recipes.cosine_network import cosine_recipe
from fsl_core.recipes.heads import MODELS
from fsl_core.recipes.rivals.robusttc import robusttc_recipe, source_clusters
from fsl_core.recipes.text import ENGLISH
from fsl_core.runs import Runs

ONE, AMONG = "20-way 1-shot", "20-way 1-shot, 2880 base classes"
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
        ("arsc", UNTOLD, FIXED),
        ("arsc-ladder", arsc_ladder.PAPER, FIXED),
        ("encoders", encoders.model_name(encoders.FINE_TUNED, "Induction"), encoders.ARSC_REDRAWN),
        ("omniglot-ladder", PAPERS, ONE),
        ("omniglot-ladder", DISTORTED, ONE),
        ("omniglot", COSINE, ONE),
        ("omniglot", VAE, "20-way 1-shot"),
    ]:
        assert f"| {table(name).score(model, setting).value:.1f} |" in readme
    for model, metric in [(VAE, "both"), (VAE, "base"), (WIDE, "both"), (GLOBAL_PROTOTYPES, "both")]:
        assert f"| {table('integration').score(model, AMONG, metric).value:.1f} |" in readme
    for data, setting in {"BANKING77": "5-shot", "SST-2": "8-shot"}.items():
        assert f"{table('own-texts').score(own_texts.DEFAULTS, f'{data} {setting}').value:.1f}% on {data}" in readme
    assert f"to {table('own-texts-loop').score('Defaults, with a pool', 'BANKING77 5-shot').value:.1f}%" in readme
    fit = json.loads((SOURCES / "book/speed/peers.json").read_text("utf-8"))["lines"][-1]
    assert f"about {round(fit['theirs'] / fit['ours'], -2):.0f} times" in readme
    [setfit] = json.loads((SOURCES / "book/speed/setfit.json").read_text("utf-8"))["lines"]
    assert f"SetFit gets {setfit['accuracy']:.1f}%" in readme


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
    for model in {row.model for row in arsc.rows if row.recipes}:
        for blind in (AT_THE_PRIOR, UNTOLD_AT_THE_PRIOR):
            assert arsc.lead(blind, model, REDRAWN, "balanced accuracy").value > 0


def test_natural_proportions_trade_balanced_accuracy_for_plain():
    rungs = table("arsc-ladder")
    last = partial(rungs.lead, arsc_ladder.BOOK, arsc_ladder.CUT, REDRAWN)
    assert (last().sign, last("balanced accuracy").sign) == (1, -1)
    for name in (arsc_ladder.TRAINED_WORDS, arsc_ladder.ADAM, arsc_ladder.CUT):
        assert abs(rungs.lead(name, arsc_ladder.PAPER, REDRAWN).value) < 1


def test_the_encoder_matters_more_than_the_head_until_it_is_fine_tuned():
    def lead(one, other):
        return table("encoders").lead(encoders.model_name(*one), encoders.model_name(*other), encoders.CLINC).value

    bilstm, frozen, tuned = encoders.BILSTM, encoders.FROZEN, encoders.FINE_TUNED
    by_head = {kind: lead((kind, "Induction"), (kind, "Prototypical")) for kind in (bilstm, frozen, tuned)}
    assert all(lead((frozen, head), (bilstm, head)) > 2 for head in encoders.HEADS)
    assert max(abs(by_head[bilstm]), abs(by_head[frozen])) < 1 < by_head[tuned]


def test_a_fine_tuned_encoder_passes_the_published_figure_only_with_redrawn_supports():
    report, published = table("encoders"), published_figure("arsc", INDUCTION, FIXED)
    tuned, plain = (encoders.model_name(encoders.FINE_TUNED, head) for head in encoders.HEADS)
    redrawn, balanced = encoders.ARSC_REDRAWN, "balanced accuracy"
    value, interval = report.score(tuned, redrawn)
    assert value - interval < published < report.samples(tuned, redrawn).mean(1).min()
    assert sum(report.score(tuned, encoders.ARSC_FIXED)) < published
    assert value < table("arsc").score(TF_IDF, REDRAWN).value
    heads = [row.model for row in table("arsc").rows if row.recipes]
    assert all(table("arsc").score(head, REDRAWN).value < value for head in heads)
    assert (report.lead(tuned, plain, redrawn).sign, report.lead(tuned, plain, redrawn, balanced).sign) == (0, -1)
    assert report.score(plain, redrawn, balanced).value > table("arsc").score(AT_THE_PRIOR, REDRAWN, balanced).value


def test_the_papers_recipe_is_misled_further_by_the_same_two_tasks():
    ends, names = table("arsc-ladder"), (arsc_ladder.PAPER, arsc_ladder.BOOK)
    papers, books = (
        (ends.samples(name, REDRAWN, "accuracy by task") - ends.samples(name, FIXED, "accuracy by task")).mean(0)
        for name in names
    )
    worst = books.argsort()[-2:]
    assert set(papers.argsort()[-2:]) == set(worst) and (papers[worst] > books[worst]).all()
    assert all(row.value < published_figure("arsc", INDUCTION, FIXED) for row in ends.frame.itertuples())
    assert ends.lead(*names, REDRAWN, "balanced accuracy").value > 3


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
    apart, (before, after, relation, summed, induction) = table("separability"), VIEWS
    [setting] = apart.settings
    euclidean, cosine = (apart.lead(after, before, setting, f"silhouette, {d}") for d in ("euclidean", "cosine"))
    assert euclidean.sign == 1 and euclidean.value > 3 * cosine.value
    assert all(apart.lead(induction, summed, setting, metric).sign == 0 for metric in apart.frame.metric)
    assert all(apart.lead(induction, relation, setting, f"silhouette, {d}").sign < 0 for d in ("euclidean", "cosine"))


def test_the_vae_matches_its_paper_and_is_level_with_prototypes():
    omniglot = table("omniglot")
    for setting in omniglot.settings:
        assert sum(omniglot.score(VAE, setting)) >= published_figure("omniglot", VAE, setting)
        assert omniglot.lead(VAE, PROTOTYPES, setting).sign == 0
        assert omniglot.lead(VAE, CLOSED_FORM, setting).sign <= 0
    assert omniglot.lead(VAE, WIDE, ONE).sign == 1


def test_a_plain_prototypical_network_lies_between_the_vaes_recipes_and_a_bare_cosine_far_below():
    glyphs = Report(Runs(), compared_rows(Omniglot(), Arsc())).of("omniglot")
    order = VAE, rivals.PROTOTYPICAL, PAPERS_VAE, rivals.SHARP, rivals.MATCHING
    assert all(glyphs.lead(*pair, ONE).sign == 1 for pair in pairwise(order))
    gap = published_figure("omniglot", rivals.MATCHING, ONE) - glyphs.score(rivals.MATCHING, ONE).value
    assert glyphs.lead(rivals.SHARP, rivals.MATCHING, ONE).value > 0.8 * gap > 10
    assert published_figure("omniglot", rivals.PROTOTYPICAL, ONE) - glyphs.score(rivals.PROTOTYPICAL, ONE).value < 2


def test_the_graph_network_and_the_statistician_fall_short_while_they_still_improve():
    report = Report(Runs(), compared_rows(Omniglot(), Arsc()))
    glyphs, tried, drawn = map(report.of, ("omniglot", "omniglot-validation", "generation"))
    for name in (rivals.GRAPH, rivals.STATISTICIAN):
        assert published_figure("omniglot", name, ONE) - glyphs.score(name, ONE).value > 2
        curve = Runs().record(rivals.rival_recipes(Omniglot())[name]).curve
        assert all(before["validation"] < after["validation"] for before, after in pairwise(curve))
    assert all(glyphs.lead(*pair, ONE).sign == 1 for pair in pairwise([VAE, rivals.GRAPH, PAPERS_VAE]))
    assert tried.lead(rivals.GRAPH, rivals.NO_GRAPH, ONE).value < 0
    assert [round(tried.lead(x, rivals.SHORT, ONE).value) for x in (rivals.NARROW, rivals.STATISTICIAN)] == [1, 9]
    for name, setting in product((rivals.STATISTICIAN, LIKELIEST), drawn.settings):
        assert 5 < drawn.score(name, setting).value < drawn.score(VAE, setting).value - 30


def test_maml_falls_short_and_its_papers_small_steps_start_more_slowly():
    report = Report(Runs(), compared_rows(Omniglot(), Arsc()))
    glyphs, tried = map(report.of, ("omniglot", "omniglot-validation"))
    for setting in glyphs.settings:
        assert published_figure("omniglot", rivals.MAML, setting) - glyphs.score(rivals.MAML, setting).value > 1.5
    assert tried.lead(rivals.SHORT_MAML, rivals.SMALL_STEPS, ONE).value > 10
    assert tried.lead(rivals.MAML, rivals.SHORT_MAML, ONE).value > 20
    *earlier, last = (point["validation"] for point in Runs().record(rivals.maml_recipe(20)).curve)
    assert last > max(earlier)


def test_fewer_clusters_do_better_and_fit_their_training_less():
    arsc = table("arsc")
    ends = [Runs().record(robusttc_recipe(count)).curve[-1] for count in CLUSTERS.values()]
    scores = [[arsc.score(name, setting).value for name in CLUSTERS] for setting in (FIXED, REDRAWN)]
    for series in [*scores, [end["validation"] for end in ends], [end["loss"] for end in ends]]:
        assert series[0] < series[1] < series[2]


@pytest.mark.slow
@pytest.mark.benchmark_data
def test_three_clusters_follow_the_stars_and_ten_leave_eight_tasks_alone():
    five_stars = [name.endswith(".t5") for name in load_arsc_training()]
    assert len(five_stars) == len(arsc_recipe().tasks())
    assert all(len({five_stars[task] for task in cluster}) == 1 for cluster in source_clusters(ENGLISH, 3))
    assert sum(len(cluster) == 1 for cluster in source_clusters(ENGLISH, 10)) == 8


def test_every_method_has_been_timed():
    assert [line["model"] for line in speed("rivals")] == [row.model for row in timed_rows(Omniglot(), Arsc())]


def test_the_papers_recipe_levels_off_below_the_published_figure():
    ladder = table("omniglot-ladder")
    assert sum(ladder.score(PAPERS, ONE)) < published_figure("omniglot", VAE, ONE) < ladder.score(BOOKS, ONE).value
    [recipe] = ladder.rows[0].recipes
    curve = Runs().record(recipe).curve
    assert max(curve, key=lambda point: point["validation"])["step"] < 0.75 * recipe.schedule.steps
    assert f"for {recipe.epochs:.0f} of its 1,500 epochs" in (SOURCES / "README.md").read_text("utf-8")


def test_augmentation_adds_most_and_the_decoder_nothing():
    ladder = table("omniglot-ladder")
    optimiser, augmentation, redrawing = (ladder.lead(after, before, ONE).value for before, after in pairwise(CLIMB))
    assert augmentation > optimiser + redrawing and optimiser > redrawing > 0
    assert ladder.score(DISTORTED, ONE).value > published_figure("omniglot", VAE, ONE)
    assert ladder.lead(BOOKS, NO_DECODER, ONE).sign == 0 and ladder.lead(BOOKS, NO_ALPHA, ONE).value > 20


def test_at_equal_images_the_network_matters_and_global_classes_gain_nothing():
    def lead(one, other):
        return table("encoders").lead(controls.model_name(*one), controls.model_name(*other), controls.SETTING).value

    recipes = controls.crossed_recipes(Omniglot()).values()
    assert len(set(recipes)) == 4 and len({recipe.schedule.steps * recipe.batch for recipe in recipes}) == 1
    assert all(lead((controls.OURS, x), (controls.FOUR_LAYERS, x)) > 0.5 for x in (controls.CLASSES, controls.EPISODES))
    for network in (controls.OURS, controls.FOUR_LAYERS):
        assert -0.5 < lead((network, controls.CLASSES), (network, controls.EPISODES)) < 0
    assert all(94 < Runs().record(recipe).curve[0]["validation"] < 95.5 for recipe in recipes)


def test_the_cosine_network_won_on_validation_and_passes_98():
    search = Report(Runs(), cosine_attempts(Omniglot()))
    best = max(search.rows, key=lambda row: search.score(row.model, ONE).value)
    assert best.recipes == (cosine_recipe(),)
    scores = table("omniglot").samples(COSINE, ONE)
    assert scores.shape == (3, 3000) and scores.mean(1).min() >= 98 and scores.mean() < 98.35


def test_global_prototypes_do_not_collapse_and_our_rule_leads():
    joined, five = table("integration"), AMONG.replace("1-shot", "5-shot")
    assert (
        50
        < joined.score(GLOBAL_PROTOTYPES, AMONG, "novel").value
        < joined.score(GLOBAL_PROTOTYPES, five, "novel").value
    )
    assert [joined.lead(model, GLOBAL_PROTOTYPES, AMONG, "both").sign for model in (VAE, WIDE, MEANS)] == [1, -1, 0]
    starts = table("omniglot-start")
    assert starts.lead(VAE, WIDE, ONE).sign == starts.lead(VAE, WIDE, AMONG, "both").sign == 1
    assert round(table("omniglot-ladder").lead(DISTORTED, BOOKS, AMONG, "base").value) == 1
    assert joined.score(PLACED, AMONG, "both").value >= 87 and joined.score(PLACED, five, "both").value >= 91


def test_the_papers_samples_are_too_diverse_and_ours_are_not_copies():
    drawn = table("generation")
    for setting in (ONE, "20-way 5-shot"):
        assert 70 < drawn.score(generation.CHOSEN, setting, "diversity").value < 100
        assert drawn.score(VAE, setting, "diversity").value > 120


def test_three_departures_matter_and_the_decoder_does_not():
    short = table("omniglot-ablation")
    costs = {name: short.lead(vae_ablations.SHORT, name, ONE) for name in short.models}
    assert costs[vae_ablations.NO_DECODER].sign == 0 and costs["α = 0"].value > 20
    matter = [name for name in vae_ablations.OUR_DEPARTURES if costs[name].value > 1]
    assert matter == ["AdamW without Muon", "Classes at the networks' rate", "No redrawing"]
    assert costs["No mirrored classes"].sign == -1


def test_lakes_runs_are_under_the_human_error():
    lake = table("within-alphabet")
    value, interval = lake.score(lake.models[-1], lake.settings[0], "error")
    assert 3.3 < value + interval < 4.5


def test_the_text_classifier_reaches_its_targets():
    own = table("own-texts")
    settings = [f"{data} {shots}-shot" for data in ("BANKING77", "CLINC150") for shots in (5, 10)]
    for model, targets in {own_texts.DEFAULTS: (80.5, 86, 87, 90), own_texts.BEST: (84, 86.5, 89.5, 92.5)}.items():
        assert all(own.score(model, setting).value >= least for setting, least in zip(settings, targets, strict=True))
    values = own.frame.groupby("metric").value
    assert values.max()["calibration error"] <= 0.05 and values.min()["out-of-scope AUROC"] >= 0.95
    assert values.max()["taken for another language"] < 0.5


def test_the_text_classifiers_default_serves_sentiment_and_chinese():
    own, defaults = table("own-texts"), own_texts.DEFAULTS
    assert own.score(defaults, "SST-2 8-shot").value >= 78 and own.score(defaults, "electronics.t4 8-shot").value >= 82
    assert own.lead(defaults, "Multilingual encoder", "FewJoint 5-shot").value > -2


@pytest.mark.parametrize("domain", ["CLINC150", "Omniglot"])
def test_the_mean_is_enough_until_labels_are_wrong(domain):
    makers, m = table("class-makers"), class_makers
    clean, noisy, unequal = (f"{domain}, {condition}" for condition in (m.CLEAN, "2 wrong", m.UNEQUAL))
    robust = m.ROUTING, m.SCALED, m.GEOMETRIC, m.MEDIAN, m.TRIMMED, m.TRIMMED_MORE
    for maker in m.MAKERS:
        assert (makers.lead(maker, m.MEAN, noisy).sign == 1) == (maker in robust)
        if maker != m.KERNEL:
            assert makers.lead(maker, m.MEAN, clean).sign <= 0 and makers.lead(maker, m.MEAN, unequal).sign <= 0
    assert makers.lead(m.GEOMETRIC, m.ROUTING, noisy).sign == 1
    assert makers.lead(m.KERNEL, m.MEAN, clean).sign >= 0 > makers.lead(m.KERNEL, m.MEAN, f"{domain}, 1 wrong").sign
    trade = m.ROUTING, m.GEOMETRIC, m.SCALED, m.TRIMMED_MORE
    gains, prices = ([makers.lead(maker, m.MEAN, setting).value for maker in trade] for setting in (noisy, clean))
    assert gains == sorted(gains)
    assert prices == sorted(prices, reverse=True) if domain == "CLINC150" else min(prices) > -0.2
    assert makers.lead(m.FITTED, m.POSTERIOR, noisy).value < -10
