"""Groups that share no object, the odd image out, and searches that cannot succeed. Judged from pixels."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import cogrel
from cogrel.stimuli.families.family import Family

TEN_COLOURS = """
    kind: family
    shape: {rectangle: {width: 20, height: 20}}
    style: {fill: true, colour: {choice: [red, green, blue, orange, purple, cyan, brown, pink, grey, black]}}
    different: {vary: [colour]}
"""
ODD_IMAGE = """
    kind: task
    objects: {odd: {}, rest: {count: 3}}
    choices: [odd, rest.1, rest.2, rest.3]
    always: [{same: rest}, {different: [rest.1, odd]}]
"""


def look(image, mask=None):
    """Return the ink of an image, or that under a mask, cut to its box."""
    mask = image.min(axis=2) < 255 if mask is None else mask
    rows, columns = mask.nonzero()
    cut = np.where(mask[..., None], image, 255)[
        rows.min() : rows.max() + 1, columns.min() : columns.max() + 1
    ]
    return cut.shape, cut.tobytes()


def pairs(trial):
    (image,) = trial.images()
    looks = [look(image, mask) for mask in trial.masks()]
    return set(looks[:2]), set(looks[2:4]), set(looks[4:])


# The quadrilaterals are white, as this task's background is.
@pytest.mark.parametrize("family", [f for f in cogrel.describe("families") if "quadrilaterals/" not in f])
def test_no_two_pairs_of_rmts_disjoint_share_an_object(family):
    controlled = family.startswith("controlled/")
    for trial in cogrel.trials("rmts-disjoint", family, n=3 if controlled else 24):
        sample, *choices = pairs(trial)
        assert all(a.isdisjoint(b) for a, b in combinations([sample, *choices], 2))
        assert controlled or [len(pair) == len(sample) for pair in choices].index(True) == trial.label


@pytest.mark.parametrize(("family", "repeated"), [("lines", 58), ("ten-colours.yaml", 23)])
def test_rmts_keeps_its_shared_objects_and_rmts_disjoint_has_none(write, family, repeated):
    write("ten-colours.yaml", TEN_COLOURS)
    published = [(pairs(trial), trial.label) for trial in cogrel.trials("rmts", family, n=300)]
    assert sum(held[0] == held[1 + label] for held, label in published) == repeated
    for held in map(pairs, cogrel.trials("rmts-disjoint", family, n=300)):
        assert len(set.union(*held)) == sum(map(len, held))


def test_each_different_pair_is_still_the_familys_own_kind():
    for trial in cogrel.trials("rmts-disjoint", "lines", n=60):
        masks = [mask[np.ix_(mask.any(1), mask.any(0))] for mask in trial.masks()]
        for a, b in zip(masks[::2], masks[1::2], strict=True):
            assert np.array_equal(a, b) or np.array_equal(a, b[:, ::-1])


def test_an_object_at_another_angle_is_shared_if_the_family_calls_that_the_same(write):
    family = """
        kind: family
        shape: {glyph: {character: {choice: AFGKRT4}, size: 36, rotation: {choice: [0, 90, 180]}}}
        up_to: {rotation: {uniform: [0, 360]}}
    """
    for trial in cogrel.trials("rmts-disjoint", write("letters.yaml", family), n=20):
        letters = [item.parameters["character"] for item in trial.objects]
        assert len(set(letters)) == sum(len(set(letters[k : k + 2])) for k in (0, 2, 4))


def test_a_family_with_too_few_shapes_says_so(write, capsys):
    list(cogrel.trials("rmts-disjoint", "controlled/lines", n=2))
    assert capsys.readouterr().err.count("too few shapes") == 1
    write("three.yaml", TEN_COLOURS.replace("orange, purple, cyan, brown, pink, grey, black", ""))
    with pytest.raises(cogrel.CogrelError, match=r"no-shared-objects.*too few objects"):
        list(cogrel.trials("rmts-disjoint", "three.yaml", n=2))


@pytest.mark.parametrize(
    ("relations", "words"),
    [
        ("{no-shared-objects: sample}", "needs two groups"),
        ("{not: {no-shared-objects: [sample, left]}}", "cannot go under `not`"),
        ("{no-shared-objects: [sample, left]}, {same: [sample.1, left.1]}", "can never hold"),
    ],
)
def test_a_mistake_with_no_shared_objects_names_its_line(write, relations, words):
    with pytest.raises(cogrel.CogrelError, match=rf"t\.yaml:3: .*{words}"):
        cogrel.validate(write("t.yaml", f"kind: task\nextends: rmts\nalways: [{relations}]\n"))


@pytest.mark.parametrize("family", ["original", "lines"])
def test_the_odd_image_is_the_labelled_one(write, family):
    labels = Counter()
    for trial in cogrel.trials(write("odd.yaml", ODD_IMAGE), family, n=24):
        looks = [look(image) for image in trial.images()]
        assert [looks.count(own) for own in looks] == [1 if k == trial.label else 3 for k in range(4)]
        labels[trial.label] += 1
    assert labels == dict.fromkeys(range(4), 6)


def test_the_odd_image_may_be_odd_in_its_relation(write):
    task = """
        kind: task
        size: panel
        objects: {odd: &pair {count: 2}, b: *pair, c: *pair}
        choices: [odd, b, c]
        always:
          - one_of:
              - [{same: odd}, {different: b}, {different: c}]
              - [{different: odd}, {same: b}, {same: c}]
    """
    for trial in cogrel.trials(write("odd.yaml", task), "lines", n=24):
        kinds = [len({look(image, m) for m in trial.masks(k)}) for k, image in enumerate(trial.images())]
        assert [kinds.count(kind) for kind in kinds].index(1) == trial.label


@pytest.mark.parametrize(
    "relations",
    [
        "{different: [odd, rest]}",
        "{same: [odd, rest.1]}, {same: rest.2-3}, {different: [odd, rest.2]}",
        "{same: [odd, rest]}, {left-of: [odd, rest.1]}",
    ],
)
def test_choices_that_nothing_singles_out_are_refused(write, relations):
    write("odd.yaml", ODD_IMAGE)
    write("t.yaml", f"kind: task\nextends: odd.yaml\nalways: [{relations}]")
    with pytest.raises(cogrel.CogrelError, match="is right as well"):
        list(cogrel.trials("t.yaml", "straight-lines", n=1))


def test_a_hopeless_search_for_many_objects_is_given_up_early(write, monkeypatch):
    task = """
        kind: task
        canvas: [512, 512]
        size: panel
        objects: {a: {count: 64}}
        answers: {same: [{same: a}], different: [{different: a}]}
    """
    calls, real = [], Family.independent
    monkeypatch.setattr(Family, "independent", lambda *args: calls.append(1) or real(*args))
    with pytest.raises(cogrel.CogrelError, match=r"t\.yaml:5: .*needs 64 distinct objects.*least_difference"):
        list(cogrel.trials(write("t.yaml", task), "controlled/original", n=2))
    # All 60 attempts would draw about 10,000.
    assert len(calls) < 2500
