"""The features that each observer is given, as a table with a row for each image."""

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogrel.audits.scenes import AuditedTrials, InkRegion, Scene
from cogrel.audits.structure import pattern

Array = NDArray[Any]
Groups = Sequence[Sequence[int]]
_FEW = 8
"""With at most this many objects or pairs, features are given for each one as well as in summary."""


def total_ink(scenes: Sequence[Scene]) -> Array:
    measures = [[item.measures for part in scene.parts for item in part] for scene in scenes]
    return np.array([[sum(m.ink for m in row), round(sum(m.weight for m in row), 3)] for row in measures])


def ink_parity(scenes: Sequence[Scene]) -> Array:
    return total_ink(scenes)[:, :1] % 2


def _moments(scene: Scene) -> tuple[float, float, float]:
    """Return the centroid of all the ink, from the middle of the image, and its RMS distance from that."""
    items = [item for part in scene.parts for item in part]
    if not (ink := np.array([item.measures.ink for item in items])).any():
        return 0, 0, 0
    shares = ink / ink.sum()
    centroids = np.array([(i.left + i.measures.centroid[0], i.top + i.measures.centroid[1]) for i in items])
    x, y = shares @ centroids
    variances = ((centroids - (x, y)) ** 2).sum(axis=1) + [item.measures.variance for item in items]
    return x - scene.middle[0], y - scene.middle[1], max(0, shares @ variances) ** 0.5


def ink_centroid(scenes: Sequence[Scene]) -> Array:
    x, y, _ = np.array([_moments(scene) for scene in scenes]).T
    return np.column_stack([x, y, abs(x), abs(y), np.hypot(x, y)]).round(4)


def ink_spread(scenes: Sequence[Scene]) -> Array:
    return np.array([_moments(scene)[2:] for scene in scenes]).round(4)


def blob_count(scenes: Sequence[Scene]) -> Array:
    counts = np.array([[sum(i.measures.blobs for i in part) for part in scene.parts] for scene in scenes])
    return np.column_stack([counts, counts.sum(axis=1)])


def sharing(scenes: Sequence[Scene], groups: Groups) -> tuple[Array, Array]:
    """For each two groups: whether they hold the very same objects, and how many objects they share."""
    held = [[{objects[k].key for k in group} for group in groups] for s in scenes if (objects := s.objects)]
    pairs = [list(combinations(row, 2)) for row in held]
    same = [[a == b for a, b in row] for row in pairs]
    return np.array(same, int), np.array([[len(a & b) for a, b in row] for row in pairs], int)


def recurrences(scenes: Sequence[Scene]) -> Array:
    """For each image of each trial: in how many of the trial's images its objects occur, in order."""
    rows = []
    for scene in scenes:
        images = [[item.key for item in image.objects or ()] for image in scene.images]
        rows += [sorted(sum(key in other for other in images) for key in image) for image in images]
    return np.array(rows)


def overall_colour(scenes: Sequence[Scene]) -> Array:
    """The background and the range of colours in each part, for trials whose objects are not known."""
    rows = []
    for scene in scenes:
        parts = [np.array([item.measures.colour for item in part] or [(0, 0, 0)]) for part in scene.parts]
        extremes = [extreme(part, axis=0) for part in parts for extreme in (np.min, np.max)]
        rows.append(np.concatenate([scene.background, *extremes]))
    return np.array(rows)


