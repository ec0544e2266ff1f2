import pytest

from fsl_core.cli import main
from fsl_core.data.omniglot import load_omniglot


def test_an_unknown_table_lists_the_known_ones():
    with pytest.raises(SystemExit, match=r"no table 'omni'.*omniglot"):
        main(["reproduce", "omni"])


def test_missing_data_says_which_file_and_where(tmp_path, monkeypatch):
    load_omniglot.cache_clear()
    monkeypatch.setenv("FSL_DATA", str(tmp_path))
    with pytest.raises(SystemExit, match=f"{tmp_path}/omniglot/images_background.zip"):
        main(["reproduce", "omniglot"])


@pytest.mark.benchmark_data
def test_reproduce_trains_and_then_skips_finished_runs(capsys):
    for source in ("trained now", "stored"):
        main(["reproduce", "routing", "--budget", "smoke"])
        assert capsys.readouterr().out.count(source) == 16


def test_the_book_never_replaces_someone_elses_folder(tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/mine.html").write_text("mine")
    with pytest.raises(SystemExit, match="not a rendered book"):
        main(["book", str(tmp_path)])
    assert (tmp_path / "html/mine.html").exists()


def test_a_build_that_shows_benchmark_data_is_never_stored():
    with pytest.raises(SystemExit, match="default build only"):
        main(["book", "--update", "--recompute", "evaluation"])
