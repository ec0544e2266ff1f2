"""Live controls for Jupyter. The rendered book gets the same figures with plotly's own sliders."""

from collections.abc import Mapping, Sequence

import ipywidgets

from fsl_core.errors import SettingError
from fsl_core.experiments.routing_example import RoutingExample
from fsl_core.figures.routing import routing_bars
from fsl_core.figures.style import as_output
from fsl_core.models.text_network import TextNetwork


def parse_examples(typed: str) -> dict[str, list[str]]:
    """Lines of `class: sentence`."""
    examples: dict[str, list[str]] = {}
    for number, line in enumerate(typed.splitlines(), 1):
        if line.strip():
            name, _, sentence = (part.strip() for part in line.partition(":"))
            if not name or not sentence:
                raise SettingError(f"line {number} should read 'class: sentence'")
            examples.setdefault(name, []).append(sentence)
    return examples


class RoutingWidget(ipywidgets.VBox):  # type: ignore[misc]
    """Type supports and a query, move the sliders, and watch the coefficients and scores."""

    def __init__(self, model: TextNetwork, examples: Mapping[str, Sequence[str]], query: str) -> None:
        self.network = model
        wide = {"width": "95%"}
        typed = "\n".join(f"{name}: {text}" for name, texts in examples.items() for text in texts)
        self.supports = ipywidgets.Textarea(typed, description="Supports", rows=8, layout=wide)
        self.query = ipywidgets.Text(query, description="Query", layout=wide)
        self.iterations = ipywidgets.IntSlider(3, 1, 10, description="Iterations")
        self.shots = ipywidgets.IntSlider(5, 1, 10, description="Most shots")
        self.wrong = ipywidgets.IntSlider(1, 0, 4, description="Wrong")
        self.agreement = ipywidgets.IntSlider(1, 1, 20, description="Agreement")
        self.message, self.figure = ipywidgets.Label(), ipywidgets.Output()
        controls = [self.supports, self.query, self.iterations, self.shots, self.wrong, self.agreement]
        super().__init__([*controls, self.message, self.figure])
        for control in controls:
            control.observe(self.redraw, "value")
        self.redraw()

    def redraw(self, change: object = None) -> None:
        try:
            examples = parse_examples(self.supports.value)
            self.example = RoutingExample(self.network, examples, self.query.value, self.shots.value, self.wrong.value)
        except ValueError as error:
            self.message.value, self.figure.outputs = f"Cannot route: {error}.", ()
            return
        output = as_output(routing_bars(self.example, self.iterations.value, self.agreement.value))
        self.message.value = ""
        self.figure.outputs = ({"output_type": "display_data", "data": output, "metadata": {}},)
