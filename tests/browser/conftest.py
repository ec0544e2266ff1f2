import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

NAMES = "chromium", "chromium-browser", "google-chrome"


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("FSL_BROWSER") or next(filter(None, map(shutil.which, NAMES)), None)
    if not path:
        pytest.skip("needs Chromium or Chrome: put one on the PATH, or name it in FSL_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser):
    """A page that can reach only this machine. `tab.faults` lists its script errors and its tries to go further."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.faults = []

    def block(route):
        page.faults.append(f"asked for {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(("file:", "http://127.0.0.1:", "data:", "blob:")), block)
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    yield page
    page.close()
