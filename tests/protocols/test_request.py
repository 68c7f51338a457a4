from pathlib import Path

import numpy as np
import pytest

from cogrel.protocols.request import Request


@pytest.mark.parametrize("several", [list, tuple, iter, np.array, lambda names: dict.fromkeys(names).keys()])
def test_any_sequence_of_names_can_be_read_twice(several):
    request = Request(None, {"tasks": several(["sd", "mts"])})
    for _ in range(2):
        assert [entry.value for entry in request.entries("tasks")] == ["sd", "mts"]


@pytest.mark.parametrize(("given", "tasks"), [("mts", ["mts"]), (Path("a.yaml"), ["a.yaml"]), ([], ["sd"])])
def test_an_argument_replaces_the_studys_list_unless_it_is_empty(write, given, tasks):
    request = Request(write("study.yaml", "{kind: study, tasks: sd}"), {"tasks": given})
    assert [entry.value for entry in request.entries("tasks")] == tasks
