import pytest
import torch

from fsl_core.data.word_vectors import load_word_vectors, name_word_vectors
from fsl_core.errors import DataError

GLOVE = "the 1 0\nfern 0 2\n天气 3 1\n天 1 1\n北京 -1 0\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "vectors.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_word_vectors(name_word_vectors(str(tmp_path / "vectors.txt")))

    return load


@pytest.mark.parametrize(
    "content",
    ["5 2\n" + GLOVE, "\ufeff" + GLOVE.replace("\n", " \r\n"), GLOVE.replace(" ", "\t"), f"\n{GLOVE}\nThe 9 9\n"],
    ids=["word2vec", "windows", "tabs", "blank lines and a rarer spelling"],
)
def test_other_spellings_of_a_file_give_the_same_table(load, content):
    assert torch.equal(load(content).table, load(GLOVE).table)


def test_words_are_found_in_any_case_and_chinese_is_segmented(load):
    words = load(GLOVE)
    assert words.tokenise(["The FERN zzz", "北京的天气"]).ids.tolist() == [0, 1, 5, 4, 5, 2]
    assert words.table[5].abs().max() < 1e-6 and words.table.std() == pytest.approx(0.4)


def test_an_edited_file_is_not_answered_from_the_cache(load):
    assert load(GLOVE).fingerprint != load(GLOVE.replace("0 2", "0 7")).fingerprint


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GLOVE + "oak 1\n", "line 6"),
        (GLOVE + "oak 1 x\n", "line 6"),
        (b"\xff\xfe\x00", "UTF-8"),
        ("", "no table"),
        (GLOVE + "oak 1 nan", "finite"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(DataError, match=cause):
        load(content)


def test_a_missing_file_is_not_taken_for_a_model_name():
    with pytest.raises(DataError, match="neither a file"):
        name_word_vectors("data/glove.txt")


def test_an_empty_text_is_named(words):
    with pytest.raises(ValueError, match="text 2 has no words"):
        words.tokenise(["a", " "])
