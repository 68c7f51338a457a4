"""The public function that runs a study, and then its probes."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from cogrel._support.errors import CogrelError
from cogrel.analysis.cube import load_results
from cogrel.models.factory import ModelLike
from cogrel.models.recipe import Scale
from cogrel.protocols.request import Request
from cogrel.specs.library import Reference, References
from cogrel.studies.execution.coordinator import prepare_study, run_study


def evaluate(
    study: Reference | None = None,
    *,
    out: str | os.PathLike[str],
    models: ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike] = (),
    tasks: References = (),
    suites: References = (),
    seeds: int | None = None,
    scale: Scale | None = None,
    train_families: References = (),
    test_families: References = (),
    test_folders: References = (),
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    dry_run: bool = False,
    grid: Mapping[str, Sequence[Any]] | None = None,
    executor: str = "local",
    workers: int | None = None,
    from_runs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    log: str | None = None,
    prepare: bool = False,
) -> xr.Dataset:
    """Train and test every model on every task of every suite, doing only what `out` still lacks.

    One model trained on one task with one seed is a run. Calling this again resumes interrupted runs, and
    tests any new conditions on the stored weights.

    Parameters
    ----------
    study
        A study's YAML file, or the name of a built-in study. The other arguments replace its keys, except
        that `settings` and `grid` are merged with its own.
    out
        A folder that is new, is empty, or holds earlier results.
    models
        One model or several. Each is a built-in name, `file.py:Name`, a PyTorch module or a module's class.
        Each run trains its own copy of a module. Give a dict to choose the models' names.
    tasks
        The tasks, as built-in names or YAML files. By default, all the tasks of the suites.
    suites
        The suites, which say what is trained on and what is tested. By default each task uses its own suite,
        or else "premack".
    seeds
        How many times to train each model. N means the seeds 0 to N - 1. The default is 1.
    scale
        "quick" (the default) is sized for a laptop. "paper" is the published protocol.
    train_families
        Families of objects to train on, in place of those of the suites.
    test_families
        Families of objects to test, in place of the suites' conditions.
    test_folders
        Folders of labelled images to add as conditions, each as "DIR" or "NAME=DIR".
    settings
        Changes to the training settings and the models' options, such as
        `{"epochs": 3, "train_size": 500, "model.pretrained": False}`.
    device
        "auto", "cpu", "cuda", "cuda:N" or "mps".
    dry_run
        Check everything and report what is left to do, but write nothing and return an empty dataset.
    grid
        Settings to sweep, such as `{"learning_rate": [1e-3, 1e-4]}`. Each adds a dimension to the results.
    executor
        "local", or "slurm", which submits job arrays as the study's `slurm` section says and waits for them.
    workers
        How many runs to do at once on this machine. By default this is one for each GPU, or several if the
        runs are small. With no GPU, they are done one at a time.
    from_runs
        Finished runs to continue on the new tasks, each with its own seed. Give the folder of a run, or a
        results folder that holds one task. `models` is then needed only for a model of your own.
    log
        "tensorboard" also writes learning curves and test scores to the folder of that name in `out`.
    prepare
        Draw the stimuli and download the weights, but train nothing and return an empty dataset. The study
        can then run on a machine with no network, no Cairo and a read-only cache.

    Returns
    -------
    xarray.Dataset
        The results, as `load_results(out)` returns them.

    Raises
    ------
    CogrelError
        For any mistake in the input, before training starts; and at the end, if any run has failed.
    """
    lists = {"models": models, "tasks": tasks, "suites": suites, "test_folders": test_folders}
    lists |= {"train_families": train_families, "test_families": test_families, "from_runs": from_runs}
    request = Request(study, {**lists, "seeds": seeds, "scale": scale, "settings": settings, "grid": grid})
    if prepare:
        if dry_run:
            raise CogrelError("--dry-run writes nothing, and --prepare fills the cache. Give one of them.")
        prepare_study(request, Path(out))
        return xr.Dataset()
    runs = run_study(request, Path(out), device, dry_run=dry_run, executor=executor, workers=workers, log=log)
    if dry_run:
        return xr.Dataset()
    if request.spec.probes:
        from cogrel.probes.api import run_probes

        run_probes(request.spec.probes, {run.folder: run.design.architecture.own for run in runs}, device)
    return load_results(out)
