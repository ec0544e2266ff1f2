"""The live widgets, in the real chapters, in a real JupyterLab."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from fsl_core.book import SOURCES

PATIENCE = 180_000  # milliseconds, for a chapter to run


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    shutil.copytree(SOURCES / "notebooks", home / "notebooks")
    settings = home / "config/lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # so that cells off the screen are drawn too
    folders = {"JUPYTER_CONFIG_DIR": "config", "JUPYTER_RUNTIME_DIR": "runtime", "FSL_RUNS": "runs"}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"),
        *("--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"),
        *("--LabApp.extension_manager=readonly", f"--IdentityProvider.token={token}"),
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=home / "notebooks",
        env={**os.environ, **{name: str(home / folder) for name, folder in folders.items()}},
    )
    try:
        while not list(home.glob("runtime/jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.2)
        [found] = home.glob("runtime/jpserver-*.json")
        yield lambda name: f"{json.loads(found.read_text())['url']}doc/tree/{name}.ipynb?reset&token={token}"
    finally:
        server.terminate()
        server.wait()


def run_chapter(tab, address):
    tab.goto(address)
    ready = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.connectionStatus == 'connected'"
    tab.wait_for_function(ready, timeout=PATIENCE)
    tab.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")


def test_the_routing_widget_follows_its_slider(tab, lab):
    run_chapter(tab, lab("routing_dynamics"))
    widget = tab.locator(".widget-vbox")
    weight = widget.locator(".textpoint").first
    expect(weight).to_contain_text("0.", timeout=PATIENCE)
    before = weight.text_content()
    widget.locator(".widget-slider", has_text="Agreement").locator(".noUi-handle").press("End")
    expect(weight).not_to_have_text(before, timeout=30_000)
    assert tab.faults == []


def test_a_character_drawn_on_the_canvas_becomes_a_class(tab, lab):
    run_chapter(tab, lab("your_drawings"))
    widget = tab.locator(".widget-vbox")
    canvas, message = widget.locator("canvas"), widget.locator("input:disabled")
    canvas.wait_for(timeout=PATIENCE)

    def draw_and_press(button, size):
        canvas.hover(position={"x": 30, "y": 30})
        box = canvas.bounding_box()
        tab.mouse.down()
        for x, y in [(1, 0), (0, 1), (1, 1)]:
            tab.mouse.move(box["x"] + 30 + size * x, box["y"] + 30 + size * y, steps=4)
        tab.mouse.up()
        widget.get_by_role("button", name=button).click()

    draw_and_press("Add", 170)
    expect(widget.locator("img")).to_be_visible(timeout=30_000)
    draw_and_press("Classify", 120)
    expect(message).to_have_value(re.compile("^my character: probability"), timeout=30_000)
    assert tab.faults == []
