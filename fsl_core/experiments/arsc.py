"""Sentiment on ARSC: Tables 2 and 4 of Induction Networks."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import torch

from fsl_core.config import Budget, check_choice
from fsl_core.data.arsc import load_arsc_training, load_arsc_validation
from fsl_core.data.texts import LabelledTexts
from fsl_core.episodes import Episodes, class_members, draw, episode_of
from fsl_core.experiments.arsc_protocols import FIXED_SHOTS, ArscTasks, SupportBlind, Supports
from fsl_core.experiments.tables import Row
from fsl_core.experiments.text_recipe import ENGLISH, MODELS, SLOT_HEADS, HeadName, TextRecipe, ablations, learning_rate
from fsl_core.files import fingerprint
from fsl_core.models.text_network import TextNetwork
from fsl_core.training import Schedule, Task

SLOT_AWARE, SLOT_AWARE_SIMILAR = "Slot-aware, random start (ours)", "Slot-aware, similarity start (ours)"
ALWAYS_POSITIVE, TF_IDF = "Always positive", "TF-IDF, never sees the support"
UNTOLD, AT_THE_PRIOR = "TF-IDF, not told the threshold", "TF-IDF, cut at the prior"
UNTOLD_AT_THE_PRIOR = "TF-IDF, not told, cut at the prior"
_BLIND: dict[str, dict[str, Any]] = {
    ALWAYS_POSITIVE: {"rule": "always positive"},
    TF_IDF: {"rule": "tf-idf"},
    UNTOLD: {"rule": "tf-idf", "told": False},
    AT_THE_PRIOR: {"rule": "tf-idf", "cut": "prior"},
    UNTOLD_AT_THE_PRIOR: {"rule": "tf-idf", "told": False, "cut": "prior"},
}
SETTINGS: dict[Supports, str] = {
    "fixed": "fixed supports",
    "swapped": "classes swapped",
    "redrawn": "redrawn supports",
}


class ArscRecipe(TextRecipe):
    validation_queries: int | None

    def tasks(self) -> list[LabelledTexts]:
        """Those that can fill a support set."""
        return [
            task for task in load_arsc_training().values() if task.labels.bincount(minlength=2).min() >= self.shots[0]
        ]

    def data_key(self) -> str:
        return fingerprint(*(task.fingerprint for task in self.tasks()))

    def validation_key(self) -> str:
        return fingerprint(
            *(x.fingerprint for task in load_arsc_validation().values() for x in (task.queries, task.pool))
        )

    def task(self, model: TextNetwork, device: torch.device) -> Task:
        [shots], tasks = self.shots, self.tasks()
        labels = torch.cat([task.labels for task in tasks])
        ends = np.cumsum([0, *(len(task.texts) for task in tasks)])
        members = [
            [start + rows for rows in class_members(task.labels)] for start, task in zip(ends, tasks, strict=False)
        ]
        validation = ArscTasks(
            version=1,
            supports="redrawn",
            shots=shots,
            draws=self.validation_episodes,
            seed=0,
            most_queries=self.validation_queries,
        )

        def draw_episode(random: np.random.Generator) -> Episodes:
            """A task in proportion to its size, with queries in its natural proportions."""
            chosen = int(np.searchsorted(ends, random.random() * ends[-1], side="right")) - 1
            # Only the slot-aware layer is told that the second class is always the positive one.
            swapped = random.random() < 0.5 and self.head not in SLOT_HEADS
            episode = episode_of(random, members[chosen][:: -1 if swapped else 1], shots, queries=0)
            others = np.setdiff1d(np.arange(ends[chosen], ends[chosen + 1]), episode.support.numpy())
            queries = torch.from_numpy(draw(random, others, 2 * self.queries))[None]
            answers = 1 - labels[queries] if swapped else labels[queries]
            return Episodes(episode.support, episode.support_labels, queries, answers, ways=2)

        texts = tuple(text for task in tasks for text in task.texts)
        return self.episodic_task(
            model, texts, draw_episode, lambda: validation.accuracy(model, load_arsc_validation())
        )


@dataclass(frozen=True)
class Arsc:
    """The sentiment experiments. The defaults give the book's tables."""

    budget: Budget = "book"
    seed: int = 0
    episode_seed: int = 0
    shots: int = FIXED_SHOTS  # of the redrawn supports
    iterations: int = 3
    word_vectors: str = ""

    def __post_init__(self) -> None:
        check_choice("budget", self.budget, Budget)

    def recipes(self, head: HeadName, iterations: int | None = None) -> tuple[ArscRecipe, ...]:
        rate = 2 * learning_rate(head)  # reviews are learnt more slowly
        return ArscRecipe(
            version=1,
            seed=self.seed,
            schedule=Schedule(steps=1500, learning_rate=rate, validate_every=750, decay=True),
            dataset="arsc",
            head=head,
            iterations=(iterations or self.iterations) if head in ("induction", *SLOT_HEADS) else 3,
            relation_gain=10,
            relation_bias=-2,
            word_vectors=self.word_vectors or ENGLISH,
            dropout=0.1,
            ways=(2,),
            shots=(FIXED_SHOTS,),
            queries=20,
            most_tokens=128,
            optimiser="adam",
            validation_episodes=20,
            validation_queries=self._most_queries,
        ).repeated(self.budget)

    def rows(self) -> list[Row]:
        rows = []
        for supports in get_args(Supports):
            fields, setting = self._fields(supports), SETTINGS[supports]
            for metric in ("accuracy", "balanced accuracy"):
                for model, rule in _BLIND.items():
                    rows.append(Row("arsc", model, setting, (), SupportBlind(**fields, **rule), metric))
                models: dict[str, HeadName] = {**MODELS, SLOT_AWARE_SIMILAR: "slots", SLOT_AWARE: "random-slots"}
                for model, head in models.items():
                    rows.append(Row("arsc", model, setting, self.recipes(head), ArscTasks(**fields), metric))
        return rows

    def ablation_rows(self, iterations: int = 5) -> list[Row]:
        return [
            Row("arsc-ablation", model, setting, self.recipes(*variant), ArscTasks(**self._fields(supports)))
            for supports, setting in SETTINGS.items()
            if supports != "swapped"
            for model, variant in ablations(iterations).items()
        ]

    @property
    def _most_queries(self) -> int | None:
        return 20 if self.budget == "smoke" else None

    def _fields(self, supports: Supports) -> dict[str, Any]:
        redrawn = supports == "redrawn"
        return {
            "version": 1,
            "supports": supports,
            "shots": self.shots if redrawn else FIXED_SHOTS,
            "draws": (2 if self.budget == "smoke" else 100) if redrawn else 1,
            "seed": self.episode_seed,
            "most_queries": self._most_queries,
        }
