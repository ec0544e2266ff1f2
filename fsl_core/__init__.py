"""Few-shot learning done for real: the models, training loop and records behind the book."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from fsl_core.classifiers.glyphs import GlyphClassifier
    from fsl_core.classifiers.texts import TextClassifier

__all__ = ["GlyphClassifier", "TextClassifier", "results"]
_CLASSIFIERS = {"GlyphClassifier": "glyphs", "TextClassifier": "texts"}


def __getattr__(name: str) -> Any:
    if name not in _CLASSIFIERS:
        raise AttributeError(f"module 'fsl_core' has no attribute {name!r}")
    return getattr(import_module(f"fsl_core.classifiers.{_CLASSIFIERS[name]}"), name)


def results() -> "pd.DataFrame":
    """The shipped results: table, model, setting, metric, value, ci95, seeds, published and run."""
    from fsl_core.experiments import catalogue  # here, so that importing the package does not load PyTorch

    return catalogue.results()
