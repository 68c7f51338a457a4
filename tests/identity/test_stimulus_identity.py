import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from random_edits import cosmetic

import cogrel
from cogrel._support.plugins import load_plugin
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.stream import open_stream

PLUGIN = """
import cogrel, helper
from pathlib import Path

STRETCH = 1.0
_made = {}

@cogrel.register_shape("mine")
def mine(*, r: float = 10):
    if r not in _made:
        _made[r] = r * STRETCH
    if r > 1000:
        return helper.make(3)
    return helper.make(_made[r] + float(Path("extra.txt").read_text()))

@cogrel.register_relation("apart")
def apart(a, b):
    return abs(a.position[0] - b.position[0]) > helper.GAP
"""
HELPER = """
import shapely
GAP = 5

def make(r):
    return shapely.box(-r, -r, r, r)
"""
FILES = {"plug.py": PLUGIN, "helper.py": HELPER}
TASK = "kind: task\nextends: sd\nanswers: {same: [same: pair, apart: pair], different: [different: pair]}"


@pytest.fixture
def stream(write, monkeypatch):
    """Write the plug-in's files, load it, and return its trials."""
    write("f.yaml", "kind: family\nshape: {mine: {r: {integer: [5, 20]}}}")
    write("t.yaml", TASK)
    write("extra.txt", "0")

    def stream(edit=lambda text: text):
        for name, text in FILES.items():
            write(name, edit(text))
        load_plugin(Path("plug.py"))
        return open_stream("t.yaml", "f.yaml")

    return stream


def pixels(stream, n=12):
    return np.stack([trial.images("scene") for trial in stream.trials(range(n))])


def test_random_edits_to_a_plugin_give_new_trials_exactly_when_they_change_its_behaviour(stream):
    rng, first = random.Random(0), stream()
    images, labels = pixels(first), [trial.label for trial in first.trials(range(12))]
    assert stream().key == first.key
    changes = [
        ("= 1.0", "= 0.8"),
        ("r, r)", "r, 2)"),
        ("make(3)", "make(4)"),
        ("GAP = 5", "GAP = 6"),
        ("]) >", "]) >="),
    ]
    for change in rng.sample([*changes, *[None] * 8], 13):
        now = stream(lambda text, change=change: cosmetic(text.replace(*change) if change else text, rng))
        assert (now.key == first.key) == (change is None), change
        assert [trial.label for trial in now.trials(range(12))] == labels
        assert np.array_equal(cached_trials(now, 12, "scene").images(range(12)), pixels(now))
        assert change or np.array_equal(pixels(now), images)


def test_a_file_that_a_plugin_reads_is_part_of_its_trials(stream, write):
    key = stream().key
    write("extra.txt", "2")
    assert stream().key != key


def test_a_plugin_with_randomness_of_its_own_is_warned_of(stream, capsys):
    def edit(text):
        return text.replace("+ float(", "+ 5 * __import__('random').random() + float(")

    assert stream(edit).key == stream(edit).key
    assert "gives other trials each time" in capsys.readouterr().err


@pytest.mark.parametrize("n", [8, 20])
def test_a_cached_set_that_is_not_what_is_drawn_now_is_replaced(n):
    right, other = open_stream("sd", "lines", seed=900 + n), open_stream("sd", "arrows")
    other.key = right.key
    cached_trials(other, 8, "scene")
    assert np.array_equal(cached_trials(right, n, "scene").images(range(n)), pixels(right, n))


def photos(shade):
    Path("photos").mkdir(exist_ok=True)
    for k in range(8):
        Image.new("RGB", (40, 40 - 3 * k), (shade * k, 0, 0)).save(f"photos/{k}.png")


def test_probes_and_load_model_refuse_replaced_pictures(write, matcher, no_figures):
    photos(20)
    family = write("p.yaml", "kind: family\nshape: {picture: {source: photos/}}")
    cogrel.evaluate(out="out", models=matcher, tasks="mts", train_families=family, test_families="lines")
    (run,) = Path("out/runs").iterdir()
    cogrel.load_model(run, matcher)
    photos(10)
    with pytest.raises(cogrel.CogrelError, match="the family 'p' no longer gives"):
        cogrel.probe("severe", "out", models=matcher, trials=2)
    with pytest.raises(cogrel.CogrelError, match="the family 'p' no longer gives"):
        cogrel.load_model(run, matcher)
