"""A cached set that another node changes while it is being read."""

import errno
import os

import numpy as np
import pytest

from cogrel import CogrelError
from cogrel.stimuli.storage.packed import PackedTrials, compress, write_packed


def write_set(path, values):
    """Write a trial for each value: an image that counts up to it, over and over."""
    images = [np.resize(np.arange(value + 1, dtype=np.uint8), (1, 4, 4, 3)) for value in values]
    write_packed(
        path, (1, 4, 4, 3), [(value % 2, compress(each)) for value, each in zip(values, images, strict=True)]
    )


def largest(trials):
    return trials.images(range(len(trials))).max((1, 2, 3, 4)).tolist()


class StaleFile:
    """What an NFS client makes of an open file that has gone from the server."""

    def seek(self, *where):
        pass

    def read(self, length):
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))


@pytest.fixture
def trials(tmp_path):
    write_set(tmp_path / "set.trials", range(6))
    trials = PackedTrials(tmp_path / "set.trials", 4)
    trials._file.close()
    trials._file = StaleFile()
    return trials


def test_a_set_that_has_grown_is_opened_again(trials):
    write_set(trials.path, range(9))
    assert largest(trials) == [0, 1, 2, 3]


@pytest.mark.parametrize("values", [None, range(20, 26), range(2)], ids=["pruned", "replaced", "shorter"])
def test_a_set_that_has_gone_is_a_message_and_never_other_trials(trials, values):
    trials.path.unlink()
    if values:
        write_set(trials.path, values)
    with pytest.raises(CogrelError, match="pruned or replaced this cache file while it was in use"):
        largest(trials)
    assert trials.path.exists() == bool(values)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot delete an open file")
def test_on_a_local_disk_pruning_does_not_disturb_a_reader(tmp_path):
    write_set(path := tmp_path / "set.trials", range(6))
    trials = PackedTrials(path)
    path.unlink()
    assert largest(trials) == list(range(6))
