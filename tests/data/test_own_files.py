import csv
import json

import openpyxl
import pandas as pd
import pytest

from fsl_core.data import own_tables
from fsl_core.data.answers import write_answers
from fsl_core.data.own_files import OwnFiles, sample_drawings, sample_texts
from fsl_core.data.own_images import find_examples
from fsl_core.data.own_tables import read_columns
from fsl_core.errors import InputError

NAMES = ["text", "label"]
ROWS = [["the café’s “menu”; closed, again", "NA"], ['two\nlines, "quoted"', "007"], ["null", "1.50"]]
COLUMNS = [list(column) for column in zip(*ROWS, strict=True)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", [[], [["Tickets, March"], []]])
def test_a_table_as_people_save_it(tmp_path, encoding, delimiter, above):
    rows = [*above, [" LABEL", "id", "Text "], [], *([label, "", text] for text, label in ROWS), ["", "", ""]]
    with (tmp_path / "a.CSV").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert read_columns(tmp_path / "a.CSV", NAMES) == COLUMNS


def test_json_lines_keep_numbers_as_typed(tmp_path):
    lines = [json.dumps({"Text": text, "label": label, "more": [1]}) for text, label in ROWS]
    (tmp_path / "a.jsonl").write_text("\n\n".join(lines).replace('"1.50"', "1.50"), "utf-8-sig")
    assert read_columns(tmp_path / "a.jsonl", NAMES) == COLUMNS


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["Tickets"], [], ["Text", "Label"], ROWS[0], [], [ROWS[1][0], 7], ROWS[2]]:
        sheet.append(row)
    sheet["B6"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read_columns(tmp_path / "a.xlsx", NAMES) == COLUMNS
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="sheets"):
        read_columns(tmp_path / "a.xlsx", NAMES)


def test_commas_belong_to_the_texts_of_a_single_column(tmp_path):
    (tmp_path / "a.csv").write_text('text\nyes, please\n"no; thanks, really"\ntext\n')
    assert read_columns(tmp_path / "a.csv", ["text"]) == [["yes, please", "no; thanks, really", "text"]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "text,label\na,b\nc,\n", "row 3 has no label"),
        ("a.csv", "text,label\na, b,c\n", "row 2 has more cells"),
        ("a.csv", 'text,label\n"a,b\nc,d\n', "row 2 has an unclosed"),
        ("a.csv", "text,label\na,b\ntext,label\n", "row 3 repeats"),
        ("a.csv", "text,label,Label\na,b,c\n", "two columns"),
        ("a.csv", "words,label\na,b\n", "header with 'text' and 'label'"),
        ("a.csv", "", "header"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "text,label\n" + "a,b\n" * 4, "more than 3 rows"),
        ("a.csv", "x" * 101, "limit is 100"),
        ("a.jsonl", '{"text": "a", "label": null}', "row 1 has no label"),
        ("a.jsonl", '{"text": "a", "label": [1]}', "row 1 holds a list"),
        ("a.jsonl", "\n[1]", "row 2 is not a JSON object"),
        ("a.xlsx", "text,label", "not an xlsx"),
        ("a.xls", "", "save it as"),
    ],
)
def test_a_fault_is_named(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(own_tables, "MOST_ROWS", 3)
    monkeypatch.setattr(own_tables, "MOST_BYTES", 100)
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_columns(tmp_path / name, NAMES)


def test_stray_files_are_reported_and_hidden_ones_passed_over(tmp_path):
    examples, _ = sample_drawings(tmp_path)
    clean, labels = find_examples(examples)
    for name in (".DS_Store", "kite/._0.png", "kite/Thumbs.db", "loose.png", "__MACOSX/0.png", "empty/.keep"):
        (examples / name).parent.mkdir(exist_ok=True)
        (examples / name).touch()
    found, again = find_examples(examples)
    assert (found.images, again) == (clean.images, labels)
    assert {path.name for path in found.strays} == {"Thumbs.db", "loose.png", "empty"}
    with pytest.raises(InputError, match="for each class"):
        find_examples(examples / "kite")


def test_the_output_is_never_an_input(tmp_path):
    examples, queries = sample_texts(tmp_path)
    (tmp_path / "link.csv").symlink_to(queries)
    for output in (examples, tmp_path / "link.csv", tmp_path / "drawing.png"):
        with pytest.raises(InputError, match=output.name):
            OwnFiles.named(str(examples), str(queries), str(output), sample_texts)


def test_no_answer_is_a_formula(tmp_path):
    labels = ["=1+1", "@a", "-1", "007", "修车", "+x"]
    write_answers(tmp_path / "a.csv", pd.DataFrame({"label": labels, "probability": 0.5}))
    assert read_columns(tmp_path / "a.csv", ["label"]) == [["'=1+1", "'@a", "-1", "007", "修车", "'+x"]]
