"""Reading the trials to audit from a folder of images, with or without masks.

Objects come from the masks of `generate --masks`, from one image for each object, or else from blobs of ink
on a plain background, which are assigned to the task's places and joined by nearness. Without masks, the
audit does less in these cases, and says so:

- If an object has several blobs, that trial's label and contact are not checked.
- If objects are told apart in under 80% of the trials, only the observers of whole images run.
- If the task has a camera, no objects are found. Even with masks, only balance and repeats are checked.
- If most copies are inexact, as in JPEG files, the only check of sameness is that no foil is an exact copy.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cogrel._support.columns import find_column, require_column, where
from cogrel._support.console import progress, say
from cogrel._support.errors import CogrelError
from cogrel._support.tables import read_table
from cogrel.audits.measures import are_near_copies, fingerprint
from cogrel.audits.scenes import (
    AuditedTrials,
    InkRegion,
    Measurer,
    Scene,
    Seen,
    masked_scene,
    of_images,
    reaches_border,
)
from cogrel.audits.segmentation import background_of, ink_of, segment
from cogrel.audits.structure import TaskStructure, pattern
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Reference, load, load_stored
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.shapes.image_files import image_file, read_on, read_picture
from cogrel.stimuli.storage.export import MANIFEST, OBJECTS
from cogrel.stimuli.storage.folder import ImageFolder, same_trials

_SPREAD = 0.06
_Truth = list[tuple[int, Path | None]]
"""The identity and the mask of each object of a trial, or of each image of its choices in turn."""


def read_folder(path: Path, task: Reference | None, n: int | None) -> tuple[AuditedTrials, Seen | None]:
    """Read up to `n` trials, and as many of the training split if there is one beside them."""
    folder = ImageFolder(path)
    specs = folder.manifest.get("specs", {})
    if task is not None:
        document = load(TaskSpec, task)
    elif specs:
        document = load_stored(TaskSpec, folder.manifest["task"], specs["task"], path / MANIFEST)
    else:
        raise CogrelError(
            f"{path}: does not say which task it shows. Name it, as in `cogrel audit sd --folder`."
        )
    structure = TaskStructure(document)
    family = load_stored(FamilySpec, "", specs["family"], path / MANIFEST).spec if specs else None
    labels, n = folder.written_labels(structure.name, structure.answers), n or structure.default_trials
    say(folder.summary)
    if len(labels) > n:
        say(f"{path}: auditing a random {n:,} of its {len(labels):,} trials. Raise -n to read more.")
    scenes = _scenes(folder, labels, structure, n)
    sets = [(folder, scenes)]
    if training := _training(folder):
        sets.append((training, _scenes(training, [0] * len(training.items), structure, n)))
    _share_keys(sets)
    stimuli = AuditedTrials(
        structure=structure,
        family=path.resolve().name,
        scenes=list(scenes.values()),
        exact_copies=not family.up_to if family else None,
        declared=tuple(family.declared_cues) if family else (),
        in_sequence=len(_shown(folder, structure)[0]) == structure.n_objects > 1,
        from_folder=True,
    )
    return stimuli, Seen(str(training.path)).add(sets[1][1].values()) if training else None


def _training(folder: ImageFolder) -> ImageFolder | None:
    here = folder.path.resolve()
    if (here / "test_annotations.csv").is_file():
        path = here / "train"
    elif here.name == "test":
        path = here.with_name("train")
    else:
        return None
    return ImageFolder(path) if path.is_dir() else None


def _share_keys(sets: Sequence[tuple[ImageFolder, dict[int, Scene]]]) -> None:
    """Give one key to the trials that show one image, even in another size or format."""
    places = [(scenes, index) for _, scenes in sets for index in scenes]
    looks = [trial for folder, scenes in sets for trial in folder.looks(list(scenes))]
    for i, j in sorted(pair for pair in same_trials(looks, looks) if pair[0] < pair[1]):
        (earlier, first), (later, index) = places[i], places[j]
        later[index] = replace(later[index], key=earlier[first].key)


def _shown(folder: ImageFolder, structure: TaskStructure) -> list[list[int]]:
    """Return which of a trial's files show each choice. A task without choices has one such list."""
    files = list(range(len(folder.items[0].files)))
    n_given, n_choices = structure.n_given, structure.n_choices
    if not n_choices:
        return [files]
    size = structure.n_objects - n_given
    if folder.presentation.endswith("objects") and len(files) == n_given + n_choices * size:
        return [files[:n_given] + files[start : start + size] for start in files[n_given::size]]
    if len(files) != n_choices:
        raise CogrelError(
            f"{folder.path}: has {len(files)} image(s) for each trial, but {structure.name} has one for each "
            f"of its {n_choices} choices. Give them one `trial` in trials.csv, or name another task."
        )
    return [[index] for index in files]


def _scenes(folder: ImageFolder, labels: Sequence[int], structure: TaskStructure, n: int) -> dict[int, Scene]:
    """Return up to `n` trials by their index."""
    truths, measurer, scenes = _truths(folder, structure), Measurer(keeps_pixels=True), {}
    chosen, shown, size = _sample(np.array(labels), n), _shown(folder, structure), structure.n_objects
    with progress(f"Reading {folder.path}", len(chosen)) as advance:
        for index in chosen:
            item, images = folder.items[index], []
            for k, files in enumerate(shown):
                truth = truths[index][k * size : (k + 1) * size] if truths else None
                scene = _scene([item.files[file] for file in files], truth, structure, measurer)
                images.append(replace(_compared(scene), id=item.id, label=labels[index]))
            scenes[index] = of_images(images)
            advance(1)
    return scenes


