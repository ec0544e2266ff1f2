"""Few-shot learning done for real: the models, training loop and records behind the book."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fsl_core.classifiers.glyphs import GlyphClassifier
    from fsl_core.classifiers.texts import TextClassifier
    from fsl_core.experiments.catalogue import results
    from fsl_core.recipes.pretrained import pretrained

__all__ = ["GlyphClassifier", "TextClassifier", "pretrained", "results"]
_MODULES = {
    "GlyphClassifier": "classifiers.glyphs",
    "TextClassifier": "classifiers.texts",
    "pretrained": "recipes.pretrained",
    "results": "experiments.catalogue",
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that `fsl --help` does not wait for PyTorch."""
    if name not in _MODULES:
        raise AttributeError(f"module 'fsl_core' has no attribute {name!r}")
    return getattr(import_module(f"fsl_core.{_MODULES[name]}"), name)
