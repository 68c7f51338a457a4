"""Reading a folder of images, labelled by a `trials.csv`, an annotations file or a subfolder per answer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cogrel._support.columns import find_column, require_column, where
from cogrel._support.console import say
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import digest, file_digest, read_record
from cogrel._support.tables import read_table
from cogrel.stimuli.rendering.sprite import Canvas
from cogrel.stimuli.shapes.pictures import PICTURE_SUFFIXES, files_in, read_on
from cogrel.stimuli.storage.cache import cached
from cogrel.stimuli.storage.export import FORMAT, FORMAT_VERSION, MANIFEST, TRIALS
from cogrel.stimuli.storage.packed import PackedTrials, compress

_ANNOTATIONS = "_annotations.csv"


@dataclass(frozen=True)
class _FolderTrial:
    id: str
    labels: tuple[str, ...]
    """Its answer as written in the folder: a number, a name, or both."""
    origin: str
    files: list[Path] = field(default_factory=list)


class ImageFolder:
    """The trials in a folder, before their labels are matched to a task's answers."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise CogrelError(f"{folder}: is not a folder. Check the path.")
        self.path = folder
        self.manifest = (
            read_record(folder / MANIFEST, FORMAT, FORMAT_VERSION) if (folder / MANIFEST).exists() else {}
        )
        self.presentation = self.manifest.get("files", {}).get("presentation", "scene")
        beside = folder.resolve().with_name(folder.resolve().name + _ANNOTATIONS)
        if (folder / TRIALS).is_file():
            self.items = _from_trials_table(folder)
        elif self.manifest:
            raise CogrelError(f"{folder}: has no {TRIALS}, so it is unfinished. Run `cogrel generate` again.")
        elif (folder / f"test{_ANNOTATIONS}").is_file():
            self.items = _from_annotations(folder / f"test{_ANNOTATIONS}", folder / "test")
        elif beside.is_file():
            self.items = _from_annotations(beside, folder)
        else:
            self.items = _from_subfolders(folder)
        if not self.items:
            raise CogrelError(
                f"{folder}: holds no labelled images. Give it a {TRIALS}, a test{_ANNOTATIONS} beside test/, "
                "or one subfolder of images for each answer."
            )

    @cached_property
    def content(self) -> str:
        return digest([[item.id, [file_digest(file) for file in item.files]] for item in self.items])

    def labels(self, task: str, answers: Sequence[str]) -> list[int]:
        """Match each trial's label to a task's answers. Where there is any doubt, this is an error."""
        known = {str(k): k for k in range(len(answers))} | {f"{k}.0": k for k in range(len(answers))}
        known |= {answer.casefold(): k for k, answer in enumerate(answers)}
        key = ", ".join(f"{k} = {answer}" for k, answer in enumerate(answers))
        labels = []
        for item in self.items:
            for written in item.labels:
                if written.casefold() not in known:
                    raise CogrelError(
                        f"{item.origin}: '{written}' is not an answer of the task {task} ({key}). "
                        f"{suggest(written, answers)} If the images are of another task, name it with --task."
                    )
            meant = {known[written.casefold()] for written in item.labels}
            if len(meant) > 1:
                raise CogrelError(
                    f"{item.origin}: has the label {item.labels[0]} and the answer '{item.labels[1]}', "
                    f"but in the task {task}, {key}. Correct the row, or name the right task with --task."
                )
            labels.append(meant.pop())
        if all(written[0].isdigit() for item in self.items for written in item.labels):
            say(f"{self.path}: its labels are read as {key}. Check that this is what its authors meant.")
        label, count = Counter(labels).most_common(1)[0]
        if (share := count / len(labels)) > 1 / len(answers) + max(0.02, 1 / len(labels)):
            say(f"{self.path}: is unbalanced. Always answering '{answers[label]}' scores {share:.0%}.")
        return labels

    def packed(self, labels: Sequence[int], canvas: Canvas, key: str) -> PackedTrials:
        """Return the trials at the canvas's size, decoding them only once."""

        def make(indices: range) -> Iterator[tuple[int, bytes]]:
            resized: list[Path] = []
            for index in indices:
                images = [_read(file, canvas, resized) for file in self.items[index].files]
                yield labels[index], compress(np.stack(images))
            if resized:
                say(f"{self.path}: {len(resized)} image(s) were resized to {canvas.width} x {canvas.height}.")

        shape = (len(self.items[0].files), canvas.height, canvas.width, 3)
        return cached(f"{key[:32]}-folder", len(self.items), shape, make, f"Reading {self.path}")


