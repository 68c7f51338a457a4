"""A study: many runs, declared in a file, on the command line or from Python."""

from typing import Annotated, Any, Literal

from pydantic import Field

from cogrel.specs.base import AnyCase, OneOrMore, Spec
from cogrel.specs.probe_names import ProbeAfterTraining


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
    seeds: Annotated[int, Field(ge=1, le=10_000)] = 1
    """N means seeds 0 to N - 1."""
    scale: AnyCase[Literal["quick", "paper"]] = "quick"
    probes: OneOrMore[AnyCase[ProbeAfterTraining]] = ()
    """Probes to give every run."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Training settings, and models' own options as `model.NAME`."""
