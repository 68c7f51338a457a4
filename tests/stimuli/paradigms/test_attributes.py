"""Attributes and their relations in tasks of a user's own, judged from pixels."""

import colorsys
import json
from collections import Counter
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pixel_measures import blobs, is_balanced, odd_ones, points
from scipy import ndimage, stats

import cogrel

DISC = {"kind": "family", "shape": {"ellipse": {"radius": 9}}, "style": {"fill": True, "line_width": 0}}
BAR = {"kind": "family", "shape": {"rectangle": {"width": 30, "height": 6}}, "style": {"fill": True}}
BOX = {"kind": "family", "shape": {"rectangle": {"width": 34, "height": 34}}}
SIZES, GREYS = {"choice": [10, 16, 24, 36]}, {"choice": [[k] * 3 for k in (0, 70, 140, 200)]}


def row(n, **keys):
    """A task with objects a, b, ... from left to right."""
    objects = {name: {"at": [24 + 48 * k, 24]} for k, name in enumerate("abcdefgh"[:n])}
    return {"kind": "task", "canvas": [48 * n, 48], "antialias": True, "objects": objects} | keys


def shown(task, family, n=24):
    return [(trial, blobs(trial.images()[0])) for trial in cogrel.trials(task, family, n=n)]


def diameter(disc):
    return 2 * np.sqrt(disc.ink / np.pi)


def angle(bar):
    z = points(bar.coverage > 0.5)
    return -np.angle(((z - z.mean()) ** 2).sum(), deg=True) / 2


@settings(max_examples=12)
@given(low=st.integers(8, 14), ratio=st.floats(1.1, 2.5))
def test_the_larger_disc_is_larger_by_the_ratio_given(low, ratio):
    answers = {name: [{name: {"objects": ["a", "b"], "by": ratio}}] for name in ("larger", "smaller")}
    task = row(2, attributes={"size": {"uniform": [low, 44]}}, answers=answers)
    for trial, discs in shown(task, DISC, 8):
        large, small = map(diameter, discs if trial.answer == "larger" else discs[::-1])
        assert large / small > ratio - 0.03 and small > low - 0.3 and large < 44.3


def test_the_darker_disc_is_darker():
    answers = {name: [{name: ["a", "b"]}] for name in ("darker", "lighter")}
    for trial, (a, b) in shown(row(2, attributes={"colour": GREYS}, answers=answers), DISC):
        assert trial.answer == ("darker" if a.colour < b.colour else "lighter") and a.colour != b.colour


def same_or_different(dimension, values, **keys):
    answers = {name: [{f"{name}-{dimension}": ["a", "b"]}] for name in ("same", "different")}
    return row(2, attributes=values, answers=answers, **keys)


def test_orientations_are_equal_or_15_degrees_apart_whatever_the_family_turns():
    family = BAR | {"shape": {"rectangle": {"width": 30, "height": 6, "rotation": {"uniform": [0, 360]}}}}
    for trial, bars in shown(
        same_or_different("orientation", {"orientation": {"uniform": [-60, 60]}}), family
    ):
        a, b = map(angle, bars)
        assert max(abs(a), abs(b)) < 62
        assert abs(a - b) < 2 if trial.answer == "same" else abs(a - b) > 13


def test_hues_are_equal_or_30_degrees_apart():
    for trial, discs in shown(same_or_different("hue", {"colour": {"hue": [0, 360]}}), DISC):
        a, b = (360 * colorsys.rgb_to_hsv(*disc.colour)[0] for disc in discs)
        apart = abs((a - b + 180) % 360 - 180)
        assert apart <= 3 if trial.answer == "same" else apart >= 29.9


def test_every_texture_looks_unlike_every_other():
    textures = ["empty", "solid", "horizontal", "vertical", "diagonal", "grid", "dots"]
    task = same_or_different("texture", {"texture": {"choice": textures}}, antialias=False)
    looks = set()
    for trial in cogrel.trials(task, BOX, n=80):
        left, right = np.split(trial.images()[0], 2, axis=1)
        assert np.array_equal(left, right) == (trial.answer == "same")
        looks.add(left.tobytes())
    assert len(looks) == len(textures)


