import csv

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fsl_core.classifiers.files.labels_file import LabelsFile
from fsl_core.classifiers.files.tables import read_examples
from fsl_core.errors import InputError

words = st.text("a1 ,;|\"'\n\t=+-@<é", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(words, st.sampled_from(["007", "=x", "'=x", "-1", "<b>", "a, b"])), min_size=1, max_size=5))
@example([("=1+1", "@a"), ("'=1+1", "'twas"), ("text", "label"), ("''-a", "+")])
@example([("a,b,c,d\ne", "x")])  # whose lines each look like a row
def test_what_was_written_comes_back_unchanged_and_is_no_formula(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"
    LabelsFile.blank(path, "text").with_rows([("skipped", ""), *rows]).write()
    LabelsFile.read(path, "text").write()  # as each later answer does
    for examples in (LabelsFile.read(path, "text").examples(), read_examples(path)):
        assert list(zip(examples.inputs, examples.labels, strict=True)) == rows
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))]


def test_a_readers_own_columns_and_order_outlast_a_new_row(tmp_path):
    (path := tmp_path / "labels.csv").write_text("note;Label;text\nask Ann;vet;he limps\n;;who knows\n")
    LabelsFile.read(path, "text").with_rows([("trim him", "groomer", "vet", "groomer")]).write()
    table = LabelsFile.read(path, "text").table
    assert table.columns == ["note", "Label", "text"]
    assert table.rows == [
        (2, ["ask Ann", "vet", "he limps"]),
        (3, ["", "", "who knows"]),
        (4, ["", "groomer", "trim him"]),
    ]


def test_drawings_are_found_after_their_folder_has_moved(tmp_path):
    name = "cafe\u0301\xa01.png"  # which a text would not keep
    LabelsFile.blank(tmp_path / "old/labels.csv", "file").with_rows([(tmp_path / "old/pool" / name, "a")]).write()
    new = (tmp_path / "old").rename(tmp_path / "new")
    assert LabelsFile.read(new / "labels.csv", "file").examples().inputs == [new / "pool" / name]


def test_picks_with_no_label_yet_are_no_examples(tmp_path):
    LabelsFile.blank(path := tmp_path / "picks.csv", "text").with_rows([("he limps", "", "vet", "groomer")]).write()
    assert LabelsFile.read(path, "text").examples().inputs == []
    with pytest.raises(InputError, match="no row has a label yet"):
        read_examples(path)
