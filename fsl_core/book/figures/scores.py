"""Figures of stored results: learning curves, scores with their intervals, and t-SNE maps."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from fsl_core.book.figures.sketches import curves
from fsl_core.book.figures.style import BLUE, COLOURS, FAINT, GREY, literal, panel_title, plain, styled
from fsl_core.experiments.report import Estimate

_SYMBOLS = ["circle", "diamond", "square", "triangle-up", "x"]
_BOX = {"tickvals": [], "showline": True, "mirror": True, "linecolor": FAINT}


def learning_curve(curve: Sequence[Mapping[str, float]], setting: str) -> go.Figure:
    steps, scores = ([point[name] for point in curve] for name in ("step", "validation"))
    line = go.Scatter(x=plain(steps), y=plain(scores, 2), mode="lines+markers", line={"color": BLUE})
    return styled([line], 280, xaxis={"title": "Training step"}, yaxis={"title": f"Validation, {setting} (%)"})


def learning_curves(runs: Mapping[str, Mapping[float, float]], x_title: str, setting: str) -> go.Figure:
    """Several runs, each as its validation score at each point of training."""
    return curves(runs, f"Validation, {setting} (%)", x_title)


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


def cost_plot(scores: Mapping[str, Estimate], minutes: Mapping[str, float], title: str) -> go.Figure:
    """A point for each model: its score against its training time."""
    traces = [
        go.Scatter(
            x=plain([minutes[name]], 1),
            y=plain([score.value]),
            error_y=_bars([score]),
            mode="markers",
            marker={"size": 11, "symbol": symbol},
            name=name,
        )
        for (name, score), symbol in zip(scores.items(), cycle(_SYMBOLS))
    ]
    time = {"title": "Minutes of training", "type": "log", "tickvals": [10, 20, 50, 100, 200, 500, 1000]}
    return styled(traces, 440, xaxis=time, yaxis={"title": title})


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
        box = {**_BOX, "range": [-1.1, 1.1]}
        layout[f"xaxis{suffix}"] = {**box, "domain": [0.52 * side, 0.48 + 0.52 * side], "anchor": f"y{suffix}"}
        layout[f"yaxis{suffix}"] = {**box, "anchor": f"x{suffix}"}
    titles = [panel_title(name.replace(", ", ",<br>"), 0.24 + 0.52 * side) for side, name in enumerate(maps)]
    legend = {"orientation": "h", "x": 0, "y": 1.14, "yanchor": "bottom"}
    return styled(traces, 400, annotations=titles, legend=legend, **layout)


def latent_map(values: Mapping[str, Any], perplexity: int) -> go.Figure:
    """A `LatentMap` record: a colour for each class, filled for base classes and hollow for novel ones."""
    points, classes = np.array(values["map"][values["perplexity"].index(perplexity)]), np.array(values["class"])
    traces = []
    for name, colour in zip(dict.fromkeys(values["class"]), cycle(COLOURS)):
        kind, number = name.split()
        x, y = plain(points[classes == name].T)
        marker = {"color": colour, "symbol": "circle" if kind == "base" else "diamond-open", "size": 8}
        legend = {"name": f"{kind.capitalize()} classes", "legendgroup": kind, "showlegend": number == "1"}
        traces.append(go.Scatter(x=x, y=y, mode="markers", marker=marker, hovertext=name, hoverinfo="text", **legend))
    return styled(traces, 420, xaxis={**_BOX, "range": [-1.1, 1.1]}, yaxis={**_BOX, "range": [-1.1, 1.1]})


def class_map(points: pd.DataFrame) -> go.Figure:
    """A reader's examples, from `Review.map`. Up to 30 classes are named on the map, and all on hovering."""
    numbers, names = pd.factorize(points.label)
    dots = go.Scatter(
        x=plain(points.x),
        y=plain(points.y),
        mode="markers",
        marker={
            "size": 9,
            "color": [COLOURS[number % len(COLOURS)] for number in numbers],
            "symbol": [_SYMBOLS[number % len(_SYMBOLS)] for number in numbers],
        },
        hovertext=[literal(f"{label}: {name[:80]}") for label, name in zip(points.label, points.example, strict=True)],
        hoverinfo="text",
    )
    tops = points.groupby("label").agg({"x": "median", "y": "median"}).head(30 * (len(names) <= 30))
    labels = [
        {"x": x, "y": y, "text": literal(str(name)[:30]), "ax": 0, "ay": -34, "arrowcolor": GREY, "arrowwidth": 1}
        for name, (x, y) in zip(tops.index, plain(tops), strict=True)
    ]
    return styled([dots], 420, xaxis=_BOX, yaxis=_BOX, annotations=labels)