@pytest.mark.parametrize(("texture", "axis"), [("horizontal", 0), ("vertical", 1)])
def test_stripes_run_as_they_are_named(texture, axis):
    task = same_or_different("size", {"texture": texture, "size": {"choice": [36, 44]}}, antialias=False)
    inside = next(cogrel.trials(task, BOX, n=1)).images()[0][15:33, 15:33, 0]
    assert np.ptp(inside, axis=axis).all() and not np.ptp(inside, axis=1 - axis).any()


def test_other_dimensions_are_free_until_they_are_controlled():
    values = {"size": SIZES, "colour": {"palette": 4}}
    free = same_or_different("colour", values)
    held = free | {"always": [{"same-except": {"objects": ["a", "b"], "dimension": "colour"}}]}
    for task, share in ((free, 0.25), (held, 1)):
        equal = [a.mask.shape == b.mask.shape for _, (a, b) in shown(task, DISC, 200)]
        assert np.mean(equal) == pytest.approx(share, abs=0.08)


def test_a_palette_has_as_many_colours_as_it_says():
    task = same_or_different("colour", {"colour": {"palette": 8}})
    colours = {disc.colour for _, discs in shown(task, DISC, 80) for disc in discs}
    assert len(colours) == 8
    assert min(np.abs(np.subtract(a, b)).sum() for a, b in combinations(colours, 2)) > 80


def test_has_sets_an_attribute_under_one_answer():
    answers = {name: [{"has": {"objects": ["a"], "colour": name}}] for name in ("red", "blue")}
    for trial, (a, b) in shown(row(2, answers=answers), DISC, 6):
        assert (a.colour, b.colour) == ((255, 0, 0) if trial.answer == "red" else (0, 0, 255), (0, 0, 0))


def test_dealt_values_come_once_each_and_in_every_order_equally_often():
    task = same_or_different("colour", {"size": {"deal": [10, 20, 30]}, "colour": {"palette": 3}})
    task |= {key: row(3)[key] for key in ("canvas", "objects")}
    orders = Counter(tuple(round(diameter(disc)) for disc in discs) for _, discs in shown(task, DISC, 360))
    assert orders.keys() == set(permutations([10, 20, 30]))
    assert stats.chisquare(list(orders.values())).pvalue > 0.01


def test_every_pair_that_satisfies_a_relation_is_as_likely_as_any_other():
    """Drawing one size and then a smaller one would favour the pairs that have few rivals."""
    answers = {name: [{name: ["a", "b"]}] for name in ("larger", "smaller")}
    trials = shown(row(2, attributes={"size": SIZES}, answers=answers), DISC, 600)
    pairs = Counter(tuple(round(diameter(disc)) for disc in discs) for _, discs in trials)
    assert pairs.keys() == set(permutations(SIZES["choice"], 2))
    assert stats.chisquare(list(pairs.values())).pvalue > 0.01


@pytest.mark.parametrize("order", ["ignored", "same", "reversed"])
def test_a_relation_in_size_is_matched_with_one_in_shade(order):
    arguments = {"objects": ["sizes", "shades"], "dimension": ["size", "shade"], "order": order}
    task = row(6, answers={name: [{f"{name}-relation": arguments}] for name in ("same", "different")})
    task["objects"] = {
        "sizes": {"count": 3, "at": [24, 24], "step": [48, 0], "size": SIZES},
        "shades": {"count": 3, "at": [168, 24], "step": [48, 0], "colour": GREYS},
    }
    for trial, discs in shown(task, DISC, 60):
        sizes = np.sign([round(diameter(a) - diameter(b)) for a, b in combinations(discs[:3], 2)])
        shades = np.sign([b.colour[0] - a.colour[0] for a, b in combinations(discs[3:], 2)])
        agree = {"ignored": abs(sizes) == abs(shades), "same": sizes == shades, "reversed": sizes == -shades}
        assert agree[order].all() == (trial.answer == "same"), trial.index


@settings(max_examples=8)
@given(n=st.integers(3, 7), dimension=st.sampled_from(["size", "colour"]))
def test_the_odd_object_is_the_only_one_unlike_the_others(n, dimension):
    always = [{f"same-{dimension}": "rest"}, {f"different-{dimension}": ["rest", "odd"]}]
    values = {"size": SIZES, "colour": {"palette": 5}}
    trials = shown(row(n, attributes=values, odd_object=list("abcdefg"[:n]), always=always), DISC, 2 * n)
    for trial, discs in trials:
        seen = [round(diameter(disc)) if dimension == "size" else disc.colour for disc in discs]
        assert odd_ones(seen) == [trial.label]
    assert is_balanced([trial for trial, _ in trials], n)


