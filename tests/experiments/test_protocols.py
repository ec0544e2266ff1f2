from unittest.mock import Mock

import numpy as np
import pytest
import torch

from fsl_core.data.arsc import HeldOutTask
from fsl_core.data.texts import LabelledTexts
from fsl_core.errors import SettingError
from fsl_core.experiments.induction import ladder
from fsl_core.experiments.induction.arsc import Arsc
from fsl_core.experiments.induction.routing import WrongLabels
from fsl_core.experiments.induction.support_blind import SupportBlind
from fsl_core.experiments.intents import IntentEpisodes, Intents
from fsl_core.experiments.tables import score_rows
from fsl_core.models.heads import PrototypicalHead
from fsl_core.models.text_encoder import TextEncoder
from fsl_core.models.text_network import TextNetwork
from fsl_core.recipes import arsc as arsc_recipes
from fsl_core.recipes import arsc_tasks as arsc_protocols
from fsl_core.recipes.arsc import arsc_recipe
from fsl_core.recipes.arsc_tasks import ArscTasks
from fsl_core.recipes.vae import vae_recipe
from fsl_core.runs import Runs
from fsl_core.runs.provenance import first_steps


def reviews(negative, positive):
    return LabelledTexts.from_classes({"negative": negative, "positive": positive})


@pytest.fixture
def fields(monkeypatch):
    """One task whose fixed supports are mislabelled, as some of ARSC's seem to be."""
    task = HeldOutTask(
        reviews(["n"], ["p"] * 3), pool=reviews(["n"] * 4, ["p"] * 9), support=reviews(["p"] * 2, ["n"] * 2)
    )
    monkeypatch.setattr(arsc_protocols, "load_arsc_targets", lambda: {"toys.t4": task})
    return {"version": 1, "shots": 2, "draws": 1, "seed": 0, "most_queries": None}


class SecondSlot(PrototypicalHead):
    def forward(self, support, labels, queries):
        return torch.tensor([0.0, 1]).expand(*queries.shape[:2], 2)


@pytest.mark.parametrize(
    ("head", "supports", "accuracy", "balanced"),
    [
        (PrototypicalHead, "fixed", 0, 0),
        (PrototypicalHead, "swapped", 0, 0),
        (PrototypicalHead, "redrawn", 100, 100),
        (SecondSlot, "fixed", 75, 50),
        (SecondSlot, "swapped", 25, 50),
    ],
)
def test_arsc_protocols_tell_reading_the_support_from_knowing_the_slot(
    words, fields, head, supports, accuracy, balanced
):
    values = ArscTasks(**fields, supports=supports).measure(TextNetwork(TextEncoder(words), head())).values
    assert (values["accuracy"], values["balanced accuracy"]) == ([accuracy], [balanced])


def test_always_positive_gets_the_share_of_positives(fields):
    assert SupportBlind(**fields, supports="fixed", rule="always positive").measure(None).values["accuracy"] == [75]


def test_too_many_redrawn_shots_name_the_class(fields):
    with pytest.raises(SettingError, match="'negative' has 4 examples, but 5 shots"):
        ArscTasks(**{**fields, "shots": 5}, supports="redrawn").check()


@pytest.mark.benchmark_data
@pytest.mark.parametrize(("ways", "wrong"), [(2, 2), (5, 0), (5, 3)])
def test_exactly_the_first_supports_are_wrong(ways, wrong):
    fields = Intents().episodes(ways, 5, count=9)
    protocol = WrongLabels(**fields, wrong=wrong, iterations=3, agreement=1)
    episodes, labels = protocol.drawn(), protocol.data.labels
    meant = labels[episodes.queries].view(9, ways, 10)[..., :1]
    assert ((labels[episodes.support].view(9, ways, 5) != meant) == (torch.arange(5) < wrong)).all()
    assert torch.equal(episodes.queries, IntentEpisodes(**fields).drawn().queries)


@pytest.mark.benchmark_data
def test_an_impossible_setting_fails_before_any_training():
    runs = Runs("training")
    with pytest.raises(SettingError, match=r"class '.+' has 2\d examples, but 30 shots and 10 queries need 40"):
        score_rows(runs, Intents("fewjoint", "smoke").rows(shots=[5, 30]))
    assert not runs.own.exists()


@pytest.mark.slow
@pytest.mark.benchmark_data
def test_the_paper_budget_takes_steps():
    for recipe in (vae_recipe().for_paper(), Intents(budget="paper").recipe(), Arsc("paper").recipes("induction")[0]):
        assert np.isfinite(first_steps(recipe).losses).all()


def test_the_ladder_leads_from_the_papers_budget_to_the_books_recipe():
    rungs = ladder.rungs()
    assert (rungs[ladder.PAPER], rungs[ladder.BOOK]) == (Arsc("paper").recipes("induction")[0], arsc_recipe())
    assert ladder.ladder_rows(Arsc("paper")) == ladder.ladder_rows(Arsc())


def test_the_papers_episodes_ask_as_many_queries_of_each_class(word_file, monkeypatch):
    tasks = {"toys.t4": reviews(["n"] * 30, ["p"] * 300), "games.t4": reviews(["n"] * 30, ["p"] * 30)}
    monkeypatch.setattr(arsc_recipes, "load_arsc_training", lambda: tasks)
    recipe = arsc_recipe("prototypical").for_paper().changed(word_vectors=word_file)
    network = recipe.untrained()
    network.head.episode_loss = watched = Mock()
    task = recipe.task(network, torch.device("cpu"))
    for seed in range(60):
        task.losses(np.random.default_rng(seed))
    episodes = [call.args[1] for call in watched.call_args_list]
    assert all(episode.query_labels[0].bincount().tolist() == [20, 20] for episode in episodes)
    assert 20 < sum(int(episode.rows.max()) < 330 for episode in episodes) < 40  # the larger task is no likelier
