"""The real chapters in a real JupyterLab, started as `make lab` starts it and with its default settings."""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from fsl_core.book.build import SOURCES
from fsl_core.classifiers.files.tables import read_examples

PATIENCE, MOMENT = 300_000, 60_000  # milliseconds, for a chapter to run and for a control to answer
NOTEBOOK = "jupyterapp.shell.currentWidget"
PICTURE = "figure => figure.querySelector('.cartesianlayer').innerHTML"


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    for folder in ("notebooks", "book"):
        shutil.copytree(SOURCES / folder, home / folder)
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "FSL_RUNS": "runs",
        "FSL_DRAWINGS": "drawn",
    }
    options = [
        *shlex.split(re.findall(r"bin/jupyter lab(.*)", (SOURCES / "Makefile").read_text())[0]),
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"),
        *("--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"),
        *("--LabApp.extension_manager=readonly", f"--IdentityProvider.token={token}"),
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=home,
        env={**os.environ, **{name: str(home / folder) for name, folder in folders.items()}},
    )
    try:
        while not list(home.glob("runtime/jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.2)
        [found] = home.glob("runtime/jpserver-*.json")
        url = json.loads(found.read_text())["url"]
        yield SimpleNamespace(home=home, at=lambda name: f"{url}lab/tree/notebooks/{name}.ipynb?reset&token={token}")
    finally:
        server.terminate()
        server.wait()


def command(tab, name, **arguments):
    tab.evaluate("async ([name, x]) => { await jupyterapp.commands.execute(name, x) }", [name, arguments])


def open_and_run(tab, lab, chapter):
    tab.set_default_timeout(MOMENT)
    tab.goto(lab.at(chapter))
    ready = f"window.jupyterapp && {NOTEBOOK}?.sessionContext?.session?.kernel?.connectionStatus == 'connected'"
    tab.wait_for_function(ready, timeout=PATIENCE)
    command(tab, "notebook:run-all-cells")


def cell_with(tab, source):
    """Scroll to a cell, since JupyterLab draws only those near the screen."""
    tab.evaluate(
        f"""async source => {{
            const notebook = {NOTEBOOK}.content;
            notebook.activeCellIndex = notebook.widgets.findIndex(x => x.model.sharedModel.source.includes(source));
            await notebook.scrollToItem(notebook.activeCellIndex, "start");
        }}""",
        source,
    )
    return tab.locator(".jp-Notebook .jp-Cell.jp-mod-active")


def outputs(tab):
    return tab.evaluate(f"{NOTEBOOK}.content.model.toJSON().cells.flatMap(cell => cell.outputs ?? [])")


def redraws(tab, figure, act):
    """The figure changes, and keeps its height."""
    before, height = figure.evaluate(PICTURE), figure.evaluate("x => x.offsetHeight")
    act()
    tab.wait_for_function(f"([x, before]) => ({PICTURE})(x) != before", arg=[figure.element_handle(), before])
    tab.wait_for_timeout(500)  # a collapse follows the redraw
    assert figure.evaluate("x => x.offsetHeight") == height > 300


def test_figures_and_the_routing_widget_follow_their_controls(tab, lab):
    open_and_run(tab, lab, "routing_dynamics")
    figure = cell_with(tab, "routing_paths(clean").locator(".js-plotly-plot")
    redraws(tab, figure, lambda: figure.locator(".slider-rail-touch-rect").click())
    figure = cell_with(tab, "line_plot(shares").locator(".js-plotly-plot")
    redraws(tab, figure, lambda: figure.locator(".legendtoggle").last.click())
    for theme in ("Dark", "Light"):
        command(tab, "apputils:change-theme", theme=f"JupyterLab {theme}")
        tab.locator(f"body[data-jp-theme-name='JupyterLab {theme}']").wait_for(state="attached")
        tab.locator("#jupyterlab-splash").wait_for(state="detached")
        figure = cell_with(tab, "line_plot(shares").locator(".js-plotly-plot")
        redraws(tab, figure, lambda figure=figure: figure.locator(".legendtoggle").last.click())

    widget = cell_with(tab, "RoutingWidget(network").locator(".widget-vbox")
    weight = widget.locator(".textpoint").first
    for slider in ("Strays", "Agreement", "Iterations"):
        before = weight.text_content()
        widget.locator(".widget-slider", has_text=slider).locator(".noUi-handle").press("ArrowUp")
        expect(weight).not_to_have_text(before, timeout=MOMENT)
    expect(widget).to_contain_text("A stray from another class")
    widget.locator("textarea").fill("tea: a pot of tea\ncars: my engine stalls")
    expect(widget.locator(".textpoint")).to_have_count(3, timeout=MOMENT)
    assert widget.locator(".js-plotly-plot").evaluate("x => x.offsetHeight") > 250
    widget.get_by_label("Query").fill("мой велосипед сломался")
    expect(widget).to_contain_text("cannot read", timeout=MOMENT)
    assert tab.faults == []


def test_the_canvas_keeps_its_classes_through_run_all(tab, lab):
    open_and_run(tab, lab, "your_drawings")
    widget = cell_with(tab, "DrawingWidget(classifier").locator(".fsl-canvas")
    canvas, message, samples = (widget.locator(part) for part in ("canvas", "[role=status]", "img"))

    def draw(*points):
        canvas.hover(position=dict(zip("xy", points[0], strict=True)))
        box = canvas.bounding_box()
        tab.mouse.down()
        for x, y in points[1:]:
            tab.mouse.move(box["x"] + x, box["y"] + y, steps=4)
        tab.mouse.up()

    def press(button, answer=None):
        widget.get_by_role("button", name=button, exact=True).click()
        if answer:
            expect(message).to_contain_text(answer, timeout=MOMENT)

    zed, hook = [(30, 30), (200, 30), (30, 200), (200, 200)], [(60, 30), (60, 200), (180, 200)]
    draw(*zed)
    press("Add")
    draw(*hook)  # while the kernel is busy
    expect(samples).to_have_count(10, timeout=MOMENT)
    widget.get_by_label("Class", exact=True).fill("<b>$hook$")
    press("Add", "“<b>$hook$”")
    before = [sample.get_attribute("src") for sample in samples.all()]
    press("Draw more", "More of")
    assert [sample.get_attribute("src") for sample in samples.all()] != before

    draw(*hook)
    draw(*zed)
    press("Undo stroke")
    press("Classify", "looks like “<b>$hook$”")
    expect(message).to_contain_text("novelty 0.00")  # so the stroke after Add was a drawing of its own
    expect(samples).to_have_count(0)
    press("Clear")
    press("Classify", "Draw something")

    for source in ("Review.of(classifier", "classifier.generate("):  # these read the chapter's own classifier
        cell_with(tab, source)
        command(tab, "notebook:run-cell")
    assert not [output for output in outputs(tab) if output["output_type"] == "error"]
    command(tab, "notebook:run-all-cells")
    cell_with(tab, "DrawingWidget(classifier")
    expect(widget.get_by_role("listitem")).to_have_count(9, timeout=MOMENT)
    press("Undo last add", "“<b>$hook$”")
    expect(widget.get_by_role("listitem")).to_have_count(8)
    assert [path.parent.name for path in lab.home.glob("drawn/[!.]*/*.png")] == ["my character"]
    assert tab.faults == []


def test_your_texts_keeps_its_labels_names_a_bad_parameter_and_links_to_the_manual(tab, lab):
    open_and_run(tab, lab, "your_texts")
    assert json.dumps(outputs(tab)).count("widget-view") == 1 and "Wrote" in json.dumps(outputs(tab))

    widget = cell_with(tab, "LabellingWidget(first").locator(".fsl-labelling")
    pick, tally = widget.locator(".fsl-pick"), widget.locator("small")
    first = pick.text_content()
    widget.get_by_placeholder("Another class").fill("=<b>$new$")
    expect(widget.get_by_role("button", name="Add as a new class")).to_be_enabled()
    tab.keyboard.press("Enter")
    expect(widget.get_by_role("status")).to_have_text("Saved as “=<b>$new$”, a new class.", timeout=MOMENT)
    for key, counts in (("1", "2 labelled and 0"), ("s", "2 labelled and 1"), ("u", "2 labelled and 0")):
        tab.keyboard.press(key)
        expect(tally).to_contain_text(counts, timeout=MOMENT)
    kept = read_examples(lab.home / "runs/sample-labels.csv")
    assert (kept.inputs[0], kept.labels[0], len(kept.labels)) == (first, "=<b>$new$", 2)
    command(tab, "notebook:run-cell")  # a new widget, which has only the file to go by
    expect(widget.get_by_role("status")).to_have_text("", timeout=MOMENT)
    expect(tally).to_contain_text("2 labelled and 0")

    cell_with(tab, "seed = 0")
    tab.evaluate(f"{NOTEBOOK}.content.activeCell.model.sharedModel.setSource('seed = -1')")
    command(tab, "notebook:run-cell-and-select-next")
    command(tab, "notebook:run-cell")
    [error] = (output for output in outputs(tab) if output["output_type"] == "error")
    assert error["traceback"] == [f"SettingError: {error['evalue']}"] and "seed=-1" in error["evalue"]

    cell_with(tab, "# Classify your own texts").locator("a[href*='classifiers.md']").first.click()
    tab.wait_for_function(f"{NOTEBOOK}.context?.path == 'book/classifiers.md' && {NOTEBOOK}.context.isReady")
