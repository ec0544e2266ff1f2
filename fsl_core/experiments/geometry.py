"""Scores and t-SNE maps for any labelled vectors."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances, silhouette_score

METRICS = [
    f"{score}, {distance}" for score in ("silhouette", "nearest neighbour") for distance in ("euclidean", "cosine")
]
_PERPLEXITIES = (2, 5, 10, 20, 30, 45)


def separability(episodes: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, list[float]]:
    """For each set of points and labels: the silhouette, and the percentage whose nearest point has their class."""
    values: dict[str, list[float]] = {metric: [] for metric in METRICS}
    for points, labels in episodes:
        for distance in ("euclidean", "cosine"):
            between = pairwise_distances(points, metric=distance)
            silhouette = silhouette_score(between, labels, metric="precomputed")
            np.fill_diagonal(between, np.inf)
            neighbours = 100 * np.mean(labels[between.argmin(1)] == labels)
            values[f"silhouette, {distance}"].append(round(float(silhouette), 4))
            values[f"nearest neighbour, {distance}"].append(round(float(neighbours), 3))
    return values


def tsne_maps(points: np.ndarray) -> dict[str, list[Any]]:
    """Coordinates at each perplexity, scaled into [-1, 1]."""
    perplexities = [perplexity for perplexity in _PERPLEXITIES if perplexity < len(points)]
    maps = [TSNE(perplexity=p, method="exact", random_state=0).fit_transform(points) for p in perplexities]
    centred = [flat.astype(float) - (flat.max(0) + flat.min(0)) / 2 for flat in maps]
    return {"perplexity": perplexities, "map": [(flat / np.abs(flat).max()).round(3).tolist() for flat in centred]}
