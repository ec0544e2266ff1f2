import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from fsl_core import TextClassifier
from fsl_core.book.build import SOURCES
from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.files.samples import sample_drawings
from fsl_core.cli import classify_steps
from fsl_core.cli.commands import main
from fsl_core.data.own_sentences import QUERIES, SUPPORT, UNLABELLED
from fsl_core.errors import DataError

TRUTH = {text: label for label, texts in UNLABELLED.items() for text in texts}
INBOX = [*QUERIES.values(), "#REF!", "may i park my van outside the house"]


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(text, label) for label, texts in SUPPORT.items() for text in texts[:2]]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("tickets.csv", index=False)
    pd.DataFrame({"text": sorted(TRUTH)}).to_csv("pile.csv", index=False)
    pd.DataFrame({"text": INBOX}).to_csv("inbox.csv", index=False)


def fsl(arguments):
    """The exit code."""
    try:
        main(["classify", *shlex.split(arguments, comments=True)])
    except SystemExit as stop:
        return stop.code
    return 0


def table(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_the_manual_goes_from_two_examples_a_class_to_a_saved_classifier(capsys):
    page = (SOURCES / "book/shell.md").read_text("utf-8").partition("## From two")[2]
    ask, ask_again, save, answer = re.findall(r"^fsl classify (.*)", page, re.MULTILINE)

    assert fsl(ask) == 0
    first = table("round1.csv")
    assert len(first) == 20 and set(first.label) == {""} and set(first.likeliest) <= set(SUPPORT)
    first.loc[1:, "label"] = first.text.map(TRUTH)
    first.to_csv("round1.csv", sep=";", index=False)

    assert fsl(ask_again) == 0
    second = table("round2.csv")
    assert sorted([*first.text, *second.text]) == sorted(TRUTH)  # so the skipped pick did not come back
    second.assign(label=second.text.map(TRUTH)).to_csv("round2.csv", index=False)

    before = contents()
    assert fsl(save) == 0 and fsl(answer) == 0
    assert before.items() <= contents().items()
    assert table("answers.csv").label.tolist() == [*QUERIES, "", "parking permit"]
    why = table("why.csv")
    assert why.text.tolist() == [text for text in INBOX if text != "#REF!" for _ in range(3)]
    assert TRUTH[why.example.iloc[-3]] == why.example_label.iloc[-3] == "parking permit"
    report = capsys.readouterr()
    assert "19 of 20 rows labelled" in report.out and "New classes: 'parking permit'" in report.out
    assert "45 examples of 6 classes" in report.out and "Fitting" in report.err


def test_drawings_take_the_same_loop(tmp_path):
    sample_drawings(tmp_path)
    assert fsl("examples --pool pool --to-label rounds/1.csv -n 16 --save first.safetensors") == 0
    picks = table("rounds/1.csv")
    picks.loc[picks.file.isin(["../pool/15.png", "../pool/16.png"]), "label"] = "wave"
    picks.to_csv("rounds/1.csv", index=False)
    assert fsl("first.safetensors queries -o sorted.csv --labels rounds/1.csv --explain why.csv --strict") == 0
    answers = table("sorted.csv")
    assert len(answers) == 8 and answers.file.tolist() == (answers.label + ".png").tolist()
    assert table("why.csv").example.iloc[-3] in ("number 30", "number 31")


def test_options_reach_the_classifier_and_strict_tells_of_an_unanswered_query():
    for name in ("tickets.csv", "inbox.csv"):
        renamed = table(name).rename(columns={"text": "message", "label": "thème"})
        renamed.to_csv(name, index=False, encoding="cp1252")
    reading = "--text-column message --label-column thème --encoding cp1252"
    model = "--head mean --encoder sentence-transformers/all-MiniLM-L6-v2 --describe-by-labels"
    assert fsl(f"tickets.csv inbox.csv -o out.csv --strict --save desk.safetensors {reading} {model}") == 4
    assert table("out.csv").status[5] == "error cell"
    saved = TextClassifier.load("desk.safetensors")
    assert (saved.head, saved.descriptions) == ("mean", "labels") and saved.encoder.endswith("all-MiniLM-L6-v2")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("tickets.csv inbox.csv", 2, "needs -o"),
        ("tickets.csv -o out.csv", 2, "need QUERIES"),
        ("tickets.csv inbox.csv -o ./inbox.csv", 2, "one of the inputs"),
        ("tickets.csv inbox.csv -o pile.csv", 2, "not an earlier output"),
        ("tickets.csv inbox.csv -o out.csv --explain out.csv", 2, "another output"),
        ("tickets.csv inbox.csv -o out.xlsx", 2, ".csv file"),
        ("tickets.csv inbox.csv -o pile.csv/out.csv", 2, "cannot be written"),
        ("tickets.csv --pool pile.csv --to-label inbox.csv", 2, "may hold labels"),
        ("tickets.csv --to-label new.csv", 2, "needs a --pool"),
        ("tickets.csv --pool pile.csv --to-label new.csv -n 0", 2, "above zero"),
        ("tickets.csv --save pile.csv", 2, ".safetensors file"),
        ("tickets.csv --encoding klingon", 2, "code page"),
        ("tickets.csv --head big", 2, "--head='big'"),
        (". --encoder any", 2, "for drawings"),
        ("bad.safetensors --head mean", 2, "keeps its head"),
        ("bad.safetensors --pool pile.csv", 2, "only for --to-label"),
        ("bad.safetensors --save bad.safetensors", 2, "one of the inputs"),
        ("bad.safetensors", 3, "not a saved classifier"),
        ("tickets.csv --labels absent.csv", 3, "absent.csv does not exist"),
        ("tickets.csv --labels pile.csv", 3, "needs the columns text and label"),
        ("tickets.csv --label-column topic", 3, "--label-column"),
    ],
)
def test_a_fault_is_named_before_anything_is_encoded_or_written(arguments, code, cause, capsys, monkeypatch):
    monkeypatch.setattr(FewShotClassifier, "_with", lambda *_, **__: pytest.fail("the slow work began"))
    Path("bad.safetensors").write_text("text,label")
    before = contents()
    assert fsl(arguments) == code
    assert cause in capsys.readouterr().err and contents() == before


