"""The layout of a task: its canvas, and the regions where its objects may go, in pixels."""

import math
import re
from dataclasses import dataclass, replace

from cogrel._presentation import Presentation
from cogrel._support.errors import suggest
from cogrel.specs.library import Document
from cogrel.specs.source import Location
from cogrel.specs.task import MAX_CANVAS, MAX_OBJECTS, ODD, REST, Slot, TaskSpec
from cogrel.stimuli.rendering.camera import ASPECT
from cogrel.stimuli.rendering.sprite import Canvas

Box = tuple[int, int, int, int]
"""Left, top, right and bottom edges, in pixels."""
_FLOOR_ZOOM = 2


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where one object may go."""

    name: str
    group: str
    location: Location
    regions: tuple[Box, ...]
    """Its ink stays within one of these. In a grid, each member takes a different one."""
    anchors: Box | None
    """The lowest and highest positions of its anchor, if the task gives one."""
    members: tuple[int, ...]
    """The indices of all the places of its group."""
    may_be_absent: bool
    """Whether its group's count can be too low to include it."""


class Layout:
    """The canvas of a task, and the place of each of its objects."""

    def __init__(self, document: Document[TaskSpec]) -> None:
        self._spec = spec = document.spec
        width, height = spec.canvas
        zoom = (spec.resolution or width) / width
        shown_height = width * ASPECT if spec.camera else height
        if not 1 <= round(shown_height * zoom) <= MAX_CANVAS:
            raise document.at("resolution").error(f"The image's height must be 1 to {MAX_CANVAS:,} pixels.")
        self.canvas = Canvas(
            width=round(width * zoom),
            height=round(shown_height * zoom),
            zoom=zoom,
            antialias=spec.antialias or bool(spec.camera),
            background=spec.background,
        )
        self.floor = self.canvas
        """Where objects are placed: the image or, with a camera, a floor plan of fixed resolution."""
        if spec.camera:
            self.floor = Canvas(
                width=width * _FLOOR_ZOOM,
                height=height * _FLOOR_ZOOM,
                zoom=_FLOOR_ZOOM,
                antialias=False,
                background=spec.background,
                is_floor=True,
            )
        self.gap, self.nesting = math.ceil(spec.gap * self.floor.zoom), spec.nesting
        self.places: list[Place] = []
        self.members: dict[str, list[int]] = {}
        """The indices in `places` that each object's or group's name stands for."""
        for name, slot in spec.objects.items():
            self._add(name, slot, document)
        self.choices = [self.find(name, document.at("choices", k)) for k, name in enumerate(spec.choices)]
        """The objects of each choice, the right one first. Each choice has an image of its own."""
        self.odd_image = bool(spec.odd_image)
        """Whether the choices are images of which one is odd. Then `members` are those of the odd image."""
        if spec.odd_image:
            self._repeat(spec.odd_image, document.at("odd_image"))
        self.candidates = self.choices if spec.odd_image else self._odd_objects(document)
        """The objects of each image, object or group that could be the odd one."""
        chosen = [index for choice in self.choices for index in choice]
        if len(set(chosen)) < len(chosen) or len(set(map(len, self.choices))) > 1:
            raise document.at("choices").error(
                "The choices must have equally many objects, and share none. Name each once."
            )
        self.given = [index for index in range(len(self.places)) if index not in chosen]
        """The objects that are in every image."""
        self._image_of = {index: image for image, choice in enumerate(self.choices) for index in choice}
        self.counts_vary = any(place.may_be_absent for place in self.places)

    def _repeat(self, n_images: int, location: Location) -> None:
        """Give every image all of the task's objects."""
        first, n = self.places, len(self.places)
        if n * n_images > MAX_OBJECTS:
            raise location.error(
                f"A task may have at most {MAX_OBJECTS} objects in all its images. Use fewer."
            )
        self.choices = [list(range(image * n, image * n + n)) for image in range(n_images)]
        self.places = [
            replace(
                place,
                name=f"{REST}.{image}.{place.name}" if image else f"{ODD}.{place.name}",
                members=tuple(image * n + index for index in place.members),
            )
            for image in range(n_images)
            for place in first
        ]

    def _odd_objects(self, document: Document[TaskSpec]) -> list[list[int]]:
        location = document.at("odd_object")
        names = self._spec.answer_names if self._spec.odd_object else ()
        found = [self.find(name, location) for name in names]
        named = [index for members in found for index in members]
        if len(set(named)) < len(named):
            raise location.error("'odd_object' names an object twice. Name each once.")
        # Of a group whose members are the answers, the last is the first to be absent.
        last = self.places[named[0]].members[-1:] if len(self._spec.odd_object) == 1 else ()
        if any(self.places[index].may_be_absent for index in (*last, *(each[0] for each in found))):
            raise location.error("Each answer must be in every trial. Give this group a fixed `count`.")
        return found

    def meet(self, first: int, second: int) -> bool:
        """Tell whether two objects ever appear in the same image."""
        one, other = self._image_of.get(first), self._image_of.get(second)
        return one is None or other is None or one == other

    def n_images(self, presentation: Presentation) -> int:
        return len(self.places) if presentation.endswith("objects") else len(self.choices) or 1

    def find(self, name: str, location: Location) -> list[int]:
        """Return the indices of an object, of a group, or of some members of one, such as `items.1-4`."""
        if name in self.members:
            return self.members[name]
        if (span := re.fullmatch(r"(.+)\.(\d+)-(\d+)", name)) and span[1] in self.members:
            members, first, last = self.members[span[1]], int(span[2]), int(span[3])
            if 1 <= first <= last <= len(members):
                return members[first - 1 : last]
        raise location.error(f"There is no object '{name}'. {suggest(name, self.members)}")

    def _add(self, group: str, slot: Slot, document: Document[TaskSpec]) -> None:
        location, (width, height) = document.at("objects", group), self._spec.canvas
        x, y, w, h = slot.region or (0, 0, width, height)
        (at_x, at_y), (step_x, step_y) = slot.at or (0, 0), slot.step or (0, 0)
        spots = [(at_x + k * step_x, at_y + k * step_y) for k in range(max(slot.counts))]
        if x + w > width or y + h > height or not all(0 <= u <= width and 0 <= v <= height for u, v in spots):
            raise document.at("objects", group, "region", "at").error(
                f"'{group}' reaches outside the {width} x {height} canvas. "
                "A region is [x, y, width, height], and `at` is [x, y]."
            )
        columns, rows = slot.grid or (1, 1)
        w, h, margin = w / columns, h / rows, self._spec.margin
        corners = [(x + column * w, y + row * h) for row in range(rows) for column in range(columns)]
        regions = tuple(self._box(x + margin, y + margin, x + w - margin, y + h - margin) for x, y in corners)
        dx, dy = slot.jitter or (0, 0)
        names = [group] if slot.count is None else [f"{group}.{k}" for k in range(1, len(spots) + 1)]
        if clash := self.members.keys() & {group, *names}:
            raise location.error(f"Two objects are named '{clash.pop()}'. Rename one.")
        if len(self.places) + len(names) > MAX_OBJECTS:
            raise location.error(f"A task may have at most {MAX_OBJECTS} objects. Use fewer.")
        self.members[group] = list(range(len(self.places), len(self.places) + len(names)))
        members, fewest = tuple(self.members[group]), min(slot.counts)
        for k, (name, (u, v)) in enumerate(zip(names, spots, strict=True)):
            anchors = self._box(u - dx, v - dy, u + dx, v + dy) if slot.at else None
            self.members[name] = [len(self.places)]
            self.places.append(
                Place(
                    name=name,
                    group=group,
                    location=location,
                    regions=regions,
                    anchors=anchors,
                    members=members,
                    may_be_absent=k >= fewest,
                )
            )

    def _box(self, left: float, top: float, right: float, bottom: float) -> Box:
        zoom = self.floor.zoom
        return round(left * zoom), round(top * zoom), round(right * zoom), round(bottom * zoom)
