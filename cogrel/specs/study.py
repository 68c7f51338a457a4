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
    """What each job asks for, with `--executor slurm`."""

    partition: _Line | None = None
    cpu_partition: _Line | None = None
    """Where stimuli are drawn, with no GPU. By default those jobs are like the others."""
    account: _Line | None = None
    gpus: Annotated[int, Field(ge=0, le=1)] = 0
    """A run uses at most one."""
    cpus: PositiveInt = 4
    memory: Annotated[str, AfterValidator(_memory)] | None = None
    """Such as 16G."""
    time: Annotated[int, Field(ge=2), BeforeValidator(_minutes, json_schema_input_type=int | str)] = 240
    """Minutes, or such as 12h or 4:00:00. A job that needs longer saves and goes back to the queue."""
    max_parallel: PositiveInt = 256
    """Jobs of one array that run at once."""
    max_requeues: NonNegativeInt = 100
    setup: OneOrMore[str] = ()
    """Shell lines that start each job."""
    options: Annotated[dict[str, Any], AfterValidator(_options)] = Field(default_factory=dict)
    """Other options of sbatch, such as `qos: long`."""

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
    """Where slot models get their weights. A suite's name alone is short for `{suite: NAME}`."""

    shorthand = "suite"
    suite: str | None = None
    """The suite whose training trials are reconstructed."""
    weights: str | None = None
    """In place of `suite`: a file of pretrained weights."""
    for_suites: OneOrMore[str] = ()
    """The study's suites that it serves. By default, all."""
    seed: NonNegativeInt = 0
    settings: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.suite is None) == (self.weights is None):
            raise mistake("A pretraining takes either `suite` or `weights`.")
        if self.weights and self.settings:
            raise mistake("Imported weights take no `settings`. Move them to the study's.", "settings")
        return self


class StudySpec(Spec):
    """Every model is trained on every task of every suite, once for each seed."""

    kind: AnyCase[Literal["study"]]
    models: OneOrMore[str] = ()
    suites: OneOrMore[str] = ()
    """By default each task's own, or else premack."""
    tasks: OneOrMore[str] = ()
    """Replaces the suites' tasks."""
    train_families: OneOrMore[str] = ()
    """Replaces the suites' training families."""
    test_families: OneOrMore[str] = ()
    """Replaces the suites' test conditions."""
    test_folders: OneOrMore[str] = ()
    """Folders of images to add as conditions, each as DIR or NAME=DIR."""
    from_runs: OneOrMore[str] = ()
    """Run folders, or results folders, whose networks go on learning."""
    seeds: Annotated[int, Field(ge=1, le=10_000)] = 1
    """N means seeds 0 to N - 1."""
    scale: AnyCase[Literal["quick", "paper"]] = "quick"
    probes: OneOrMore[AnyCase[ProbeAfterTraining]] = ()
    """Probes to give every run."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Training settings, and models' own options as `model.NAME`."""
    grid: dict[str, Any] = Field(default_factory=dict)
    """Settings to sweep, each with a list of values. Every combination is run."""
    tasks_by_model: dict[str, OneOrMore[str]] = Field(default_factory=dict)
    """For a model that is not to have all of the tasks, the names of those that it has."""
    pretraining: OneOrMore[PretrainingSpec] = ()
    """Done once, before the slot models that need it. The first that serves a suite is used."""
    slurm: SlurmSpec = SlurmSpec()
