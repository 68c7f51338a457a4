"""Where in a network a relation appears: each layer's activations, and what can be decoded from them."""

import io
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import torch
import xarray as xr
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from cogrel._support.console import progress
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic
from cogrel.models.activations import Layer, choose_layer, find_layers, read_layers
from cogrel.models.backbone import AtLayer, LinearHead
from cogrel.models.network import Network
from cogrel.probes.decoding import FOLDS, decode, family_folds, trial_folds
from cogrel.probes.drawing import text_table
from cogrel.probes.probed_run import ProbedRun, Unsuitable
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.packed import PackedTrials
from cogrel.subjects.embedding_cost import shown_stream
from cogrel.subjects.embeddings import Embeddings
from cogrel.training.device import seeded

HELD_OUT = ("trials", "families")
_DISTANCE = "correlation"
_Activations = dict[str, NDArray[np.float32]]


def measure(probed: ProbedRun, *, trials: int = 50, layers: Sequence[int | str] = ()) -> xr.Dataset:
    if trials < FOLDS:
        raise CogrelError(f"`trials` is {trials}, too few to decode from. Give {FOLDS} or more.")
    reader = _Frozen(probed, layers) if probed.is_frozen else _Trained(probed, layers)
    conditions, parts, tables = probed.conditions(), [], []
    if not conditions:
        raise Unsuitable(
            f"{probed.run.title}: none of its tests can be drawn again. Name some with --family."
        )
    for name, stream, family, levels in conditions:
        shown = cached_trials(stream, trials, reader.presentation)
        with seeded(probed.device, probed.run.seed, "probe"):
            parts.append(reader.read(shown, shown_stream(stream, trials, "scene").name, f"Reading {name}"))
        about = {
            "id": map(stream.trial_id, range(trials)),
            "answer": [stream.answers[k] for k in shown.labels],
        }
        factors = {key: str(level) for key, level in levels.items()}
        tables.append(pd.DataFrame(about).assign(condition=name, family=family, **factors))
    table = pd.concat(tables, ignore_index=True)
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if broken := [name for name, values in found.items() if not np.isfinite(values).all()]:
        raise Unsuitable(f"{probed.run.title}: the layer '{broken[0]}' gives NaN or infinity.")
    data = xr.merge([_as_dataset(found, table, reader.layers), _decoded(found, table), _rdms(found, table)])
    return data.assign_attrs(_described(data, trials))


def _chosen(
    network: Network, found: Mapping[str, Layer], wanted: Sequence[int | str], name: str
) -> list[Layer]:
    names = {choose_layer(network, found, each, name).name for each in wanted}
    return [layer for layer in found.values() if (layer.name in names if names else layer.main)]


class _Frozen:
    """A frozen backbone, whole, whichever layer its run reads. It is shown scenes."""

    presentation: Any = "scene"

    def __init__(self, probed: ProbedRun, wanted: Sequence[int | str]) -> None:
        self._embeddings = Embeddings(
            probed.backbone, probed.architecture, probed.run.model.options, probed.device
        )
        whole: Any = probed.backbone.model
        network = Network(whole.whole, probed.backbone.task)
        self.layers = _chosen(network, self._embeddings.layers, wanted, probed.run.subject)

    def read(self, trials: PackedTrials, name: str, title: str) -> _Activations:
        parts = list(self._embeddings.of_trials(trials, name, title, self.layers))
        return {key: torch.cat([part[key] for part in parts]).flatten(1).numpy() for key in parts[0]}


class _Trained:
    """Any other network. It takes one trial at a time, since inside it a batch may have any shape."""

    def __init__(self, probed: ProbedRun, wanted: Sequence[int | str]) -> None:
        self._network, self._device = probed.network, probed.device
        self.presentation, model = self._network.presentation, self._network.model
        wrappers = ["backbone"] if isinstance(model, LinearHead) else []
        if isinstance(getattr(model, "backbone", None), AtLayer):
            wrappers.append("whole")
        trunk = ".".join(filter(None, [*wrappers, probed.architecture.card.trunk]))
        found = find_layers(self._network, trunk, batched=False)
        self.layers = _chosen(self._network, found, wanted, probed.run.subject)

    def read(self, trials: PackedTrials, name: str, title: str) -> _Activations:
        network, rows = self._network, []
        with torch.no_grad(), progress(title, len(trials)) as advance:
            for index in range(len(trials)):
                pixels = torch.from_numpy(trials.images([index])).to(self._device).movedim(-1, -3)
                pixels = pixels[:, 0] if network.one_image else pixels
                rows.append(read_layers(network.model, self.layers, partial(network, pixels)))
                advance(1)
        # A model that finds objects for itself may have more rows in one trial than in another.
        steady = [key for key in rows[0] if all(row[key].shape == rows[0][key].shape for row in rows)]
        return {
            key: torch.stack([row[key].flatten() for row in rows]).float().cpu().numpy() for key in steady
        }


