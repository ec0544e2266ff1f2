"""Intent classification: Table 3 of Induction Networks, on CLINC150 and FewJoint in place of the private ODIC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from fsl_core.config import Budget
from fsl_core.data.texts import LabelledTexts, load_intents
from fsl_core.data.word_vectors import load_word_vectors
from fsl_core.experiments.episode_protocol import EpisodeFields, EpisodeProtocol
from fsl_core.experiments.plan import Plan
from fsl_core.experiments.tables import Row
from fsl_core.models.heads import cosine_to_means
from fsl_core.models.text_encoder import averaged_words
from fsl_core.models.text_network import TextNetwork
from fsl_core.recipes.heads import LEARNING_RATES, MODELS, TRIED_RATES, HeadName, ablations
from fsl_core.recipes.intents import IntentRecipe, intent_recipe
from fsl_core.recipes.text import encode_once
from fsl_core.runs.records import Outcome
from fsl_core.training.scoring import Scorer

Dataset = str  # a key of INTENT_LOADERS
Split = Literal["train", "validation", "test"]
FLOOR = "Averaged word vectors (untrained)"
SHARP = "Matching Networks, cosine × 10 (ours)"
_TUNING_SEED = 100


class IntentFields(EpisodeFields):
    dataset: Dataset
    split: Split


class IntentEpisodes(EpisodeProtocol[TextNetwork]):
    dataset: Dataset
    split: Split

    @property
    def data(self) -> LabelledTexts:
        return load_intents(self.dataset, self.split)

    def data_key(self) -> str:
        return self.data.fingerprint

    def classes(self) -> tuple[Tensor, tuple[str, ...]]:
        return self.data.labels, self.data.classes

    def vectors(self, model: TextNetwork) -> Tensor:
        return encode_once(model, self.data.texts)

    def head(self, model: TextNetwork) -> Scorer:
        return model.head

    def measure(self, model: TextNetwork) -> Outcome:
        accuracy = self.accuracy(self.head(model), self.vectors(model), self.drawn())
        return Outcome({"accuracy": accuracy}, self.data_key())


class EncoderAlone(IntentEpisodes):
    """A trained encoder under the floor's head, which tells a weak encoder from a weak head."""

    def head(self, model: object) -> Scorer:
        return cosine_to_means


class AveragedWordEpisodes(EncoderAlone):
    """The floor: no encoder and no training."""

    word_vectors: str

    def vectors(self, model: object) -> Tensor:
        words = load_word_vectors(self.word_vectors)
        return averaged_words(words, words.tokenise(self.data.texts))


@dataclass(frozen=True)
class Intents(Plan):
    """The intent experiments on one data set. The defaults give the book's tables."""

    dataset: Dataset = "clinc150"
    budget: Budget = "book"
    seed: int = 0
    episode_seed: int = 0
    iterations: int = 3
    word_vectors: str = ""  # the data set's default
    queries: int = 10  # for each class of a test episode

    @property
    def table(self) -> str:
        return {"clinc150": "intents-en", "fewjoint": "intents-zh"}.get(self.dataset, self.dataset)

    def recipe(self, head: HeadName = "induction") -> IntentRecipe:
        """The first seed's recipe, whose weights the chapters run."""
        return self.recipes(head)[0]

    def recipes(self, head: HeadName, iterations: int | None = None, ways: int = 10) -> tuple[IntentRecipe, ...]:
        book = intent_recipe(self.dataset, head)
        recipe = book.changed(
            seed=self.seed,
            iterations=(iterations or self.iterations) if head == "induction" else book.iterations,
            word_vectors=self.word_vectors or book.word_vectors,
            ways=(5, max(10, ways)) if head in ("graph", "snail") else book.ways,  # they have an output for each class
        )
        return self.repeated(self.scaled(recipe))

    def episodes(self, ways: int, shots: int, count: int = 600) -> IntentFields:
        """The fields of `IntentEpisodes` that every model shares."""
        return {
            "version": 1,
            "dataset": self.dataset,
            "split": "test",
            "ways": ways,
            "shots": shots,
            "queries": self.queries,
            "episodes": self.sized(count, smoke=3),
            "seed": self.episode_seed,
        }

    def rows(self, ways: Sequence[int] = (5, 10), shots: Sequence[int] = (5, 10)) -> list[Row]:
        """Every model and the floor, on the same episodes."""
        tests = [IntentEpisodes(**self.episodes(n, k)) for n in ways for k in shots]
        return [row for test in tests for row in self._every_model(self.table, test.setting, test, max(ways))]

    def diagnosis_rows(self, ways: Sequence[int] = (5, 10), shots: Sequence[int] = (5, 10)) -> list[Row]:
        """At the fewest ways and most shots: each model on training and test classes, and without its head."""
        fields = self.episodes(min(ways), max(shots))
        tests = {
            "training classes": IntentEpisodes(**fields).changed(split="train"),
            "test classes": IntentEpisodes(**fields),
            "test classes, floor's head": EncoderAlone(**fields),
        }
        table = f"{self.table}-diagnosis"
        return [row for name, test in tests.items() for row in self._every_model(table, name, test, max(ways))]

    def _every_model(self, table: str, setting: str, test: IntentEpisodes, ways: int) -> list[Row]:
        floor = AveragedWordEpisodes(**dict(test), word_vectors=self.recipe().word_vectors)
        models: dict[str, HeadName] = {**MODELS, SHARP: "sharp"}
        trained = [Row(table, model, setting, self.recipes(head, ways=ways), test) for model, head in models.items()]
        return [Row(table, FLOOR, setting, (), floor), *trained]

    def ablation_rows(
        self, ways: Sequence[int] = (5, 10), shots: Sequence[int] = (5,), iterations: int = 5
    ) -> list[Row]:
        tests = [IntentEpisodes(**self.episodes(n, k)) for n in ways for k in shots]
        return [
            Row("intents-ablation", model, test.setting, self.recipes(*variant), test)
            for test in tests
            for model, variant in ablations(iterations).items()
        ]

    def tuning_rows(self) -> list[Row]:
        """The same three learning rates for every head, in shorter runs, on the validation classes."""
        test = IntentEpisodes(**self.episodes(10, 5, count=200)).changed(split="validation", seed=1)
        rows = []
        for head in LEARNING_RATES:
            recipe = self.recipe(head).changed(seed=_TUNING_SEED, validation_episodes=1)
            steps = recipe.schedule.steps * 2 // 3
            for rate in TRIED_RATES:
                schedule = recipe.schedule.changed(steps=steps, validate_every=steps, learning_rate=rate)
                rows.append(Row("tuning", head, f"rate {rate}", (recipe.changed(schedule=schedule),), test))
        return rows
