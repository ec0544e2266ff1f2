"""An encoder's files: load them from a folder, the cache or the hub, and tell when a folder has changed."""

import hashlib
import json
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError, safe_open

from fsl_core.data.hub import downloading
from fsl_core.files import fingerprint

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


def load_sentence_transformer(name: str, device: torch.device) -> SentenceTransformer:
    """The cache comes first: without a network, asking the hub for a newer version takes minutes to fail."""
    from sentence_transformers import SentenceTransformer  # takes seconds to import
    from transformers.utils.logging import set_tqdm_hook

    settings: dict[str, Any] = {"device": str(device), "model_kwargs": {"dtype": torch.float32}}
    # The bar for loading weights would be stored in notebooks.
    previous = set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **{**options, "disable": True}))
    try:
        if _cached_folder(name):
            with suppress(OSError, ValueError, TypeError, SafetensorError):  # a download that was interrupted
                return SentenceTransformer(name, local_files_only=True, **settings)
        with nullcontext() if Path(name).is_absolute() else downloading(name):
            return SentenceTransformer(name, **settings)
    finally:
        set_tqdm_hook(previous)


def _cached_folder(name: str) -> Path | None:
    """Other libraries cache the weights without `modules.json`, and the pooling would then be guessed."""
    repository = name if "/" in name else f"sentence-transformers/{name}"
    modules = None if Path(name).is_absolute() else try_to_load_from_cache(repository, "modules.json")
    return Path(modules).parent if isinstance(modules, str) else None


def plain_bert_folder(name: str) -> Path | None:
    """Where its files are, if they are all at hand and the encoder is just the mean of a standard BERT's last layer."""
    if folder := Path(name) if Path(name).is_absolute() else _cached_folder(name):
        with suppress(OSError, ValueError, SafetensorError):  # sentence-transformers then fetches or refuses it
            return folder if _is_plain_bert(folder) else None
    return None


def _is_plain_bert(folder: Path) -> bool:
    modules = [module["type"].rpartition(".")[2] for module in _settings(folder, "modules")]
    config, pooling = _settings(folder, "config"), _settings(folder, "1_Pooling/config")
    switches = [key for key, chosen in pooling.items() if key.startswith("pooling_mode_") and chosen]  # the older form
    prompts = folder / "config_sentence_transformers.json"
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        last = weights.get_slice(f"encoder.layer.{config.get('num_hidden_layers', 0) - 1}.output.LayerNorm.weight")
        return (
            modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
            and pooling.get("pooling_mode", switches) in ("mean", ["pooling_mode_mean_tokens"])
            and (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not (config.get("is_decoder") or config.get("auto_map"))
            and not (prompts.exists() and _settings(folder, prompts.stem).get("default_prompt_name"))
            and not _settings(folder, "sentence_bert_config").get("do_lower_case")
            and last.get_dtype() in ("F32", "F16")
            and (folder / "tokenizer.json").exists()
        )


def most_tokens(folder: Path) -> int:
    """The length at which sentence-transformers cuts a text. Its newer releases store that with the tokeniser."""
    places = _settings(folder, "config")["max_position_embeddings"]
    given = _settings(folder, "sentence_bert_config").get("max_seq_length")
    return int(min(places, given or _settings(folder, "tokenizer_config").get("model_max_length", places)))


def _settings(folder: Path, name: str) -> Any:
    return json.loads((folder / f"{name}.json").read_bytes())


def _files(name: str) -> list[Path]:
    """A fitted classifier names its folder by an absolute path. A name on the hub has no files here."""
    paths = sorted(Path(name).rglob("*")) if Path(name).is_absolute() else []
    return [path for path in paths if path.is_file() and not path.relative_to(name).parts[0].startswith(".")]


def folder_stamp(name: str) -> str:
    """Quick, and changes whenever a file in the folder is written. Empty if there is no such folder."""
    facts = [
        f"{path} {stat.st_size} {stat.st_ctime_ns} {stat.st_mtime_ns}"
        for path in _files(name)
        for stat in [path.stat()]
    ]
    return fingerprint(*facts) if facts else ""


@lru_cache(maxsize=8)
def weights_digest(name: str, stamp: str) -> str:
    """The same for a folder that was moved or copied, and different after any fine-tuning."""
    digests = []
    for path in _files(name):
        if path.suffix in (".safetensors", ".bin") and not path.relative_to(name).parts[0].startswith("checkpoint"):
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return fingerprint(*digests) if digests else ""