@pytest.mark.parametrize(("fault", "code"), [(DataError("no network"), 1), (KeyboardInterrupt(), 130)])
def test_a_failure_and_an_interruption_have_codes_of_their_own(fault, code, monkeypatch):
    def fail(*_):
        raise fault

    monkeypatch.setattr(classify_steps, "fit_examples", fail)
    assert fsl("tickets.csv") == code


def imported(*commands, absent=()):
    """The modules of a new process that has run these commands, one set after each."""
    script = f"""
import contextlib, sys
sys.modules.update(dict.fromkeys({list(absent)}))
from fsl_core.cli.commands import main
for command in {list(commands)}:
    try:
        main(command.split())
    except SystemExit as stop:
        assert stop.code in (0, 2), stop.code
    print("modules:", *(name for name, module in sys.modules.items() if module))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    return [set(line.split()) for line in printed.splitlines() if line.startswith("modules:")]


def test_help_and_a_bad_argument_wait_for_no_library():
    _, modules = imported("classify --help", "classify tickets.csv inbox.csv -o inbox.csv")
    assert "argparse" in modules and not {"numpy", "pandas", "torch"} & modules


def test_it_needs_no_book_extra_and_a_saved_classifier_imports_little():
    project = tomllib.loads((SOURCES / "pyproject.toml").read_text())["project"]
    extra = [re.match(r"[\w-]+", x)[0].replace("-", "_") for x in project["optional-dependencies"]["book"]]
    assert fsl("tickets.csv --save desk.safetensors") == 0
    answering, _ = imported(
        "classify desk.safetensors inbox.csv -o answers.csv",
        "classify tickets.csv inbox.csv -o again.csv --explain why.csv --pool pile.csv --to-label picks.csv",
        absent=[*extra, "IPython", "traitlets", "fsl_core.book"],
    )
    assert table("answers.csv").label[0] == "bike repair" and len(table("picks.csv")) == 20 and len(table("why.csv"))
    assert not {"openpyxl", "skimage", "matplotlib", "sklearn.manifold", "fsl_core.experiments"} & answering
