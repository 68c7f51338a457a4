"""A run's trained network: storing it, restoring it, and noticing that it is no longer the same."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from cogrel._support.errors import CogrelError, ignoring_bad_input
from cogrel._support.files import atomic
from cogrel.identity.fingerprints import OUTPUT, differences
from cogrel.identity.networks import CODE, PARENTS, network_fingerprint, output_parts
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import Architecture
from cogrel.models.network import Network
from cogrel.protocols.history import history
from cogrel.results import runs
from cogrel.results.records import RunRecord, TestRecord
from cogrel.results.responses import read_responses
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import load_stored
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.stream import TrialStream
from cogrel.training.device import seeded

CPU = torch.device("cpu")
_REPLAYED_TRIALS = 8
# The stored responses may be from a GPU, in lower precision.
_PROBABILITY_TOLERANCE = {"cpu": 1e-3, "other": 0.05}


def save_weights(network: Network, path: Path) -> None:
    # Cloned, because safetensors refuses tied weights and other layouts than the default.
    state = network.model.state_dict()
    plain = {key: value.cpu().clone(memory_format=torch.contiguous_format) for key, value in state.items()}
    with atomic(path) as file:
        file.write_bytes(save(plain))


def restore(architecture: Architecture, task: TaskInfo, options: dict[str, Any], path: Path) -> Network:
    """Rebuild a run's network with the weights in one of its files."""
    with seeded(CPU, "restore"):
        network = architecture.rebuild(task, options)
    try:
        network.model.load_state_dict(load_file(path))
    except (OSError, SafetensorError):
        raise CogrelError(f"{path}: is missing or damaged. Delete its run's folder to train again.") from None
    except RuntimeError as error:
        raise CogrelError(f"{path}: does not fit {architecture.name}. {error}") from None
    return network.eval()


def note_history(network: Network, run: RunRecord) -> None:
    """Mark each layer as trained in this run, so that a model which is built from any of them says so."""
    text = json.dumps(history(run))
    for layer in network.modules():
        vars(layer)[PARENTS] = text


def parents_of(paths: Sequence[Path], network: Network | None = None) -> tuple[dict[str, Any], ...]:
    """Return the history of a network that has layers from `load_model`, or that reads a run's weights."""
    texts = dict.fromkeys(vars(layer).get(PARENTS, "[]") for layer in (network.modules() if network else ()))
    entries = [entry for text in texts for entry in json.loads(text)]
    for path in paths:
        # The weights of a stage are one folder further down.
        for folder in path.resolve().parents[:2]:
            if (folder / runs.RUN).is_file():
                entries += history(runs.read_run(folder))
    return tuple({entry["run"]: entry for entry in entries}.values())


def changes_since(run: RunRecord, network: Network, architecture: Architecture) -> list[str]:
    """Name what differs between a user's restored network and the one that the run trained."""
    if architecture.own is None:
        return []
    stored = runs.read_fingerprint(run).get("model", {})
    before = {CODE: stored.get(CODE, {}), **run.model.identity}
    with seeded(CPU, "fingerprint"):
        now = network_fingerprint(network, package=architecture.package)
    with seeded(CPU, "fingerprint"):
        now[OUTPUT] = output_parts(network)
    changes = differences(before, now)
    steps = json.loads(json.dumps(dataclasses.asdict(network.preprocess.steps)))
    if any(steps.get(key) != value for key, value in run.model.preprocessing.items()):
        changes.insert(0, "its preprocessing")
    if not (changes or run.model.identity or _responds_as_stored(run, network)):
        changes.append("its responses to the run's test trials")
    return changes


def changed_families(run: RunRecord) -> list[str]:
    """Name the training families that would now give other trials. Those that cannot be read are left out."""
    path, seed = run.folder / runs.RUN, run.specs.suite.get("stimulus_seed", 0)
    keys = runs.read_fingerprint(run).get("stimuli")
    if keys is None:
        # The first release stored only the keys of tests, and seeded a plug-in's trials otherwise.
        tested = _tested(run)
        return list({t.family: 0 for t, now in tested if t.test_stimuli_key != now.key and not now.plugins})
    changed = []
    for name, spec in run.specs.families.items():
        with ignoring_bad_input():
            task = load_stored(TaskSpec, run.task, run.specs.task, path)
            if TrialStream(task, load_stored(FamilySpec, name, spec, path), seed=seed).key != keys[name]:
                changed.append(name)
    return changed


def _tested(run: RunRecord, *, any_family: bool = False) -> Iterator[tuple[TestRecord, TrialStream]]:
    """Yield tests of its training families, each with the trials that its specs give now."""
    for test in runs.tests_of(run):
        source, path = test.source, test.folder / runs.TEST
        if not test.stage and "family" in source and (any_family or test.family in run.specs.families):
            with ignoring_bad_input():
                task = load_stored(TaskSpec, test.condition_task, source["task"], path)
                family = load_stored(FamilySpec, test.family, source["family"], path)
                # Every seed's test has the key of seed 0's.
                share = Share(**source["hold_out"] | {"run_seed": 0}) if "hold_out" in source else None
                seed = run.specs.suite.get("stimulus_seed", 0)
                yield test, TrialStream(task, family, seed=seed, items=share)


def _responds_as_stored(run: RunRecord, network: Network) -> bool:
    """Show a few test trials again. A noisy network passes, as does one whose trials cannot be redrawn."""
    for test, stream in _tested(run, any_family=True):
        if test.test_stimuli_key != stream.key or (stream.items and run.seed) or stream.seconds_an_image:
            continue
        stored = read_responses(test.folder / runs.RESPONSES).head(_REPLAYED_TRIALS)
        images = np.stack(
            [each.images(run.model.presentation) for each in stream.trials(stored["trial"].tolist())]
        )
        pixels = torch.from_numpy(images[:, 0] if network.one_image else images).movedim(-1, -3)
        with torch.no_grad(), seeded(CPU, "replay"):
            first, second = (network(pixels).softmax(1).numpy() for _ in range(2))
        exact = test.device.lower().startswith("cpu") and run.recipe.get("precision") != "bf16"
        error = np.abs(first[stored["trial"], stored["response"]] - stored["probability"])
        return not (
            np.array_equal(first, second)
            and error.max() > _PROBABILITY_TOLERANCE["cpu" if exact else "other"]
        )
    return True
