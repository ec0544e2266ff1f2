"""nbval compares the chapters' outputs. These tests make sure that its check has teeth, and that the chapters teach."""

import ast
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest

from fsl_core import TextClassifier
from fsl_core.book.build import SOURCES, execute
from fsl_core.book.figures.style import PLOTLY
from fsl_core.classifiers.files.samples import sample_drawings
from fsl_core.errors import FslError

CHAPTERS = sorted((SOURCES / "notebooks").glob("*.ipynb"))
LESSONS = [path for path in CHAPTERS if path.stem != "your_experiment"]
HIDING = {"hide-input", "remove-input", "hide-cell", "remove-cell", "solution"}
FIRST = SOURCES / "notebooks/induction_networks.ipynb"
each_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def tags(cell):
    return cell.metadata.get("tags", [])


def code_lines(cells):
    """Neither blank lines nor comments count."""
    return sum(line.strip()[:1] not in ("", "#") for cell in cells for line in cell.source.splitlines())


def results_only(path):
    """A chapter's parameters, its setup and the cells that report, without those that teach and train."""
    notebook = nbformat.read(path, 4)
    parameters, setup, *others = code_cells(path)
    notebook.cells = [parameters, setup, *(cell for cell in others if "remove-input" in tags(cell))]
    return notebook


@each_chapter
def test_a_chapter_is_committed_executed_with_its_defaults(path):
    cells = code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert "parameters" in tags(cells[0]) and not any("injected-parameters" in tags(cell) for cell in cells)
    assert (
        "`recompute='nothing'`, `budget='book'`, `seed=0`, `device='auto'`" in cells[1].outputs[0].data["text/markdown"]
    )
    assert f"notebooks/{path.stem}\n" in (SOURCES / "_toc.yml").read_text()


@each_chapter
def test_a_cell_whose_output_is_ignored_asserts_a_number(path):
    for cell in code_cells(path):
        assert not {"nbval-skip", "raises-exception"} & set(tags(cell)) and "NBVAL" not in cell.source
        if "nbval-ignore-output" in tags(cell):
            assert any(isinstance(node, ast.Assert) for node in ast.walk(ast.parse(cell.source))), cell.source


@each_chapter
def test_every_figure_has_a_caption(path):
    for cell in code_cells(path):
        shown = [output.get("data", {}) for output in cell.outputs]
        for figure, following in zip(shown, [*shown[1:], {}], strict=False):
            assert PLOTLY not in figure or following.get("text/markdown", "").startswith("*"), cell.source


@each_chapter
def test_a_chapter_shows_two_fifths_of_its_code(path):
    """If this fails, move glue into `fsl_core.book`, or write a cell that is worth reading."""
    cells = code_cells(path)
    visible = [cell for cell in cells if not HIDING & set(tags(cell))]
    assert code_lines(visible) >= 0.4 * code_lines(cells)


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_chapter_ends_with_exercises_whose_solutions_are_folded_and_checked(path):
    cells = nbformat.read(path, 4).cells
    [start] = (number for number, cell in enumerate(cells) if cell.source.startswith("## Exercises"))
    questions, solutions = cells[start::2], cells[start + 1 :: 2]
    assert 2 <= len(questions) <= 4
    for number, (question, solution) in enumerate(zip(questions, solutions, strict=True), 1):
        assert f"**{number}. " in question.source and "?" in question.source
        assert {"solution", "hide-cell"} <= set(tags(solution)) and solution.metadata.jupyter.source_hidden
        assert "text/markdown" in solution.outputs[-1].data  # the explanation


