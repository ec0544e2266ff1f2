"""A pretrained transformer and its tokeniser, from a folder or from the hub."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from tokenizers import Tokenizer

from fsl_core.data.hub import hub_file
from fsl_core.errors import DataError
from fsl_core.files import fingerprint

if TYPE_CHECKING:
    from transformers import PreTrainedModel

_FILES = ("config.json", "model.safetensors", "tokenizer.json")


def _files(name: str) -> list[Path]:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if folder.is_absolute() or name.startswith("."):
            raise DataError(f"transformer={name!r}: there is no such folder")
        return [Path(hub_file(name, file)) for file in _FILES]
    if missing := [file for file in _FILES if not (folder / file).is_file()]:
        raise DataError(f"{folder} has no {missing[0]}: save the model and its tokeniser with `save_pretrained`")
    return [folder / file for file in _FILES]


def transformer_fingerprint(name: str) -> str:
    return fingerprint(*(hashlib.sha256(path.read_bytes()).hexdigest() for path in _files(name)))


def load_transformer(name: str) -> tuple[PreTrainedModel, Tokenizer]:
    """A new copy of the model in float32, and a tokeniser that neither pads nor cuts."""
    from transformers import AutoModel  # takes seconds to import
    from transformers.utils import logging

    _, weights, vocabulary = _files(name)
    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # it would be stored in notebooks
    try:
        model = AutoModel.from_pretrained(weights.parent, dtype=torch.float32)
        tokenizer = Tokenizer.from_file(str(vocabulary))
    except Exception as error:  # `tokenizers` raises nothing narrower
        raise DataError(f"Could not read {name} from {weights.parent}: {error}") from error
    finally:
        if bars:
            logging.enable_progress_bar()
    if model.config.is_encoder_decoder or not hasattr(model.config, "max_position_embeddings"):
        raise DataError(f"{name} is not a plain text encoder: choose a model of the BERT family")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return model, tokenizer
