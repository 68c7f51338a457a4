"""Writing trials to a folder, as image files and tables."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from cogrel import __version__
from cogrel._presentation import Presentation
from cogrel._support.console import progress
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, read_record, remove_partials, write_json
from cogrel._support.locks import sole_writer
from cogrel.stimuli.rendering.path_tracing import mitsuba
from cogrel.stimuli.scenes.camera_scenes import RenderedTrial
from cogrel.stimuli.storage.parallel import announce_rendering, map_trials
from cogrel.stimuli.storage.vector import draw_scene, page
from cogrel.stimuli.stream import GENERATOR_VERSION, TrialStream
from cogrel.stimuli.trial import SceneObject, Trial

MANIFEST, TRIALS, OBJECTS = "stimuli.json", "trials.csv", "objects.csv"
FORMAT, FORMAT_VERSION = "cogrel-stimuli", 1
ImageFormat = Literal["png", "svg", "pdf"]

_TRIAL_COLUMNS = ["trial", "file", "role", "index", "label", "answer", "id", "case"]
_OBJECT_COLUMNS = ["trial", "index", "object", "identity", "x", "y", "left", "top", "right", "bottom"]
_OBJECT_COLUMNS += ["parameters", "mask", "image"]
_Rows = list[tuple[Any, ...]]


@dataclass(frozen=True, kw_only=True)
class Exporter:
    """Writes one trial's files, and returns its rows of the two tables."""

    folder: Path
    format: ImageFormat
    presentation: Presentation
    masks: bool

    def __call__(self, trial: Trial) -> tuple[_Rows, _Rows]:
        stem, views = f"{trial.index:06d}", trial._views(self.presentation)
        role = "object" if self.presentation.endswith("objects") else "choice" if len(views) > 1 else "scene"
        names = [stem] if role == "scene" else [f"{stem}-{index}" for index in range(len(views))]
        files = [f"images/{name}.{self.format}" for name in names]
        rendered = isinstance(trial, RenderedTrial)
        if self.format == "png" and not rendered:
            for file, pixels in zip(files, trial.images(self.presentation), strict=True):
                Image.fromarray(pixels).save(self.folder / file, compress_level=3)
        else:
            for index, file in enumerate(files):
                if not (rendered and (self.folder / file).is_file()):
                    self._write_whole(trial, index, self.folder / file)
        images = [
            (trial.index, file, role, k, trial.label, trial.answer, trial.id, trial.case)
            for k, file in enumerate(files)
        ]
        objects: _Rows = []
        for image, scene in enumerate(views if role == "choice" else [trial.objects]):
            name = names[image] if role == "choice" else stem
            for k, item in enumerate(scene):
                mask = self._write_mask(item, f"masks/{name}-{k}.png")
                place, parameters = (*item.position, *item.box), _describe(item)
                objects.append((trial.index, k, item.name, item.identity, *place, parameters, mask, image))
        return images, objects

    def _write_whole(self, trial: Trial, index: int, path: Path) -> None:
        """Write an image atomically, so that an interrupted export can keep the files that it finished."""
        if self.format == "png":
            with atomic(path) as partial:
                Image.fromarray(trial._image(index, self.presentation)).save(partial, compress_level=3)
        else:
            with page(path, trial._canvas.width, trial._canvas.height) as context:
                draw_scene(context, trial, index)

    def _write_mask(self, item: SceneObject, file: str) -> str:
        if not self.masks:
            return ""
        Image.fromarray(item.mask * np.uint8(255)).save(self.folder / file)
        return file


def _describe(item: SceneObject) -> str:
    # The parameters have a task's scale and rotation already, under "pose".
    own = {key: value for key, value in item.attributes.items() if key not in ("scale", "rotation")}
    values = item.parameters | ({"attributes": own} if own else {})
    return json.dumps(values, ensure_ascii=False, default=lambda v: v.name if isinstance(v, Path) else str(v))


def export(stream: TrialStream, n: int, exporter: Exporter, workers: int | None) -> None:
    """Write the first `n` trials. `trials.csv` is written last, so a folder that has it is complete."""
    folder = exporter.folder
    if exporter.presentation != "scene" and (exporter.format != "png" or exporter.masks):
        raise CogrelError("Masks, SVG and PDF show whole scenes. Ask for them without a presentation.")
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "cogrel_version": __version__,
        "generator_version": GENERATOR_VERSION,
        "key": stream.key,
        "task": stream.task.name,
        "family": stream.family.name,
        "split": stream.split,
        "seed": stream.seed,
        "n": n,
        "answers": list(stream.answers),
        "files": {"format": exporter.format, "presentation": exporter.presentation, "masks": exporter.masks},
        "specs": {"task": stream.task.resolved(), "family": stream.family.resolved()},
    }
    # A spec that cannot be built should fail before anything is written.
    list(stream.trials(range(len(stream.answers))))
    if stream.seconds_an_image:
        mitsuba()
    with sole_writer(folder, MANIFEST, "generated stimuli") as begun:
        old = read_record(folder / MANIFEST, FORMAT, FORMAT_VERSION) if begun else manifest
        if any(old[key] != manifest[key] for key in ("key", "files", "answers")) or old["n"] > n:
            raise CogrelError(
                f"{folder}: holds other stimuli ({old['n']:,} {old['split']} trials of {old['task']}, "
                f"{old['family']}, seed {old['seed']}), which would be lost. Choose a new folder."
            )
        write_json(folder / MANIFEST, manifest)
        _write_trials(stream, n, exporter, workers)


def _write_trials(stream: TrialStream, n: int, exporter: Exporter, workers: int | None) -> None:
    import pandas as pd

    from cogrel._support.tables import write_table

    folder = exporter.folder
    for name in ("images", "masks") if exporter.masks else ("images",):
        (folder / name).mkdir(exist_ok=True)
    remove_partials(folder / "images")
    if stream.seconds_an_image:
        done = sum(1 for _ in (folder / "images").iterdir())
        announce_rendering(stream, n * stream.layout.n_images(exporter.presentation) - done, workers)
    images: _Rows = []
    objects: _Rows = []
    with progress(f"Writing {folder}", n) as advance:
        for image_rows, object_rows in map_trials(exporter, stream, range(n), workers):
            images += image_rows
            objects += object_rows
            advance(1)
    object_table = pd.DataFrame(objects, columns=_OBJECT_COLUMNS)
    trial_table = pd.DataFrame(images, columns=_TRIAL_COLUMNS)
    write_table(object_table.drop(columns=[] if object_table["image"].any() else "image"), folder / OBJECTS)
    write_table(trial_table.drop(columns=[] if trial_table["case"].any() else "case"), folder / TRIALS)
