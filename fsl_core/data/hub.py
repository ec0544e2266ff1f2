"""Pretrained models from huggingface.co, which are downloaded once and then read from its cache."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils.tqdm import disable_progress_bars

from fsl_core.errors import DataError
from fsl_core.progress import in_a_notebook


@contextmanager
def downloading(name: str) -> Iterator[None]:
    """In a notebook, one line replaces the hub's bars: they are widgets, which a saved notebook reopens as errors."""
    if in_a_notebook():
        print(f"Downloading {name}, once…", file=sys.stderr)
    try:
        with disable_progress_bars() if in_a_notebook() else nullcontext():
            yield
    except Exception as error:  # a dropped connection comes as any of several libraries' errors
        raise DataError(
            f"Could not download {name} from huggingface.co: {error}\n"
            "Check the name and the connection, and try again. It is needed once, and then cached."
        ) from error


def hub_file(name: str, file: str) -> str:
    """The cache comes first: without a network, asking the hub for a newer version takes minutes to fail."""
    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return cached
    with downloading(name):
        return hf_hub_download(name, file)
