"""`validate` tries a task or family with the partner that it is meant for."""

import pytest

import cogrel


@pytest.fixture(autouse=True)
def white_on_black(write):
    write("night.yaml", "kind: task\nextends: sd\nbackground: black\n")
    write("white.yaml", "kind: family\nextends: lines\nstyle: {colour: white}\n")


@pytest.mark.parametrize(
    "line",
    [
        "night.yaml white.yaml",
        "white.yaml lines mts night.yaml",
        "night.yaml --family white.yaml",
        "white.yaml --task night.yaml",
    ],
)
def test_specs_that_need_each_other_are_valid_together(shell, line):
    assert shell(f"validate {line}").stderr == ""


def test_alone_each_says_how_to_name_its_partner(shell):
    assert "name that with --family" in shell("validate night.yaml", 2).stderr
    assert cogrel.validate("night.yaml", family="white.yaml") == "task"
    assert cogrel.validate("white.yaml", task=["night.yaml"]) == "family"


def test_every_chosen_partner_must_work(shell):
    assert "from the family 'white'" in shell("validate sd --family lines --family white.yaml", 2).stderr
    assert "none is named" in shell("validate white.yaml --family lines", 2).stderr


def test_a_mistake_in_one_spec_does_not_fail_the_other(shell, write):
    write("bad.yaml", "kind: family\nshape: {polygon: {sides: 5, radios: 3}}\n")
    result = shell("validate sd bad.yaml", 2)
    assert result.stdout == "sd: a valid task\n" and "bad.yaml:2: 'radios'" in result.stderr


def test_a_flip_that_reverses_the_answer_is_a_mistake_unless_it_is_turned_off(shell, write):
    task = """
        kind: task
        objects: {big: {scale: 0.8}, small: {scale: 0.4}}
        answers: {left: {left-of: [big, small]}, right: {left-of: [small, big]}}
        augment: flip-horizontal
    """
    suite = f"kind: suite\ntasks: {write('side.yaml', task)}\ntrain: lines\ntest: lines\n"
    for spec in ("side.yaml --family lines", write("suite.yaml", suite)):
        assert "side.yaml:4: The `augment` of side" in shell(f"validate {spec}", 2).stderr
    shell(f"validate {write('plain.yaml', suite + 'settings: {augment: false}')}")
