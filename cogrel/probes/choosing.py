"""Which runs of a folder are meant, and the model that each needs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cogrel._support.console import say
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import digest
from cogrel._support.lists import as_list
from cogrel.models.catalogue import model_descriptions
from cogrel.models.factory import ModelLike, find_architecture
from cogrel.probes.centring import VERSIONS
from cogrel.probes.probed_run import ProbedRun
from cogrel.results import runs
from cogrel.results.records import RunRecord, model_of
from cogrel.results.selection import current_cells, current_runs
from cogrel.specs.library import Reference, spec_name

Models = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]
_NO_NETWORKS = "holds no trained networks to probe. Run `cogrel evaluate` with it as --out."


def named_models(models: Models) -> list[tuple[str | None, ModelLike]]:
    return list(models.items()) if isinstance(models, Mapping) else [(None, m) for m in as_list(models)]


def choose_runs(
    folder: Path, models: Models, tasks: Sequence[Reference], seed: int | None, *, trained: bool = True
) -> list[tuple[RunRecord, ModelLike | None]]:
    """Return the current runs that match, each with the user's own model if it was given."""
    found = _runs_in(folder)
    subjects = list(dict.fromkeys(run.subject for run in found))
    given: dict[str, ModelLike | None] = {}
    for own_name, model in named_models(models):
        # A label such as `mine` only selects runs. A built-in name or FILE.py:Name also locates the code.
        made_up = isinstance(model, str) and ":" not in model and model not in model_descriptions()
        name = own_name or (str(model) if made_up else find_architecture(model).name)
        if not (matches := _matches(name, subjects)):
            raise CogrelError(f"{folder}: has no model '{name}'. {suggest(name, subjects)}")
        given |= dict.fromkeys(matches, None if made_up else model)
    found = [run for run in found if not given or run.subject in given]
    task_names = [spec_name(task) for task in tasks]
    for key, wanted in (("task", task_names), ("seed", [] if seed is None else [seed])):
        present = list(dict.fromkeys(getattr(run, key) for run in found))
        if absent := [value for value in wanted if value not in present]:
            raise CogrelError(
                f"{folder}: has no {key} '{absent[0]}'. {suggest(absent[0], map(str, present))}"
            )
        found = [run for run in found if not wanted or getattr(run, key) in wanted]
    if not (found := with_networks(found, trained=trained)):
        raise CogrelError(f"{folder}: {_NO_NETWORKS}")
    return [(run, None if run.model.built_in else given.get(run.subject)) for run in found]


def with_networks(found: Sequence[RunRecord], *, trained: bool) -> list[RunRecord]:
    """Leave out, and name, the runs that have no network. With `trained`, untrained networks go too."""
    kept = [run for run in found if run.has_weights or (run.model.preprocessing and not trained)]
    folders = {run.folder for run in kept}
    for name in dict.fromkeys(run.subject for run in found if run.folder not in folders):
        say(f"{name} is not probed: it was not trained, and this probe needs a network's weights.")
    return kept


def one_for_each_backbone(waiting: Sequence[ProbedRun]) -> list[ProbedRun]:
    """Keep one of the runs that differ only in how they read a pretrained backbone."""
    kept: dict[str, ProbedRun] = {}
    for probed in waiting:
        run, key = probed.run, probed.run.folder.name
        if probed.is_frozen and probed.architecture.fetches_weights(run.model.options):
            options = probed.architecture.built_with(run.model.options)
            held_out = run.seed if run.specs.suite.get("hold_out") else None
            key = digest([run.plain_name, run.suite, run.task, options, held_out])
        kept.setdefault(key, probed)
    return list(kept.values())


def _runs_in(folder: Path) -> list[RunRecord]:
    found = [runs.read_run(folder)] if (folder / runs.RUN).is_file() else current_runs(current_cells(folder))
    if not found:
        raise CogrelError(f"{folder}: {_NO_NETWORKS}")
    return found


def _matches(name: str, subjects: Sequence[str]) -> list[str]:
    """A model's name also stands for its centred and translated versions, and for each point of a grid."""
    names = {name, *(f"{name}-{version}" for version in VERSIONS)}
    return [
        subject for subject in subjects if {subject, subject.partition(" [")[0], model_of(subject)} & names
    ]
