"""CVR's odd images, found from pixels alone."""

import colorsys
from functools import partial

import numpy as np
import pytest
from pixel_measures import blobs, is_balanced, odd_ones, sample, xy
from scipy import ndimage
from scipy.spatial import KDTree

N = 32


def only(scene):
    (blob,) = scene
    return blob


def by_size(scene):
    return sorted(scene, key=lambda blob: -blob.size)


def shape_distance(a, b, step=360, mirror=False):
    """How far apart two outlines lie with one centre and size, in the best of the poses allowed."""
    a, b = ((blob.outline - blob.centre) / blob.region.std() for blob in (a, b))
    turns = np.exp(1j * np.radians(np.arange(0, 360, step)))[:, None]

    def misfit(fixed, moved):
        return (KDTree(xy(fixed)).query(xy(moved))[0] ** 2).mean(axis=-1)

    return min(
        np.sqrt(misfit(a, z * turns) + misfit(z, a / turns)).min()
        for z in ([b, -b.conj()] if mirror else [b])
    )


def hue_distance(a, b):
    """As a share of the circle."""
    step = colorsys.rgb_to_hsv(*a.colour)[0] - colorsys.rgb_to_hsv(*b.colour)[0]
    return abs((step + 0.5) % 1 - 0.5)


def shape(scenes, **poses):
    return odd_ones([only(scene) for scene in scenes], partial(shape_distance, **poses))


def position(scenes):
    # At least 0.2 of the canvas away.
    return odd_ones([only(scene).centre for scene in scenes], lambda a, b: max(abs(a - b), 1), margin=25.6)


def size(scenes):
    return odd_ones([np.log(only(scene).size) for scene in scenes], lambda a, b: abs(a - b))


def colour(scenes):
    # At least 0.15 of the circle away, less what rounding to 8 bits takes.
    return odd_ones(
        [only(scene) for scene in scenes], lambda a, b: max(hue_distance(a, b), 0.001), margin=145
    )


def count(scenes):
    assert all(1 <= len(scene) <= 5 for scene in scenes)
    return odd_ones([len(scene) for scene in scenes])


def inside(scenes):
    return [k for k, (large, small) in enumerate(map(by_size, scenes)) if not large.holds(small)]


def contact(scenes):
    assert sorted(map(len, scenes)) == [1, 1, 1, 2]
    return [k for k, scene in enumerate(scenes) if len(scene) == 2]


def shape_colour(scenes):
    # In order of colour, the two shapes change places in the odd image.
    pairs = [sorted(scene, key=lambda blob: blob.colour) for scene in scenes]
    assert len({(a.colour, b.colour) for a, b in pairs}) == 1 and hue_distance(*pairs[0]) > 0.145
    return odd_ones(pairs, lambda ours, theirs: sum(map(shape_distance, ours, theirs)))


def colour_inside(scenes):
    pairs = [by_size(scene) for scene in scenes]
    assert all(outer.holds(inner) and hue_distance(outer, inner) > 0.145 for outer, inner in pairs)
    assert len({blob.colour for pair in pairs for blob in pair}) == 2
    return odd_ones([inner.colour for _, inner in pairs])


def size_inside(scenes):
    holders = [(large.holds(third), small.holds(third)) for large, small, third in map(by_size, scenes)]
    assert all(sum(holder) == 1 for holder in holders)
    return odd_ones(holders)


def position_size(scenes):
    steps = [large.centre - small.centre for large, small in map(by_size, scenes)]
    return odd_ones([round(np.angle(step, deg=True) / 90) % 4 for step in steps])


def inside_count(scenes):
    assert all(len(scene) == 6 for scene in scenes)
    return odd_ones([sum(any(map(blob.holds, scene)) for blob in scene) for scene in scenes])


def shape_contact(scenes):
    # Outlines that touch are one blob. If the lone one has a copy in it, the two that touch are unlike.
    pairs = [sorted(scene, key=lambda blob: blob.ink) for scene in scenes]
    return [k for k, (lone, pair) in enumerate(pairs) if ndimage.binary_erosion(pair.mask, lone.mask).any()]


RULES = {
    "shape": shape,
    "rotation": partial(shape, step=4),
    "flip": partial(shape, mirror=True),
    "position": position,
    "size": size,
    "colour": colour,
    "count": count,
    "inside": inside,
    "contact": contact,
    "shape-colour": shape_colour,
    "colour-inside": colour_inside,
    "size-inside": size_inside,
    "position-size": position_size,
    "inside-count": inside_count,
    "shape-contact": shape_contact,
}


@pytest.mark.parametrize("rule", RULES)
def test_only_the_labelled_image_is_odd(rule):
    for trial in sample(f"cvr/{rule}", N):
        assert RULES[rule]([blobs(image) for image in trial.images()]) == [trial.label], trial.index


@pytest.mark.parametrize("rule", RULES)
def test_the_odd_image_comes_equally_often_at_each_place(rule):
    assert is_balanced(sample(f"cvr/{rule}", N), 4)
