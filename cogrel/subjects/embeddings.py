"""What a frozen backbone makes of each image, kept on disk so that no image is shown to it twice.

A backbone has a folder in the cache. Each file there holds some images' hashes and their vectors in every
main layer, and never changes, so that any number of processes can share the folder.
"""

import dataclasses
import hashlib
import secrets
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from cogrel._support.cache_folder import is_read_only, not_written, writable
from cogrel._support.console import progress
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, digest
from cogrel._support.locks import locked
from cogrel.identity.networks import code_digest, fixed_batch
from cogrel.models.activations import OUTPUT, Layer, read_layers
from cogrel.models.backbone import AtLayer, FrozenLinearHead, weights_digest
from cogrel.models.factory import Architecture
from cogrel.models.network import Network
from cogrel.models.recipe import Recipe
from cogrel.stimuli.storage.cache import ABOUT, LOCK, VECTORS, embeddings_folder
from cogrel.training.batches import TrialSet
from cogrel.training.device import to_device
from cogrel.training.step import Stepper

_IMAGES, _SAMPLE = "image hashes", "sample.safetensors"
_BATCH, _UNSAVED_BYTES, _UNSAVED_SECONDS = 16, 2**26, 60
# A GPU rounds otherwise than a CPU.
_TOLERANCE = 2e-3
_checked: dict[str, Path | None] = {}
"""The folder of each built-in backbone that this process has checked."""


