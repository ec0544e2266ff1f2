"""A reader's texts, drawings or vectors, as labelled vectors. No encoder sees a label."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.sparse import issparse

from fsl_core.classifiers.arguments import one_column
from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.files.folders import read_example_folders
from fsl_core.classifiers.files.tables import read_examples
from fsl_core.classifiers.files.vectors import read_vectors
from fsl_core.classifiers.fitting import MOST_EXAMPLES
from fsl_core.classifiers.glyphs import GlyphClassifier
from fsl_core.classifiers.on_files import fit_examples
from fsl_core.classifiers.texts import AUTO, TextClassifier
from fsl_core.data.vectors import LabelledVectors
from fsl_core.errors import InputError, SettingError

MOST_WIDTH = 4096
_ONE_CLASS = "any"  # what a classifier is told, or it would choose its encoder by the test classes' labels too
Encoded = tuple[LabelledVectors, list[str]]  # with notes on what was assumed or left out


def read_labelled(
    path: str | Path,
    text_column: str = "text",
    label_column: str = "label",
    encoding: str = "",
    encoder: Any = AUTO,
    device: str | torch.device = "auto",
) -> Encoded:
    """A table of texts, a folder with a folder of drawings for each class, or an `.npz` file of vectors."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".npz":
        return encode_labelled(*read_vectors(path), encoder)
    examples = read_example_folders(path) if path.is_dir() else read_examples(path, text_column, label_column, encoding)
    unlabelled = examples._replace(labels=[_ONE_CLASS] * len(examples.labels))
    data, notes = _encoded(fit_examples(_classifier(not path.is_dir(), encoder, device), unlabelled), examples.labels)
    return data, [*examples.notes, *notes]


def encode_labelled(inputs: Any, labels: Any, encoder: Any = AUTO, device: str | torch.device = "auto") -> Encoded:
    """Strings are texts, and rows of numbers are vectors. Paths, Pillow images and arrays of pixels are drawings."""
    given = pd.Series([np.asarray(label).tolist() for label in one_column(labels, "labels")], dtype=object)
    inputs = inputs if hasattr(inputs, "shape") else one_column(inputs, "examples")
    count = inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
    if count != len(given) or given.empty:
        raise InputError(f"there are {count} examples and {len(given)} labels: give one label for each")
    if given.isna().any():
        raise InputError(f"the label at position {given.isna().argmax()} is missing")
    names = list(map(str, given))
    first = inputs.iloc[0] if isinstance(inputs, pd.DataFrame) else next(iter(inputs))
    if issparse(inputs) or isinstance(first, int | float | np.number) or np.ndim(first) == 1:
        if encoder != AUTO:
            raise SettingError("vectors are used as they are: leave `encoder` at its default")
        vectors, seen = _checked_vectors(inputs), dict[bytes, int]()
        firsts = np.array([seen.setdefault(vector.tobytes(), row) for row, vector in enumerate(vectors)])
        return _without_copies(torch.from_numpy(vectors), names, firsts)
    return _encoded(_classifier(isinstance(first, str), encoder, device).fit(inputs, [_ONE_CLASS] * len(names)), names)


def _classifier(of_texts: bool, encoder: Any, device: str | torch.device) -> FewShotClassifier:
    if of_texts:
        return TextClassifier(encoder, head="mean", device=device)
    if isinstance(encoder, str | Path) and encoder != AUTO:
        raise SettingError(f"encoder={encoder!r} names an encoder of texts, and these examples are drawings")
    return GlyphClassifier(device, None if encoder == AUTO else encoder)


def _encoded(fitted: FewShotClassifier, labels: list[str]) -> Encoded:
    vectors = fitted.examples_.get("encoded", fitted.examples_["vectors"])  # of texts, both joined encoders' parts
    return _without_copies(vectors, labels, fitted.first_copy_)


def _checked_vectors(inputs: Any) -> np.ndarray:
    if isinstance(inputs, torch.Tensor):
        inputs = inputs.detach().cpu().float().numpy()
    try:
        vectors = inputs.astype(np.float32) if issparse(inputs) else np.array(inputs, np.float32, order="C")
    except (ValueError, TypeError) as error:
        raise InputError(f"vectors must be rows of numbers, all of one length ({error})") from None
    if vectors.ndim != 2 or not 0 < vectors.shape[1] <= MOST_WIDTH or vectors.shape[0] > MOST_EXAMPLES:
        raise InputError(
            f"the vectors have the shape {vectors.shape}: give up to {MOST_EXAMPLES:,} rows of {MOST_WIDTH:,} numbers"
        )
    vectors = np.asarray(vectors if isinstance(vectors, np.ndarray) else vectors.toarray())
    if not (finite := np.isfinite(vectors).all(1)).all():
        raise InputError(f"the vector at position {finite.argmin()} holds NaN or infinity")
    return vectors


def _without_copies(vectors: torch.Tensor, labels: list[str], first_copy: np.ndarray) -> Encoded:
    """A query's copy among the supports would give its answer away."""
    kept = np.flatnonzero(first_copy == np.arange(len(labels))).tolist()
    data, copies = LabelledVectors.from_names(vectors[kept], [labels[row] for row in kept]), len(labels) - len(kept)
    return data, [f"Left out {copies:,} of {len(labels):,} examples as copies of earlier ones."] * (copies > 0)
