from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
import torch
from PIL import Image, ImageOps

from fsl_core import GlyphClassifier
from fsl_core.book.figures.glyphs import inputs_as_seen
from fsl_core.book.figures.scores import class_map
from fsl_core.classifiers.review import Review
from fsl_core.data.download import fetch
from fsl_core.data.omniglot import _files, load_omniglot
from fsl_core.data.own_drawings import STROKES, draw_character
from fsl_core.errors import InputError

QUERIES = [draw_character(name, 9) for name in STROKES]


@pytest.fixture
def fitted():
    return GlyphClassifier().fit([draw_character(name, hand) for hand in (0, 1) for name in STROKES], [*STROKES] * 2)


def transparent(image):
    layer = Image.new("RGBA", image.size, "white")
    layer.putalpha(ImageOps.invert(image))
    return layer


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        lambda image: 1 - np.asarray(image) / 255,
        lambda image: np.asarray(image) / 127.5 - 1,
        lambda image: np.asarray(image) < 128,
        lambda image: (np.asarray(image) < 128).astype(np.uint8),
        lambda image: np.asarray(image.convert("RGB")),
        lambda image: np.asarray(transparent(image)),
        lambda image: torch.tensor(np.asarray(image))[..., None],
        lambda image: torch.tensor(np.asarray(image))[None] / 255,
        lambda image: np.asarray(image.convert("RGB")).transpose(2, 0, 1),
        lambda image: np.asarray(image).ravel(),
    ],
)
def test_an_array_is_read_as_its_image(fitted, form):
    assert fitted.novelty([form(image) for image in QUERIES]) == pytest.approx(fitted.novelty(QUERIES), abs=1e-5)


def test_rows_of_28_by_28_pixels_are_images(fitted):
    rows = np.stack([255 - np.asarray(image.resize((28, 28), Image.Resampling.BOX)).ravel() for image in QUERIES])
    assert fitted.predict(rows).tolist() == list(STROKES)
    table = pd.DataFrame(rows, index=list(STROKES))
    assert fitted.answers(table).label.to_dict() == {name: name for name in STROKES}
    with pytest.raises(InputError, match="one image or many"):
        fitted.predict(np.asarray(QUERIES[0].resize((100, 100))))


def test_what_is_no_drawing_gets_a_status_and_cannot_be_an_example(fitted, tmp_path):
    inputs = [QUERIES[0], skimage.data.chelsea(), np.full((50, 50), 200), tmp_path / "gone.png"]
    answers = fitted.answers(inputs)
    assert answers.status.tolist() == ["ok", "photograph", "blank", "unreadable"]
    assert answers.label.notna().tolist() == [True, False, False, False]
    with pytest.raises(InputError, match=r"position 1.*photograph"):
        GlyphClassifier().fit(inputs[:2], ["anchor", "cat"])
    notes = [note.text for note in inputs_as_seen(inputs, ["<b>", "b", "c", "d"]).layout.annotations]
    assert notes == ["&lt;b&gt;", "b", "photograph", "c", "blank", "d", "unreadable"]


def test_files_as_people_save_them(fitted, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for name, image in zip(STROKES, QUERIES, strict=True):
        ImageOps.invert(image).resize((900, 900)).rotate(90).save(tmp_path / "turned.JPG", exif=exif, quality=40)
        transparent(ImageOps.expand(image, (400, 0, 0, 90), "white")).save(tmp_path / "clear.png")
        image.resize((48, 48), Image.Resampling.LANCZOS).convert("CMYK").save(tmp_path / "small.jpg")
        assert fitted.predict(list(tmp_path.glob("*.*"))).tolist() == [name] * 3


def test_a_bad_image_is_named(fitted, tmp_path):
    Image.new("L", (50, 50), "white").save(tmp_path / "blank.png")
    Image.new("1", (8000, 8000)).save(tmp_path / "huge.png")
    QUERIES[0].save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:200])
    (tmp_path / "words.png").write_text("not an image")
    for name, cause in {
        "blank": "blank",
        "huge": "limit",
        "cut": "truncated",
        "words": "identify",
        "gone": "No such",
    }.items():
        with pytest.raises(InputError, match=f"{name}.png.*{cause}"):
            fitted.predict([QUERIES[0], tmp_path / f"{name}.png"])
    for array in (np.zeros((9, 9)), np.arange(780), np.full((9, 9), np.nan), None):
        with pytest.raises(InputError, match="position 1"):
            fitted.predict([QUERIES[0], array])


def test_generated_drawings_follow_their_seed_and_their_class(fitted):
    first, again, other = (fitted.generate("gate", n=5, seed=seed) for seed in (0, 0, 1))
    assert first.shape == (5, 28, 28) and np.array_equal(first, again) and not np.array_equal(first, other)
    assert np.mean(fitted.predict(first) == "gate") >= 0.8
    with pytest.raises(InputError, match="'gait' is not a class"):
        fitted.generate("gait")


def test_a_file_of_format_1_opens():
    classifier = GlyphClassifier.load(Path(__file__).with_name("glyphs-format-1.safetensors"))
    assert classifier.predict(QUERIES[:3]).tolist() == list(STROKES)[:3]


def test_a_review_of_single_examples_says_so_and_its_map_keeps_text_as_text():
    review = Review(GlyphClassifier().fit(QUERIES[:2], ["<a href='x'>", "$x$"]), ["<i>", "b"])
    assert "needs a class with two" in review.summary() and review.suspects().empty and review.confusions().empty
    figure = class_map(review.map(0))
    assert not set("<$") & set("".join([*figure.data[0].hovertext, *(x.text for x in figure.layout.annotations)]))


@pytest.mark.benchmark_data
@pytest.mark.slow
def test_omniglots_own_files_keep_the_books_accuracy(tmp_path):
    files = _files(*fetch("omniglot/images_evaluation.zip"))
    characters = [name.removesuffix("/rot000") for name in load_omniglot("test").classes[::4]]
    random, scores = np.random.default_rng(0), []
    for _ in range(25):
        paths = []
        for character in random.choice(characters, 20, replace=False):
            for drawer in random.choice(20, 3, replace=False):
                paths.append(tmp_path / f"{len(paths)}.png")
                paths[-1].write_bytes(files[character, drawer + 1])
        classifier = GlyphClassifier().fit(paths[::3], range(20))
        scores.append(classifier.score(paths[1::3] + paths[2::3], [*range(20)] * 2))
    assert np.mean(scores) > 0.96
