"""`--from`: the finished runs that a study goes on from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogrel._support.errors import CogrelError
from cogrel._support.files import file_digest
from cogrel._support.lists import listed
from cogrel.models.catalogue import OPTION
from cogrel.models.factory import Architecture, built_in_architecture
from cogrel.protocols.history import history
from cogrel.protocols.request import Entry, Request
from cogrel.results import runs
from cogrel.results.records import AFTER, RunRecord, model_of
from cogrel.results.selection import current_cells, current_runs
from cogrel.specs.task import DEFAULT_SUITE
from cogrel.studies.networks import load_model
from cogrel.studies.settings import option_defaults


class Start(NamedTuple):
    """A parent run, and the seeds that go on from its weights."""

    architecture: Architecture
    parent: RunRecord
    seeds: Sequence[int]
    key: str
    """Shared by the children that are replicates of each other."""

    @property
    def name(self) -> str:
        """The children's name in the results, so that they stand beside runs that start afresh."""
        parent = self.parent
        suite = "" if parent.suite == DEFAULT_SUITE else f" ({parent.suite})"
        return f"{parent.subject}{AFTER}{parent.task}{suite}"

    def history(self) -> tuple[dict[str, Any], ...]:
        *earlier, own = history(self.parent)
        return *earlier, own | {"weights": file_digest(runs.weights_file(self.parent.folder))}

    def require_same_parent(self, child: RunRecord) -> None:
        """A parent that was trained again, as on another machine, has its old key and other weights."""
        if (child.parents or [{}])[-1].get("weights") != self.history()[-1]["weights"]:
            raise CogrelError(
                f"{child.folder}: went on from other weights than {self.parent.folder} has. "
                "Delete it, or use another --out."
            )

    def settings(self, defaults: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Entry]]:
        """Return defaults and changes that give the parent's network, whatever the new task's recipe says."""
        stored = {OPTION + name: value for name, value in self.parent.model.options.items()}
        usual = option_defaults(self.architecture) | stored
        stated = [key for key in usual if key in defaults or key in self.parent.changed]
        return {key: stored[key] for key in stored.keys() - stated}, {
            key: Entry(usual[key]) for key in stated
        }


def starts(request: Request, given: Sequence[Architecture], results: Path) -> list[Start]:
    """Return a start for each parent. Models that are `given` choose among them, and bring users' code."""
    parents = [run for entry in request.entries("from_runs") for run in _runs_at(entry, results)]
    named = {each.name: each for each in given}
    trained = [model_of(run.subject) for run in parents]
    if parents and (idle := named.keys() - trained):
        raise CogrelError(
            f"--from has no run of {listed(sorted(idle))}, but of {listed(trained)}. "
            "A model that starts afresh needs a command of its own."
        )
    designs: dict[str, dict[int, RunRecord]] = defaultdict(dict)
    for run in parents:
        if not named or model_of(run.subject) in named:
            designs[run.design_key][run.seed] = run
    found = []
    for key, by_seed in designs.items():
        first = by_seed[min(by_seed)]
        if not (first.model.built_in or named):
            raise CogrelError(
                f"{first.folder}: trained a model of your own. "
                f"Give it again, as in --model {model_of(first.subject)}."
            )
        architecture = named.get(model_of(first.subject)) or built_in_architecture(first.model.built_in or "")
        found += _seeded(architecture, key, by_seed, request.spec.seeds if request.has("seeds") else None)
    if len({start.name for start in found}) < len({start.key for start in found}):
        raise CogrelError(
            "--from names runs of one model and task that differ in more than their seed. "
            "Go on from each kind with another --out."
        )
    for start in found:
        # It refuses a run whose code or pictures have changed, and so would have another history.
        load_model(start.parent.folder, start.architecture.own)
    return found


def _seeded(
    architecture: Architecture, key: str, parents: Mapping[int, RunRecord], n_seeds: int | None
) -> list[Start]:
    """Each run goes on under its own seed. Only a lone one can branch into several."""
    if len(parents) == 1 and n_seeds and n_seeds > 1:
        (parent,) = parents.values()
        return [Start(architecture, parent, range(n_seeds), f"{key} {parent.seed}")]
    seeds = range(n_seeds) if n_seeds and len(parents) > 1 else sorted(parents)
    if missing := [seed for seed in seeds if seed not in parents]:
        raise CogrelError(
            f"--from has no seed {missing[0]} of {architecture.name}. Train it first, or leave --seeds out."
        )
    return [Start(architecture, parents[seed], [seed], key) for seed in seeds]


def _runs_at(entry: Entry, results: Path) -> list[RunRecord]:
    folder = entry.path(entry.value)
    if (folder / runs.RUN).is_file():
        found = [runs.read_run(folder)]
    elif (folder / runs.MARKER).is_file():
        found = current_runs(current_cells(folder, brief=True))
        if folder.resolve() == results.resolve():
            # Or the same command would go on from its own results.
            found = [run for run in found if AFTER not in run.plain_name]
        if len(tasks := dict.fromkeys(run.task for run in found)) > 1:
            raise entry.error(
                f"{folder}: holds runs of {listed(tasks)}. Name those to go on from, in {folder / 'runs'}."
            )
    else:
        raise entry.error(
            f"{folder}: is not a finished run. Give a results folder, or one of the folders in RESULTS/runs."
        )
    if not (trained := [run for run in found if run.has_weights]):
        raise entry.error(f"{folder}: holds no trained network to go on from. Name a run that was trained.")
    return trained
