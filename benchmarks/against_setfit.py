"""`TextClassifier` against SetFit on the same encoder. Loading the encoder is not timed."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import Race, require, timed, typical
from fsl_core import TextClassifier
from fsl_core.classifiers.text_encoders import DEFAULT, load_encoder
from fsl_core.data.texts import load_intent_split
from fsl_core.runs import CPU


def races() -> Iterator[Race]:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments, __version__

    examples, test = (load_intent_split("BANKING77", part) for part in ("train_5", "test"))
    texts, labels, queries = list(examples.texts), examples.labels.tolist(), list(test.texts[:3000])
    load_encoder(DEFAULT, CPU)
    classifier, ours = timed(lambda: TextClassifier(device="cpu").fit(texts, labels))

    peer = SetFitModel.from_pretrained(DEFAULT, device="cpu")
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder, num_iterations=20, save_strategy="no", report_to="none", show_progress_bar=False
        )
        trainer = Trainer(peer, arguments, Dataset.from_dict({"text": texts, "label": labels}))
        _, theirs = timed(trainer.train)

    our_score, their_score = (
        100 * np.mean(np.asarray(model.predict(list(test.texts))) == test.labels.numpy())
        for model in (classifier, peer)
    )
    check = require(our_score >= their_score, f"accuracy {our_score:.1f}% and {their_score:.1f}%")
    yield Race("`TextClassifier.fit`, BANKING77 5-shot", f"SetFit {__version__}", ours, theirs, check)
    ours, theirs = typical(lambda: classifier.predict(queries)), typical(lambda: peer.predict(queries))
    yield Race("`TextClassifier.predict`, 3,000 texts", f"SetFit {__version__}", ours, theirs, "the same two models")
