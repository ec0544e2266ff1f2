"""What a fitted classifier's own examples say about it, and about themselves."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.files.inputs import Examples

_SHOWN, _MAPPED = 10, 600
_SURE = 0.75  # the probability of another class at which a label looks wrong


class Review:
    """`names` holds what to show for each example: its text, or its file. `rows` holds its row in a table, if any.

    Copies of an example under one label count once.
    """

    def __init__(self, classifier: FewShotClassifier, names: Sequence[str], rows: Sequence[int | str] = ()) -> None:
        self.classifier = classifier
        given = pd.DataFrame({"first_copy": classifier.first_copy_, "label": classifier.labels_})
        self.distinct = given.drop_duplicates()
        self.examples = pd.DataFrame({**({"row": rows} if rows else {}), "example": np.array(names, object)})
        held_out = classifier.held_out_answers()
        self.held_out = held_out[held_out.index.isin(self.distinct.index)]
        self.wrong = self.held_out[self.held_out.label != self.held_out.predicted]

    @classmethod
    def of(cls, classifier: FewShotClassifier, given: Examples, *later: Examples) -> Self:
        """For a classifier that learnt these files in this order."""
        rows: list[int | str] = list(given.rows)
        rows += [f"{row} of {part.source.name}" for part in later for row in part.rows]
        return cls(classifier, [name for part in (given, *later) for name in part.names], rows)

    @property
    def obstacle(self) -> str:
        """Why cross-validation can say nothing, if so."""
        if len(self.classifier.classes_) < 2:
            return "Cross-validation needs at least two classes."
        return "" if len(self.held_out) else "Cross-validation needs a class with two different examples."

    def summary(self) -> str:
        examples, distinct, tested = len(self.examples), len(self.distinct), len(self.held_out)
        sentences = [f"{counted(examples, 'example')} of {counted(len(self.classifier.classes_), 'class')}."]
        if distinct < examples:
            sentences.append(f"Copies count once, which leaves {distinct:,}.")
        if self.obstacle:
            return " ".join([*sentences, self.obstacle])
        accuracy, commonest = 1 - len(self.wrong) / tested, self.held_out.label.value_counts().max() / tested
        sentences.append(f"Cross-validated accuracy: {accuracy:.1%}, against {commonest:.1%} for a fixed answer.")
        if tested < distinct:
            sentences.append(f"It leaves out each class's only example: {distinct - tested:,} in all.")
        return " ".join(sentences)

    def all_clear(self, finding: str) -> str:
        """What to say for an empty `confusions` or `suspects`: `finding`, as far as it could be checked."""
        if self.obstacle:
            return f"Not checked. {self.obstacle}"
        if len(self.held_out) < len(self.distinct):
            return f"Checked in part, on {len(self.held_out):,} of {len(self.distinct):,} examples: nothing found."
        return finding

    def confusions(self) -> pd.DataFrame:
        pairs = self.wrong.groupby(["label", "predicted"]).size().rename("times")
        return pairs.sort_values(ascending=False, kind="stable").head(_SHOWN).reset_index()

    def suspects(self) -> pd.DataFrame:
        sure = self.wrong[self.wrong.probability >= _SURE].sort_values("probability", ascending=False).head(_SHOWN)
        return self._named(sure)

    def conflicts(self) -> pd.DataFrame:
        """The examples that were given with two labels or more: a line for each label, side by side."""
        return self._named(
            self.classifier.conflicts().drop_duplicates().sort_values("first_copy", kind="stable")[["label"]]
        )

    def map(self, seed: int) -> pd.DataFrame:
        """t-SNE coordinates of up to 600 examples, taken from the classes in turn."""
        from fsl_core.classifiers.maps import tsne_map  # slow to import, and only the chapters draw it

        labels = self.distinct.label
        rows = labels.groupby(labels).cumcount().sort_values(kind="stable").index.to_numpy()[:_MAPPED]
        vectors = self.classifier.examples_["vectors"].numpy()[rows]
        x, y = tsne_map(vectors, min(15, (len(rows) - 1) / 2), seed, quick=True).T
        names = self.examples.example.to_numpy()[rows]
        return pd.DataFrame({"x": x, "y": y, "label": self.classifier.labels_[rows], "example": names})

    def _named(self, lines: pd.DataFrame) -> pd.DataFrame:
        return self.examples.iloc[lines.index.to_numpy(int)].join(lines)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
