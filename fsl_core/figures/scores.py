"""Figures of stored results: learning curves, scores with their intervals, and t-SNE maps."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go

from fsl_core.experiments.report import Estimate
from fsl_core.figures.style import BLUE, COLOURS, FAINT, GREY, literal, panel_title, plain, styled

_SYMBOLS = ["circle", "diamond", "square", "triangle-up", "x"]


def learning_curve(curve: Sequence[Mapping[str, float]], setting: str) -> go.Figure:
    steps, scores = ([point[name] for point in curve] for name in ("step", "validation"))
    line = go.Scatter(x=plain(steps), y=plain(scores, 2), mode="lines+markers", line={"color": BLUE})
    return styled([line], 280, xaxis={"title": "Training step"}, yaxis={"title": f"Validation, {setting} (%)"})


def _bars(estimates: Sequence[Estimate]) -> dict[str, Any]:
    return {"array": plain(np.nan_to_num([estimate.ci95 for estimate in estimates])), "thickness": 1.5, "width": 0}


def dot_plot(
    series: Mapping[str, Mapping[str, Estimate]], title: str, mark: tuple[float, str] | None = None
) -> go.Figure:
    """A line for each name and a colour for each series. `mark` is a labelled reference value."""
    names = list(dict.fromkeys(name for scores in series.values() for name in scores))
    traces = [
        go.Scatter(
            x=plain([score.value for score in scores.values()]),
            y=plain([names.index(name) + 0.5 * (position - (len(series) - 1) / 2) / len(series) for name in scores]),
            error_x=_bars(list(scores.values())),
            mode="markers",
            marker={"size": 9, "symbol": _SYMBOLS[position % len(_SYMBOLS)]},
            name=label,
            hovertemplate="%{x:.1f}",
        )
        for position, (label, scores) in enumerate(series.items())
    ]
    ticks = [name.replace(", ", ",<br>").replace(" (untrained)", "<br>(untrained)") for name in names]
    rows = {"tickvals": list(range(len(names))), "ticktext": ticks, "range": [len(names) - 0.4, -0.8]}
    figure = styled(traces, 130 + 40 * len(names), xaxis={"title": title}, yaxis=rows)
    if mark:
        figure.add_vline(mark[0], line={"color": GREY, "dash": "dot", "width": 1.5}, opacity=1)
        figure.add_annotation(x=mark[0], y=-0.6, text=mark[1], showarrow=False, xanchor="right")
    return figure


def line_plot(x: Sequence[float], series: Mapping[str, Sequence[Estimate]], x_title: str, y_title: str) -> go.Figure:
    traces = [
        go.Scatter(
            x=plain(x),
            y=plain([score.value for score in scores]),
            error_y=_bars(scores),
            mode="lines+markers",
            marker={"size": 8, "symbol": symbol},
            name=name,
        )
        for (name, scores), symbol in zip(series.items(), cycle(_SYMBOLS))
    ]
    return styled(traces, 380, xaxis={"title": x_title, "tickvals": plain(x, 1)}, yaxis={"title": y_title})


def map_pair(maps: Mapping[str, Mapping[str, Any]], perplexity: int) -> go.Figure:
    """Two t-SNE maps side by side, from `TsneMaps` records."""
    traces, layout = [], dict[str, Any]()
    for side, values in enumerate(maps.values()):
        points, classes = np.array(values["map"][values["perplexity"].index(perplexity)]), np.array(values["class"])
        suffix = "2" * side
        for name, colour, symbol in zip(sorted(set(values["class"])), cycle(COLOURS), cycle(_SYMBOLS)):
            x, y = plain(points[classes == name].T)
            marker = {"color": colour, "symbol": symbol, "size": 8, "opacity": 0.85}
            common = {"name": literal(name), "legendgroup": name, "showlegend": not side, "hoverinfo": "name"}
            traces.append(
                go.Scatter(x=x, y=y, xaxis=f"x{suffix}", yaxis=f"y{suffix}", mode="markers", marker=marker, **common)
            )
        box = {"range": [-1.1, 1.1], "tickvals": [], "showline": True, "mirror": True, "linecolor": FAINT}
        layout[f"xaxis{suffix}"] = {**box, "domain": [0.52 * side, 0.48 + 0.52 * side], "anchor": f"y{suffix}"}
        layout[f"yaxis{suffix}"] = {**box, "anchor": f"x{suffix}"}
    titles = [panel_title(name.replace(", ", ",<br>"), 0.24 + 0.52 * side) for side, name in enumerate(maps)]
    legend = {"orientation": "h", "x": 0, "y": 1.14, "yanchor": "bottom"}
    return styled(traces, 400, annotations=titles, legend=legend, **layout)
