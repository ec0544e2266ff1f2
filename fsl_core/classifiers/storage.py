"""A saved classifier: one safetensors file, with its settings as JSON and a checksum. No pickle."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from fsl_core.errors import InputError
from fsl_core.files import atomic_write, fingerprint

FORMAT = 3  # 1 and 2 are still read


def _checksum(settings: str, tensors: dict[str, Tensor]) -> str:
    return fingerprint(settings, safetensors.torch.save(tensors))


def write(path: Path, kind: str, settings: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    text, tensors = json.dumps(settings), {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"format": str(FORMAT), "kind": kind, "settings": text, "checksum": _checksum(text, tensors)}
    with atomic_write(path) as file:
        file.write(safetensors.torch.save(tensors, metadata))


def saved_kind(path: Path) -> str | None:
    """The name of the class that saved it. A file that has none is left for `read` to refuse."""
    with suppress(SafetensorError, OSError), safe_open(path, "np") as file:
        metadata: dict[str, str] = file.metadata() or {}
        return metadata.get("kind")
    return None


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            names: list[str] = file.keys()
            metadata, tensors = file.metadata() or {}, {name: file.get_tensor(name).clone() for name in names}
    except SafetensorError as error:
        raise InputError(f"{path} is damaged, or is not a saved classifier: {error}") from error
    if not metadata.get("format", "").isdigit() or "kind" not in metadata:
        raise InputError(f"{path} is not a saved classifier")
    if int(metadata["format"]) > FORMAT:
        raise InputError(f"{path} has format {metadata['format']}, from a newer fsl_core. Upgrade to read it.")
    if metadata["kind"] != kind:
        raise InputError(f"{path} holds a {metadata['kind']}, not a {kind}")
    if metadata.get("checksum") != _checksum(metadata.get("settings", ""), tensors):
        raise InputError(f"{path} is damaged: its contents do not match its checksum")
    return json.loads(metadata["settings"]), tensors
