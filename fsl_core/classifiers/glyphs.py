"""Classify line drawings from a few examples of each class, and draw more of them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from fsl_core.classifiers.arguments import one_column
from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.files.images import read_drawing
from fsl_core.classifiers.own import OwnEncoder, frozen, name_of
from fsl_core.classifiers.reading import Stored
from fsl_core.data.pictures import flat_side
from fsl_core.data.pixels import to_pixels
from fsl_core.errors import InputError, SettingError
from fsl_core.files import fingerprint
from fsl_core.hardware import resolve_device
from fsl_core.models.cosine_network import CosineNetwork
from fsl_core.models.heads import Head
from fsl_core.models.pixel_encoder import PixelEncoder
from fsl_core.models.vae import BEST_OF_EIGHT, GlobalClassVAE
from fsl_core.models.views import eight_views
from fsl_core.recipes.cosine_network import cosine_recipe
from fsl_core.recipes.pretrained import pretrained
from fsl_core.runs import Runs


@lru_cache(maxsize=1)
def _shipped_vae(device: torch.device) -> GlobalClassVAE:
    return pretrained("vae").requires_grad_(False).to(device)


@lru_cache(maxsize=1)
def _shipped_network(device: torch.device) -> CosineNetwork:
    return Runs(device="cpu").model(cosine_recipe()).requires_grad_(False).to(device)


class _Viewed(nn.Module):
    """`[n, 1, side, side]` to one unit vector for each drawing's eight views."""

    def __init__(self, encoder: PixelEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, drawings: Tensor) -> Tensor:
        return F.normalize(eight_views(self.encoder, drawings[:, 0]).flatten(1).cpu())


class GlyphClassifier(FewShotClassifier):
    """The book's cosine network classifies, with eight views, and its VAE draws. For line drawings, not photographs.

    An image is a path, a Pillow image, or an array: `[height, width]`, with colours first or last, or a flat square.
    Scans and phone pictures are cleaned first. `encoder` may be a VAE that you have trained, or your own function or
    module from drawings `[n, 1, 28, 28]` to vectors. `head` is a name or your own `Head`; `"auto"` is
    `"mean"`, or `"kernel"` with a pool of unlabelled drawings.
    """

    _chunk, _identity, _more_heads = 256, "drawings", ("auto",)

    def __init__(
        self,
        device: str | torch.device = "auto",
        encoder: nn.Module | Callable[[Tensor], Any] | None = None,
        head: str | Head = "auto",
    ) -> None:
        self.device, self.encoder, self.head = device, encoder, head

    def generate(self, label: Any, n: int = 10, seed: int = 0) -> np.ndarray:
        """New drawings of a class: `[n, 28, 28]`, with ink 1 and paper 0."""
        check_is_fitted(self)
        if label not in self.labels_.tolist():
            raise InputError(f"{label!r} is not a class with drawings. The first few are {self.classes_[:5].tolist()}.")
        if n < 1:
            raise SettingError(f"n={n} is not valid: ask for at least one drawing")
        codes = self._vae.encode(self.examples_["drawings"][torch.from_numpy(self.labels_ == label)])
        centre = self._vae.centres(codes[None], "closed form")
        return self._vae.generate(centre, n, int(seed), BEST_OF_EIGHT)[0].cpu().numpy()

    def _begin(self) -> None:
        super()._begin()
        self.head_ = "mean" if self.head_ == "auto" else self.head_
        encoder, device = self.encoder, resolve_device(self.device)
        self._own_vae = frozen(encoder, device) if isinstance(encoder, GlobalClassVAE) else None
        encoder = self._own_vae.encoder if self._own_vae else encoder
        if isinstance(encoder, PixelEncoder):
            if not encoder.redrawn:
                raise SettingError("this encoder was trained on plainly resized images, and would get redrawn ones")
            encoder = _Viewed(encoder)
        self._own = None if encoder is None else OwnEncoder(encoder, device, name_of(self.encoder))

    def _take_pool(self, unlabelled: Any) -> None:
        self.head_ = "kernel" if self.head == "auto" else self.head_
        super()._take_pool(unlabelled)

    @property
    def _vae(self) -> GlobalClassVAE:
        return self._own_vae or _shipped_vae(resolve_device(self.device))

    def _inputs(self, X: Any) -> Sequence[Any]:
        if getattr(X, "ndim", 1) == 2 and flat_side(X.shape[1]):
            if len(X) == X.shape[1] < 28 * 28:
                raise InputError(
                    f"an array of shape {tuple(X.shape)} may be one image or many flat ones: give a list of images"
                )
            return list(np.asarray(X))
        return one_column(X, "images")

    def _read(self, source: Any, position: int) -> np.ndarray:
        return read_drawing(source, position)

    def _key(self, read: np.ndarray) -> int:
        return int(fingerprint(read.tobytes()), 16)

    def _example_keys(self) -> set[int]:
        return set(map(self._key, self.examples_["drawings"].numpy()))

    def _encode(self, inputs: Sequence[np.ndarray]) -> Stored:
        return self._seen(torch.from_numpy(np.stack(inputs)))

    def _seen(self, drawings: Tensor) -> Stored:
        parts = drawings.split(self._chunk)
        if self._own:
            vectors = [self._own(to_pixels(part)) for part in parts]
        else:
            vectors = [_shipped_network(resolve_device(self.device)).described(part).cpu() for part in parts]
        return {"drawings": drawings, "vectors": torch.cat(vectors)}

    def _saved(self) -> tuple[dict[str, Any], Stored]:
        if self._own:
            raise self._unsaved(f"encoder, {self._own.name}")
        tensors = {"drawings": self.examples_["drawings"]}  # not vectors, which a better model would outdate
        if self._pool:
            tensors["pool"] = torch.from_numpy(np.stack(list(self._pool.values())))
        return {}, tensors

    @classmethod
    def _restored(cls, settings: dict[str, Any], tensors: Stored, device: str | torch.device) -> tuple[Self, Stored]:
        classifier = cls(device, head=settings.get("head", "mean"))._fresh()
        classifier._pool = {classifier._key(drawing): drawing for drawing in np.asarray(tensors.get("pool", []))}
        return classifier, classifier._seen(tensors["drawings"])
