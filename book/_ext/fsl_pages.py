"""Fills in the prose pages' templates from the records, the chapters and the source.

A `plain` page is Markdown that reads anywhere. Run as a script, this file writes those into `book/`.
"""

import ast
import inspect
import json
import pkgutil
import re
from annotationlib import Format
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import plotly.graph_objects as go
import yaml
from fsl_figures import figure_html, values

from fsl_core.book.claims import induction, vae
from fsl_core.book.claims.verdicts import as_markdown
from fsl_core.book.costs import speed, training_costs
from fsl_core.book.figures import overview
from fsl_core.book.figures.style import PLOTLY, as_output
from fsl_core.book.repository import requirement
from fsl_core.experiments.catalogue import paper_budget_hours, recorded_minutes, shipped_table
from fsl_core.experiments.tables import published_figure, quoted
from fsl_core.experiments.vae.controls import crossed_recipes
from fsl_core.experiments.vae.omniglot import Omniglot
from fsl_core.runs import Runs

ROOT = Path(__file__).parents[2]
TEMPLATES = ROOT / "book/templates"


def figure(plain: bool, drawn: go.Figure) -> str:
    """The figure or, on a plain page, its values."""
    content = as_output(drawn)[PLOTLY]
    if not plain:
        return f"```{{raw}} html\n{figure_html(content)}\n```"
    table = values(content["data"], content["layout"])
    if table.empty:
        return "*The rendered book has a picture here.*"
    lines = table.to_markdown(disable_numparse=True, colalign=["left"] + ["right"] * table.shape[1])
    return f"*The rendered book draws these values.*\n\n{lines}"


def image_curves() -> dict[str, list[dict[str, float]]]:
    """The learning curves of the comparison of image encoders, with the images seen."""
    runs, curves = Runs(device="cpu"), {}
    for name, recipe in crossed_recipes(Omniglot()).items():
        curves[name] = [{**x, "images": x["step"] * recipe.batch} for x in runs.record(recipe).curve]
    return curves


def chapters() -> Iterator[dict[str, Any]]:
    """Each chapter's name, title, parameters with their defaults, and call-outs, in the book's order."""
    for part in yaml.safe_load((ROOT / "_toc.yml").read_bytes())["parts"]:
        for page in (entry["file"] for entry in part["chapters"] if entry["file"].startswith("notebooks/")):
            cells = json.loads((ROOT / f"{page}.ipynb").read_bytes())["cells"]
            prose = "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
            [defaults] = ("".join(cell["source"]) for cell in cells if "parameters" in cell["metadata"].get("tags", []))
            notes = re.findall(r"(?:^> .*\n?)+", prose, re.MULTILINE)
            yield {
                "name": page.removeprefix("notebooks/"),
                "title": prose.partition("\n")[0].removeprefix("# "),
                "parameters": dict(ast.unparse(line).split(" = ") for line in ast.parse(defaults).body),
                "notes": [re.sub(r"\]\((\w+\.ipynb)", r"](../notebooks/\1", note).strip() for note in notes],
            }


def api(plain: bool, *names: str) -> str:
    """A list of signatures and docstrings."""
    entries = []
    for name in names:
        target = pkgutil.resolve_name(f"fsl_core.{name}")
        declared = inspect.signature(target, annotation_format=Format.STRING)  # some types are imported only for mypy
        parameters = [p for p in declared.parameters.values() if p.kind < p.VAR_KEYWORD]
        parameters = [p for p in parameters if p.name != "self" and p.kind != p.VAR_POSITIONAL]
        shown = [p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in parameters]
        if keywords := [number for number, p in enumerate(parameters) if p.kind == p.KEYWORD_ONLY]:
            shown.insert(keywords[0], "*")
        text = (inspect.getdoc(target) or "").replace("\n", "\n  ")
        signature = f"`{name}({', '.join(shown)})`"
        entries.append(f"- {signature}\n\n  {text}" if plain else f"{signature}\n: {text}")
    return "\n\n".join(entries)


NAMES = {
    "as_markdown": as_markdown,
    "chapters": chapters,
    "claims": {"induction": induction.claims, "vae": vae.claims},
    "costs": training_costs,
    "format": format,
    "hours": paper_budget_hours,
    "image_curves": image_curves,
    "minutes": recorded_minutes,
    "overview": overview,
    "paper": published_figure,
    "quoted": quoted,
    "speed": speed,
    "table": shipped_table,
}


def templated() -> list[str]:
    """The pages that have a template, such as `claims.md`."""
    return sorted(path.stem for path in TEMPLATES.glob("*.md.jinja"))


def fill(name: str, plain: bool, address: str | None = None) -> str:
    source = (TEMPLATES / f"{name}.jinja").read_text("utf-8")
    template = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True).from_string(source)
    own = {"api": partial(api, plain), "figure": partial(figure, plain), "requirement": requirement(address)}
    return template.render(NAMES, plain=plain, address=address, **own)


def committed(name: str) -> str:
    """The page as the repository holds it. It names no address, so that it is the same in every fork."""
    return f"<!-- `make pages` writes this file from templates/{name}.jinja. Edit that. -->\n\n{fill(name, plain=True)}"


if __name__ == "__main__":
    for page in templated():
        (ROOT / "book" / page).write_text(committed(page), "utf-8")
