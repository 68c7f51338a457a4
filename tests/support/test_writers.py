"""Two commands on one folder, a full disk, and a file system without locks."""

import errno
import pickle
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cogrel
from cogrel._support import files, locks
from cogrel.stimuli.storage import export

RELEASED = Path(__file__).parents[1] / "data" / "releases" / "8bc8fd9" / "samples"


def attempt(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except cogrel.CogrelError as error:
        return error


def test_of_two_that_find_a_folder_empty_one_is_refused_and_the_labels_are_true(write, monkeypatch):
    together, real = threading.Barrier(2), export.write_json

    def write_when_the_other_has_looked(path, data):
        together.wait(30)
        real(path, data)

    def generate(seed):
        outcome = attempt(cogrel.generate, "sd", "lines", n=12, seed=seed, out="set", workers=1)
        if isinstance(outcome, cogrel.CogrelError):
            together.wait(30)
        return outcome

    monkeypatch.setattr(export, "write_json", write_when_the_other_has_looked)
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(generate, [0, 1]))
    winner = outcomes.index(Path("set"))
    assert "another process is writing" in str(outcomes[1 - winner])
    table = pd.read_csv("set/trials.csv")
    for trial, row in zip(cogrel.trials("sd", "lines", n=12, seed=winner), table.itertuples(), strict=True):
        with Image.open(Path("set", row.file)) as image:
            np.testing.assert_array_equal(image, trial.images()[0])
        assert row.label == trial.label


@pytest.mark.parametrize(
    "command",
    [
        "generate sd -n 2",
        "experiment export sd --test-family lines -n 2 --practice 0",
        "pretrain --task sd --train-size 2 --set model.resolution=16 --set model.width=4",
    ],
)
def test_a_folder_that_another_command_has_just_taken_is_left_alone(shell, command):
    with locks.sole_writer(Path("taken"), "marker", "anything"):
        assert "another process is writing" in shell(f"{command} --out taken", 2).stderr
    assert not list(Path("taken").glob("[!.]*"))


def test_results_do_not_join_stimuli_that_took_the_folder_meanwhile(write, monkeypatch):
    merge, real = cogrel.merge, locks.locked

    def lock_second(path, *arguments, **options):
        monkeypatch.setattr(locks, "locked", real)
        cogrel.generate("sd", "lines", n=1, out="both")
        return real(path, *arguments, **options)

    monkeypatch.setattr(locks, "locked", lock_second)
    assert "holds something other" in str(attempt(merge, RELEASED / "plain", out="both"))
    assert not Path("both/cogrel.json").exists()


def test_nothing_is_left_in_a_folder_that_is_refused(write, shell):
    write("thesis/chapter.txt", "")
    shell("generate sd -n 2 --out thesis", 2)
    assert [path.name for path in Path("thesis").iterdir()] == ["chapter.txt"]


@contextmanager
def room_for(n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", ["sheet.svg", "sheet.png", "sheet.pdf"])
def test_a_sheet_that_does_not_fit_is_named_and_the_old_one_is_kept(write, name):
    before = cogrel.preview("sd", "lines", out=name, examples=1).read_bytes()
    with room_for(500):
        error = attempt(cogrel.preview, "sd", "original", out=name)
    assert str(error) == f"{name}: File too large. Check the path, its permissions and the free space."
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_merge_that_does_not_fit_says_so_and_can_be_repeated(write):
    merge = cogrel.merge
    with room_for(2000):
        error = attempt(merge, RELEASED / "plain", out="all")
    assert str(error).startswith(str(Path("all/runs/small-cnn"))) and "File too large. Check" in str(error)
    assert not list(Path("all/runs").iterdir())
    assert merge(RELEASED / "plain", out="all").equals(cogrel.load_results(RELEASED / "plain"))


def test_public_functions_still_raise_an_os_error_and_can_be_pickled(write):
    with pytest.raises(OSError, match="Check the path") as caught:
        cogrel.generate("sd", n=1, out=Path(write("file", ""), "set"))
    assert isinstance(caught.value, cogrel.CogrelError) and caught.value.errno == errno.ENOTDIR
    assert pickle.loads(pickle.dumps(cogrel.generate)) is cogrel.generate


@pytest.mark.parametrize(
    "failure", [OSError(errno.ENOLCK, "No locks"), OSError(errno.EOPNOTSUPP, ""), NotImplementedError()]
)
def test_without_locks_stimuli_are_still_written_by_one_and_results_are_refused(write, monkeypatch, failure):
    def flock(*arguments):
        raise failure

    monkeypatch.setattr("fcntl.flock", flock)
    with locks.sole_writer(Path("set"), "marker", "anything"):
        assert "another process is writing" in str(attempt(cogrel.generate, "sd", "lines", n=1, out="set"))
    assert (cogrel.generate("sd", "lines", n=1, out="set") / "trials.csv").is_file()
    with pytest.raises(files.StorageError, match=r"has no locks.*another disk"):
        cogrel.merge(RELEASED / "plain", out="all")
