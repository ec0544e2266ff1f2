"""Figures 2 and 3 of Induction Networks: t-SNE maps of one episode, and scores over many in the original space."""

from typing import Literal

import numpy as np
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances, silhouette_score

from fsl_core.errors import SettingError
from fsl_core.experiments.intents import IntentEpisodes, Intents
from fsl_core.experiments.tables import Row
from fsl_core.experiments.text_recipe import HeadName
from fsl_core.models.text_network import TextNetwork
from fsl_core.records import Outcome
from fsl_core.runs import Job

View = Literal["supports", "transformed supports", "queries"]
VIEWS: dict[str, tuple[HeadName, View]] = {
    "Supports before Eq. 5": ("induction", "supports"),
    "Supports after Eq. 5": ("induction", "transformed supports"),
    "Queries, Relation Network": ("relation", "queries"),
    "Queries, Induction Network": ("induction", "queries"),
}
METRICS = [
    f"{score}, {distance}" for score in ("silhouette", "nearest neighbour") for distance in ("euclidean", "cosine")
]
_PERPLEXITIES = (2, 5, 10, 20, 30, 45)


class EpisodeVectors(IntentEpisodes):
    view: View

    def points(self, model: TextNetwork) -> tuple[np.ndarray, np.ndarray]:
        """`[episodes, points, d]`, and each point's row in the data."""
        rows = self.drawn().queries if self.view == "queries" else self.drawn().support
        vectors = self.vectors(model)
        if self.view == "transformed supports":
            vectors = model.routing.predictions(vectors)
        return vectors.cpu()[rows].numpy(), rows.numpy()


class Separability(EpisodeVectors):
    """The silhouette, and the percentage of points whose nearest other point has their class."""

    def check(self) -> None:
        super().check()
        if self.shots < 2:
            raise SettingError("separability needs at least 2 shots: one point has no neighbour in its class")

    def measure(self, model: TextNetwork) -> Outcome:
        values: dict[str, list[float]] = {metric: [] for metric in METRICS}
        for points, rows in zip(*self.points(model), strict=True):
            labels = self.data.labels.numpy()[rows]
            for distance in ("euclidean", "cosine"):
                between = pairwise_distances(points, metric=distance)
                silhouette = silhouette_score(between, labels, metric="precomputed")
                np.fill_diagonal(between, np.inf)
                neighbours = 100 * np.mean(labels[between.argmin(1)] == labels)
                values[f"silhouette, {distance}"].append(round(float(silhouette), 4))
                values[f"nearest neighbour, {distance}"].append(round(float(neighbours), 3))
        return Outcome(values, self.data.fingerprint)


class TsneMaps(EpisodeVectors):
    """The first episode's t-SNE coordinates at each perplexity, scaled into [-1, 1]."""

    def measure(self, model: TextNetwork) -> Outcome:
        points, rows = (part[0] for part in self.points(model))
        perplexities = [perplexity for perplexity in _PERPLEXITIES if perplexity < len(points)]
        maps = [TSNE(perplexity=p, method="exact", random_state=0).fit_transform(points) for p in perplexities]
        centred = [flat.astype(float) - (flat.max(0) + flat.min(0)) / 2 for flat in maps]
        values = {
            "perplexity": perplexities,
            "map": [(flat / np.abs(flat).max()).round(3).tolist() for flat in centred],
            "class": [self.data.classes[label] for label in self.data.labels[rows]],
        }
        return Outcome(values, self.data.fingerprint)


def separability_rows(intents: Intents, ways: int = 5, shots: int = 10) -> list[Row]:
    rows = []
    for name, (head, view) in VIEWS.items():
        test = Separability(**intents.episodes(ways, shots, count=200), view=view)
        rows += [Row("separability", name, test.setting, intents.recipes(head), test, metric) for metric in METRICS]
    return rows


def map_jobs(intents: Intents, ways: int = 5, shots: int = 10) -> dict[str, Job]:
    fields = {**intents.episodes(ways, shots), "episodes": 1}
    return {name: (intents.recipe(head), TsneMaps(**fields, view=view)) for name, (head, view) in VIEWS.items()}
