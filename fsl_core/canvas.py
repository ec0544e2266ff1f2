"""A canvas in Jupyter: draw a character, make it a class, and see the VAE draw more."""

from io import BytesIO

import anywidget
import ipywidgets
import numpy as np
import traitlets
from PIL import Image, ImageDraw

from fsl_core.classifiers.glyphs import GlyphClassifier

_SIDE, _PEN = 240, 6


class Canvas(anywidget.AnyWidget):
    strokes = traitlets.List[list[float]]().tag(sync=True)  # each is x, y, x, y, ...
    _esm = """
    export default { render({ model, el }) {
      const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
      canvas.style.cssText = "background: white; border: 1px solid grey; touch-action: none";
      const pen = Object.assign(canvas.getContext("2d"), { lineWidth: PEN, lineCap: "round", lineJoin: "round" });
      let current = [];
      function paint() {
        pen.clearRect(0, 0, SIDE, SIDE);
        for (const stroke of [...model.get("strokes"), current]) {
          pen.beginPath();
          for (let i = 0; i < stroke.length; i += 2) pen.lineTo(stroke[i], stroke[i + 1]);
          pen.stroke();
        }
      }
      canvas.onpointerdown = (event) => {
        canvas.setPointerCapture(event.pointerId);
        current = [event.offsetX, event.offsetY, event.offsetX + 1, event.offsetY];
      };
      canvas.onpointermove = (event) => {
        if (current.length) current.push(event.offsetX, event.offsetY);
        paint();
      };
      canvas.onpointerup = () => {
        if (!current.length) return;
        const strokes = [...model.get("strokes"), current];
        current = [];
        model.set("strokes", strokes);
        model.save_changes();
      };
      model.on("change:strokes", paint);
      paint();
      el.append(canvas);
    } };
    """.replace("SIDE", str(_SIDE)).replace("PEN", str(_PEN))

    def image(self) -> Image.Image:
        image = Image.new("L", (_SIDE, _SIDE), "white")
        for stroke in self.strokes:
            ImageDraw.Draw(image).line(stroke, fill="black", width=_PEN, joint="curve")
        return image


class DrawingWidget(ipywidgets.VBox):  # type: ignore[misc]
    def __init__(self, classifier: GlyphClassifier) -> None:
        self.classifier, self.canvas = classifier, Canvas()
        self.name = ipywidgets.Text("my character", description="Class")
        self.add, self.classify, self.clear = (ipywidgets.Button(description=x) for x in ("Add", "Classify", "Clear"))
        # A text box, since a label would typeset a class name as mathematics.
        self.message = ipywidgets.Text(disabled=True, layout={"width": "95%"})
        self.samples = ipywidgets.Image(layout={"display": "none", "width": "560px"})
        for button in (self.add, self.classify, self.clear):
            button.on_click(self.pressed)
        buttons = ipywidgets.HBox([self.add, self.classify, self.clear])
        super().__init__([self.canvas, self.name, buttons, self.message, self.samples])

    def pressed(self, button: ipywidgets.Button) -> None:
        try:
            if button is self.clear:
                self.canvas.strokes, self.message.value = [], ""
            elif not self.canvas.strokes:
                self.message.value = "Draw something first."
            elif button is self.add:
                self._learn(self.name.value.strip())
            else:
                label, probability, novelty = self.classifier.answers([self.canvas.image()]).iloc[0]
                self.message.value = f"{label}: probability {probability:.2f}, novelty {novelty:.2f}"
        except ValueError as error:
            self.message.value = str(error)

    def _learn(self, label: str) -> None:
        if not label:
            raise ValueError("Name the class first.")
        self.classifier.partial_fit([self.canvas.image()], [label])
        sheet, file = np.hstack(list(np.pad(self.classifier.generate(label), [(0, 0), (2, 2), (2, 2)]))), BytesIO()
        Image.fromarray(sheet < 0.5).save(file, "PNG")
        self.samples.value, self.samples.layout.display, self.canvas.strokes = file.getvalue(), None, []
        self.message.value = f"Drawings of {label}: {np.sum(self.classifier.labels_ == label)}. The model drew these:"
