"""Benchmark files: used as they are from `FSL_DATA`, or downloaded once and checked against their hash."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from zipfile import BadZipFile

import pooch
import requests
from urllib3 import Retry

from fsl_core.errors import DataError
from fsl_core.files import cache_folder

REGISTRY = Path(__file__).with_name("registry.txt")  # name, hash and address on each line
# Waits as long as a busy host's Retry-After asks, up to five minutes a time.
_WHEN_BUSY = Retry(5, connect=0, read=0, status_forcelist=(429, 502, 503, 504), backoff_factor=1, retry_after_max=300)
_may_download = ContextVar("may_download", default=True)


@contextmanager
def if_data_is_at_hand() -> Iterator[None]:
    """Leave the block quietly at the first file that is not on this machine."""
    token = _may_download.set(False)
    try:
        with suppress(DataError, FileNotFoundError):
            yield
    finally:
        _may_download.reset(token)


@contextmanager
def reading(*paths: Path) -> Iterator[None]:
    """Name the files if they cannot be parsed. Those in `FSL_DATA` are not checked against a hash."""
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, ValueError) as error:
        names = " or ".join(map(str, paths))
        raise DataError(f"{names} is damaged or cut short ({error}). Download it again.") from error


def _download(url: str, target: str, _: object) -> None:
    with requests.Session() as session:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=_WHEN_BUSY))
        response = session.get(url, timeout=30)
        response.raise_for_status()
        Path(target).write_bytes(response.content)


def fetch(*names: str) -> list[Path]:
    """The local path of each named file, such as `clinc150/data_full.json`."""
    source = pooch.create(cache_folder() / "data", base_url="", retry_if_failed=1)
    source.load_registry(REGISTRY)

    def by_hand(missing: list[str], folder: Path) -> str:
        return "".join(f"\n  {source.get_url(name)}\n    -> {folder / name}" for name in missing)

    if given := os.environ.get("FSL_DATA"):
        folder = Path(given).expanduser()
        if missing := [name for name in names if not (folder / name).is_file()]:
            raise DataError(
                f"FSL_DATA names {folder}, which lacks {len(missing)} of the files needed. "
                f"Unset FSL_DATA to download them, or save them there:{by_hand(missing, folder)}"
            )
        return [folder / name for name in names]

    paths = []
    for position, name in enumerate(names):
        if not _may_download.get() and not (source.abspath / name).exists():
            raise DataError(f"{name} has not been downloaded")
        try:
            paths.append(Path(source.fetch(name, downloader=_download)))
        except (OSError, ValueError) as error:  # requests' errors are OSErrors; a wrong hash is a ValueError
            missing = [name] + [later for later in names[position + 1 :] if not (source.abspath / later).exists()]
            raise DataError(
                f"Could not download {name}: {error}\nNo partial file was kept. Check the connection and try again, "
                f"set FSL_DATA to a folder that holds the data, or save these files yourself:"
                f"{by_hand(missing, source.abspath)}"
            ) from error
    return paths
