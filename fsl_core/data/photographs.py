"""Tell a photograph of a scene from a picture of a drawing, by how badly strokes on paper explain it."""

import numpy as np
from scipy import ndimage

from fsl_core.data.masks import extent, outskirts, pen_width
from fsl_core.data.paper import Sheet


def is_photograph(sheet: Sheet, ink: np.ndarray, even: bool) -> bool:
    """Adds up five signs. Only the first can decide alone, since some drawing shows each of the others."""
    contrast, side = sheet.contrast, max(ink.shape)
    if not ink.any():  # a blank page has less texture
        return sheet.grain > 40 or sheet.roughness > 3
    if even and np.count_nonzero(contrast > 1) < 2 * np.count_nonzero(ink):
        return False
    shade = max(float(np.percentile(contrast[ink], 75)), 1)
    strokes = max(np.count_nonzero(ink & (contrast > shade / 2)), 1)
    halftones = np.count_nonzero(contrast > max(0.15 * shade, sheet.grain)) / strokes - 1
    parts = ndimage.label(ndimage.maximum_filter(ink, side // 50 + 1))[1]
    bulk = 0 if even else max(pen_width(ink) / max(extent(ink)) - 0.12, 0)
    at_edge = outskirts(sheet.page, side // 25)[ink].mean() if ink.mean() < 0.15 else 0
    signs = [
        sheet.roughness / shade / 0.045,
        min(halftones / 5.5, 0.7),
        min(parts / 20, 0.6),
        min(bulk / 0.2, 0.75),
        min(at_edge / 0.33, 0.3),
    ]
    return bool(sum(signs) > 1)
