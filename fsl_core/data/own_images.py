"""A reader's drawings: one image in any form, or folders of them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fsl_core.data.images import normalise
from fsl_core.errors import InputError

MOST_PIXELS, MOST_FILES = 50_000_000, 100_000
_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"}


def read_drawing(source: Any, position: int) -> np.ndarray:
    """Normalise a path, a Pillow image or an array. Any fault names the file, or else the position."""
    is_path = isinstance(source, str | Path)
    name = source if is_path else getattr(source, "filename", None) or f"the image at position {position}"
    try:
        if is_path:
            with Image.open(Path(source).expanduser()) as image:
                return _within_limit(image)
        return _within_limit(source if isinstance(source, Image.Image) else _from_array(np.asarray(source)))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:  # a broken PNG is a SyntaxError
        raise InputError(f"Cannot use {name}: {error}") from error


def _within_limit(image: Image.Image) -> np.ndarray:
    if image.width * image.height > MOST_PIXELS:
        raise ValueError(f"it has {image.width} × {image.height} pixels, and the limit is {MOST_PIXELS:,}")
    return normalise(image)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[-1] == 1:
        array = array[..., 0]
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[-1] <= 4)
    if not shaped or array.dtype.kind not in "buif" or not array.size or not np.isfinite(array).all():
        raise ValueError(f"expected finite numbers as [height, width] or [height, width, colours], not {array.shape}")
    if array.dtype != np.uint8 or array.max() == 1:  # 0 to 1, −1 to 1, 16 bits: only the contrast matters
        shifted = array.astype(np.float32) - min(0, array.min())
        array = (255 * shifted / (shifted.max() or 1)).round().astype(np.uint8)
    return Image.fromarray(array)


class Found(NamedTuple):
    images: list[Path]
    strays: list[Path]  # other files, to be reported


def find_images(source: Path) -> Found:
    """One image, or every image at any depth in a folder. Hidden files and folders are passed over."""
    if not source.is_dir():
        if not source.is_file():
            raise InputError(f"{source} does not exist")
        return Found([source], [])
    found, folders = Found([], []), [source]
    for folder in folders:
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name == "__MACOSX":
                continue
            if path.is_dir():
                folders.append(path)
            else:
                (found.images if path.suffix.lower() in _SUFFIXES else found.strays).append(path)
        if len(found.images) + len(found.strays) + len(folders) > MOST_FILES:
            raise InputError(f"{source} holds more than {MOST_FILES:,} files, which is the limit")
    if not found.images:
        raise InputError(f"{source} holds no PNG or JPEG image")
    return found


def find_examples(folder: Path) -> tuple[Found, list[str]]:
    """A folder for each class. Returns the images with their labels; a loose image or an empty class is a stray."""
    images, strays = find_images(folder)
    inside = [path for path in images if path not in (folder, folder / path.name)]
    labels = [path.relative_to(folder).parts[0] for path in inside]
    if len(set(labels)) < 2:
        raise InputError(f"{folder} must hold a folder of images for each class, and at least two classes")
    empty = [path for path in sorted(folder.glob("[!.]*/")) if path.name not in {*labels, "__MACOSX"}]
    return Found(inside, [*strays, *sorted(set(images) - set(inside)), *empty]), labels