def dots(*relations, **own):
    count = {"integer": [2, 9]}
    objects = {side: {"count": count, "region": [100 * k, 0, 100, 100], **own} for k, side in enumerate("ab")}
    answers = {name: [{name: ["a", "b"]}] for name in ("fewer", "same-count", "more")}
    task = {"kind": "task", "canvas": [200, 100], "antialias": True, "gap": 2, "objects": objects}
    trials = cogrel.trials(
        task | {"answers": answers, "always": [{r: ["a", "b"]} for r in relations]}, DISC, n=45
    )
    return [(trial, *map(blobs, np.split(trial.images()[0], 2, axis=1))) for trial in trials]


def test_counts_stand_as_the_answer_says_and_cover_their_range():
    trials = dots(size=6)
    assert all(np.sign(len(a) - len(b)) + 1 == trial.label for trial, a, b in trials)
    assert all(len(trial.objects) == len(a) + len(b) for trial, a, b in trials)
    assert {len(side) for _, *sides in trials for side in sides} == set(range(2, 10))


def test_groups_have_one_area_whatever_their_counts():
    for _, a, b in dots("same-area", area={"uniform": [200, 400]}):
        assert sum(dot.ink for dot in a) == pytest.approx(sum(dot.ink for dot in b), rel=0.02)


def test_a_group_fills_the_disc_that_its_density_gives():
    reach = [
        abs(dot.centre - (50 + 50j)) / np.sqrt(1000 * len(side) / 2 / np.pi)
        for _, *sides in dots(size=4, density=2)
        for side in sides
        for dot in side
    ]
    # Points that are spread evenly over a disc lie, on average, at two thirds of its radius.
    assert max(reach) < 1.06 and np.mean(reach) == pytest.approx(2 / 3, abs=0.04)


def test_bits_have_their_side_and_cell():
    family = {"kind": "family", "shape": {"bits": {"side": 5, "cell": 3}}}
    for trial in cogrel.trials("psvrt/sd", family, n=6):
        for pattern in blobs(trial.images()[0], 128):
            cells = pattern.pixels[..., 0]
            assert cells.shape == (15, 15) and np.array_equal(
                cells, ndimage.zoom(cells[::3, ::3], 3, order=0, grid_mode=True, mode="nearest")
            )


def test_a_generated_set_records_each_objects_attributes(tmp_path):
    cogrel.generate(Path(__file__).parents[3] / "examples/transposition.yaml", n=2, out=tmp_path)
    objects = pd.read_csv(tmp_path / "objects.csv")
    sizes = [json.loads(text)["attributes"]["size"] for text in objects["parameters"]]
    assert sizes == pytest.approx((objects["right"] - objects["left"]).tolist(), abs=2)


@pytest.mark.parametrize("other", [{"uniform": [10, 50]}, {"uniform": [12, 30]}, 17.3])
@pytest.mark.parametrize("ratio", [1.01, 1.4, 2])
def test_continuous_sizes_can_stand_in_an_exact_ratio(ratio, other):
    objects = {"a": {"size": {"uniform": [10, 50]}}, "b": {"size": other}}
    answers = {"same": [{"same-size": ["a", "b"]}]}
    answers["larger"] = [{"larger": {"objects": ["a", "b"], "by": [ratio, ratio]}}]
    task = {"kind": "task", "antialias": True, "objects": objects, "answers": answers}
    for trial in cogrel.trials(task, Path(__file__).parents[3] / "examples/discs.yaml", n=8):
        a, b = (item.geometry.length for item in trial.objects)
        assert a / b == pytest.approx(ratio if trial.answer == "larger" else 1)


def test_continuous_orientations_can_differ_by_an_exact_angle():
    answers = {
        str(by): [{"different-orientation": {"objects": ["a", "b"], "by": [by, by]}}] for by in (25, 70)
    }
    task = {"kind": "task", "antialias": True, "objects": {"a": {}, "b": {}}, "answers": answers}
    task["attributes"] = {"orientation": {"uniform": [0, 90]}}
    for trial in cogrel.trials(task, {"kind": "family", "shape": {"line": {"length": 30}}}, n=8):
        a, b = (complex(*np.subtract(*shapely.get_coordinates(item.geometry))) for item in trial.objects)
        assert abs(np.angle(a / b, deg=True)) == pytest.approx(int(trial.answer))
