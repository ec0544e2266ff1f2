"""Each way to install works from the last commit, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.installs
CHECKOUT = Path(__file__).parents[1]
USE = """
import sys, fsl_core
from fsl_core.data.own_drawings import draw_character

assert fsl_core.__file__.startswith(sys.prefix)
texts = fsl_core.TextClassifier().fit(["my chain slips", "water the fern"], ["bike", "plant"])
assert texts.predict(["the roses are wilting"]) == ["plant"]
glyphs = fsl_core.GlyphClassifier().fit([draw_character(name, 0) for name in ("fish", "lamp")], ["fish", "lamp"])
assert glyphs.predict([draw_character("lamp", 1)]) == ["lamp"] and glyphs.generate("fish").shape == (10, 28, 28)
assert len(fsl_core.results()) > 100
"""


def run(*command, cwd, path=None):
    """As a newcomer would: with no benchmark data, and without this environment."""
    others = [folder for folder in os.environ["PATH"].split(os.pathsep) if not folder.startswith(sys.prefix)]
    environment = {name: value for name, value in os.environ.items() if name not in ("FSL_DATA", "PYTHONPATH")}
    environment["PATH"] = os.pathsep.join([str(path)] * bool(path) + others)
    subprocess.run(list(map(str, command)), cwd=cwd, env=environment, check=True)


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", "--quiet", CHECKOUT, "clone", cwd=tmp_path)
    return tmp_path / "clone"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_classifies_and_builds_the_book(tmp_path, clone, source):
    run(sys.executable, "-m", "venv", "environment", cwd=tmp_path)
    programs, address = tmp_path / "environment/bin", f"git+file://localhost{clone}"  # pip 23 needs a host
    if source == "wheel":
        run(programs / "pip", "wheel", "--quiet", "--no-deps", clone, cwd=tmp_path)
        address = next(tmp_path.glob("*.whl")).as_uri()
    install = programs / "pip", "install", "--quiet", "--constraint", clone / "constraints.txt"
    run(*install, f"fsl-core @ {address}", cwd=tmp_path)
    run(programs / "python", "-c", USE, cwd=tmp_path)  # with no extra
    (tmp_path / "pets.csv").write_text("text,label\nthe dog limps,vet\ntrim his claws,groomer")
    run(programs / "fsl", "classify", "pets.csv", "pets.csv", "-o", "answers.csv", "--strict", cwd=tmp_path)
    run(*install, f"fsl-core[book] @ {address}", cwd=tmp_path)
    shutil.rmtree(clone)
    run(programs / "fsl", "book", "site", cwd=tmp_path)
    chapters = {path.stem for path in (CHECKOUT / "notebooks").glob("*.ipynb")}
    assert {path.stem for path in (tmp_path / "site/html/notebooks").glob("*.html")} == chapters


@pytest.fixture
def conda():
    found = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    assert found, "needs micromamba, mamba or conda on the PATH"
    return found


def test_the_tests_pass_in_the_conda_environment(tmp_path, clone, conda):
    run(
        conda, "env", "create", "--yes", "--quiet", "--file", "environment.yml", "--prefix", tmp_path / "fsl", cwd=clone
    )
    run(tmp_path / "fsl/bin/pytest", "--nbval", "-q", cwd=clone, path=tmp_path / "fsl/bin")


def test_the_workflow_passes_actionlint(tmp_path, clone, conda):
    channel = "--override-channels", "--channel", "conda-forge"
    run(conda, "create", "--yes", "--quiet", *channel, "--prefix", tmp_path / "lint", "actionlint", cwd=tmp_path)
    run(tmp_path / "lint/bin/actionlint", cwd=clone)
