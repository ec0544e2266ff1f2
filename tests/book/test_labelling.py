import numpy as np
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from fsl_core import GlyphClassifier, TextClassifier
from fsl_core.book.labelling import LabellingWidget
from fsl_core.classifiers.files import answers
from fsl_core.classifiers.files.tables import read_examples
from fsl_core.data.own_drawings import draw_character
from fsl_core.errors import InputError

EXAMPLES = {"the dog limps": "vet", "the cat has a fever": "vet", "trim his claws": "groomer", "wash her": "groomer"}
POOL = ["=the dog <b>has</b> a fever", "trim her coat,\nplease", "the cat limps", "walk the dog", "wash his claws"]
LETTERS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=512).transform


@pytest.fixture
def opened(tmp_path):
    classifier = TextClassifier(encoder=LETTERS).fit(list(EXAMPLES), list(EXAMPLES.values()))
    yield lambda pool=POOL: LabellingWidget(classifier, pool, tmp_path / "labels.csv")
    assert len(classifier.labels_) == 4


def press(widget, action, label=""):
    """Returns the text that was on show."""
    text = widget.shown.get("text")
    widget.respond(action, widget.shown["turn"], label)
    return text


def test_each_answer_is_on_disk_and_learnt_and_a_new_widget_resumes(opened, tmp_path):
    widget = opened()
    assert widget.shown["likeliest"][0][0] == widget.classifier.predict([widget.shown["text"]])[0]
    first = press(widget, "label", "vet")
    assert read_examples(tmp_path / "labels.csv").inputs == [first] and len(widget.classifier.labels_) == 5
    skipped, third = press(widget, "skip"), press(widget, "label", " =walker ")
    assert "=walker" in dict(widget.shown["likeliest"])

    again = opened()
    assert (again.shown["labelled"], again.shown["skipped"]) == (2, 1)
    assert np.allclose(again.classifier.predict_proba(POOL), widget.classifier.predict_proba(POOL), atol=1e-4)
    assert sorted([first, skipped, third, press(again, "skip"), press(again, "skip")]) == sorted(POOL)
    assert "text" not in again.shown


def test_undo_unlearns_and_asks_again_even_in_a_later_session(opened, tmp_path):
    text = press(opened(), "label", "walker")
    widget = opened()
    press(widget, "undo")
    assert widget.shown["text"] == text and widget.shown["classes"] == ["groomer", "vet"]
    press(widget, "undo")
    assert "nothing to undo" in widget.shown["message"] and not list(tmp_path.glob("*.csv"))


def test_two_widgets_on_one_file_keep_each_others_answers(opened, tmp_path):
    one, other = opened(POOL[:2]), opened(POOL[2:])
    texts = [press(widget, "label", "vet") for widget in (one, other, one)]
    assert read_examples(tmp_path / "labels.csv").inputs == texts


def test_a_late_click_labels_nothing(opened):
    widget = opened()
    turn = widget.shown["turn"]
    widget.respond("label", turn, "vet")
    widget.respond("label", turn, "vet")
    assert widget.shown["labelled"] == 1


@pytest.mark.parametrize("label", ["#N/A", "['a']", "\u200b"])
def test_a_label_that_would_not_come_back_is_refused(opened, label):
    widget = opened()
    assert press(widget, "label", label) == widget.shown["text"]
    assert "another name" in widget.shown["message"] and not widget.shown["labelled"]


def test_an_answer_that_cannot_be_saved_says_so_and_stays_on_show(opened, monkeypatch):
    def full(path):
        raise OSError("No space left on device")

    widget = opened()
    monkeypatch.setattr(answers, "atomic_write", full)
    assert press(widget, "label", "vet") == widget.shown["text"]
    assert "No space" in widget.shown["message"] and len(widget.classifier.labels_) == 4


def test_a_file_that_cannot_be_read_is_left_alone(opened, tmp_path):
    widget = opened()
    (tmp_path / "labels.csv").write_text("name,age\nAnn,7")
    press(widget, "label", "vet")
    assert "no column" in widget.shown["message"] and (tmp_path / "labels.csv").read_text() == "name,age\nAnn,7"
    with pytest.raises(InputError, match="no column"):
        opened()


def test_drawings_are_shown_and_filed_by_their_paths(tmp_path):
    classifier = GlyphClassifier().fit([draw_character(name, 0) for name in ("fish", "lamp")], ["fish", "lamp"])
    draw_character("kite", 0).save(tmp_path / "1.png")
    widget = LabellingWidget(classifier, [str(tmp_path / "1.png")], tmp_path / "labels.csv")
    assert widget.shown["picture"].startswith("data:image/") and press(widget, "label", "kite") == "1.png"
    assert widget.classifier.predict([draw_character("kite", 1)]) == ["kite"]
    with pytest.raises(InputError, match="must hold paths"):
        LabellingWidget(classifier, [draw_character("kite", 0)], tmp_path / "labels.csv")
