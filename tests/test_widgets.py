import pytest

from fsl_core.data import own_sentences
from fsl_core.experiments.intents import Intents
from fsl_core.runs import Runs
from fsl_core.widgets import RoutingWidget


@pytest.fixture(scope="module")
def network():
    return Runs().model(Intents().recipe())


@pytest.fixture
def widget(network):
    return RoutingWidget(network, own_sentences.SUPPORT, own_sentences.QUERIES["bike repair"])


def drawn(widget):
    [output] = widget.figure.outputs
    return output["data"]["application/vnd.plotly.v1+json"]["data"]


@pytest.mark.parametrize(("control", "value"), [("iterations", 9), ("shots", 8), ("wrong", 2), ("agreement", 5)])
def test_each_slider_moves_the_coefficients(widget, control, value):
    before = drawn(widget)[0]["x"]
    getattr(widget, control).value = value
    assert drawn(widget)[0]["x"] != before and sum(drawn(widget)[0]["x"]) == pytest.approx(1, abs=0.01)


def test_one_iteration_is_the_mean(widget):
    widget.iterations.value = 1
    assert list(drawn(widget)[0]["x"]) == [0.2] * 5


def test_typed_sentences_are_classified_and_stay_text(widget):
    widget.wrong.value = 0
    widget.supports.value = "tea: <b>green</b> tea costs $5 or $6\n\n tea : a pot of tea\ncars: my engine stalls"
    for query, winner in [("one cup of tea", 0), ("the engine of my car", 1)]:
        widget.query.value = query
        scores = list(drawn(widget)[2]["x"])
        assert scores.index(max(scores)) == winner
    assert "&lt;b&gt;green&lt;/b&gt; tea costs &#36;5" in drawn(widget)[1]["text"][0]


@pytest.mark.parametrize(
    ("control", "value", "cause"),
    [
        ("supports", "a: one\nno colon", "line 2"),
        ("supports", "a: one", "two classes"),
        ("query", " ", "type a query"),
        ("query", "word " * 5000, "at most"),
        ("shots", 1, "1 shots"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_input_replaces_the_figure_with_its_cause(widget, control, value, cause):
    getattr(widget, control).value = value
    assert cause in widget.message.value and not widget.figure.outputs
