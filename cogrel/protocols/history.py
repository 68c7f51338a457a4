"""The training of a run's parents: the earlier runs whose weights it started from."""

from pathlib import Path

from cogrel.results.records import Json, RunRecord
from cogrel.results.runs import RUN
from cogrel.specs.base import parse
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import load_stored
from cogrel.specs.suite import Stage, SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.families.pool import AtMost, Items
from cogrel.stimuli.stream import TrialStream


def history(run: RunRecord) -> list[Json]:
    """Return the `parents` of a run that starts from this one's weights, the earliest first.

    Each holds enough to draw its training trials again, wherever its folder has gone.
    """
    specs = run.specs
    families = [name for stage in specs.stages for name in stage.families] or list(specs.families)
    own = {
        "run": run.folder.name,
        "suite": run.suite,
        "task": run.task,
        "families": list(dict.fromkeys(families)),
        "seed": run.seed,
        "specs": specs.model_dump(mode="json"),
        "recipe": {key: run.recipe.get(key) for key in ("train_size", "validation_size", "shaping")},
    }
    return [*(run.parents or ()), own]


def training_of(parent: Json) -> list[tuple[TrialStream, int]]:
    """Return each stream that a parent was trained or validated on, with its number of trials."""
    specs, recipe, path = parent["specs"], parent["recipe"], Path(parent["run"], RUN)
    suite = load_stored(SuiteSpec, parent["suite"], specs["suite"], path).spec
    stages = [parse(Stage, stage) for stage in recipe["shaping"] or ()] + list(suite.stages or [Stage()])
    contents = specs["stages"] or [specs | {"task_name": parent["task"], "shaping": False}] * len(stages)
    share, sets = Share.of_suite(suite, withheld=False, run_seed=parent["seed"]), []
    for stage, content in zip(stages, contents, strict=True):
        task = load_stored(TaskSpec, content["task_name"], content["task"], path)
        items = (AtMost if content["shaping"] else Items)(stage.items) if stage.items else share
        for name, spec in content["families"].items():
            family = load_stored(FamilySpec, name, spec, path)
            for split in ("train", "validation"):
                stream = TrialStream(task, family, seed=suite.stimulus_seed, split=split, items=items)
                sets.append((stream, recipe[f"{split}_size"] or 0))
    return sets