class ObjectFeatures:
    """Features of each object in many images, ordered as a viewer could: by panel, then by position."""

    def __init__(self, stimuli: AuditedTrials, scenes: Sequence[Scene], *, shuffled: bool = False) -> None:
        """With `shuffled`, the order within a panel is random, so that it says nothing of position."""
        self._design, rng = stimuli.structure, np.random.default_rng(0)
        self.groups = [panel.members for panel in stimuli.structure.panels]
        self._items: list[list[InkRegion]] = []
        self._identities: list[list[Hashable]] = []
        roles = []
        for scene in scenes:
            assert scene.objects is not None
            order = list(range(len(scene.objects)))
            if not stimuli.in_sequence:
                keys: Any = rng.random(len(order)) if shuffled else [item.centre for item in scene.objects]
                for group in self.groups:
                    for place, index in zip(group, sorted(group, key=keys.__getitem__), strict=True):
                        order[place] = index
            self._items.append([scene.objects[index] for index in order])
            identities = scene.identities or pattern(item.key for item in scene.objects)
            roles.append([identities[index] for index in order])
            self._identities.append([*roles[-1]] if scene.identities else [i.key for i in self._items[-1]])
        self.roles = np.array(roles)
        """Each object's identity, which says which objects are copies. No observer is given this."""
        self._background = np.array([scene.background for scene in scenes])
        self._ink = self._table(lambda item: (item.measures.ink, item.measures.weight))
        self._box = self._table(lambda item: (item.measures.width, item.measures.height))
        self._colour = self._table(lambda item: item.measures.colour)
        self._keys = np.array([pattern(item.key for item in row) for row in self._items])[..., None]
        blobs = self._table(lambda item: (item.measures.blobs,))
        form = self._table(lambda item: item.measures.form)
        self.looks = np.concatenate([self._ink, self._box, self._colour, blobs, form], axis=2)
        """Every measure of each object but its position, as (image, object, measure)."""

    def _table(self, value: Callable[[InkRegion], Any]) -> Array:
        return np.array([[value(item) for item in row] for row in self._items], np.float32)

    def equal_ink(self) -> Array:
        count, weight = self._ink[..., :1], self._ink[..., 1:]
        return np.hstack([_compare(v, self.groups) for v in (count, np.log1p(count), np.log1p(weight))])

    def equal_boxes(self) -> Array:
        box = self._box
        # Sorted sides survive a quarter turn, the diagonal a small one, and the ratio a change of scale.
        ratio = np.log(box[..., :1] / box[..., 1:])
        views = box, np.log(box), np.sort(box, axis=2), np.hypot(box[..., :1], box[..., 1:]), ratio
        return np.hstack([_compare(view, self.groups) for view in views])

    def pixel_match(self) -> Array:
        kinds = [[len(set(row)) for row in self._keys[:, group, 0].tolist()] for group in self.groups]
        return np.column_stack([_compare(self._keys, self.groups, most=1), *kinds])

    def colour(self) -> Array:
        own = pooled(self._colour, self.groups)
        return np.hstack([self._background, own, _compare(self._colour, self.groups)])

    def positions(self) -> Array:
        # Only the middles of boxes. Given centroids too, an observer could infer shape from the difference.
        centres = self._table(lambda item: item.centre)
        offsets = centres.copy()
        for group in self.groups:
            offsets[:, group] -= centres[:, group].mean(axis=(0, 1)).round()
        views = centres, offsets, offsets[..., :1], offsets[..., 1:]
        return np.hstack([pooled(centres, self.groups), *(_compare(view, self.groups) for view in views)])

    def copies(self, visible: Sequence[int]) -> Array:
        """Return which of the visible objects are copies, and nothing about their appearance."""
        size = max(1, self._design.n_choices)
        trials = (self._identities[k : k + size] for k in range(0, len(self._identities), size))
        return np.array([row for images in trials for row in self._design.signatures(images, visible)])

    def without(self, hidden: Sequence[int]) -> Array:
        """Return every feature but position, for the objects that remain when `hidden` are removed."""
        groups = [group for group in self.groups if group[0] not in hidden]
        compared = [_compare(values, groups) for values in (self._ink[..., :1], self._box, self._colour)]
        signed = [
            self.looks[:, a].mean(axis=1) - self.looks[:, b].mean(axis=1)
            for a, b in combinations(groups if len(groups) <= 3 else [], 2)
        ]
        copies = _compare(self._keys, groups, most=1)
        return np.hstack([pooled(self.looks, groups), *compared, *signed, copies])


def pooled(values: Array, groups: Groups) -> Array:
    """Return each group's minimum, maximum and mean, and each member's values if there are few."""
    columns = []
    for group in groups:
        members = values[:, group]
        if len(group) > 1:
            columns += [members.min(axis=1), members.max(axis=1)]
        if len(group) > 2:
            columns.append(members.mean(axis=1))
        if len(group) == 1 or len(group) * values.shape[2] <= 8 * _FEW:
            columns.append(members.reshape(len(values), -1))
    return np.hstack(columns)


def _compare(values: Array, groups: Groups, most: float = np.inf) -> Array:
    """Return the distances between objects' values, and the differences between those distances."""

    def distances(index: int, others: Sequence[int]) -> Array:
        between = np.linalg.norm(values[:, others] - values[:, [index]], axis=2)
        return np.minimum(between, most)

    within, between, columns = [], [], [np.zeros(len(values))]
    for group in (group for group in groups if len(group) > 1):
        rows = [distances(index, [other for other in group if other != index]) for index in group]
        within.append(np.max([row.max(axis=1) for row in rows], axis=0))
        if len(group) > 2:
            nearest = np.column_stack([row.min(axis=1) for row in rows])
            columns += [*np.sort(nearest, axis=1).T, *(nearest.T if len(group) <= _FEW else ())]
    for first, second in combinations(groups, 2):
        between.append(np.min([distances(index, second).min(axis=1) for index in first], axis=0))
    # Decision trees learn "both or neither" poorly, and a second-order task such as RMTS is exactly that.
    if len(within) <= _FEW:
        for a, b in combinations(within, 2):
            columns += [np.minimum(a, b), np.maximum(a, b), np.abs(a - b) / (a + b + 1e-6)]
        if len(within) > 2:
            columns += [a - b for a, b in combinations(within, 2)]
    if len(within) < len(groups) and len(between) <= _FEW:
        columns += [a - b for a, b in combinations(between, 2)]
    return np.column_stack([*columns, *within, *between]).round(5)