def _read(file: Path, canvas: Canvas, resized: list[Path]) -> NDArray[np.uint8]:
    image = read_on(canvas.background, file)
    if image.size != (canvas.width, canvas.height):
        resized.append(file)
        image = image.resize((canvas.width, canvas.height), Image.Resampling.LANCZOS)
    return np.asarray(image)


def _image_file(folder: Path, name: str, origin: str) -> Path:
    path = folder / name.replace("\\", "/")
    for candidate in (path, *(Path(f"{path}{suffix}") for suffix in PICTURE_SUFFIXES)):
        if candidate.is_file():
            if candidate.suffix.lower() not in PICTURE_SUFFIXES:
                raise CogrelError(f"{origin}: {name} is not a raster image. Use PNG files.")
            return candidate
    raise CogrelError(f"{origin}: there is no image {path}. Correct the name, or remove the row.")


def _from_trials_table(folder: Path) -> list[_FolderTrial]:
    table = read_table(folder / TRIALS)
    file = require_column(table, "file")
    trial, index, named, label, answer = (
        find_column(table, n) for n in ("trial", "index", "id", "label", "answer")
    )
    label_columns = [column for column in (label, answer) if column] or [require_column(table, "label")]
    rows = list(zip(table.index, table.to_dict("records"), strict=True))
    if index:
        rows.sort(key=lambda pair: (len(pair[1][index]), pair[1][index]))
    items: dict[str, _FolderTrial] = {}
    for line, row in rows:
        origin, labels = where(table, line), tuple(row[column] for column in label_columns if row[column])
        if not labels:
            raise CogrelError(f"{origin}: has no label. Add one, or remove the row.")
        name = row[named or file] or row[file]
        item = items.setdefault(row[trial or file], _FolderTrial(name, labels, origin))
        item.files.append(_image_file(folder, row[file], origin))
        if item.labels != labels or len(set(item.files)) < len(item.files):
            raise CogrelError(f"{origin}: repeats or contradicts {item.origin}. Correct one of them.")
    for item in items.values():
        if len(item.files) != len((first := next(iter(items.values()))).files):
            raise CogrelError(f"{item.origin}: this trial has another number of images than {first.origin}.")
    return list(items.values())


def _from_annotations(path: Path, images: Path) -> list[_FolderTrial]:
    table = read_table(path)
    names = find_column(table, "ID")
    if names is None or names == table.columns[-1]:
        raise CogrelError(
            f"{path}: needs a first column `ID` of file names, and the label in its last column."
        )
    items: dict[Path, _FolderTrial] = {}
    for line, name, label in zip(table.index, table[names], table[table.columns[-1]], strict=True):
        origin = where(table, line)
        file = _image_file(images, name, origin)
        if file in items:
            raise CogrelError(f"{origin}: repeats the image of {items[file].origin}. Remove one row.")
        items[file] = _FolderTrial(name, (label,), origin, [file])
    return list(items.values())


def _from_subfolders(folder: Path) -> list[_FolderTrial]:
    files = files_in(folder, PICTURE_SUFFIXES)
    paths = [file.relative_to(folder) for file in files]
    loose = [path for path in paths if len(path.parts) == 1]
    if loose and len(loose) < len(paths):
        raise CogrelError(f"{folder / loose[0]}: has no label. Move it to its answer's subfolder, or away.")
    return [
        _FolderTrial(path.as_posix(), (path.parts[0].strip(),), str(folder / path.parts[0]), [file])
        for path, file in zip(paths, files, strict=True)
        if not loose
    ]
