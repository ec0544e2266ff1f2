"""Figures of drawings and pixels."""

import base64
from collections.abc import Sequence
from io import BytesIO

import numpy as np
import plotly.graph_objects as go
import torch
from PIL import Image, ImageColor
from torch import Tensor

from fsl_core.figures.style import BLUE, FAINT, ORANGE, styled


def _picture(rgba: np.ndarray) -> go.Figure:
    file = BytesIO()
    Image.fromarray(rgba).save(file, "PNG")
    image = go.Image(source=f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}", hoverinfo="skip")
    height = min(480, round(720 * rgba.shape[0] / rgba.shape[1]))
    margin = dict.fromkeys("lrtb", 4)
    return styled([image], height, xaxis={"visible": False}, yaxis={"visible": False}, margin=margin)


def _inked(ink: np.ndarray, colour: str) -> np.ndarray:
    """Ink in [0, 1] as a colour on transparent paper, which reads in both themes."""
    rgb = np.broadcast_to(ImageColor.getrgb(colour), (*ink.shape, 3))
    return np.concatenate([rgb, 255 * ink[..., None]], axis=-1).astype(np.uint8)


def glyph_grid(given: Tensor | None, made: Tensor) -> go.Figure:
    """Rows of `[rows, columns, side, side]`: what the model was given, in orange, then what came of it, in blue."""

    def sheet(glyphs: Tensor) -> np.ndarray:
        padded = torch.nn.functional.pad(glyphs.float(), [glyphs.shape[-1] // 9] * 4)
        return padded.permute(0, 2, 1, 3).flatten(2).flatten(0, 1).numpy()

    if given is None:
        return _picture(_inked(sheet(made), BLUE))
    left = np.pad(sheet(given), [(0, 0), (0, given.shape[-1] // 2)])
    return _picture(np.concatenate([_inked(left, ORANGE), _inked(sheet(made), BLUE)], axis=1))


def receptive_field(seen: Tensor, pixel: Sequence[int]) -> go.Figure:
    """The pixels that one output can see, around that output."""
    marks = seen.int().clone()
    marks[tuple(pixel)] = 2
    scale = [[0, FAINT], [0.5, BLUE], [1, ORANGE]]
    cells = go.Heatmap(z=marks.tolist(), colorscale=scale, showscale=False, xgap=1, ygap=1, hoverinfo="skip")
    axis = {"showgrid": False, "constrain": "domain"}
    rows = {**axis, "title": "Row", "autorange": "reversed", "scaleanchor": "x"}
    return styled([cells], 380, xaxis={**axis, "title": "Column"}, yaxis=rows)
