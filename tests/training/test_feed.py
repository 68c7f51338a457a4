"""The quick ways of producing batches give the very pixels of the plain ones."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cogrel.stimuli.storage import jitter
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.jitter import JitteredTrials
from cogrel.stimuli.stream import open_stream
from cogrel.training import batches
from cogrel.training.batches import PixelFeed, flipped, in_order
from cogrel.training.step import Stepper

FLIPS = ["flip-horizontal", "flip-vertical"]


class AnyNetwork:
    one_image = False


def assert_as_drawn_afresh(stream, presentation, n=12):
    """Return the share of trials that took the quick way."""
    trials, (quick, plain) = JitteredTrials(stream, n, presentation), map(np.random.default_rng, (0, 0))
    for indices in (np.arange(n), np.arange(n)[::-2]):
        expected = [trial.images(presentation) for trial in stream.trials(indices.tolist(), plain)]
        np.testing.assert_array_equal(trials.images(indices, quick), expected)
        assert quick.bit_generator.state == plain.bit_generator.state
    return np.mean([own is not None for own in stream.loose_trials(range(n))])


@pytest.mark.parametrize(
    ("task", "family", "presentation", "share"),
    [
        ("art/sd", "art/icons", "objects", 1),
        ("art/rmts", "art/icons", "scene", 1),
        ("art/dist3", "art/icons", "aligned-choices", 1),
        ("art/id", "art/icons", "centred-objects", 1),
        ("mts", "original", "scene", 1),
        ("sd", "original", "scene", 0),
        ("svrt/2", "svrt", "scene", 0),
    ],
)
def test_jittered_trials_are_those_that_are_drawn_afresh(task, family, presentation, share):
    assert assert_as_drawn_afresh(open_stream(task, family, split="train"), presentation) == share


@settings(max_examples=30)
@given(st.integers(24, 48), st.integers(0, 8), st.integers(0, 6), st.booleans())
def test_so_are_those_whose_objects_may_touch_or_whose_foil_may_be_right(write, step, reach, gap, choices):
    rule = "choices: [b.1, b.2]\nalways: [{same: [a, b.1]}]"
    if not choices:
        rule = "answers: {one: [{same: [a, b.1]}], two: [{same: [a, b.2]}]}"
    pair = {"count": 2, "at": [30, 30 + step], "step": [step, 0], "jitter": reach}
    objects = json.dumps({"a": {"at": [30, 30], "jitter": reach}, "b": pair})
    name = write(
        f"t{step}-{reach}-{gap}-{choices}.yaml", f"kind: task\ngap: {gap}\nobjects: {objects}\n{rule}"
    )
    write(
        "few.yaml",
        "kind: family\nshape: {polygon: {sides: {choice: [3, 4, 6]}, radius: {choice: [9, 14]}}}",
    )
    assert_as_drawn_afresh(open_stream(name, "few.yaml", split="validation"), "scene")


def test_a_set_too_large_to_keep_gives_the_same(monkeypatch):
    monkeypatch.setattr(jitter, "_MOST_TRIALS", 0)
    assert_as_drawn_afresh(open_stream("art/rmts", "art/icons"), "scene")


@pytest.mark.parametrize("n_threads", [1, 3])
def test_threads_and_flips_on_the_device_change_no_batch(monkeypatch, n_threads):
    monkeypatch.setattr(batches, "feed_threads", lambda device, augment: n_threads)
    trials = cached_trials(open_stream("sd", "lines"), 40, "scene")
    feed, rng = PixelFeed(AnyNetwork(), [trials], torch.device("cpu"), FLIPS), np.random.default_rng(0)
    plan = in_order([40], 4)
    for batch, (shown, _) in zip(plan, feed.load(plan, np.random.default_rng(0)), strict=True):
        across, down = chosen = np.array([rng.random(4) < 0.5 for _ in FLIPS])
        images = trials.images(batch.indices)
        expected = [
            x[:, :: -1 if v else 1, :: -1 if h else 1] for x, h, v in zip(images, across, down, strict=True)
        ]
        np.testing.assert_array_equal(shown.movedim(-3, -1), expected)
        np.testing.assert_array_equal(
            flipped(torch.from_numpy(images), [2, 1], torch.from_numpy(chosen)), expected
        )
        assert feed.rng_state == rng.bit_generator.state


def test_another_device_flips_without_waiting():
    trials = cached_trials(open_stream("sd", "lines"), 4, "scene")
    feed = PixelFeed(AnyNetwork(), [trials], torch.device("meta"), FLIPS)
    ((shown, _),) = feed.load(in_order([4], 4), np.random.default_rng(0))
    assert shown.is_meta and shown.shape == (4, 1, 3, 128, 128) and shown.stride(2) == 1


def test_a_run_records_the_share_of_its_time_that_it_waited(shell, matcher, no_figures, monkeypatch):
    """On a clock that only the feed and the steps move: by 3 s and by 1 s a batch."""
    now, send, accumulate = [0], PixelFeed._send, Stepper.accumulate

    def taking(seconds, function):
        return lambda *arguments: (now.append(now[-1] + seconds), function(*arguments))[1]

    monkeypatch.setattr("cogrel.training.loop.time", SimpleNamespace(perf_counter=lambda: now[-1]))
    monkeypatch.setattr(PixelFeed, "_send", taking(3, send))
    monkeypatch.setattr(Stepper, "accumulate", taking(1, accumulate))
    shell(f"evaluate --model {matcher} --task mts --test-family lines --set batch_size=2 --out r")
    (record,) = Path("r/runs").glob("*/run.json")
    assert json.loads(record.read_text())["training"]["waiting_share"] == 0.75


def test_a_forecast_includes_the_feed(shell, matcher, no_forecast, monkeypatch):
    monkeypatch.setattr("cogrel.subjects.network_cost.feed_seconds", lambda *arguments: 0.099)
    said = shell(f"evaluate --model {matcher} --task mts --train-size 6000 --dry-run --out r").output
    # 6,000 trials at 0.001 s for the network and 0.099 s for the feed.
    assert re.search(
        r"about 10 min .* 10 training trials/s \(images can be supplied at 10/s\)", " ".join(said.split())
    )
