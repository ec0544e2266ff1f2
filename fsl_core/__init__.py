"""Few-shot learning done for real: the models, training loop and records behind the book."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["results"]


def results() -> "pd.DataFrame":
    """The shipped results: table, model, setting, metric, value, ci95, seeds, published and run."""
    from fsl_core.experiments import catalogue  # here, so that importing the package does not load PyTorch

    return catalogue.results()
