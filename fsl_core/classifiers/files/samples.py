"""Which files a reader's chapter works on: theirs, or samples of our own."""

import atexit
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import pandas as pd

from fsl_core.classifiers.files.outputs import check_output
from fsl_core.data import own_sentences
from fsl_core.data.own_drawings import STROKES, draw_character
from fsl_core.errors import InputError
from fsl_core.files import runs_folder


class OwnFiles(NamedTuple):
    examples: Path
    queries: Path | None
    output: Path
    pool: Path | None
    labels: Path  # where the answers to picks are kept
    save: Path | None

    @classmethod
    def named(
        cls,
        examples: str,
        queries: str,
        output: str,
        sample: Callable[[Path], tuple[Path, Path]],
        pool: str = "",
        labels: str = "",
        save: str = "",
    ) -> OwnFiles:
        """`sample` writes examples and queries into a folder, and a `pool` or a `pool.csv` beside them."""
        if examples:
            if output and not queries:
                raise InputError("output is set, but there are no queries to answer")
            given, asked, unlabelled = Path(examples).expanduser(), _path(queries), _path(pool)
            answers = Path("predictions.csv")
        elif queries or pool:
            name = "queries" if queries else "pool"
            raise InputError(f"{name} is set, but examples is not: the classes come from your examples")
        else:
            folder = _scratch_folder()
            (given, asked), [unlabelled] = sample(folder), folder.glob("pool*")
            answers = folder / "predictions.csv"
        kept = _path(labels) or _labels_for(unlabelled, on_sample=not examples)
        files = cls(given, asked, _path(output) or answers, unlabelled, kept, _path(save))
        inputs = given, asked, unlabelled
        check_output(files.labels, inputs, "labels")
        if files.queries:
            check_output(files.output, [*inputs, files.labels])
        if files.save:
            check_output(files.save, inputs, "save", ".safetensors")
        return files


def _labels_for(pool: Path | None, on_sample: bool) -> Path:
    if pool and not on_sample:
        return pool.resolve().with_name(f"{pool.resolve().stem}-labels.csv")
    if pool and pool.is_file():  # our sentences outlast their folder, and our drawings do not
        return runs_folder() / "sample-labels.csv"
    return _scratch_folder() / "labels.csv"


def _scratch_folder() -> Path:
    folder = Path(mkdtemp(prefix="fsl-sample-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _path(typed: str) -> Path | None:
    return Path(typed).expanduser() if typed else None


def sample_texts(folder: Path) -> tuple[Path, Path]:
    """Five intents, with one label wrong on purpose, a query that fits none, and an empty one.

    The pool holds a sixth intent too.
    """
    rows = [(text, label) for label, texts in own_sentences.SUPPORT.items() for text in texts]
    rows.append(("should i mist my houseplants in winter", "plumbing"))
    queries = [*own_sentences.QUERIES.values(), "", "what is the capital of mongolia"]
    pool = [text for texts in own_sentences.UNLABELLED.values() for text in texts]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(folder / "examples.csv", index=False)
    pd.DataFrame({"ticket": range(101, 101 + len(queries)), "text": queries}).to_csv(
        folder / "queries.csv", index=False
    )
    pd.DataFrame({"text": sorted(pool)}).to_csv(folder / "pool.csv", index=False)
    return folder / "examples.csv", folder / "queries.csv"


def sample_classes(folder: Path) -> Path:
    """Sixteen intents: enough to train every head on some, and to score it on others."""
    classes = own_sentences.SUPPORT | own_sentences.NEIGHBOURS
    rows = [(text, label) for label, texts in classes.items() for text in texts]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(folder / "examples.csv", index=False)
    return folder / "examples.csv"


def sample_drawings(folder: Path) -> tuple[Path, Path]:
    """Seven characters, with one drawing in the wrong folder on purpose. The eighth has no examples."""
    *known, _ = STROKES
    drawn = {f"examples/{name}/{hand}.png": (name, hand) for name in known for hand in range(4)}
    drawn["examples/lamp/4.png"] = "fish", 4
    drawn |= {f"queries/{name}.png": (name, 9) for name in STROKES}
    drawn |= {f"pool/{number}.png": (name, 5 + number % 2) for number, name in enumerate(sorted([*STROKES] * 2), 1)}
    for path, (name, hand) in drawn.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        draw_character(name, hand).save(folder / path)
    return folder / "examples", folder / "queries"
