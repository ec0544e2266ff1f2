"""The manual's Python runs as it is printed."""

import re

import numpy as np
import pandas as pd
import pytest

from fsl_core.book.build import SOURCES
from fsl_core.data import texts
from fsl_core.data.own_sentences import SUPPORT
from fsl_core.runs import Runs


def run_page(name):
    names = {"__name__": __name__}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (SOURCES / name).read_text("utf-8"), re.DOTALL)), names)
    return names


@pytest.mark.parametrize(("page", "answer"), [("README.md", "plant"), ("book/classifiers.md", "plant")])
def test_the_classifier_examples(page, answer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_page(page)["clf"].predict(["the roses are wilting"]) == [answer]


def test_the_loop_and_several_labels():
    page = run_page("book/loop.md")
    assert len(page["picks"]) == 2 and page["clf"].predict(["the roses are wilting"]) == ["plant"]
    assert page["tags"].inverse_transform(page["several"].predict(["my brakes are loose"])) == [("bike",)]


def test_adding_a_head_and_a_data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(texts.INTENT_LOADERS, "tickets", None)  # so that it is removed afterwards
    words = sorted({word for examples in SUPPORT.values() for word in " ".join(examples).split()})
    topics, random = iter(np.array_split(words, 30)), np.random.default_rng(0)
    for split in ("train", "validation", "test"):
        classes = {f"{split} {number}": next(topics) for number in range(10)}
        rows = [(" ".join(random.choice(topic, 8)), label) for label, topic in classes.items() for _ in range(15)]
        pd.DataFrame(rows, columns=["text", "label"]).to_csv(f"{split}.csv", index=False)
    page = run_page("book/extend.md")
    assert page["report"].score("Nearest", "5-way 5-shot").value > 60
    assert type(page["report"].runs.model(page["nearest"][0]).head) is page["NearestSupport"]
    assert page["comparison"].score("Nearest", "3-way 5-shot").value > 60
    assert len(pd.read_csv("leads.csv")) == 6 and (tmp_path / "leads.pdf").stat().st_size > 1000


def test_fine_tuning_and_exchanging_an_encoder(monkeypatch):
    page = run_page("book/encoders.md")
    episode, answers = (page["support"], [0, 0, 1, 1], page["queries"]), page["answers"]
    before, after = (x.loss(x(*episode), answers) for x in (page["pretrained"]("induction"), page["network"]))
    assert after < before / 2 and page["vectors"].shape == (2, 256)
    fresh, tuned = (x.encode(page["images"]) for x in (page["pretrained"]("vae"), page["vae"]))
    assert fresh.shape == (4, 128) and (fresh - tuned).abs().max() > 0.01
    assert page["minilm"](*episode).argmax(1).tolist() == answers
    names = list(SUPPORT)
    splits = {"train": names[:3], "validation": names[3:], "test": []}
    monkeypatch.setitem(
        texts.INTENT_LOADERS,
        "own",
        lambda split: texts.LabelledTexts.from_classes({x: SUPPORT[x] for x in splits[split]}),
    )
    recipe = page["trigrams"].changed(dataset="own").for_smoke()
    trained = Runs("training", "cpu").model(recipe).encoder
    assert (trained.table.weight - recipe.untrained().encoder.table.weight).abs().max() > 0.002
