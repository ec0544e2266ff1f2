"""Labelling in Jupyter: one pick at a time, with its likeliest labels. Each answer is on disk before the next shows."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from fsl_core.classifiers.base import FewShotClassifier
from fsl_core.classifiers.files.outputs import check_output
from fsl_core.classifiers.files.scans.paper import opaque
from fsl_core.classifiers.glyphs import GlyphClassifier
from fsl_core.classifiers.labelling import Labelling
from fsl_core.data.pictures import opened
from fsl_core.errors import FslError, UnusableError

_AT_ONCE, _LIKELIEST, _PICTURE = 6, 5, 480  # picks, buttons, and pixels along a drawing's longer side
_SCRIPTS = "playground/page/elements.js", "labelling.js"


class LabellingWidget(anywidget.AnyWidget):
    """Asks for labels from a `pool` of texts or image paths, and keeps them in the CSV file `path`.

    `widget.classifier` is a copy of `classifier` that has learnt every label in that file, today's and earlier ones.
    """

    _esm = "\n".join((Path(__file__).parent / name).read_text("utf-8") for name in _SCRIPTS)
    _css = Path(__file__).with_suffix(".css").read_text("utf-8")
    shown = traitlets.Dict().tag(sync=True)  # all that the page shows, so that a reopened tab finds it again

    def __init__(self, classifier: FewShotClassifier, pool: Sequence[Any], path: str | Path) -> None:
        path = Path(path).expanduser().absolute()
        check_output(path, [], "path")
        super().__init__()
        drawings = isinstance(classifier, GlyphClassifier)
        self.labelling = Labelling(classifier, pool, path, "file" if drawings else "text")
        self._turn, self._queue = 0, list[Any]()  # the pick on show, and those after it
        self._catch_up()
        self._show("")
        self.on_msg(lambda _, request, buffers: self.respond(**request))

    @property
    def classifier(self) -> FewShotClassifier:
        return self.labelling.classifier

    def respond(self, action: str, turn: int, label: str = "") -> None:
        """`turn` says which pick the reader saw, so that a late click never labels the next one."""
        if turn != self._turn:
            return
        try:
            message = self._undo() if action == "undo" else self._answer(label.strip())
            known = action == "skip" or label.strip() in self.shown["classes"]
            if known and self._queue:  # the refit runs while the reader reads
                self._show(message)
                self._catch_up()
            else:  # the classes may have changed, and the next buttons with them
                self._catch_up()
                self._show(message)
        except (FslError, OSError) as error:
            self._show(str(error))

    def _answer(self, label: str) -> str:
        self.labelling.answer(self._queue[0], label, [name for name, _ in self.shown["likeliest"]])
        del self._queue[0]
        if not label:
            return "Skipped."
        return f"Saved as “{label}”." if label in self.shown["classes"] else f"Saved as “{label}”, a new class."

    def _undo(self) -> str:
        source, label = self.labelling.undo()
        self._queue.insert(0, source)
        return f"Took back “{label}”." if label else "Took back the skip."

    def _catch_up(self) -> None:
        """Learn the file's labels. Picking reads the whole pool, so it is done for a few picks at once."""
        self.labelling.refit()
        if len(self._queue) < 2:
            self._queue = list(dict.fromkeys([*self._queue, *self.labelling.picks(_AT_ONCE).input]))

    def _show(self, message: str) -> None:
        self._turn += 1
        labels = self.labelling.labels
        self.shown = {
            **(self._pick(self._queue[0]) if self._queue else {"likeliest": []}),
            "classes": self.classifier.classes_.tolist(),
            "labelled": len(labels) - labels.count(""),
            "skipped": labels.count(""),
            "path": str(self.labelling.path),
            "message": message,
            "turn": self._turn,
        }

    def _pick(self, source: Any) -> dict[str, Any]:
        try:
            [probabilities] = self.classifier.predict_proba([source])
            picture = _data_url(source) if isinstance(source, Path) else None
        except UnusableError as error:  # such as a drawing that was deleted meanwhile
            return {"text": str(error), "likeliest": []}
        best = (-probabilities).argsort(kind="stable")[:_LIKELIEST]
        likeliest = list(zip(self.classifier.classes_[best].tolist(), probabilities[best].tolist(), strict=True))
        return {"text": source.name if picture else source, "picture": picture, "likeliest": likeliest}


def _data_url(path: Path) -> str:
    file = BytesIO()
    with opened(path, 0) as image:
        small = opaque(image).convert("RGB")
    small.thumbnail((_PICTURE, _PICTURE))
    small.save(file, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
