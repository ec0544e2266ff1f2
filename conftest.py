"""nbval compares the committed outputs, so the notebooks must not see the reader's own runs or drawings."""

import os
from tempfile import TemporaryDirectory


def pytest_configure(config):
    folder = TemporaryDirectory(prefix="fsl-runs-")
    config.add_cleanup(folder.cleanup)
    os.environ.update(FSL_RUNS=f"{folder.name}/runs", FSL_DRAWINGS=f"{folder.name}/drawings")
