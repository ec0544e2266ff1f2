"""`fsl classify`: check the arguments, take the steps, and end with an exit code that says how it went."""

import re
import sys
from argparse import Namespace
from io import TextIOWrapper
from typing import NoReturn

from fsl_core.cli.classify_options import Exit, check_arguments
from fsl_core.errors import FslError, InputError, SettingError


def classify(options: Namespace) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a log file's code page may lack a label's letters
    try:
        check_arguments(options)
        from fsl_core.cli.classify_steps import run  # only now, since PyTorch takes seconds

        if (unanswered := run(options)) and options.strict:
            _stop(Exit.UNANSWERED, f"no answer for {unanswered:,} of the queries")
    except SettingError as error:
        _stop(Exit.BAD_ARGUMENT, error)
    except InputError as error:
        _stop(Exit.BAD_INPUT, error)
    except (FslError, OSError) as error:
        _stop(Exit.FAILED, error)
    except KeyboardInterrupt:
        _stop(Exit.INTERRUPTED, "stopped. No file was left half written.")


def _stop(code: Exit, cause: Exception | str) -> NoReturn:
    """The package's messages name Python's parameters, which here are options."""
    message = re.sub(r"(?<![\w-])(encoding|encoder|head|device)=", r"--\1=", str(cause))
    print("fsl:", re.sub(r"\b(text|label)_column\b", r"--\1-column", message), file=sys.stderr)
    sys.exit(code)
