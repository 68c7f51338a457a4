"""Running a probe on trained models, and storing what it finds."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from cogrel._support.console import say
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list
from cogrel._support.locks import locked
from cogrel.models.factory import ModelLike, find_architecture
from cogrel.models.recipe import Scale
from cogrel.probes import (
    activations,
    activations_figure,
    attribution,
    attribution_figure,
    centring,
    pixel_inversion,
    weight_drift,
)
from cogrel.probes.choosing import Models, choose_runs, named_models, one_for_each_backbone, with_networks
from cogrel.probes.drawing import caveats, design_title
from cogrel.probes.probed_run import ProbedRun, Unsuitable
from cogrel.probes.severe import curves
from cogrel.probes.severe import figure as severe_figure
from cogrel.probes.stored import BASELINES, CENTRING, data_path, read_probe, write_probe
from cogrel.protocols.protocol import task_info
from cogrel.protocols.request import Request, flat_settings
from cogrel.results.runs import MARKER, read_run
from cogrel.specs.library import References, load
from cogrel.specs.task import TaskSpec
from cogrel.studies.execution.coordinator import run_study
from cogrel.studies.settings import resolve, share_out
from cogrel.training.device import choose_device, fast_arithmetic


class _Probe(NamedTuple):
    measure: Callable[..., xr.Dataset]
    draw: Callable[[Path, Sequence[xr.Dataset]], None]
    options: tuple[str, ...]
    shows_trials: bool = True
    draws_across_runs: bool = True
    needs_responses: bool = True
    """If not, it also takes a backbone that was never trained, and takes a frozen one only once."""
    export: Callable[[Path, xr.Dataset], None] | None = None
    """Writes a run's data in another program's format, given the path of its own."""


_PROBES = {
    CENTRING: _Probe(centring.measure, centring.draw, ("families", "seeds", "scale", "settings"), False),
    "weight-drift": _Probe(weight_drift.measure, weight_drift.draw, ("seed",), False),
    "pixel-inversion": _Probe(pixel_inversion.measure, pixel_inversion.draw, ("seed", "families", "trials")),
    "attribution": _Probe(
        attribution.measure,
        attribution_figure.draw,
        ("seed", "families", "trials", "baseline"),
        draws_across_runs=False,
    ),
    "severe": _Probe(curves.measure, severe_figure.draw, ("seed", "families", "trials")),
    "activations": _Probe(
        activations.measure,
        activations_figure.draw,
        ("seed", "families", "trials", "layers"),
        needs_responses=False,
        export=activations.write_rdms,
    ),
}
_LABELS = ("model", "suite", "task", "seed", "scale", "settings", "summary")


def probe(
    name: str,
    dir: str | os.PathLike[str],
    *,
    models: Models = (),
    tasks: References = (),
    seed: int | None = None,
    families: References = (),
    trials: int | None = None,
    baseline: str | None = None,
    seeds: int | None = None,
    scale: Scale | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    layers: int | str | Sequence[int | str] = (),
) -> xr.Dataset:
    """Find out what trained models have learned. Each run gets `probes/NAME.nc`, `.png` and `.pdf`.

    Parameters
    ----------
    name
        "severe", "activations", "attribution", "pixel-inversion", "weight-drift" or "centred-vs-translated".
    dir
        A results folder, or one run folder. "centred-vs-translated" trains its own runs into it.
    models, tasks, seed
        Choose among the runs. A model of your own must be given as it was to `evaluate`. For
        "centred-vs-translated", these are the models and tasks to train: by default "esbn" and "sd".
    families
        The families whose test trials are shown. By default, those that a run was trained on; for
        "centred-vs-translated", the 14 published ones; for "activations", all that it was tested on.
        If the suite has a `hold_out`, a trained family gives the trials that the run withheld.
    trials
        How many to show: by default 200 for "severe", 100 for "pixel-inversion" and 8 for "attribution".
        For "activations" it is the number in each condition, by default 50.
    baseline
        For "attribution", the image that each trial is compared with: the "blank" canvas (the default),
        "black", or "zero", which is all zeros after the model's preprocessing and so differs between models.
    seeds, scale, settings
        For "centred-vs-translated", as in `evaluate`.
    device
        "auto", "cpu", "cuda", "cuda:N" or "mps".
    layers
        For "activations": names or numbers. By default, all that `describe("layers", model=...)` lists.

    Returns
    -------
    xarray.Dataset
        The probe's variables along a dimension `run`, whose coordinates include `model`, `task`, `seed`
        and a `summary` in words.

    Raises
    ------
    CogrelError
        For a mistake in the input, if the probe applies to none of the runs, or if a run's code, pictures or
        plug-ins have changed since it was trained.

    Notes
    -----
    Running a probe again replaces its files. Except for "attribution", the results folder's own `probes`
    holds the same data and figure across runs. Participants and vision-language models are never probed.

    "severe" gives these, by `change` and `step`. Step 0 is the unchanged trials.

    - `level` is the strength of the change, and `accuracy` has the Clopper-Pearson 95% interval `low` to
      `high`. The figure across seeds widens the intervals by the variation between seeds.
    - `threshold` is where accuracy first falls below halfway from chance to 100%. Where it has no number,
      `threshold_status` says why. Every interval up to the level `passes_to` lies above that accuracy, and
      `fails_at` is the first level whose interval lies below it.
    - `d_prime` and `criterion` are for each `answer` against all the others. A negative criterion is a bias
      towards the answer. Half a trial is added to each count, so with 200 trials d' is at most 5.2. With more
      than two answers, the printed d' is their mean, which is not the d' of an m-alternative model.
    - `n_trials` is the same at every level of a change. `n_dropped` counts the trials that could not be
      changed fairly, and `n_moved` those in which an object was moved by up to 10 px to make room.

    "activations" gives these.

    - `activation` is by `layer`, `trial` and `unit`, padded with NaN beyond `n_units`. A trial's several
      images, slots or objects lie end to end, and a layer that runs repeatedly gives its last output.
    - `accuracy`, `low`, `high` and `chance` are for decoding each `target`, with trials or whole families
      `held_out`. Accuracy is balanced over the classes, and its interval is binomial.
    - `dissimilarity` is the correlation distance between the mean patterns of each answer in each condition.

    "attribution" gives these, by `trial`.

    - `attribution` is the map. A trial has `converged` if its `convergence_error` is under 5% of the
      `output_difference` between the baseline and the image.
    - `share` is the part of the absolute attribution within 2 px of the objects, and `object_share` gives it
      for each object. The baseline alone can make it high or low, so compare it with `indifferent_share`,
      which a model that weighs every pixel alike would get. `concentration` is `share` over `area`.
    - A model with a method `slot_masks(inputs)` also gets `slot_mask`. One with `glimpses(inputs)` gets
      `glimpse_centre` and `glimpse_extent`. With an image for each choice, they are of the chosen image.

    "pixel-inversion" gives the `probability` of the untouched trial's answer, by `inverted` and `trial`.

    "weight-drift" gives the `cosine` similarity to the initial weights, by `epoch` and `part`. The parts are
    the model's child modules, and any recurrent layer within them.
    """
    if name not in _PROBES:
        raise CogrelError(f"There is no probe '{name}'. {suggest(name, _PROBES)}")
    options = {"trials": trials, "baseline": baseline, "layers": list(as_list(layers)) or None}
    training = {"seeds": seeds, "scale": scale, "settings": settings}
    _check_options(name, options | training | {"seed": seed, "families": families or None})
    folder, target = Path(dir), choose_device(device)
    if name == CENTRING:
        tasks = tasks or "sd"
        models = _train_both(folder, models or "esbn", tasks, families, training, device)
    waiting = [
        ProbedRun(run, target, model, as_list(families))
        for run, model in choose_runs(
            folder, models, as_list(tasks), seed, trained=_PROBES[name].needs_responses
        )
    ]
    return _run(name, waiting, folder, {key: value for key, value in options.items() if value is not None})


def run_probes(names: Sequence[str], runs: Mapping[Path, ModelLike | None], device: str) -> None:
    """Give a study's run folders the probes that they still lack. One that does not apply is passed over.

    Each folder comes with its model, which may be None if it is built in.
    """
    target = choose_device(device)
    for name in names:
        found = with_networks([read_run(folder) for folder in runs], trained=_PROBES[name].needs_responses)
        if not (waiting := [ProbedRun(run, target, runs[run.folder]) for run in found]):
            continue
        try:
            _run(name, waiting, next(iter(runs)).parent.parent, {}, reuse=True)
        except Unsuitable as reason:
            say(f"No {name} for {reason}")


def _check_options(name: str, given: Mapping[str, Any]) -> None:
    for key, value in given.items():
        if value is not None and key not in _PROBES[name].options:
            takers = " and ".join(other for other, item in _PROBES.items() if key in item.options)
            raise CogrelError(f"{name} takes no `{key}`, which is for {takers}. Leave it out.")
    if given["baseline"] not in (None, *BASELINES):
        raise CogrelError(
            f"There is no baseline '{given['baseline']}'. {suggest(given['baseline'], BASELINES)}"
        )
    if (trials := given["trials"]) is not None and not (isinstance(trials, int | np.integer) and trials > 0):
        raise CogrelError(f"`trials` is {trials!r}. Give a whole number, 1 or more.")


def _train_both(
    folder: Path,
    models: Models,
    tasks: References,
    families: References,
    training: Mapping[str, Any],
    device: str,
) -> dict[str, ModelLike]:
    """Train a centred and a translated version of each model, and return them by name."""
    documents = [load(TaskSpec, task) for task in as_list(tasks)]
    for document in documents:
        centring.require_placeless(document)
    task, named = task_info(documents[0]), named_models(models)
    architectures = [find_architecture(model, name) for name, model in named]
    shares = share_out(flat_settings(training["settings"] or {}), architectures)
    versions: dict[str, ModelLike] = {}
    settings: dict[str, Any] = {}
    for (_, model), architecture, changes in zip(named, architectures, shares, strict=True):
        if "model.presentation" in changes:
            raise CogrelError(f"{CENTRING} sets model.presentation itself. Leave that setting out.")
        options = resolve(architecture, architecture.card.settings(task.name, "quick"), changes).options
        both, presentations = centring.two_versions(model, architecture, task, options)
        versions |= both
        settings |= {f"{name}/{key}": entry.value for name in both for key, entry in changes.items()}
        settings |= presentations
    arguments = {"models": versions, "tasks": tasks, "test_families": families, "settings": settings}
    run_study(Request(None, {**training, **arguments}), folder, device)
    return versions


def _run(
    name: str, waiting: list[ProbedRun], folder: Path, options: Mapping[str, Any], *, reuse: bool = False
) -> xr.Dataset:
    chosen, found, objections = _PROBES[name], [], []
    if chosen.shows_trials:
        for probed in waiting:
            probed.require_model()
    if not chosen.needs_responses:
        waiting[:] = one_for_each_backbone(waiting)
    total = len(waiting)
    # Each run is let go in its turn, so that only one network is in memory.
    while waiting:
        probed = waiting.pop(0)
        path = data_path(probed.run.folder, name)
        if reuse and path.is_file():
            found.append(read_probe(path))
            continue
        say(f"[{total - len(waiting)}/{total}] {name}: {probed.run.title}")
        labels = probed.labels()
        if not chosen.needs_responses and probed.is_frozen:
            labels |= probed.backbone_labels()
        try:
            with fast_arithmetic():
                data = chosen.measure(probed, **options).assign_attrs(probe=name, **labels)
        except Unsuitable as objection:
            objections.append(str(objection))
            continue
        _store(chosen, data, [data], path)
        if chosen.export:
            chosen.export(path, data)
        found.append(data)
    for message in objections if found else objections[1:]:
        say(f"No {name} for {message}")
    if not found:
        raise Unsuitable(objections[0])
    together = _together(name, found)
    if chosen.draws_across_runs and (folder / MARKER).is_file():
        _store(chosen, together, found, data_path(folder, name))
    return together


def _store(chosen: _Probe, data: xr.Dataset, drawn: Sequence[xr.Dataset], path: Path) -> None:
    # Under a lock, or the figure could be one process's and the data another's.
    with locked(path.parent / ".lock"):
        chosen.draw(path.with_suffix(".png"), drawn)
        write_probe(data, path)


def _together(name: str, found: Sequence[xr.Dataset]) -> xr.Dataset:
    """Join runs along `run`. Whatever a run lacks, such as later epochs, is NaN."""
    blank = {key: "" for run in found for key, values in run.items() if values.dtype.kind in "OU"}
    data = xr.concat(
        found, "run", data_vars="all", join="outer", combine_attrs="drop_conflicts", fill_value=blank
    )
    data.attrs = {key: value for key, value in data.attrs.items() if key not in ("run", "table", *_LABELS)}
    for key in ("run", *_LABELS):
        values = np.array([run.attrs[key] for run in found], int if key == "seed" else object)
        data.coords[key] = "run", values
    lines = [f"{design_title(run)}, seed {run.attrs['seed']}: {run.attrs['summary']}" for run in found]
    findings = [centring.across(found)] if name == CENTRING else lines
    data.attrs["summary"] = "\n".join(findings + caveats(found))
    if "table" in found[0].attrs:
        data.coords["table"] = ("run", np.array([run.attrs["table"] for run in found], object))
    return data
