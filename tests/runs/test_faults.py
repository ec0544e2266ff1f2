"""Real training processes are killed, starved of disk and run side by side."""

import errno
import multiprocessing
import os
import random
import signal
import sys
import threading
from itertools import count
from pathlib import Path

import pytest
import torch
from toy import OUTPUT, TOY

from fsl_core.recipes.vae import vae_recipe
from fsl_core.runs import Runs
from fsl_core.runs.records import ScoreRecord, TrainingRecord
from fsl_core.runs.store import TRAINING, WEIGHTS, read_run, run_name
from fsl_core.training import loop as training

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
KILLED, DISK_FULL = -signal.SIGKILL, 28


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def killed_after(saves, seconds):
    """Some way into the run, at a moment that the clock picks: in a step, a validation or a save."""
    calls, sync = count(1), os.fsync

    def fsync(file):
        sync(file)
        if next(calls) == saves:
            threading.Timer(seconds, die).start()

    os.fsync = fsync


def killed_renaming(name, before):
    replace = Path.replace

    def renamed(source, target):
        if target.name == name and before:
            die()
        replace(source, target)
        if target.name == name:
            die()

    Path.replace = renamed


def with_room_for(size):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def child(folder, recipe, every, save_seconds, fault, *arguments):
    torch.set_num_threads(1)
    training._CHECK_EVERY, training._SAVE_SECONDS = every, save_seconds
    if fault:
        fault(*arguments)
    runs = Runs("training", "cpu", folder=folder)
    try:
        runs.score(TOY, OUTPUT) if recipe == TOY else runs.train(recipe)
    except OSError as error:
        os._exit(DISK_FULL if error.errno == errno.EFBIG and str(folder) in str(error) else 1)
    os._exit(0)


def start(folder, *fault, recipe=TOY, every=10, save_seconds=0):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fsl_core.recipes.vae", "fsl_core.runs", "torch._dynamo", "pytest"])
    process = context.Process(target=child, args=(folder, recipe, every, save_seconds, *(fault or [None])))
    process.start()
    return process


def run(*arguments, **options):
    process = start(*arguments, **options)
    process.join()
    return process.exitcode


def result(folder, recipe=TOY):
    """Reading it all also shows that no record is damaged."""
    Runs("training", "cpu", skip_finished=True, folder=folder).model(recipe)
    record = TrainingRecord.read(folder / run_name(recipe) / TRAINING)
    return record.weights, record.curve, [ScoreRecord.read(path).values for path in folder.glob("*/scores/*.json")]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    assert run(folder) == 0
    return result(folder)


@pytest.mark.parametrize(
    ("recipe", "every", "pause"),
    [
        (TOY, 10, 0.01),
        pytest.param(vae_recipe().for_smoke(), 1, 0.05, marks=[pytest.mark.benchmark_data, pytest.mark.slow]),
    ],
    ids=["toy", "vae"],
)
def test_a_run_killed_again_and_again_at_random_resumes_to_the_same_result(tmp_path, recipe, every, pause):
    options, moments, kills = {"recipe": recipe, "every": every}, random.Random(0), 0
    while not (tmp_path / "killed" / run_name(recipe) / TRAINING).exists():
        kills += run(tmp_path / "killed", killed_after, moments.randint(1, 3), moments.uniform(0, pause), **options) < 0
        assert kills < 30
    assert kills >= 1 and run(tmp_path / "killed", **options) == run(tmp_path / "whole", **options) == 0
    assert result(tmp_path / "killed", recipe) == result(tmp_path / "whole", recipe)


@pytest.mark.parametrize("before", [True, False])
@pytest.mark.parametrize("name", ["checkpoint.pt", WEIGHTS, TRAINING])
def test_a_run_killed_during_a_save_resumes_to_the_same_result(tmp_path, undisturbed, name, before):
    assert run(tmp_path, killed_renaming, name, before) == KILLED
    assert run(tmp_path) == 0
    assert result(tmp_path) == undisturbed
    assert not list(tmp_path.rglob("*.partial"))


def test_a_kill_never_leaves_an_old_record_beside_new_weights(tmp_path):
    assert run(tmp_path) == 0
    assert run(tmp_path, killed_renaming, WEIGHTS, False) == KILLED
    assert not Runs(folder=tmp_path).has_weights(TOY) and (tmp_path / run_name(TOY) / "checkpoint.pt").exists()


@pytest.mark.parametrize("save_seconds", [0, 1000], ids=["at a checkpoint", "at the end"])
def test_a_full_disk_is_named_and_damages_nothing(tmp_path, undisturbed, save_seconds):
    assert run(tmp_path) == 0
    before = read_run(tmp_path / run_name(TOY))
    assert run(tmp_path, with_room_for, 300, save_seconds=save_seconds) == DISK_FULL
    assert read_run(tmp_path / run_name(TOY)) == before and not list(tmp_path.rglob("*.partial"))
    assert run(tmp_path) == 0 and result(tmp_path) == undisturbed


def test_the_same_run_twice_at_once_damages_nothing(tmp_path, undisturbed):
    processes = [start(tmp_path) for _ in range(3)]
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0, 0]
    assert result(tmp_path) == undisturbed
