"""An encoder known by its name or folder, which must stay the one that a classifier was fitted with."""

from functools import cache
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from fsl_core.classifiers.text.encoder_files import folder_stamp, weights_digest
from fsl_core.classifiers.text.encoders import TextVectors, load_encoder
from fsl_core.errors import InputError
from fsl_core.hardware import resolve_device

_PROBE = "A saved classifier checks that its encoder still reads this sentence the same way."
_resolved = cache(resolve_device)  # looking for a GPU at each query would take a tenth of its time


def full_name(encoder: str | Path) -> str:
    """A folder by its absolute path, so that it is found from anywhere."""
    folder = Path(encoder).expanduser()
    return str(folder.resolve() if folder.is_dir() else encoder)


class NamedEncoder:
    """Holds no weights: classifiers share the loaded ones."""

    @torch.no_grad()
    def __init__(self, name: str, device: str | torch.device) -> None:
        self.name, self._device, self._stamp = name, device, folder_stamp(name)
        self.probe, self.weights = self.loaded()([_PROBE]), weights_digest(name, self._stamp)

    def loaded(self, part: str = "") -> TextVectors:
        """The encoder itself, or the named part of a joined one."""
        return load_encoder(part or self.name, _resolved(self._device), self._stamp)

    def require(self, probe: Tensor, weights: str) -> None:
        """This must be the encoder that gave these. Only a folder has a digest of its weights."""
        same = probe.shape == self.probe.shape and F.cosine_similarity(probe, self.probe) >= 0.99
        if not same or (weights and self.weights and weights != self.weights):
            raise InputError(f"{self.name} is no longer the encoder that this classifier was fitted with: fit it again")

    def require_unchanged(self) -> None:
        if folder_stamp(self.name) not in (self._stamp, ""):
            now = NamedEncoder(self.name, self._device)
            now.require(self.probe, self.weights)
            self._stamp = now._stamp
