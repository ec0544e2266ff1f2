import pandas as pd
import pytest

from fsl_core.classifiers.files.answers import with_answers, write_answers
from fsl_core.classifiers.files.folders import read_example_folders, read_query_folder
from fsl_core.classifiers.files.images import find_examples
from fsl_core.classifiers.files.samples import OwnFiles, sample_drawings, sample_texts
from fsl_core.errors import InputError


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


def test_the_labels_file_is_never_an_input_or_the_output(tmp_path):
    examples, queries = map(str, sample_texts(tmp_path))
    pool = str(tmp_path / "pool.csv")
    assert OwnFiles.named(examples, "", "", sample_texts, pool).labels == tmp_path / "pool-labels.csv"
    for output, labels in (("", pool), ("", examples), (str(tmp_path / "pool-labels.csv"), "")):
        with pytest.raises(InputError, match="one of the inputs"):
            OwnFiles.named(examples, queries, output, sample_texts, pool, labels)


def test_no_answer_is_a_formula(tmp_path):
    labels = ["=1+1", "@a", "-1", "007", "修车", "+x"]
    write_answers(tmp_path / "a.csv", pd.DataFrame({"label": labels, "=probability": 0.5}))
    written = pd.read_csv(tmp_path / "a.csv", dtype=str)
    assert written.label.tolist() == ["'=1+1", "'@a", "-1", "007", "修车", "'+x"]
    assert list(written) == ["label", "'=probability"]


def test_a_column_of_the_queries_never_takes_the_name_of_an_answer():
    own = ["text", "Label", "input_label", "status", "id", "id", "text"]
    joined = with_answers(pd.DataFrame([range(7)], columns=own), pd.DataFrame({"label": ["a"], "status": ["ok"]}))
    assert joined.iloc[0].to_dict() == {
        **{"text": 0, "label": "a", "status": "ok", "input_input_Label": 1, "input_label": 2},
        **{"input_status": 3, "id": 4, "input_id": 5, "input_text": 6},
    }


def test_folders_are_named_as_the_reader_sees_them(tmp_path):
    examples, queries = sample_drawings(tmp_path)
    (examples / "kite").rename(examples / "fish\u200b")
    (examples / "notes.txt").touch()
    given = read_example_folders(examples)
    assert given.labels.count("fish") == 8 and "lamp/4.png" in given.names
    assert "notes.txt" in given.notes[0] and "merged" in given.notes[1]
    assert read_query_folder(queries / "wave.png").columns.file.tolist() == ["wave.png"]