class Embeddings:
    """Maps uint8 images to their vectors in the layer that a network reads."""

    def __init__(
        self, network: Network, architecture: Architecture, options: dict[str, Any], device: torch.device
    ) -> None:
        """`network` is a backbone at a layer, or a head on a frozen one."""
        model: Any = network.model
        backbone = model.backbone if isinstance(model, FrozenLinearHead) else model
        if isinstance(backbone, AtLayer):
            whole, self.layers, self.layer = backbone.whole, backbone._layers, backbone._layer
        else:
            whole, self.layer = backbone, Layer(OUTPUT, "", "none", model.head.in_features, 1, True)
            self.layers = {OUTPUT: self.layer}
        task = dataclasses.replace(network.task, image_per_choice=False, odd_image=False)
        self._network, self._device, self._name = Network(whole, task).eval(), device, architecture.name
        to_device(self._network, device)
        self._stepper = Stepper(self._network, Recipe(), device)
        self.keeps = True
        """Whether new images are stored. Those that will never recur need not be."""
        self._files: set[str] = set()
        self._known: dict[str, dict[bytes, tuple[Path, int]]] = {}
        self._read: dict[tuple[Path, str], Tensor] = {}
        self._unsaved: dict[bytes, dict[str, Tensor]] = {}
        self._saved_at = time.monotonic()
        built = architecture.built_with(options)
        code = (
            code_digest(self._network, architecture.package)
            if architecture.own
            else architecture.card.version
        )
        steps = dataclasses.asdict(self._network.preprocess.steps)
        key = digest([weights_digest(whole), code, steps, built, task.height, task.width])
        known = _checked.get(key) if architecture.own is None else None
        if not (known and known.parent == embeddings_folder() and known.is_dir()):
            _checked[key] = self._find_folder(key, embeddings_folder())
        self.folder = _checked[key]
        """None if its vectors are not worth keeping, or are not the same every time."""
        self._own = self.folder and writable(self.folder)
        """Where it writes: the same folder, unless the cache is read-only."""

    def _find_folder(self, key: str, parent: Path) -> Path | None:
        """Compare its output with a stored sample, to find what no key can, such as a library's upgrade."""
        if not self._network.state_dict():
            return None
        pixels, layer = fixed_batch(self._network)[-2:], [self.layers[OUTPUT]]
        sample = self._compute(pixels[:1], layer)[OUTPUT]
        for number in count():
            folder = parent / f"{key[:32]}-{number}"
            with suppress(OSError, SafetensorError):
                if _agree(load_file(folder / _SAMPLE)[OUTPUT], sample):
                    return folder
            if not folder.exists():
                break
        # Noise, or statistics of the batch, would make an image's vector depend on when it was shown.
        if not _agree(self._compute(pixels, layer)[OUTPUT][:1], sample):
            return None
        if is_read_only(parent):
            # Apart from the stand-ins for the cache's own folders, whose numbers mean other backbones.
            return self._find_folder(key, writable(parent) / "new")
        with _explained(), locked(parent / LOCK):
            if not folder.exists():
                with atomic(folder) as draft:
                    draft.mkdir()
                    (draft / _SAMPLE).write_bytes(save({OUTPUT: sample}))
                    (draft / f"about{ABOUT}").write_text(f"embeddings of {self._name}", "utf-8", "replace")
                return folder
        # Another process has just taken that name.
        return self._find_folder(key, parent)

    def _compute(self, pixels: Tensor, layers: Sequence[Layer]) -> dict[str, Tensor]:
        network = self._network

        def run(part: Tensor) -> dict[str, Tensor]:
            return read_layers(network.model, layers, lambda: network(part.to(self._device)))

        # Always in full precision, since runs of any precision share them.
        with torch.no_grad(), torch.autocast(self._device.type, enabled=False):
            parts = self._stepper.in_parts(run, pixels)
        found = {each.name: torch.cat([part[each.name] for part in parts]).float().cpu() for each in layers}
        if wrong := [each.name for each in layers if found[each.name].shape != (len(pixels), each.size)]:
            raise CogrelError(f"{self._name}: the layer '{wrong[0]}' gives no one vector for each image.")
        return found

    def __call__(self, pixels: Tensor) -> Tensor:
        """Map (image, 3, y, x) to (image, feature)."""
        return self.of(pixels, [self.layer])[self.layer.name].to(pixels.device)

    def of(self, pixels: Tensor, layers: Sequence[Layer]) -> dict[str, Tensor]:
        """Return the images' vectors in several layers."""
        if self.folder is None:
            return self._compute(pixels, layers)
        images = pixels.movedim(1, -1).contiguous().cpu().numpy()
        hashes = [hashlib.blake2b(image.data, digest_size=16).digest() for image in images]
        names = [layer.name for layer in layers]
        if self._lacking(hashes, names):
            self._refresh()
        if new := self._lacking(hashes, names):
            if not self.keeps:
                return self._compute(pixels, layers)
            wanted = [each for each in self.layers.values() if each.main or each.name in names]
            for start in range(0, len(new), _BATCH):
                chosen = new[start : start + _BATCH]
                vectors = self._compute(pixels[chosen], wanted)
                for row, index in enumerate(chosen):
                    self._unsaved[hashes[index]] = {name: values[row] for name, values in vectors.items()}
        found = {name: torch.stack([self._vector(each, name) for each in hashes]) for name in names}
        full = len(self._unsaved) * self.bytes_an_image > _UNSAVED_BYTES
        if full or time.monotonic() - self._saved_at > _UNSAVED_SECONDS:
            self.save()
        return found

    def _lacking(self, hashes: Sequence[bytes], names: Sequence[str]) -> list[int]:
        """Return the index of each image that is new, once."""
        places = {each: index for index, each in enumerate(hashes)}
        return [
            index
            for each, index in places.items()
            if not all(each in self._known.get(n, ()) or n in self._unsaved.get(each, ()) for n in names)
        ]

    def _vector(self, image: bytes, name: str) -> Tensor:
        if name in self._unsaved.get(image, ()):
            return self._unsaved[image][name]
        path, row = self._known[name][image]
        if (path, name) not in self._read:
            try:
                with safe_open(path, "pt") as file:
                    self._read[path, name] = file.get_tensor(name)
            except (OSError, SafetensorError):
                raise CogrelError(f"{path}: was deleted or damaged while in use. Run again.") from None
        return self._read[path, name][row]

    def _refresh(self) -> None:
        """Take in the files that this or another process has added. A damaged one is passed over."""
        assert self.folder and self._own
        for path in sorted(p for each in {self.folder, self._own} for p in each.glob(f"[!.]*{VECTORS}")):
            if path.name not in self._files:
                self._files.add(path.name)
                with suppress(OSError, SafetensorError), safe_open(path, "np") as file:
                    rows = {each.tobytes(): (path, k) for k, each in enumerate(file.get_tensor(_IMAGES))}
                    for name in set(file.keys()) - {_IMAGES}:
                        self._known.setdefault(name, {}).update(rows)

    def save(self) -> None:
        """Write out the vectors that are only in memory."""
        self._saved_at = time.monotonic()
        if not (self._own and self._unsaved):
            return
        names = set.intersection(*map(set, self._unsaved.values()))
        tensors = {name: torch.stack([each[name] for each in self._unsaved.values()]) for name in names}
        tensors[_IMAGES] = torch.tensor([list(each) for each in self._unsaved], dtype=torch.uint8)
        with _explained(), atomic(self._own / f"{secrets.token_hex(8)}{VECTORS}") as file:
            file.write_bytes(save(tensors))
        self._unsaved = {}
        self._refresh()

    def of_trials(
        self, trials: TrialSet, name: str, title: str, layers: Sequence[Layer] = ()
    ) -> Iterator[dict[str, Tensor]]:
        """Yield each layer's (trial, image, feature) for a whole set, a few trials at a time.

        `name` tells it from other sets. Another process that wants it waits, and so repeats no work.
        """
        n, folder = len(trials.labels), self._own
        lock = (
            locked(folder / f"{name}{LOCK}", f"{title}: another process is doing this.") if folder else None
        )
        with lock or nullcontext(), progress(title, n) as advance:
            try:
                for start in range(0, n, _BATCH):
                    images = torch.from_numpy(trials.images(np.arange(start, min(start + _BATCH, n))))
                    found = self.of(images.flatten(0, 1).movedim(-1, 1), layers or [self.layer])
                    yield {key: values.unflatten(0, images.shape[:2]) for key, values in found.items()}
                    advance(len(images))
            finally:
                self.save()
        if folder:
            with suppress(OSError):
                done_file(folder, name).touch()

    def prepare(self, trials: TrialSet, name: str, title: str) -> None:
        """Embed a set now, in one go, for a head that will ask for it batch by batch."""
        deque(self.of_trials(trials, name, title), maxlen=0)

    @property
    def bytes_an_image(self) -> int:
        return 4 * sum(layer.size for layer in self.layers.values() if layer.main) if self.folder else 0

    def seconds_an_image(self) -> float:
        pixels, start = self._network.example_pixels(3), time.perf_counter()
        self._compute(pixels, [self.layers[OUTPUT]])
        return (time.perf_counter() - start) / len(pixels)


def done_file(folder: Path, name: str) -> Path:
    """Return the file that tells a forecast of a set that was embedded, and `cogrel cache` when."""
    return folder / f"{name}.done"


def attach_embeddings(
    network: Network, architecture: Architecture, options: dict[str, Any], device: torch.device
) -> Embeddings | None:
    """Have a head on a frozen backbone read stored embeddings, if it is one and they can be stored."""
    if architecture.readout(options).backbone != "frozen" or network.presentation != "scene":
        return None
    embeddings = Embeddings(network, architecture, options, device)
    if not embeddings.folder:
        return None
    network.look_up = embeddings
    return embeddings


def _agree(stored: Tensor, now: Tensor) -> bool:
    return stored.shape == now.shape and bool((stored - now).norm() <= _TOLERANCE * now.norm())


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise not_written(embeddings_folder(), error) from None
