"""Reading a folder of images, labelled by a `trials.csv`, an annotations file or a subfolder per answer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cogrel._support.columns import find_column, require_column, where
from cogrel._support.console import progress, say
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import digest, read_record
from cogrel._support.tables import read_table
from cogrel.specs.colour import RGB
from cogrel.stimuli.rendering.sprite import Canvas
from cogrel.stimuli.shapes.image_files import (
    PICTURE_SUFFIXES,
    ImageFile,
    Listing,
    files_in,
    image_file,
    is_picture,
    picture_formats,
    read_on,
)
from cogrel.stimuli.shapes.likeness import Look, repeats, same_proportions
from cogrel.stimuli.storage.cache import cached
from cogrel.stimuli.storage.export import FORMAT, FORMAT_VERSION, MANIFEST, OBJECTS, TRIALS
from cogrel.stimuli.storage.packed import PackedTrials, compress

_ANNOTATIONS = "_annotations.csv"
_BATCH = 4096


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
        self.path = self._images = folder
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
            self._images = folder / "test"
            self.items = _from_annotations(folder / f"test{_ANNOTATIONS}", self._images)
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
    def _files(self) -> dict[Path, ImageFile]:
        return {file: image_file(file) for item in self.items for file in item.files}

    @cached_property
    def content(self) -> str:
        return digest([[item.id, [self._files[file].digest for file in item.files]] for item in self.items])

    @cached_property
    def listing(self) -> Listing:
        """The images that its trials use, and the other files among them."""
        used = list(dict.fromkeys(file for item in self.items for file in item.files))
        known = {*used, *(self.path / name for name in (TRIALS, MANIFEST, OBJECTS))}
        others = files_in(self._images, known.__contains__).skipped
        if self.manifest:
            # `generate` writes masks and more beside the images.
            folders = {file.parent for file in used}
            others = [file for file in others if file.parent in folders]
        return Listing(used, others)

    @property
    def summary(self) -> str:
        return self.listing.summary(self._images)

    def counts(self, canvas: Canvas) -> dict[str, int]:
        """Count its files, and those that must be resized or even stretched to fit the canvas."""
        wanted = canvas.width, canvas.height
        sizes = [file.look.size for file in self._files.values() if file.look.size != wanted]
        return {
            "used": len(self.listing.used),
            "skipped": len(self.listing.skipped),
            "resized": len(sizes),
            "stretched": sum(not same_proportions(size, wanted) for size in sizes),
        }

    def notices(self, canvas: Canvas) -> list[str]:
        """Return what a user should know of how it is read."""
        counts, notices = self.counts(canvas), [self.summary]
        if counts["resized"]:
            size = f"{canvas.width} x {canvas.height}"
            notices.append(f"{self.path}: {counts['resized']:,} image(s) were resized to {size}.")
        if counts["stretched"]:
            notices.append(
                f"{self.path}: {counts['stretched']:,} image(s) have other proportions than the canvas, and "
                "were squashed to fit. To keep their shapes, pad them, or give the task their `canvas`."
            )
        return notices

    def found_in(self, images: Iterable[NDArray[np.uint8]], background: RGB) -> set[int]:
        """Return the index of each trial whose images are all among these, perhaps resized or compressed."""
        paths = list(self._files)
        looks = [
            (image_file(path, background=background) if file.transparent else file).look
            for path, file in self._files.items()
        ]
        others, found = (Look.of(Image.fromarray(image)) for image in images), set[Path]()
        while batch := list(islice(others, _BATCH)):
            found |= {paths[i] for i, _ in repeats(looks, batch)}
        return {index for index, item in enumerate(self.items) if found.issuperset(item.files)}

    def looks(self, indices: Sequence[int]) -> list[list[Look]]:
        """Return the look of each image of these trials."""
        looks = []
        with progress(f"Reading {self.path}", len(indices)) as advance:
            for index in indices:
                looks.append([image_file(file).look for file in self.items[index].files])
                advance(1)
        return looks

    def labels(self, task: str, answers: Sequence[str]) -> list[int]:
        """Return each trial's label, refusing an image that has two."""
        labels, looks = self.written_labels(task, answers), self.looks(range(len(self.items)))
        groups = [[k for k, own in enumerate(labels) if own == label] for label in range(len(answers))]
        for ours, theirs in combinations(groups, 2):
            for i, j in same_trials([looks[k] for k in ours], [looks[k] for k in theirs]):
                one, other = (
                    f"{self.items[k].files[0]} ('{answers[labels[k]]}')" for k in (ours[i], theirs[j])
                )
                raise CogrelError(
                    f"{one} and {other} are the same image under two labels. Remove the wrong one."
                )
        return labels

    def written_labels(self, task: str, answers: Sequence[str]) -> list[int]:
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
                        f"{suggest(written, answers)} If the images are of another task, name that task."
                    )
            meant = {known[written.casefold()] for written in item.labels}
            if len(meant) > 1:
                raise CogrelError(
                    f"{item.origin}: has the label {item.labels[0]} and the answer '{item.labels[1]}', "
                    f"but in the task {task}, {key}. Correct the row, or name the right task."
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
            for index in indices:
                images = [_read(file, canvas) for file in self.items[index].files]
                yield labels[index], compress(np.stack(images))

        shape = (len(self.items[0].files), canvas.height, canvas.width, 3)
        return cached(f"{key[:32]}-folder", len(self.items), shape, make, f"Reading {self.path}")


def same_trials(these: Sequence[list[Look]], those: Sequence[list[Look]]) -> Iterator[tuple[int, int]]:
    """Yield the indices of each pair of trials that show the same images in the same order."""
    for i, j in repeats([trial[0] for trial in these], [trial[0] for trial in those]):
        if all(any(repeats([a], [b])) for a, b in zip(these[i][1:], those[j][1:], strict=False)):
            yield i, j


def _read(file: Path, canvas: Canvas) -> NDArray[np.uint8]:
    image = read_on(canvas.background, file)
    if image.size != (canvas.width, canvas.height):
        image = image.resize((canvas.width, canvas.height), Image.Resampling.LANCZOS)
    return np.asarray(image)


def _image_file(folder: Path, name: str, origin: str) -> Path:
    path = folder / name.replace("\\", "/")
    for suffix in chain([""], PICTURE_SUFFIXES, picture_formats()):
        if (candidate := Path(f"{path}{suffix}")).is_file():
            if not is_picture(candidate):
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
    files = files_in(folder, is_picture).used
    paths = [file.relative_to(folder) for file in files]
    loose = [path for path in paths if len(path.parts) == 1]
    if loose and len(loose) < len(paths):
        raise CogrelError(f"{folder / loose[0]}: has no label. Move it to its answer's subfolder, or away.")
    return [
        _FolderTrial(path.as_posix(), (path.parts[0].strip(),), str(folder / path.parts[0]), [file])
        for path, file in zip(paths, files, strict=True)
        if not loose
    ]