def _compared(scene: Scene) -> Scene:
    """Record which objects are near-copies, and drop their pixels, which would fill the memory."""
    objects = [item._replace(contrast=None) for item in scene.objects or ()]
    distinct = {item.key: item for item in scene.objects or ()}
    first: dict[bytes, bytes] = {}
    for key, own in distinct.items():
        first[key] = next((first[other] for other in first if _look_alike(distinct[other], own)), key)
    return replace(
        scene,
        parts=[[item._replace(contrast=None) for item in part] for part in scene.parts],
        objects=objects or None,
        near_copies=pattern(first[item.key] for item in objects),
    )


def _look_alike(a: InkRegion, b: InkRegion) -> bool:
    assert a.contrast is not None and b.contrast is not None
    # Comparing how their ink is spread is quick, and rules out most pairs.
    return np.abs(a.measures.form - b.measures.form).max() < _SPREAD and are_near_copies(
        a.contrast, b.contrast
    )


def _sample(labels: NDArray[np.int64], n: int) -> list[int]:
    """Choose at most `n` trials at random, keeping the share of each label."""
    by_label = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    size = min(n, len(labels))
    return sorted(by_label[np.arange(size) * len(labels) // size].tolist())


def _truths(folder: ImageFolder, structure: TaskStructure) -> list[_Truth] | None:
    """Read what `generate` recorded of each trial's objects, if that is there and fits the task."""
    if not folder.manifest or not (folder.path / OBJECTS).is_file():
        return None
    table = read_table(folder.path / OBJECTS)
    columns = [table[require_column(table, name)] for name in ("trial", "object", "identity", "mask")]
    trials: dict[str, list[tuple[str, int, Path | None]]] = {}
    for line, trial, name, identity, mask in zip(table.index, *columns, strict=True):
        if not identity.isdecimal():
            raise CogrelError(f"{where(table, line)}: '{identity}' is not an identity. Use a whole number.")
        trials.setdefault(trial, []).append((name, int(identity), folder.path / mask if mask else None))
    # An id ends in the trial's number, which still finds its objects after rows have been removed.
    found = [trials.get(item.id.rpartition("-")[2], []) for item in folder.items]
    given, count = structure.names[: structure.n_given], structure.n_objects * max(1, structure.n_choices)
    if bool(structure.n_choices) != bool(find_column(table, "image")) or any(
        len(rows) != count or [row[0] for row in rows[: structure.n_given]] != given for rows in found
    ):
        return None
    return [[row[1:] for row in rows] for rows in found]


def _mask(file: Path, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.asarray(read_picture(file))[..., 0] > 127
    if mask.shape != shape:
        raise CogrelError(
            f"{file}: is not the size of its image. Generate the folder again, or remove {OBJECTS}."
        )
    return mask


def _scene(
    files: Sequence[Path], truth: _Truth | None, structure: TaskStructure, measurer: Measurer
) -> Scene:
    images = [np.asarray(read_on(structure.canvas.background, file)) for file in files]
    backgrounds = [background_of(image) for image in images]
    inks = [
        ink_of(image, background, lossy=image_file(file).lossy)
        for image, background, file in zip(images, backgrounds, files, strict=True)
    ]
    image, background, ink = images[0], backgrounds[0], inks[0]
    mask_files = [file for _, file in truth or () if file]
    key = b"".join(fingerprint(each) for each in images)
    identities = [identity for identity, _ in truth] if truth else None
    if len(images) == 1 and len(mask_files) == structure.n_objects:
        masks = [_mask(file, ink.shape) & ink for file in mask_files]
        scene = masked_scene(image, masks, background, structure, measurer, structure.canvas.zoom)
        # Ink outside every mask still counts toward the whole image, except for a camera's lit floor.
        if not structure.has_camera and (stray := ink & ~np.any(masks, axis=0)).any():
            item = measurer(image, stray, background)
            parts = [[*scene.parts[0], item], *scene.parts[1:]]
            scene = replace(scene, parts=parts, clipped=scene.clipped or reaches_border(item, ink.shape))
        return replace(scene, key=key, identities=identities)
    guessed, touching = False, False
    if len(images) > 1:
        items = [measurer(*each) for each in zip(images, inks, backgrounds, strict=True)]
        if len(items) == structure.n_objects:
            parts, objects = [[items[i] for i in panel.members] for panel in structure.panels], items
        else:
            parts, objects = [[item] for item in items], None
    elif structure.has_camera:
        parts, objects = [[measurer(image, ink, background)]], None
    else:
        panels, guessed, touching = segment(ink, structure)
        parts = [[measurer(image, mask, background) for mask in masks] for masks in panels]
        identities, objects = None, None
        if all(len(part) == len(panel.members) for part, panel in zip(parts, structure.panels, strict=True)):
            places = [index for panel in structure.panels for index in panel.members]
            found = dict(zip(places, (item for part in parts for item in part), strict=True))
            objects = [found[index] for index in range(structure.n_objects)]
    return Scene(
        key=key,
        background=background,
        middle=(ink.shape[1] / 2, ink.shape[0] / 2),
        parts=parts,
        objects=objects,
        identities=identities,
        guessed=guessed,
        touching=touching and not structure.contacts,
        clipped=any(reaches_border(item, ink.shape) for part in parts for item in part),
    )
