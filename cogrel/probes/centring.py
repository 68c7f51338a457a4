"""Whether a model needs its objects in one place (Puebla & Bowers, 2024, Appendix A)."""

import copy
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.ticker import MaxNLocator
from torch import nn

from cogrel._support.errors import CogrelError
from cogrel.analysis.figures import COLOURS, MARKERS
from cogrel.analysis.intervals import accuracy_interval
from cogrel.audits.structure import TaskStructure
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import Architecture, ModelLike
from cogrel.probes.drawing import by_design, captioned, percent, seeds_of
from cogrel.probes.probed_run import ProbedRun
from cogrel.results.store import results_table
from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec

VERSIONS = {"centred": "centred-objects", "translated": "objects"}
"""Each version's presentation. Its runs are named MODEL-VERSION."""


def require_placeless(task: Document[TaskSpec]) -> None:
    """Refuse a task whose answer would be lost with its objects' positions."""
    if relations := TaskStructure(task).spatial:
        raise CogrelError(
            f"The answers of {task.name} are defined by {', '.join(relations)}, which centred objects cannot "
            "show. This probe needs a task of sameness, such as sd."
        )


def two_versions(
    model: ModelLike, architecture: Architecture, task: TaskInfo, options: Mapping[str, Any]
) -> tuple[dict[str, ModelLike], dict[str, str]]:
    """Return the models and the settings with which `evaluate` trains both versions."""
    names = {f"{architecture.name}-{version}": presentation for version, presentation in VERSIONS.items()}
    if "presentation" in architecture.options:
        return dict.fromkeys(names, model), {f"{n}/model.presentation": p for n, p in names.items()}
    if not architecture.rebuild(task, options).presentation.endswith("objects"):
        raise CogrelError(
            f"{architecture.name} sees a whole scene, where two objects cannot both be in the middle. "
            "This probe needs a model that is shown one object at a time, such as esbn. "
            "For this one, try `cogrel probe severe`."
        )
    return {name: _presented(model, architecture, presentation) for name, presentation in names.items()}, {}


def _presented(model: ModelLike, architecture: Architecture, presentation: str) -> ModelLike:
    """Override what a model declares."""
    if isinstance(model, nn.Module):
        twin: Any = copy.deepcopy(model)
        twin.presentation = presentation
        return twin

    @functools.wraps(architecture.constructor, updated=())
    def build(**arguments: Any) -> nn.Module:
        module: Any = architecture.constructor(**arguments)
        module.presentation = presentation
        return module

    vars(build)["recipe"] = architecture.card.recipe
    return build


def measure(probed: ProbedRun) -> xr.Dataset:
    folder, curve = probed.run.folder, probed.curve()
    table = results_table(folder.parents[1])
    tests = table[table["run"] == folder.name]
    counts = ("n_correct", "n_trials", "accuracy", "chance", "trained")
    data = xr.Dataset(
        {name: ("epoch", curve[name].to_numpy()) for name in ("train_loss", "validation_accuracy")}
        | {name: ("condition", tests[name].to_numpy()) for name in counts},
        {"epoch": curve.index.to_numpy(), "condition": tests["condition"].to_numpy(object)},
    )
    return data.assign_attrs(summary=_finding([data]))


def across(runs: Sequence[xr.Dataset]) -> str:
    return "\n".join(f"{title}, {seeds_of(s)}: {_finding(s)}" for title, s in by_design(runs).items())


def _pooled(seeds: Sequence[xr.Dataset]) -> dict[str, tuple[float, float, float]]:
    """Return each condition's mean accuracy and its interval."""
    pooled = {}
    for name, n in seeds[0]["n_trials"].to_series().items():
        values = [float(run["accuracy"].loc[name]) for run in seeds if name in run["condition"]]
        pooled[name] = (float(np.mean(values)), *accuracy_interval(values, int(n)))
    return pooled


def _finding(seeds: Sequence[xr.Dataset]) -> str:
    pooled, trained = _pooled(seeds), seeds[0]["trained"].to_series()
    parts = [f"{percent(*pooled[name])} on {name}, which was trained on" for name in trained.index[trained]]
    if others := {name: pooled[name] for name in trained.index[~trained]}:
        worst, means = min(others, key=others.__getitem__), [value[0] for value in others.values()]
        if len(set(means)) == 1:
            parts.append(f"{percent(*others[worst])} in each of {len(others)} other condition(s)")
        else:
            parts.append(
                f"{np.mean(means):.1%} on average in {len(others)} other conditions, "
                f"and lowest on {worst}, at {percent(*others[worst])}"
            )
    return f"Accuracy [95% interval] is {'; '.join(parts)}. Chance is {float(seeds[0]['chance'][0]):.0%}."


def draw(path: Path, runs: Sequence[xr.Dataset]) -> None:
    designs = by_design(runs)
    conditions = list(dict.fromkeys(name for run in runs for name in run["condition"].to_numpy()))
    trained = {name for run in runs for name in run["condition"].to_numpy()[run["trained"].to_numpy()]}
    covered = "test trials and seeds" if len(runs) > len(designs) else "test trials only"
    caption = (
        f"Left: one line for each seed. Right: 95% intervals cover {covered}. * Trained on. Dashed: chance."
    )
    with captioned(path, 9, 3.4 + 0.1 * len(designs), caption, runs) as canvas:
        learning, transfer = canvas.subplots(1, 2, sharey=True, width_ratios=(2, 3))
        handles = []
        for k, seeds in enumerate(designs.values()):
            style: dict[str, Any] = {"color": COLOURS[k % len(COLOURS)], "marker": MARKERS[k % len(MARKERS)]}
            for run in seeds:
                learning.plot(run["epoch"], 100 * run["validation_accuracy"], ms=3, linewidth=1, **style)
            pooled = _pooled(seeds)
            mean, low, high = 100 * np.array(list(pooled.values())).T
            places = np.array([conditions.index(name) for name in pooled])
            places = places + (k - (len(designs) - 1) / 2) * min(0.2, 0.8 / len(designs))
            margins = np.clip([mean - low, high - mean], 0, None)
            handles.append(transfer.errorbar(places, mean, margins, ls="", ms=4, elinewidth=1, **style))
        for axes in (learning, transfer):
            for chance in {float(run["chance"][0]) for run in runs}:
                axes.axhline(100 * chance, color="0.35", linestyle="--", linewidth=1, zorder=1)
        learning.set(xlabel="Epoch", ylabel="Accuracy (%)", title="Validation", ylim=(0, 103))
        learning.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        names = [f"{name} *" if name in trained else name for name in conditions]
        transfer.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
        transfer.set_title("Test")
        titles = [f"{title}, {seeds_of(seeds)}" for title, seeds in designs.items()]
        canvas.legend(handles, titles, loc="outside upper center", ncols=2, frameon=False)
