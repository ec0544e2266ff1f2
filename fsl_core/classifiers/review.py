"""What a fitted classifier's own examples say about it, and about themselves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from fsl_core.classifiers.base import FewShotClassifier

_SHOWN, _MAPPED = 10, 600
_SURE = 0.75  # the probability of another class at which a label looks wrong


class Review:
    """`names` holds what to show for each example: its text, or its file."""

    def __init__(self, classifier: FewShotClassifier, names: Sequence[str]) -> None:
        self.classifier, self.names = classifier, np.array(names, object)
        self.held_out = classifier.held_out_answers()
        self.wrong = self.held_out[self.held_out.label != self.held_out.predicted]

    def summary(self) -> str:
        examples, tested = len(self.names), len(self.held_out)
        counts = f"{examples:,} examples of {len(self.classifier.classes_):,} classes."
        if not tested:
            return f"{counts} Cross-validation needs a class with two examples."
        accuracy, commonest = 1 - len(self.wrong) / tested, self.held_out.label.value_counts().max() / tested
        alone = f" It leaves out the {examples - tested} examples that are alone in their class." * (tested < examples)
        return f"{counts} Cross-validated accuracy: {accuracy:.1%}, against {commonest:.1%} for a fixed answer.{alone}"

    def confusions(self) -> pd.DataFrame:
        pairs = self.wrong.groupby(["label", "predicted"]).size().rename("times")
        return pairs.sort_values(ascending=False, kind="stable").head(_SHOWN).reset_index()

    def suspects(self) -> pd.DataFrame:
        sure = self.wrong[self.wrong.probability >= _SURE].sort_values("probability", ascending=False).head(_SHOWN)
        return sure.assign(example=self.names[sure.index.to_numpy(int)])[["example", *sure.columns]].rename_axis(None)

    def map(self, seed: int) -> pd.DataFrame:
        """t-SNE coordinates of up to 600 examples, taken from the classes in turn."""
        labels = pd.Series(self.classifier.labels_)
        rows = labels.groupby(labels).cumcount().to_numpy().argsort(kind="stable")[:_MAPPED]
        tsne = TSNE(perplexity=min(15, (len(rows) - 1) / 2), init="random", max_iter=500, random_state=seed)
        x, y = tsne.fit_transform(self.classifier.examples_["vectors"].numpy()[rows]).T
        return pd.DataFrame({"x": x, "y": y, "label": self.classifier.labels_[rows], "example": self.names[rows]})