def _as_dataset(found: _Activations, table: pd.DataFrame, layers: Sequence[Layer]) -> xr.Dataset:
    padded = np.full(
        (len(found), len(table), max(each.shape[1] for each in found.values())), np.nan, np.float32
    )
    for row, values in zip(padded, found.values(), strict=True):
        row[:, : values.shape[1]] = values
    poolings = {layer.name: layer.pooling for layer in layers}
    variables = {
        "activation": (("layer", "trial", "unit"), padded),
        "depth": ("layer", np.arange(len(found))),
        "n_units": ("layer", [each.shape[1] for each in found.values()]),
        "pooling": ("layer", _texts([poolings[name] for name in found])),
        **{f"trial_{name}": ("trial", _texts(column.fillna(""))) for name, column in table.items()},
    }
    indices = {"trial": np.arange(len(table)), "unit": np.arange(padded.shape[2])}
    return xr.Dataset(variables, {"layer": _texts(found), **indices})


def _texts(values: Any) -> NDArray[np.object_]:
    return np.array(list(values), object)


def _decoded(found: _Activations, table: pd.DataFrame) -> xr.Dataset:
    targets = [name for name in table if name not in ("id", "condition") and table[name].nunique() > 1]
    scores = np.full((len(targets), len(HELD_OUT), len(found), 3), np.nan)
    numbers = table.groupby("condition").cumcount().to_numpy()
    with progress("Decoding", len(targets) * len(found)) as advance:
        for target, own in zip(targets, scores, strict=True):
            # A factor need not have a level in every condition.
            rows = table[target].notna().to_numpy()
            labels = pd.factorize(table.loc[rows, target])[0]
            folds = (
                trial_folds(labels, numbers[rows]),
                family_folds(labels, table.loc[rows, "family"].tolist()),
            )
            for depth, values in enumerate(found.values()):
                own[:, depth] = [decode(values[rows], labels, each) for each in folds]
                advance(1)
    dimensions = ("target", "held_out", "layer")
    variables = {name: (dimensions, scores[..., k]) for k, name in enumerate(("accuracy", "low", "high"))}
    chance = {"chance": ("target", [1 / table[name].nunique() for name in targets])}
    coords = {"target": _texts(targets), "held_out": _texts(HELD_OUT), "layer": _texts(found)}
    return xr.Dataset({**variables, **chance}, coords)


def _rdms(found: _Activations, table: pd.DataFrame) -> xr.Dataset:
    """Compare the mean pattern of each answer in each condition."""
    order = table.assign(first=pd.factorize(table["condition"])[0]).sort_values(["first", "answer"])
    cells = order.groupby(["condition", "answer"], sort=False).groups
    matrices = [
        squareform(pdist([values[rows].mean(axis=0, dtype=float) for rows in cells.values()], _DISTANCE))
        for values in found.values()
    ]
    variables = {"dissimilarity": (("layer", "pattern", "other_pattern"), np.array(matrices))}
    names = pd.DataFrame(list(cells), columns=["condition", "answer"])
    described = {f"pattern_{name}": ("pattern", _texts(column)) for name, column in names.items()}
    indices = dict.fromkeys(("pattern", "other_pattern"), np.arange(len(cells)))
    return xr.Dataset({**variables, **described}, {"layer": _texts(found), **indices})


def _described(data: xr.Dataset, trials: int) -> dict[str, str]:
    scores = data["accuracy"].to_series().dropna()
    columns = list(dict.fromkeys(key[:2] for key in scores.index))
    rows = [
        [layer, *(f"{100 * scores[*column, layer]:.1f}" for column in columns)]
        for layer in data["layer"].to_numpy()
    ]
    chance = ["chance", *(f"{100 * float(data['chance'].sel(target=target)):.1f}" for target, _ in columns)]
    findings = []
    for target, held_out in columns:
        own = data.sel(target=target, held_out=held_out)
        above = int((own["low"] > own["chance"]).sum())
        findings.append(f"the {target} in new {held_out}, {above}")
    summary = f"{data.sizes['trial']:,} trials, {trials} of each condition. "
    if findings:
        summary += (
            f"Of {len(rows)} layer(s), those whose 95% interval lies above chance: {'; '.join(findings)}. "
            "Intervals are not corrected for the number of layers. What can be decoded need not be used."
        )
    else:
        summary += f"Decoding needs {FOLDS} trials of each answer."
    headings = ["layer", *(f"{target}, new {held_out} (%)" for target, held_out in columns)]
    return {"summary": summary, "table": text_table(headings, [*rows, chance])}


def write_rdms(path: Path, data: xr.Dataset) -> None:
    """Write one matrix for each layer, in the HDF5 layout that `rsatoolbox.rdm.load_rdm` reads."""
    above, buffer = np.triu_indices(data.sizes["pattern"], 1), io.BytesIO()
    groups = {
        "rdm_descriptors": {"layer": data["layer"]},
        "pattern_descriptors": {name: data[f"pattern_{name}"] for name in ("condition", "answer")},
    }
    with h5py.File(buffer, "w") as file:
        file["dissimilarities"] = data["dissimilarity"].to_numpy()[:, *above]
        file.attrs["dissimilarity_measure"] = _DISTANCE
        about = {key: str(data.attrs[key]) for key in ("model", "task", "run", "format_version")}
        file.create_group("descriptors").attrs.update(about)
        for name, descriptors in groups.items():
            # As attributes, since rsatoolbox reads a dataset of text as ASCII.
            texts = {key: values.to_numpy().tolist() for key, values in descriptors.items()}
            file.create_group(name).attrs.update(texts)
    with atomic(path.with_name(f"{path.stem}-rdms.h5")) as target:
        target.write_bytes(buffer.getbuffer())
