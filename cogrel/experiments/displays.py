"""How a trial looks on the page: its images, and where to touch for each answer."""

import base64
import io
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

from PIL import Image

from cogrel.experiments.design import Procedure, ShownTrial
from cogrel.stimuli.rendering.cairo import cairo
from cogrel.stimuli.storage.vector import draw_scene
from cogrel.stimuli.stream import TrialStream

NO_ANSWER = -1


def response_kind(stream: TrialStream) -> str:
    """Say what is touched: one of several "images", one of the scene's "objects", or one of the "buttons"."""
    if stream.image_per_choice:
        return "images"
    return "objects" if all(answer in stream.layout.members for answer in stream.answers) else "buttons"


def button_orders(tasks: Iterable[Sequence[str]]) -> dict[tuple[str, ...], list[int]]:
    """Order each task's labels from left to right, so that an answer keeps its place from task to task."""
    waiting = list(dict.fromkeys(map(tuple, tasks)))
    places: dict[tuple[int, str], int] = {}
    orders = {}
    while waiting:
        # A task that shares answers with the placed ones goes first, before another can take their places.
        answers = max(waiting, key=lambda own: sum((len(own), name) in places for name in own))
        waiting.remove(answers)
        n, settled = len(answers), dict[int, int]()
        for label, name in enumerate(answers):
            if (n, name) in places:
                settled.setdefault(places[n, name], label)
        rest = (label for label in range(n) if label not in settled.values())
        orders[answers] = [settled[place] if place in settled else next(rest) for place in range(n)]
        for place, label in enumerate(orders[answers]):
            places.setdefault((n, answers[label]), place)
    return orders


def display(item: ShownTrial, procedure: Procedure, buttons: list[int] | None) -> dict[str, Any]:
    """Describe what all trials of a task share. Boxes are left, top, right and bottom, from 0 to 1."""
    stream, regions = item.stream, _regions(item)
    groups = [name for name in regions if len(stream.layout.members[name]) > 1]
    return {
        "task": stream.task.name,
        "kind": response_kind(stream),
        "answers": list(stream.answers),
        "buttons": buttons,
        # A picture of a matching pair would mislead where "same" is said of relations between groups.
        "one_group": len(stream.task.spec.objects) == 1,
        "aspect": stream.canvas.width / stream.canvas.height,
        "pixelated": procedure.format == "png" and not stream.canvas.antialias,
        # Networks learn over thousands of trials which objects belong together. People have to be shown.
        "frames": list(regions.values()) if procedure.frames and groups else [],
    }


def trial_record(item: ShownTrial, procedure: Procedure, *, with_label: bool) -> dict[str, Any]:
    record: dict[str, Any] = {"id": item.trial.id, "task": item.task}
    is_vector = procedure.format == "svg" and not item.stream.task.spec.camera
    record["images"] = _svg(item) if is_vector else _png(item)
    if response_kind(item.stream) == "objects":
        record["targets"] = _targets(item)
    return record | ({"label": item.trial.label} if with_label else {})


def _regions(item: ShownTrial) -> dict[str, list[float]]:
    """Return the region of each object or group, if there are several and they lie apart."""
    if item.stream.task.spec.camera:
        return {}
    slots = item.stream.task.spec.objects
    boxes = {
        name: _scaled(item, (x, y, x + width, y + height))
        for name, slot in slots.items()
        for x, y, width, height in ([slot.region] if slot.region else [])
    }
    overlap = any(
        a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
        for a, b in combinations(boxes.values(), 2)
    )
    return boxes if len(boxes) == len(slots) > 1 and not overlap else {}


def _targets(item: ShownTrial) -> list[list[float]]:
    """Return each answer's boxes after its label. Other objects are listed too, as giving no answer."""
    stream, regions = item.stream, _regions(item)
    labels = {name: label for label, name in enumerate(stream.answers)}
    if labels.keys() <= regions.keys():
        return [[labels.get(name, NO_ANSWER), *box] for name, box in regions.items()]
    places, members = stream.layout.places, stream.layout.members
    owners = {places[index].name: label for name, label in labels.items() for index in members[name]}
    return [[owners.get(own.name, NO_ANSWER), *_scaled(item, own.box)] for own in item.trial.objects]


def _scaled(item: ShownTrial, box: tuple[float, ...]) -> list[float]:
    return [round(edge / side, 4) for edge, side in zip(box, item.box_units * 2, strict=True)]


def _svg(item: ShownTrial) -> list[str]:
    library, canvas, uris = cairo(), item.stream.canvas, []
    for image in range(len(item.trial.scenes)):
        surface = library.SVGSurface(file := io.BytesIO(), canvas.width, canvas.height)
        draw_scene(library.Context(surface), item.trial, image)
        surface.finish()
        uris.append(_uri("svg+xml", file))
    return uris


def _png(item: ShownTrial) -> list[str]:
    uris = []
    for pixels in item.trial.images():
        Image.fromarray(pixels).save(file := io.BytesIO(), "png")
        uris.append(_uri("png", file))
    return uris


def _uri(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
