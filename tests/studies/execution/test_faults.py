import errno
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

import cogrel
from cogrel._support.locks import locked
from cogrel.stimuli.storage import cache as stimulus_cache
from cogrel.stimuli.storage.packed import compress
from cogrel.training import checkpoints

CTRL_C = "signal.raise_signal(signal.SIGINT)"
STAGES = "{kind: suite, tasks: sd, train: original, test: lines, stages: [4, 8]}"


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A test run in the background would otherwise ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def interrupt(study, out, **arguments):
    Path("orders").write_text(CTRL_C)
    with pytest.raises(KeyboardInterrupt):
        cogrel.evaluate(study, out=out, **arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"settings": {"cached_draws": 2, "schedule": "cosine"}},
        pytest.param({"suites": "stages.yaml"}, marks=pytest.mark.slow),
        pytest.param(
            {"tasks": "art/sd", "test_families": "art/icons", "settings": {"train_size": 20}},
            marks=pytest.mark.slow,
        ),
    ],
    ids=["flips", "encodings", "stages", "jitter"],
)
def test_ctrl_c_within_an_epoch_saves_and_changes_nothing(noisy, write, outcome, capsys, arguments):
    write("stages.yaml", STAGES)
    cogrel.evaluate(noisy, out="whole", seeds=1, **arguments)
    interrupt(noisy, "cut", seeds=1, **arguments)
    assert cogrel.status("cut")["state"].tolist() == ["stopped"]
    cogrel.evaluate(noisy, out="cut", seeds=1, **arguments)
    assert "Resuming in epoch 2, after batch 3." in capsys.readouterr().err
    assert outcome("cut") == outcome("whole")
    assert not Path("cut/unfinished").exists()


def test_a_crash_loses_only_what_followed_the_last_periodic_checkpoint(noisy, outcome, monkeypatch, capsys):
    cogrel.evaluate(noisy, out="whole")
    monkeypatch.setattr(checkpoints.Checkpoints, "due", True)
    Path("orders").write_text("1 / 0")
    with pytest.raises(cogrel.CogrelError, match=r"(?s)1 of 2 did not finish.*ZeroDivisionError.*noisy.py:"):
        cogrel.evaluate(noisy, out="cut")
    done, failed = cogrel.status("cut").itertuples()
    assert (done.seed, done.state, failed.seed, failed.state) == (1, "done", 0, "failed")
    assert "Traceback" in Path(failed.log).read_text() and "epoch 1/3" in Path(failed.log).read_text()
    cogrel.evaluate(noisy, out="cut")
    assert "Resuming in epoch 2, after batch 2." in capsys.readouterr().err
    assert outcome("cut", sorted) == outcome("whole", sorted)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung").absolute(),)


