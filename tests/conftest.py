import os

import pytest
import torch
from hypothesis import settings

from fsl_core.data.word_vectors import load_word_vectors, name_word_vectors

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("benchmark_data") and not os.environ.get("FSL_DATA"):
        pytest.skip("needs the benchmark data: set FSL_DATA to a folder that holds it")
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test reads or writes the reader's runs, or depends on the tests before it."""
    monkeypatch.setenv("FSL_RUNS", str(tmp_path / "runs"))
    monkeypatch.setenv("FSL_DRAWINGS", str(tmp_path / "drawings"))
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def word_file(tmp_path_factory):
    """Seven-dimensional vectors for the words a to z."""
    path = tmp_path_factory.mktemp("words") / "letters.txt"
    table = torch.randn(26, 7, generator=torch.Generator().manual_seed(0)).tolist()
    path.write_text("".join(f"{chr(97 + i)} {' '.join(map(str, row))}\n" for i, row in enumerate(table)))
    return name_word_vectors(str(path))


@pytest.fixture(scope="session")
def words(word_file):
    return load_word_vectors(word_file)
