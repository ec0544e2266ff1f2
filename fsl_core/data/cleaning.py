"""Find the drawing in a scan or a phone picture, before it is normalised."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from fsl_core.data.masks import NEIGHBOURS, box_around, extent, outskirts, pen_width, rim
from fsl_core.data.paper import LEAST_CONTRAST, Sheet, is_even, on_any_paper, on_even_paper, opaque
from fsl_core.data.photographs import is_photograph
from fsl_core.data.rulings import MANY, without_rulings
from fsl_core.data.specks import without_specks
from fsl_core.errors import UnusableError

_WORKING = 800  # pixels on the longer side, at most
_ENOUGH = 100  # pixels across a drawing, below which a shrunk picture is read again from closer
_PALEST = 0.24  # a second ink, against the first. Anything paler was erased, or shows through from the back.


def cleaned(image: Image.Image) -> Image.Image:
    """The strokes alone, white on black. Raises `UnusableError` for a blank page or a photograph."""
    image = opaque(image)
    if np.max(image.getextrema()) == 1:  # a mask of 0 and 1
        image = image.point(lambda level: 255 * level)
    ink = _strokes(image)
    ink = ink[box_around(ink)]
    return Image.fromarray(np.pad(ink, max(ink.shape) // 4 + 1))  # so that most of it is paper


def _strokes(image: Image.Image) -> np.ndarray:
    shrink = math.ceil(max(image.size) / _WORKING)
    ink = _ink(_pixels(image.reduce(shrink)))
    size = max(extent(ink))
    if shrink > 1 and size < _ENOUGH:
        rows, columns = box_around(ink)
        margin = size + 8
        box = np.array([columns.start - margin, rows.start - margin, columns.stop + margin, rows.stop + margin])
        left, top, right, bottom = np.clip(shrink * box, 0, image.size * 2).tolist()
        ink = _strokes(image.crop((left, top, right, bottom)))
        size, shrink = max(extent(ink)), 1
    if size * shrink < 0.015 * max(image.size) and size < 6 * pen_width(ink):
        raise _blank("it holds only specks")
    return ink


def _pixels(image: Image.Image) -> np.ndarray:
    """`[colours, height, width]`, with one colour if the picture is grey."""
    colours = np.stack([np.asarray(band) for band in image.split()])
    grey = (colours == colours[0]).all()
    return colours[: 1 if grey else None].astype(np.float32)


def _ink(pixels: np.ndarray) -> np.ndarray:
    plain = on_even_paper(pixels)
    even = is_even(plain)
    sheet = plain if even and (rim(plain.contrast) > plain.grain).mean() < 0.02 else on_any_paper(pixels)
    contrast, rulings = without_rulings(sheet)
    marks = _marks(sheet._replace(contrast=contrast))
    if even and rulings < MANY and (rulings or sheet is not plain):
        everything = _marks(plain)
        if _is_cropped_close(everything, marks, plain.contrast):
            sheet, contrast, marks, rulings = plain, plain.contrast, everything, 0
    ink = without_specks(marks, None if sheet is plain and not rulings else sheet.page)
    if is_photograph(sheet._replace(contrast=contrast), ink, even):
        raise UnusableError("it looks like a photograph, not a line drawing on paper", "photograph")
    if not ink.any():
        raise _blank("no stroke stands out from the background")
    if sheet is not plain and min(ink.shape) > _ENOUGH:  # fill a pencil's pinholes, and the nicks of erased lines
        ink = ink | ndimage.binary_closing(ink, NEIGHBOURS)
    return ink


def _marks(sheet: Sheet) -> np.ndarray:
    """Where the contrast is half that of the ink, or half that of a paler ink nearby."""
    contrast = sheet.contrast
    shades = contrast[contrast > sheet.grain]
    if not shades.size or shades.max() < max(LEAST_CONTRAST, 2 * sheet.grain):
        return np.zeros(contrast.shape, bool)
    rank = min(max(contrast.shape) // 3, len(shades) // 4) + 1
    typical = np.partition(shades, -rank)[-rank]
    ink = shades.max() if shades.max() < 1.3 * typical else typical  # a black speck may outdo a pencil
    dark: np.ndarray = contrast >= max(ink / 2, sheet.grain)
    pale = ~dark & (contrast >= max(_PALEST * ink, 1.5 * sheet.grain))
    if not pale.any():
        return dark
    pale &= contrast >= ndimage.maximum_filter(contrast, 5) / 2
    if not (pale & ~ndimage.maximum_filter(dark, 5)).any():  # only the soft edges of the dark strokes
        return dark
    margin = outskirts(sheet.page, max(contrast.shape) // 12 + 1)
    is_pattern = (pale & margin).sum() > (dark & margin).sum() + 0.1 * pale.sum()  # such as dotted paper
    return dark if is_pattern else dark | pale


def _is_cropped_close(everything: np.ndarray, marks: np.ndarray, contrast: np.ndarray) -> bool:
    """Whether what was taken for an edge or a frame belongs to a drawing that fills its picture."""
    removed = everything & ~ndimage.maximum_filter(marks, 3)
    if not removed.any():
        return bool(everything.any())
    pen = pen_width(removed)
    if not marks.any():
        return bool(min(np.divide(extent(everything), everything.shape)) > 0.7 and pen > max(marks.shape) / 150)
    same_pen = 0.4 < pen / pen_width(marks) < 3.5 and np.median(contrast[removed]) > 0.75 * np.median(contrast[marks])
    pieces, _ = ndimage.label(marks, NEIGHBOURS)
    touching = np.isin(pieces[marks], [*rim(pieces), *pieces[ndimage.maximum_filter(removed, 9) & marks]])
    return bool(same_pen and touching.mean() > 0.25)


def _blank(why: str) -> UnusableError:
    return UnusableError(f"the image is blank: {why}", "blank")