@pytest.mark.parametrize(
    "damage", ["cut", *(pytest.param(d, marks=pytest.mark.slow) for d in ("flipped", "code"))]
)
def test_a_damaged_checkpoint_falls_back_on_the_one_before(noisy, outcome, capsys, damage):
    cogrel.evaluate(noisy, out="whole", seeds=1)
    interrupt(noisy, "cut", seeds=1)
    (path,) = Path("cut").glob("unfinished/*/checkpoint-0.pt")
    data = path.read_bytes()
    if damage == "code":
        torch.save({"version": 2, "network": Trap()}, path)
    elif damage == "cut":
        path.write_bytes(data[: len(data) // 2])
    else:
        weights = torch.load(path)["network"]["model.head.0.weight"].numpy().tobytes()
        path.write_bytes(data.replace(weights, weights[::-1]))
    cogrel.evaluate(noisy, out="cut", seeds=1)
    said = capsys.readouterr().err
    assert "is damaged" in said and "Resuming after epoch 1." in said
    assert outcome("cut") == outcome("whole") and not Path("sprung").exists()


def test_a_loss_that_becomes_nan_fails_one_run_of_a_grid(noisy, shell):
    command = f"evaluate {noisy} --seeds 1 --set optimiser=sgd --grid learning_rate=3e38,0.1 --out out"
    assert "Lower the rate" in shell(command, 2).stderr
    assert cogrel.load_results("out")["learning_rate"].values.tolist() == [0.1]
    printed = shell("status out").stdout
    assert "1 done, 1 failed" in printed and "loss became" in printed and "Log: out/logs/" in printed
    # Once the study no longer asks for it, the failure is forgotten.
    shell(f"evaluate {noisy} --seeds 1 --out out")
    assert [run["state"] for run in json.loads(shell("status out --json").stdout)] == ["done"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("limit", [200, pytest.param(8000, marks=pytest.mark.slow)])
def test_a_full_disk_is_a_message_and_finished_runs_stay(noisy, outcome, limit):
    import resource

    cogrel.evaluate(noisy, out="whole")
    cogrel.evaluate(noisy, out="full", seeds=1)
    first, limits = outcome("full"), resource.getrlimit(resource.RLIMIT_FSIZE)
    # Writes then fail part of the way through, in the system, as they do on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
    try:
        with pytest.raises(cogrel.CogrelError, match="cannot be written"), open(os.devnull, "w") as quiet:  # noqa: PTH123
            stderr, sys.stderr = sys.stderr, quiet
            cogrel.evaluate(noisy, out="full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.stderr = stderr
    assert outcome("full") == first and not list(Path("full").rglob(".partial-*"))
    cogrel.evaluate(noisy, out="full")
    assert outcome("full") == outcome("whole")


@pytest.mark.slow
def test_a_run_that_another_process_has_is_left_until_last(noisy, outcome, epochs_trained):
    cogrel.evaluate(noisy, out="whole")
    first, second = sorted(path.name for path in Path("whole/runs").iterdir())
    holding = threading.Event()

    def other():
        with locked(Path("out/.locks", first)):
            holding.set()
            while not list(Path("out/runs", second).glob("tests/[!.]*")) and not ended.wait(0.02):
                pass
            shutil.copytree(Path("whole/runs", first), Path("out/runs", first))

    ended, thread = threading.Event(), threading.Thread(target=other)
    thread.start()
    holding.wait()
    try:
        cogrel.evaluate(noisy, out="out")
    finally:
        ended.set()
        thread.join()
    assert len(epochs_trained) == 9 and outcome("out") == outcome("whole")


def test_a_failed_download_stops_before_anything_is_written(shell, monkeypatch):
    def offline(*arguments, **keywords):
        raise OSError("no route to host")

    monkeypatch.setattr("torchvision.models.WeightsEnum.get_state_dict", offline)
    message = shell("evaluate --model resnet50 --task sd --test-family lines --out out", 2).stderr
    assert "Could not download" in message and "no route to host" in message and not Path("out").exists()


def test_status_and_merge_open_no_pickle(noisy, shell):
    cogrel.evaluate(noisy, out="out", seeds=1)
    (run,) = Path("out/runs").iterdir()
    for path in (Path("out/slurm/1_0_result.pkl"), Path("out/slurm/1_submitted.pkl"), run / "extra.pkl"):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(Trap()))
    assert "1 done" in shell("status out").stdout
    assert cogrel.merge("out", out="all")["n_trials"].sum() == 6
    (run / "weights.safetensors").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(cogrel.CogrelError, match="missing or damaged"):
        cogrel.load_model(run, "noisy.py:Noisy")
    assert not Path("sprung").exists() and not Path("all/slurm").exists()


@pytest.fixture
def numbers(tmp_path, monkeypatch):
    """A cached set whose trial `i` is one pixel of value `i`. `made` lists every trial that was drawn."""
    monkeypatch.setenv("COGREL_CACHE", str(tmp_path / "cache"))

    def numbers(n, stop_at=None):
        def make(indices):
            for index in indices:
                if index == stop_at:
                    raise KeyboardInterrupt
                numbers.made.append(index)
                yield index % 2, compress(np.full((1, 1, 1, 3), index, np.uint8))

        trials = stimulus_cache.cached("numbers", n, (1, 1, 1, 3), make, "Drawing some numbers")
        assert trials.labels.tolist() == [index % 2 for index in range(n)]
        return trials.images(range(n))[:, 0, 0, 0, 0].tolist()

    numbers.made, numbers.path = [], tmp_path / "cache/trials/numbers.trials"
    return numbers


@pytest.mark.parametrize(("torn", "again"), [(0, []), (3, [6]), (40, [5, 6])])
def test_drawing_goes_on_from_its_last_whole_trial(numbers, torn, again):
    numbers(4)
    with pytest.raises(KeyboardInterrupt):
        numbers(10, stop_at=7)
    journal = numbers.path.with_suffix(".drawing")
    os.truncate(journal, journal.stat().st_size - torn)
    assert cogrel.cache()[["n_trials", "whole"]].values.tolist() == [[4, False]]
    assert numbers(10) == list(range(10))
    assert numbers.made == [*range(7), *again, 7, 8, 9] and not journal.exists()


def test_a_damaged_cache_file_is_drawn_again(numbers):
    numbers(6)
    for length in (0, 20, numbers.path.stat().st_size - 1):
        os.truncate(numbers.path, length)
        assert numbers(6) == list(range(6))
    with numbers.path.open("r+b") as file:
        file.write(b"\0" * 8)
    with pytest.raises(cogrel.CogrelError, match="Run again"):
        numbers(6)
    assert numbers(6) == list(range(6))


def test_a_read_only_cache_is_read_and_explained(numbers, monkeypatch):
    def refuse(*arguments, **keywords):
        raise OSError(errno.EROFS, "Read-only file system")

    numbers(6)
    # Permissions would not stop root.
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(Path, "mkdir", refuse)
    assert numbers(5) == list(range(5))
    with pytest.raises(cogrel.CogrelError, match=r"Read-only.*set COGREL_CACHE"):
        numbers(7)


def test_the_cache_is_shown_and_pruned_by_last_use(numbers, shell):
    assert "0 set(s)" in shell("cache").stdout
    numbers(6)
    (mine := numbers.path.with_name("notes.txt")).write_text("mine")
    assert "6  some numbers" in shell("cache").stdout
    os.utime(numbers.path, (0, 0))
    numbers(6)
    assert "Deleted 0" in shell("cache prune --older-than 1").stdout
    os.utime(numbers.path, (0, 0))
    with locked(numbers.path.with_suffix(".lock")):
        assert cogrel.cache(prune=True).empty
    (deleted,) = json.loads(shell("cache prune --older-than 1 --json").stdout)
    assert deleted["n_trials"] == 6 and not numbers.path.exists() and mine.exists()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks, so as to import torch only once")
@pytest.mark.early
def test_twenty_kills_and_two_processes_change_nothing(noisy, outcome):
    driver = Path(__file__).with_name("killed_studies.py")
    subprocess.run([sys.executable, driver, noisy], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    whole, kills = outcome("whole"), json.loads(Path("kills.json").read_text())
    assert len(kills) == 20 and {kill["status"] for kill in kills} == {-signal.SIGKILL}
    # They fell on drawing, training and testing, and on the first run and the second.
    assert len({tuple(kill["states"]) for kill in kills}) >= 3 and any(kill["partial"] for kill in kills)
    for number in range(20):
        assert outcome(f"killed-{number}") == whole, kills[number]
        assert set(cogrel.status(f"killed-{number}")["state"]) == {"done"}
    assert outcome("shared", sorted) == outcome("whole", sorted)
    assert sum(log.read_text().count("epoch 1/3") for log in Path("shared/logs").iterdir()) == 2
