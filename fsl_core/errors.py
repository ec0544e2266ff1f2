"""Errors that a reader can act on. The command line and notebooks print them without a traceback."""


class FslError(Exception):
    """Base of the errors below."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of the traceback."""
        return [f"{type(self).__name__}: {self}"]


class SettingError(FslError, ValueError):
    """A setting is unknown or impossible."""


class DataError(FslError):
    """Benchmark data or word vectors are missing, unreachable or damaged."""


class NeedsTrainingError(FslError):
    """No stored run has this configuration, and training was not allowed."""


class RunError(FslError):
    """A run diverged, or its stored files cannot be read."""


class InputError(FslError, ValueError):
    """A reader's own text, drawing, label or file cannot be used."""


class UnusableError(InputError):
    """One text or drawing cannot be classified. `status` names the cause in a word or two, such as `"blank"`."""

    position: int | None = None  # among the inputs of the classifier's call, from 0

    def __init__(self, message: str, status: str = "unreadable") -> None:
        super().__init__(message)
        self.status = status


class LabelWarning(UserWarning):
    """One example was given under two labels. The classifier is fitted all the same."""
