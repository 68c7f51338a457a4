"""Spatial relations in users' own tasks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import cogrel
from cogrel.stimuli.stream import open_stream

TASK = """
kind: task
size: panel
resolution: {resolution}
objects: {{a: , b: , c: }}
answers:
  holds: [{relation}]
  fails: [{{not: {relation}}}]
"""


def ink_gap(a, b):
    return cdist(np.argwhere(a.mask), np.argwhere(b.mask)).min() / a._sprite.canvas.zoom


def spots(*items):
    return [complex(*item.position) for item in items]


CASES = {
    "{gap: {objects: [a, b], min: 20, max: 22}}": lambda a, b, c: 20 <= ink_gap(a, b) <= 22,
    "{distance: {objects: [a, c], min: 50, max: 52}}": lambda a, b, c: (
        50 <= abs(np.subtract(*spots(a, c))) <= 52
    ),
    "{offset: {objects: [b, a], x: 40, y: -10}}": lambda a, b, c: np.subtract(*spots(a, b)) == 40 - 10j,
    "{mirrored: {objects: [a, b], axis: horizontal}}": lambda a, b, c: (
        a.position[0] == b.position[0] and 127 <= a.position[1] + b.position[1] < 128
    ),
    "{left-of: {objects: [c, b, a], by: 9}}": lambda a, b, c: (
        c.box[2] + 9 <= b.box[0] and b.box[2] + 9 <= a.box[0]
    ),
    "{on-circle: [a, b, c]}": lambda *items: np.ptp(abs(np.diff(spots(*items, items[0])))) < 3,
    "{touch: [c, a]}": lambda a, b, c: ink_gap(a, c) < 1.5 / a._sprite.canvas.zoom,
    "{reflected: {objects: [a, b], axis: horizontal}}": lambda a, b, c: np.array_equal(
        a._sprite.mask[::-1], b._sprite.mask
    ),
}


@pytest.mark.parametrize("resolution", [128, 256])
@pytest.mark.parametrize("relation", CASES)
def test_a_relation_and_its_negation_are_built(write, relation, resolution):
    write("t.yaml", TASK.format(relation=relation, resolution=resolution))
    for trial in cogrel.trials("t.yaml", n=8):
        assert CASES[relation](*trial.objects) == (trial.answer == "holds")


@settings(max_examples=15)
@given(
    st.sampled_from(["svrt/2", "svrt/3", "svrt/11", "svrt/13", "svrt/17", "svrt/23"]),
    st.integers(0, 1000),
    st.randoms(),
)
def test_where_a_relation_would_hold_agrees_with_its_check(task, index, random):
    stream = open_stream(task, "svrt")
    (trial,) = stream.trials([index])
    scene = list(trial.objects)
    item, x, y = scene[-1], scene[-1]._x, scene[-1]._y
    for guide in stream.compiled_answers[trial.label].plans[0].steps[-1].guides:
        item._x, item._y = np.arange(x - 6, x + 7)[None], np.arange(y - 6, y + 7)[:, None]
        allowed = np.broadcast_to(guide.where(scene), (13, 13))
        for row, column in [(6, 6), *((random.randrange(13), random.randrange(13)) for _ in range(8))]:
            item._x, item._y = x - 6 + column, y - 6 + row
            assert guide.holds(scene) == allowed[row, column]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("always: {not: {inside: [a, b], margin: 3}}", "takes no margin"),
        ("always: {not: [a, b]}", "'not' takes one relation"),
        ("always: {between: {objects: [a, b, c], at: [0.8, 0.2]}}", "reversed"),
        ("always: {on-circle: {objects: [a, b, c], arcs: [10, 20]}}", "`arcs` needs 3 items"),
        ("always: {inside: [a, b]}", "`inside: [a, b]` does not come true"),
        ("objects: {a: {shape: {radios: 3}}}", "radius"),
        ("objects: {a: {scale: -1}}", "'scale' cannot be -1"),
        ("objects: {a: {step: [1, 0]}}", "'step' needs"),
        ("choices: [a, b]", "cannot go with 'answers'"),
    ],
)
def test_a_mistake_is_placed(write, change, message):
    write("base.yaml", TASK.format(relation="{same: [a, b]}", resolution=128))
    write("t.yaml", f"kind: task\nextends: base.yaml\n{change}")
    with pytest.raises(cogrel.CogrelError, match=r"t\.yaml:3") as error:
        list(cogrel.trials("t.yaml", "open", n=2))
    assert message in str(error.value)


def test_objects_that_differ_only_in_size_cannot_be_different_up_to_scale(write):
    write("circles.yaml", "kind: family\nshape: {polygon: {sides: 6, scale: {uniform: [0.5, 0.7]}}}")
    with pytest.raises(cogrel.CogrelError, match="look the same"):
        list(cogrel.trials("svrt/19", "circles.yaml", n=2))
