"""A task whose attributes, counts or odd one cannot be is refused, with its line and the cause."""

import pytest

import cogrel

THREE = "objects: {a: {}, b: {}, c: {}}\nanswers: {same: [same: [a, b]], other: [different: [a, b]]}\n"
SIZED = THREE + "attributes: {size: {uniform: [10, 30]}}\n"
COLOURED = THREE + "attributes: {colour: {palette: 2}}\n"
COUNTED = (
    "answers: {more: [more: [a, b]], fewer: [fewer: [a, b]]}\nobjects:\n  b: {count: {integer: [2, 6]}}\n"
)
ODD = "objects: {items: {count: 4}}\nodd_object: items\n"

# The last line of each is the one to blame.
REFUSED = {
    "contradicts the other relations of size": SIZED
    + "always:\n- larger: [a, b]\n- larger: [b, c]\n- larger: [c, a]",
    "contradicts the other relations of colour": COLOURED
    + "always:\n- same-colour: [a, b]\n- different-hue: [a, b]",
    "never comes true with the values of colour": COLOURED + "always: [different-colour: [a, b, c]]",
    "at least a ratio of 1.2": THREE + "attributes: {size: {uniform: [20, 22]}}\nalways: [larger: [a, b]]",
    "needs the task to give 'a' a colour": THREE + "always: [same-colour: [a, b]]",
    "cannot go under `not`": SIZED + "always: [not: {larger: [a, b]}]",
    "ratio of the larger to the smaller": SIZED + "always: [larger: {objects: [a, b], by: 0.5}]",
    "Use one of: empty, solid": THREE + "attributes: {texture: striped}",
    "There is no variable 'm'": THREE + "variables: {n: 3}\nattributes: {size: $m}",
    "'n' is never used": THREE + "variables: {n: 3}",
    "'size' and 'scale' decide the same thing": COUNTED + "  a: {count: 2, size: 9, scale: 2}",
    "2 values of rotation for 3 objects": COUNTED + "  a: {count: 3, rotation: {deal: [0, 90]}}",
    "'a.1' is larger than the canvas": COUNTED + "  a: {count: {integer: [2, 6]}, size: 300}",
    "'a.1' has the colour of the background": COUNTED + "  a: {count: {integer: [2, 6]}, colour: white}",
    "cannot be kept clear": COUNTED + "  a: {count: {integer: [2, 6]}, density: 500}",
    "whole numbers from 1": COUNTED + "  a: {count: {uniform: [2, 6]}}",
    "must also be the same": ODD + "always:\n- same: all\n- different: [rest, odd]",
    "another image is the odd one just as well": "objects: {a: {}}\nalways: [same: all]\nodd_image: 4",
    "only in a task with `odd_image`": THREE + "always: [{rest: {touch: [a, b]}}]",
    "can never hold with the other relations": "attributes: {size: {choice: [10, 20]}}\n"
    "objects: {a: {count: 2}, b: {count: 2}}\nanswers: {same: [same: a], other: [different: a]}\n"
    "always:\n- same-size: a\n- different-size: b\n- same-relation: {objects: [a, b], dimension: size}",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_task_is_refused_at_the_line_to_blame(cause, write):
    text = f"kind: task\n{REFUSED[cause]}"
    with pytest.raises(cogrel.CogrelError) as caught:
        list(cogrel.trials(write("task.yaml", text), "simple/shapes", n=4))
    assert str(caught.value).startswith(f"task.yaml:{len(text.splitlines())}: ") and cause in str(
        caught.value
    )


def test_a_turn_that_cannot_be_seen_is_no_difference():
    answers = {name: [{f"{name}-orientation": ["a", "b"]}] for name in ("same", "different")}
    task = {"kind": "task", "objects": {"a": {}, "b": {}}, "answers": answers}
    square = {"kind": "family", "shape": {"rectangle": {"width": 20, "height": 20}}}
    with pytest.raises(cogrel.CogrelError, match="looks the same when it is turned"):
        list(cogrel.trials(task | {"attributes": {"orientation": {"choice": [0, 90]}}}, square, n=2))


def test_a_crowded_count_is_an_error_and_is_never_swapped_for_a_lower_one(write):
    task = write("task.yaml", f"kind: task\n{COUNTED}  a: {{count: {{choice: [1, 40]}}, size: 30}}")
    with pytest.raises(cogrel.CogrelError, match="cannot be kept clear"):
        list(cogrel.trials(task, "simple/shapes", n=2))
