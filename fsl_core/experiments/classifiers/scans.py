"""`GlyphClassifier`'s way of reading and comparing drawings, on simulated scans of Omniglot's characters."""

from contextlib import suppress
from functools import cache
from io import BytesIO
from typing import Literal

import numpy as np
import torch
from PIL import Image
from pydantic import PositiveInt
from scipy.special import comb
from torch import Tensor

from fsl_core.classifiers.files.images import read_drawing
from fsl_core.data.download import fetch
from fsl_core.data.images import normalise
from fsl_core.data.omniglot import DRAWERS, ROTATIONS, _files, load_omniglot
from fsl_core.errors import UnusableError
from fsl_core.experiments.classifiers.damage import DAMAGES, placed
from fsl_core.experiments.rivals.cosine_network import cosine_recipes
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.codes import data_key
from fsl_core.experiments.vae.omniglot import Omniglot
from fsl_core.models.cosine_network import CosineNetwork
from fsl_core.runs.records import Outcome, Protocol
from fsl_core.training.caching import once_for_these_weights

CLEANED, AS_IT_IS = "20-way 1-shot", "20-way 1-shot, not cleaned"
_WAYS, _EXAMPLE_DRAWERS = 20, 5
Split = Literal["test", "validation"]


class Scans(Protocol[CosineNetwork]):
    """One damaged query for each character, against a clean example of it and of 19 others."""

    damage: str
    cleaned: bool = True
    split: Split = "test"
    characters: PositiveInt | None = None  # the first so many

    def data_key(self) -> str:
        return data_key(self.split)

    def measure(self, model: CosineNetwork) -> Outcome:
        examples = _examples(model, self.split, self.characters)
        read: dict[int, np.ndarray] = {}
        for number, file in enumerate(_query_files(self.split)[: self.characters]):
            random = np.random.default_rng(number)  # so that every damage finds the drawing in the same place
            picture = DAMAGES[self.damage](placed(Image.open(BytesIO(file)), random), random)
            with suppress(UnusableError):  # which counts as wrong
                read[number] = read_drawing(picture, number) if self.cleaned else normalise(picture)
        queries = model.described(torch.from_numpy(np.stack(list(read.values())))).cpu()
        accuracy = np.zeros(len(examples))
        accuracy[list(read)] = 100 * chance_of_winning(examples @ queries.T, list(read), _WAYS)
        refused = 100 * (1 - len(read) / len(examples))
        return Outcome({"accuracy": accuracy.round(2).tolist(), "refused": [round(refused, 2)]}, self.data_key())


def chance_of_winning(scores: Tensor, truth: list[int], ways: int) -> np.ndarray:
    """Each query's accuracy over every choice of rival classes, from `[classes, drawers, queries]`.

    It wins if all `ways − 1` rivals are among those that score less than its own class.
    """
    own = scores[truth, :, range(len(truth))].T
    beaten = (scores < own).sum(0).numpy()
    return np.asarray(comb(beaten, ways - 1).mean(0) / comb(len(scores) - 1, ways - 1))


@once_for_these_weights(1)
def _examples(model: CosineNetwork, split: Split, characters: int | None) -> Tensor:
    return model.described(load_omniglot(split).drawings[::ROTATIONS][:characters, :_EXAMPLE_DRAWERS]).cpu()


@cache
def _query_files(split: Split) -> list[bytes]:
    """A PNG of each character. The drawers who gave no example take turns."""
    files = _files(*fetch("omniglot/images_background.zip", "omniglot/images_evaluation.zip"))
    characters = [name.rpartition("/")[0] for name in load_omniglot(split).classes[::ROTATIONS]]
    others = range(_EXAMPLE_DRAWERS + 1, DRAWERS + 1)
    return [files[character, others[number % len(others)]] for number, character in enumerate(characters)]


def scan_rows(omniglot: Omniglot) -> list[Row]:
    characters = omniglot.sized(None, smoke=_WAYS)
    return [
        Row(
            "scans",
            damage,
            setting,
            cosine_recipes(omniglot)[:1],
            Scans(version=1, damage=damage, cleaned=setting == CLEANED, characters=characters),
        )
        for damage in DAMAGES
        for setting in (CLEANED, AS_IT_IS)
    ]
