"""nbval compares the committed outputs, so the notebooks must not see the reader's own runs."""

import os
from tempfile import TemporaryDirectory


def pytest_configure(config):
    folder = TemporaryDirectory(prefix="fsl-runs-")
    config.add_cleanup(folder.cleanup)
    os.environ["FSL_RUNS"] = folder.name
