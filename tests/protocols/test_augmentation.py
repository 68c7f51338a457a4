"""A flip that can change an answer is refused, and one that cannot is allowed."""

import json
from pathlib import Path

import numpy as np
import pytest

import cogrel
from cogrel.specs.library import built_in, first_family, load, own_suite
from cogrel.specs.task import TaskSpec
from cogrel.stimuli import augmentation
from cogrel.stimuli.augmentation import check_augmentation
from cogrel.stimuli.stream import TrialStream, open_stream

H, V = "flip-horizontal", "flip-vertical"
SIDE = """
    kind: task
    extends: sd
    objects: {pair: null, big: {scale: 1.5}, small: {scale: 0.5}}
    answers:
      same: [{left-of: [big, small]}]
      different: [{left-of: [small, big]}]
"""
SIZES = "objects: {a: {scale: 1.3}, b: {scale: 0.5}}\n"
SAMENESS = "answers: {same: [{same: [a, b]}], different: [{different: [a, b]}]}"


@cogrel.register_relation("test-top-heavy")
def top_heavy(item):
    rows = item.mask.sum(axis=1)
    rows = rows[rows > 0]
    return rows[: len(rows) // 2].sum() > rows[::-1][: len(rows) // 2].sum()


@cogrel.register_relation("test-leans")
def leans(item):
    return item.parameters["rotation"] > 0


@cogrel.register_relation("test-steep")
def steep(item):
    return abs(item.parameters["rotation"]) > 15


@cogrel.register_relation("test-wider")
def wider(first, second):
    return np.ptp(first.geometry.bounds[::2]) > np.ptp(second.geometry.bounds[::2]) + 1e-6


def either(relation):
    return f"answers: {{a: [{{{relation}}}], b: [{{not: {{{relation}}}}}]}}"


@pytest.mark.parametrize(
    ("task", "unsafe"),
    [
        (SIZES + either("left-of: [a, b]"), [H]),
        (SIZES + either("above: [a, b]"), [V]),
        ("objects: {a: {}, b: {}}\n" + either("left-of: [a, b]"), [H]),
        (SIZES + "answers: {a: [{left-of: [a, b]}], b: [{distance: {objects: [a, b], max: 35}}]}", [H]),
        (SIZES + either("distance: {objects: [a, b], max: 50}"), []),
        # Only an object's place says which it is.
        ("extends: mts", [H]),
        ("extends: rmts", [H]),
        ("extends: mts\nobjects: {sample: {at: [50, 32]}, left: {at: [24, 96]}, right: {at: [76, 96]}}", [H]),
        ("objects: {a: {}, b: {}}\nalways: [{left-of: [a, b]}]\n" + either("above: [a, b]"), [H, V]),
        ("objects: {a: {}, b: {}}\nalways: [{left-of: [a, b]}]\n" + SAMENESS, []),
        (SIZES + "always: [{above: [a, b]}]\n" + SAMENESS, []),
        ("objects: {a: {at: [30, 30]}, b: {at: [60, 90]}}\n" + SAMENESS, []),
        (
            "objects: {a: {}, b: {}}\nanswers:\n  near: [{offset: {objects: [a, b], x: 30}}]\n"
            "  far: [{offset: {objects: [a, b], x: 60}}]",
            [],
        ),
        (
            f"{SIZES}answers:\n  b: [{{same: [a, b]}}, {{distance: {{objects: [a, b], min: 70}}}}]\n  a:\n"
            "    - {one_of: [[{different: [a, b]}], [{same: [a, b]}, {above: [a, b]}]], weights: [200, 1]}",
            [V],
        ),
        (
            "objects: {a: {scale: 1.3}, b: {}, c: {}}\nchoices: [b, c]\n"
            "always: [{left-of: [b, a]}, {left-of: [a, c]}]",
            [H],
        ),
        (
            "objects: {a: {}, b: {}, c: {}}\nchoices: [b, c]\nalways: [{same: [a, b]}, {different: [a, c]}]",
            [],
        ),
        ("objects: {a: {}}\n" + either("test-top-heavy: [a]"), [V]),
        ("objects: {a: {}}\n" + either("test-leans: [a]"), [H]),
        ("objects: {a: {}}\n" + either("test-steep: [a]"), [V]),
        ("objects: {a: {}, b: {}}\n" + either("test-wider: [a, b]"), []),
    ],
)
def test_a_flip_is_refused_exactly_if_it_can_change_an_answer(write, task, unsafe):
    shape = "{polygon: {sides: {choice: [3, 5]}, radius: 12, rotation: {uniform: [-60, 60]}}}"
    write("family.yaml", f"kind: family\nshape: {shape}\nstyle: {{fill: true}}")
    refused = []
    for flip in (H, V):
        write("task.yaml", f"kind: task\naugment: {flip}\n{task}")
        stream = open_stream("task.yaml", "family.yaml")
        try:
            check_augmentation(stream)
        except cogrel.CogrelError as error:
            assert str(error).startswith("task.yaml:2: The `augment` of task would train on wrong labels")
            refused.append(flip)
    assert refused == unsafe


def test_two_flips_that_are_safe_alone_are_tried_together(write):
    places = "{sample: {at: [64, 64]}, left: {at: [24, 24]}, right: {at: [104, 104]}}"
    write("task.yaml", f"kind: task\nextends: mts\nscale: 0.4\nobjects: {places}\naugment: [{H}, {V}]")
    with pytest.raises(cogrel.CogrelError, match=V):
        check_augmentation(open_stream("task.yaml", "original"))


@pytest.mark.parametrize("flips", [[H], [V], [H, V]])
def test_a_flipped_object_is_that_of_the_flipped_image(flips):
    axes = [int(flip == H) for flip in flips]
    for trial in cogrel.trials("sd", "filled", n=4):
        flipped = [augmentation._flipped(item, flips, signed=True) for item in trial.objects]
        ink = np.flip(trial.images()[0, ..., 0] == 0, axes)
        np.testing.assert_array_equal(flipped[0].mask | flipped[1].mask, ink)
        for item in flipped:
            assert item.geometry.bounds == pytest.approx(item.box, abs=1.5)


@pytest.mark.slow
def test_every_built_in_task_has_safe_flips():
    for name in built_in("task"):
        task = load(TaskSpec, name)
        check_augmentation(TrialStream(task, first_family(own_suite(task)), split="train"))


@pytest.mark.usefixtures("no_figures")
def test_an_inherited_flip_is_refused_before_training_and_the_advice_works(write, matcher, monkeypatch):
    arguments = {"models": matcher, "test_families": "original", "out": "out"}
    source = r"side.yaml:1: .* inherits from \S+sd.yaml:\d+, .* flip-horizontal turns the answer"
    advice = r"`augment: \[flip-vertical\]` in this file, or train with --set augment=false"
    shaping = {"shaping": [{"task": write("side.yaml", SIDE)}]}
    for asked in ({"tasks": "side.yaml"}, {"tasks": "sd", "settings": shaping}):
        with pytest.raises(cogrel.CogrelError, match=f"{source}.*{advice}"):
            cogrel.evaluate(**asked, **arguments)
    assert not Path("out").exists()
    cogrel.evaluate(tasks="side.yaml", settings={"augment": False}, **arguments)
    write("side.yaml", SIDE + "    augment: [flip-vertical]")
    cogrel.evaluate(tasks="side.yaml", **arguments)
    # A finished study is not checked again.
    monkeypatch.setattr(augmentation, "_scenes", None)
    cogrel.evaluate(tasks="side.yaml", **arguments)


@pytest.mark.usefixtures("no_figures")
def test_a_run_that_the_first_release_trained_so_gets_a_warning(write, shell, matcher, monkeypatch):
    command = f"evaluate --model {matcher} --task {write('side.yaml', SIDE)} --test-family original --out out"
    with monkeypatch.context() as unchecked:
        unchecked.setattr(augmentation, "_scenes", lambda stream: [])
        shell(command)
    (path,) = Path().glob("out/runs/*/run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"fingerprint": None}))
    printed = shell(command).stderr
    assert "1 done" in printed
    assert "the stored runs of side cannot be trusted" in printed
