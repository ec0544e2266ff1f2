"""Many runs, in real processes and on a real Dask cluster whose workers have disks of their own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import toy
from toy import OUTPUT, TOY, Gap

from fsl_core.book import build
from fsl_core.cli.commands import main
from fsl_core.errors import RunError, SettingError
from fsl_core.experiments.tables import Row
from fsl_core.runs import Runs
from fsl_core.runs.scheduling import reproduce
from fsl_core.runs.store import TRAINING, run_name
from fsl_core.runs.workers import Cluster, Processes, ThisProcess, Work

RECIPES = [TOY.changed(seed=seed) for seed in range(5)]
JOBS = [*((recipe, OUTPUT) for recipe in RECIPES[:4]), (RECIPES[0], Gap(version=1, other=RECIPES[4]))]
DIVERGING = TOY.changed(schedule=TOY.schedule.changed(learning_rate=1e30))


def answers(runs, jobs=JOBS):
    return [runs.score(*job).record.values["accuracy"][0] for job in jobs]


def sources(runs):
    return [runs.score(*job).source for job in JOBS]


@pytest.fixture
def expected(tmp_path):
    return pytest.approx(answers(Runs("training", "cpu", folder=tmp_path / "alone")), abs=0.01)


@pytest.fixture
def one_death(tmp_path, monkeypatch):
    """The first worker to get half way through a run is killed, and deletes this file as it goes."""
    (tmp_path / "alive").touch()
    monkeypatch.setenv("KILL_ONCE", str(tmp_path / "alive"))
    return tmp_path / "alive"


@contextmanager
def two_workers(folder):
    dask, found = [sys.executable, "-m", "dask"], folder / "scheduler.json"
    common = ["--scheduler-file", str(found), "--host", "127.0.0.1", "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    environment = {**os.environ, "PYTHONPATH": str(Path(toy.__file__).parent)}
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *common], env=environment)]
    for name in "ab":
        own = {"FSL_RUNS": str(folder / name / "runs"), "FSL_CACHE": str(folder / name / "cache")}
        command = [*dask, "worker", "--nthreads", "1", "--no-nanny", *common]
        processes.append(subprocess.Popen(command, env={**environment, **own}))
    try:
        import distributed

        with distributed.Client(scheduler_file=str(found), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(found.read_text())["address"], processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_finished_runs_are_skipped_unless_asked_for_again(expected, capsys):
    workers = ThisProcess("cpu")
    reproduce(JOBS[:2], workers)
    capsys.readouterr()
    runs = reproduce(JOBS, workers)
    assert sources(runs) == ["stored", "stored", "trained now", "trained now", "scored now"]
    assert answers(runs) == expected
    assert "[4/4] toy" in (progress := capsys.readouterr().err) and " left" in progress
    assert sources(reproduce(JOBS, workers, again=True)) == ["trained now"] * 5


@pytest.mark.slow
def test_processes_survive_losing_one(expected, one_death):
    assert answers(reproduce(JOBS, Processes(2, "cpu"))) == expected
    assert not one_death.exists() and sources(Runs()) == ["stored"] * 5


def test_a_run_that_fails_in_a_process_is_reported():
    with pytest.raises(RunError, match="not finite"):
        reproduce([(DIVERGING, OUTPUT)], Processes(2, "cpu"))


def test_processes_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.get_arch_list", lambda: ["sm_80"])
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda index: (8, 6))
    assert Processes(3, "cuda").devices == ["cuda:0", "cuda:1", "cuda:0"]
    assert Processes(2, "cuda:1").devices == ["cuda:1", "cuda:1"]


def test_a_cluster_needs_no_shared_disk_and_survives_losing_a_worker(tmp_path, expected, one_death):
    with two_workers(tmp_path) as (address, scheduler):
        assert answers(reproduce(JOBS, Cluster(address, "cpu"))) == expected
        assert not one_death.exists() and sources(Runs()) == ["stored"] * 5
        assert all(list((tmp_path / name / "cache").rglob("toy-*")) for name in "ab")
        assert not (tmp_path / "a/runs").exists() and not (tmp_path / "b/runs").exists()

        # Weights that only this machine has are sent, and are not trained again.
        later = TOY.changed(seed=9)
        record = Runs("training", "cpu").train(later).record
        runs = reproduce([(later, OUTPUT)], Cluster(address, "cpu"))
        assert runs.score(later, OUTPUT).source == "scored now" and Runs().record(later) == record
        with pytest.raises(RunError, match="not finite"):
            reproduce([(DIVERGING, OUTPUT)], Cluster(address, "cpu"))

        endless = TOY.changed(schedule=TOY.schedule.changed(steps=10**8))
        done = Cluster(address, "cpu").perform([Work(recipe, (OUTPUT,), train=True) for recipe in (TOY, endless)])
        next(done)
        scheduler.kill()
        with pytest.raises(RunError, match=r"scheduler at .* was lost"):
            next(done)


def test_bad_workers_are_named():
    with pytest.raises(SystemExit, match="--jobs 0"):
        main(["reproduce", "--jobs", "0"])
    with pytest.raises(SettingError, match="no Dask scheduler answers at nonsense://"):
        reproduce(JOBS, Cluster("nonsense://127.0.0.1:0", "cpu"))


def test_a_build_trains_each_run_once_before_its_chapters(tmp_path, monkeypatch):
    def written():
        return (Runs().own / run_name(TOY) / TRAINING).stat().st_mtime_ns

    Runs("training", "cpu").train(TOY)
    earlier = written()
    monkeypatch.setattr(build, "book_rows", lambda budget: [Row("toy", name, "", (TOY,), OUTPUT) for name in "ab"])
    build.train_all("book", "cpu")
    once = written()
    assert Runs("unfinished", "cpu").score(TOY, OUTPUT).source == "scored now"
    assert earlier < once == written()
