"""A study: many runs, declared in a file, on the command line or from Python."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from cogrel._support.errors import suggest
from cogrel.specs.base import AnyCase, OneOrMore, Section, Spec, mistake
from cogrel.specs.probe_names import ProbeAfterTraining

_MINUTES_IN = {"d": 1440, "h": 60, "m": 1}


def _minutes(value: Any) -> Any:
    text = str(value).strip().lower()
    if found := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(d|days?|h|hours?|m|mins?|minutes?)", text):
        return round(float(found[1]) * _MINUTES_IN[found[2][0]])
    found = re.fullmatch(r"(\d{1,4})-(\d\d?)(?::(\d\d))?(?::\d\d)?", text)
    if found := found or re.fullmatch(r"()(\d{1,6}):(\d\d):\d\d", text):
        return sum(
            int(n or 0) * length for n, length in zip(found.groups(), _MINUTES_IN.values(), strict=True)
        )
    if not text.isdecimal():
        raise mistake(f"'time' cannot be '{value}'. Give minutes, or a time such as 12h, 4:00:00 or 2-00:00.")
    return value


def _memory(value: str) -> str:
    if not (found := re.fullmatch(r"(\d+) ?([MGT])I?B?", value.strip().upper())):
        raise mistake(
            f"'memory' cannot be '{value}'. Give a whole number with its unit, such as 16G or 500M."
        )
    return found[1] + found[2]


def _one_line(value: Any) -> Any:
    if re.search(r"[\x00-\x1f]", str(value)):
        raise mistake("A value for Slurm must be one line. Commands go under `setup`.")
    return value


def _options(options: dict[str, Any]) -> dict[str, Any]:
    for key, value in options.items():
        if not re.fullmatch(r"[a-z][a-z_]*", key) or isinstance(value, list | dict | None):
            raise mistake(f"'{key}' should be an option of sbatch with one value, as in `qos: long`.", key)
        if key in ("job_name", "array", "output", "error", "signal", "dependency", "open_mode", "wrap"):
            raise mistake(f"cogrel sets '{key}' itself. Remove it.", key)
        _one_line(value)
    return options


_Line = Annotated[str, AfterValidator(_one_line)]


class SlurmSpec(Section):
    """What each job asks of a Slurm cluster. These keys are used only with `--executor slurm`.

    The job on `cpu_partition` gets `options` too, except those that ask for a GPU or choose its node. These
    are `gres`, `gres-flags`, `tres-per-task`, `constraint`, `prefer`, `nodelist`, `partition`, and any with
    `gpu` in its name.
    """

    partition: _Line | None = None
    """The partition that jobs are sent to. By default the cluster chooses."""
    cpu_partition: _Line | None = None
    """A partition on which stimuli are drawn, with no GPU. By default that job is like the others."""
    account: _Line | None = None
    """The account that jobs are charged to. By default the cluster chooses."""
    gpus: Annotated[int, Field(ge=0, le=1)] = 0
    """The GPUs for each job. A run uses at most one, which is asked for as `--gres=gpu:1`."""
    cpus: PositiveInt = 4
    """The processor cores for each job."""
    memory: Annotated[str, AfterValidator(_memory)] | None = None
    """The memory for each job with its unit, such as `16G`. By default the cluster chooses. To ask for memory
    by the core, leave this out and give `mem-per-cpu` under `options`."""
    time: Annotated[int, Field(ge=2), BeforeValidator(_minutes, json_schema_input_type=int | str)] = 240
    """The time limit of each job, in minutes or as in `12h`, `4:00:00` or `2-00:00`. A job that needs longer
    saves its progress and goes back to the queue."""
    max_parallel: PositiveInt = 256
    """How many jobs of one array may run at once. The runs form one array, and there is one more array for
    each pretraining."""
    max_requeues: NonNegativeInt = 100
    """How often a job may go back to the queue. After that, its run fails."""
    setup: OneOrMore[str] = ()
    """Shell commands that start each job, such as `module load cuda`. They are printed before submitting."""
    options: Annotated[dict[str, Any], AfterValidator(_options)] = Field(default_factory=dict)
    """Any other options of `sbatch`, as in `{qos: long, gres: "gpu:a100:1"}`."""

    @model_validator(mode="before")
    @classmethod
    def _no_stray_options(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise mistake(
                    f"'{key}' is not a known key. {suggest(key, cls.model_fields)} "
                    "Other options of sbatch go under `options`, as in `options: {mem-per-cpu: 4G}`.",
                    key,
                )
        return data


class PretrainingSpec(Section):
    """Where slot models get their pretrained weights. A suite's name alone is short for `{suite: NAME}`.

    Pretraining is done once, in the folder `pretraining` of the results, before the runs that need it. Those
    runs take their encoder's options from it, so changing it makes them outdated. A model that is given the
    setting `model.weights`, or `model.pretrained=false`, does without it.
    """

    shorthand = "suite"
    suite: str | None = None
    """The suite whose training images the slots learn to reconstruct."""
    weights: str | None = None
    """In place of `suite`: a file of pretrained weights."""
    for_suites: OneOrMore[str] = ()
    """The suites of the study whose runs use these weights. By default all do."""
    seed: NonNegativeInt = 0
    """The random seed of the pretraining."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Settings of the pretraining, such as `epochs`. On the command line, write `--set
    pretraining/epochs=10`."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.suite is None) == (self.weights is None):
            raise mistake("A pretraining takes either `suite` or `weights`.")
        if self.weights and self.settings:
            raise mistake("Imported weights take no `settings`. Move them to the study's.", "settings")
        return self


class StudySpec(Spec):
    """A study trains every model on every task of every suite, once for each seed.

    It holds the options of `cogrel evaluate`. An option on the command line replaces the study's key, except
    that settings are merged.
    """

    kind: AnyCase[Literal["study"]]
    """Says that this file is a study."""
    models: OneOrMore[str] = ()
    """The models, each as a name from `cogrel list models` or as `file.py:Name`."""
    suites: OneOrMore[str] = ()
    """The suites. By default each task uses its own, and a study with no tasks uses `premack`."""
    tasks: OneOrMore[str] = ()
    """Tasks to use in place of those of the suites."""
    train_families: OneOrMore[str] = ()
    """Families to train on in place of those of the suites."""
    test_families: OneOrMore[str] = ()
    """Families to test in place of the conditions of the suites."""
    test_folders: OneOrMore[str] = ()
    """Folders of images to add as test conditions, each as `DIR` or `NAME=DIR`."""
    from_runs: OneOrMore[str] = ()
    """Finished runs whose networks go on learning, as with `--from`. Give the folder of a run, or a results
    folder."""
    seeds: Annotated[int, Field(ge=1, le=10_000)] = 1
    """How many times each model is trained. N means the seeds 0 to N - 1."""
    scale: AnyCase[Literal["quick", "paper"]] = "quick"
    """`quick` has numbers of trials and epochs that suit a laptop. `paper` is the published protocol."""
    probes: OneOrMore[AnyCase[ProbeAfterTraining]] = ()
    """Probes to give every run after training. They run on the machine where you type the command."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Training settings, as in `{epochs: 10}`. Write `MODEL/KEY` to change a setting for one model only, and
    `model.NAME` for one of a model's own options."""
    grid: dict[str, Any] = Field(default_factory=dict)
    """Settings to sweep, each with a list of values, as in `{learning_rate: [1e-3, 1e-4]}`. Every combination
    is run, up to 1,000. A model that lacks a swept option is run once."""
    tasks_by_model: dict[str, OneOrMore[str]] = Field(default_factory=dict)
    """Limits a model to some of the tasks, as in `{mae: [art/dist3, art/id]}`."""
    pretraining: OneOrMore[PretrainingSpec] = ()
    """Where slot models get their weights. A run uses the first entry that applies to its suite."""
    slurm: SlurmSpec = SlurmSpec()
    """What each job asks of a Slurm cluster."""
