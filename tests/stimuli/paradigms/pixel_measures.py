"""Measurements of images, which share no code with what drew them."""

from collections import Counter
from functools import cache, cached_property
from itertools import combinations

import numpy as np
import shapely
from scipy import ndimage

import cogrel


@cache
def sample(task, n, **where):
    return list(cogrel.trials(task, n=n, **where))


def is_balanced(trials, answers):
    return Counter(trial.label for trial in trials) == dict.fromkeys(range(answers), len(trials) / answers)


def points(mask):
    """The pixels of a mask, as x + iy."""
    return np.argwhere(mask) @ (1j, 1)


def xy(z):
    return np.stack([z.real, z.imag], axis=-1)


class Blob:
    """Some connected ink. `mask`, `pixels` and `coverage` are cropped to its box."""

    def __init__(self, image, background, box, mask):
        self.mask, self.pixels = mask, np.where(mask[..., None], image[box], background)
        self.left, self.right, self.top, self.bottom = box[1].start, box[1].stop, box[0].start, box[0].stop
        self.origin = complex(self.left, self.top)
        # Antialiasing blends the edge with the background, so the strongest pixel has the true colour.
        strength = abs(self.pixels.astype(int) - background).sum(axis=-1)
        self.colour = tuple(self.pixels.reshape(-1, 3)[strength.argmax()].tolist())
        self.coverage = strength / strength.max()
        self.ink = self.coverage.sum()
        self.outline = points(mask) + self.origin

    @cached_property
    def region(self):
        """Its ink, and all that the ink encloses."""
        return points(ndimage.binary_fill_holes(self.mask)) + self.origin

    @property
    def centre(self):
        return self.region.mean()

    @cached_property
    def size(self):
        """The diameter of the smallest circle around it."""
        return 2 * shapely.minimum_bounding_radius(shapely.multipoints(xy(self.outline)))

    def holds(self, other):
        return other is not self and bool(np.isin(other.outline, self.region).all())

    def is_copy_of(self, other):
        return np.array_equal(self.pixels, other.pixels)


def blobs(image, background=255):
    """Everything in an image, from left to right. Pixels that meet at a corner are connected."""
    labels, _ = ndimage.label((image != background).any(axis=-1), np.ones((3, 3)))
    boxes = enumerate(ndimage.find_objects(labels), 1)
    return sorted((Blob(image, background, box, labels[box] == k) for k, box in boxes), key=lambda b: b.left)


def contrasts(items, distance):
    """For each item: its least distance from the others, and the greatest distance among the others."""
    places = range(len(items))
    apart = {(i, j): distance(items[i], items[j]) for i, j in combinations(places, 2)}
    return [
        (
            min(d for pair, d in apart.items() if k in pair),
            max(d for pair, d in apart.items() if k not in pair),
        )
        for k in places
    ]


def odd_ones(items, distance=lambda a, b: a != b, margin=1):
    """The places of the items that are over `margin` times as far from the others as those are apart."""
    return [k for k, (away, among) in enumerate(contrasts(items, distance)) if away > margin * among]