def test_nbval_fails_on_an_altered_table_or_figure(tmp_path):
    notebook = results_only(FIRST)
    *_, curve, result = (cell.outputs[0].get("data") for cell in notebook.cells[1:])
    curve[PLOTLY]["data"][0]["y"][0] += 0.1
    result["text/markdown"] = result["text/markdown"].replace(" 9", " 8", 1)
    nbformat.write(notebook, tmp_path / "altered.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "altered.ipynb"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 1 and "2 failed" in run.stdout and "Cell outputs differ" in run.stdout


@pytest.mark.parametrize(
    ("parameters", "cause"), [({"way": 3}, "no parameter 'way'"), ({"iterations": 7}, 'recompute="training".* min')]
)
def test_papermill_stops_at_a_setting_that_it_cannot_answer(tmp_path, parameters, cause):
    with pytest.raises(FslError, match=f"cell 3.*{cause}"):
        execute(FIRST, tmp_path / "out.ipynb", parameters)


@pytest.mark.benchmark_data
def test_papermill_scores_a_new_setting_from_the_shipped_weights(tmp_path):
    nbformat.write(results_only(FIRST), tmp_path / "results.ipynb")
    execute(tmp_path / "results.ipynb", tmp_path / "out.ipynb", {"ways": 3, "shots": 2})
    table = code_cells(tmp_path / "out.ipynb")[-1].outputs[0].data["text/markdown"]
    assert "3-way 2-shot" in table and "scored now" in table and "stored" not in table


def test_your_texts_answers_files_from_elsewhere_and_keeps_their_text_as_text(tmp_path):
    rows = ["Message;Topic", "my bike has a flat tyre;<script>", "water the fern;007", "repot the orchid;007"]
    (tmp_path / "examples.csv").write_text("\n".join(["Export", *rows]), "utf-16")
    (tmp_path / "queries.jsonl").write_text('{"message": "=the roses need water"}\n{"message": "<b>bicycle</b> chain"}')
    (tmp_path / "pile.csv").write_text("message\nprune the roses\n<script>my saddle is loose\nthe tap drips")
    (tmp_path / "pile-labels.csv").write_text("text,label\nthe tap drips,plumbing\nprune the roses,")
    files = {"examples": "examples.csv", "queries": "queries.jsonl", "output": "answers.csv"}
    files |= {"pool": "pile.csv", "save": "desk.safetensors"}
    parameters = {name: str(tmp_path / file) for name, file in files.items()}
    columns = {"text_column": "message", "label_column": "topic"}
    execute(SOURCES / "notebooks/your_texts.ipynb", tmp_path / "out.ipynb", {**parameters, **columns})
    answers = pd.read_csv(tmp_path / "answers.csv", dtype=str)
    assert list(answers) == ["text", "label", "probability", "novelty", "status"]
    assert answers.label.tolist() == ["007", "<script>"] and answers.text[0] == "'=the roses need water"
    assert TextClassifier.load(tmp_path / "desk.safetensors").classes_.tolist() == ["007", "<script>", "plumbing"]
    shown = str([cell.outputs for cell in code_cells(tmp_path / "out.ipynb")])
    assert "&lt;script&gt;" in shown and "<script>" not in shown and "<b>bicycle" not in shown


def test_your_drawings_answers_folders_from_elsewhere(tmp_path):
    examples, queries = sample_drawings(tmp_path)
    (queries / "notes.txt").touch()
    parameters = {"examples": str(examples), "queries": str(queries), "output": str(tmp_path / "answers.csv")}
    execute(SOURCES / "notebooks/your_drawings.ipynb", tmp_path / "out.ipynb", parameters)
    answers = pd.read_csv(tmp_path / "answers.csv")
    assert answers.file[answers.file != answers.label + ".png"].tolist() == ["wave.png"]
    assert "notes.txt" in (tmp_path / "out.ipynb").read_text()


def test_your_experiment_compares_heads_on_a_file_from_elsewhere(tmp_path):
    random, numbers = np.random.default_rng(0), np.arange(7).repeat(6)
    labels = np.array(["=1+1", "<script>", *"abcde"])[numbers]
    np.savez(tmp_path / "mine.npz", vectors=np.eye(7)[numbers] + random.normal(0, 0.1, (42, 7)), labels=labels)
    files = {"examples": str(tmp_path / "mine.npz"), "output": str(tmp_path / "paper")}
    settings = {"ways": 3, "shots": "1,2", "heads": "matching,prototypical", "reference": "Matching Networks"}
    execute(SOURCES / "notebooks/your_experiment.ipynb", tmp_path / "out.ipynb", {**files, **settings, "episodes": 20})
    scores, leads, classes = (pd.read_csv(tmp_path / f"paper/{name}.csv") for name in ("scores", "leads", "classes"))
    assert scores.seeds.tolist() == [0, 3, 3] * 2 and scores.value[0] > 90
    assert leads.value[1] == pytest.approx(scores.value[2] - scores.value[1], abs=1e-3)
    assert "'=1+1" in set(classes.label) and "<script>" not in str(code_cells(tmp_path / "out.ipynb")[4].outputs)
    assert "3-way 2-shot" in (tmp_path / "paper/scores.tex").read_text() and (tmp_path / "paper/leads.svg").exists()
