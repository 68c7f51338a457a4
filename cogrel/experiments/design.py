"""Which trials an experiment holds: for each task, some training trials and the models' test trials."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt

from cogrel._support.errors import CogrelError
from cogrel.protocols.protocol import Protocol, require_distinct
from cogrel.protocols.request import Request
from cogrel.protocols.requested import protocols, suites_with_tasks
from cogrel.specs.base import AnyCase, Section
from cogrel.specs.factors import split_name
from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import Trial

MOST_TRIALS, CHILD_TRIALS = 20_000, 48


class Procedure(Section):
    """The choices of `export_experiment` that change what a participant meets."""

    n: PositiveInt
    child: bool
    practice: NonNegativeInt
    practice_blocks: PositiveInt
    criterion: Annotated[float, Field(gt=0, le=1)]
    break_every: NonNegativeInt
    time_limit: Annotated[float, Field(gt=0, le=3600)] | None
    lists: Annotated[int, Field(ge=1, le=1000)] | None
    seed: NonNegativeInt
    format: AnyCase[Literal["svg", "png"]]
    frames: bool
    least_time: Annotated[float, Field(ge=0, le=10)] | None = None
    discover: bool = False

    @property
    def least_seconds(self) -> float:
        """How long a trial must have been seen before a touch answers it."""
        if self.least_time is not None:
            return self.least_time
        return min(0.4 if self.child else 0.2, (self.time_limit or math.inf) / 2)

    @property
    def needed(self) -> int:
        """How many trials of a practice block must be right."""
        return math.ceil(self.criterion * self.practice - 1e-9)

    def chance_of_passing(self, n_answers: int) -> float:
        """Return the probability that guessing reaches the criterion in some block."""
        from scipy.special import bdtrc

        return float(1 - (1 - bdtrc(self.needed - 1, self.practice, 1 / n_answers)) ** self.practice_blocks)


class ShownTrial(NamedTuple):
    """A trial, with the stream that it came from."""

    trial: Trial
    stream: TrialStream
    task: str
    """The name of its task, with any levels of factors that change it."""
    condition: str = ""

    @property
    def box_units(self) -> tuple[float, float]:
        """The picture's width and height in the units of its objects' boxes, which a camera makes pixels."""
        canvas, task = self.stream.canvas, self.stream.task.spec
        return (canvas.width, canvas.height) if task.camera else task.canvas


class Part(NamedTuple):
    """All the trials of one task."""

    protocol: Protocol
    demonstrations: list[ShownTrial]
    practice: list[ShownTrial]
    test: list[ShownTrial]


def checked_protocols(request: Request) -> Sequence[Protocol]:
    for suite, _ in suites_with_tasks(request):
        if suite.spec.stages:
            raise suite.at("stages").error(
                f"{suite.name} trains in stages, which a session's practice cannot "
                "follow. Export its task with a suite that has no stages."
            )
    chosen = protocols(request)
    for protocol in chosen:
        _check(protocol)
    return chosen


def trials_for_a_child(chosen: Sequence[Protocol], most: int) -> int:
    """Return how many trials each condition can have in a child's session, with every answer as often."""
    step = math.lcm(*(len(protocol.task.spec.answer_names) for protocol in chosen))
    room = min(most, CHILD_TRIALS // sum(len(protocol.conditions) for protocol in chosen))
    return min(most, max(step, room - room % step))


def build_parts(chosen: Sequence[Protocol], procedure: Procedure) -> list[Part]:
    if procedure.discover and not procedure.practice:
        raise CogrelError("With --discover the rule is found from feedback, so --practice cannot be 0.")
    if procedure.time_limit and procedure.least_seconds >= procedure.time_limit:
        raise CogrelError("--least-time must be shorter than --time-limit, or no trial could be answered.")
    total = sum(
        procedure.n * len(p.conditions) + procedure.practice * procedure.practice_blocks for p in chosen
    )
    if total > MOST_TRIALS:
        raise CogrelError(
            f"That is {total:,} trials, and a page can preload {MOST_TRIALS:,}. Lower -n, or drop tasks."
        )
    return [_part(protocol, procedure) for protocol in chosen]


def _check(protocol: Protocol) -> None:
    for condition in protocol.conditions:
        if condition.stream is None:
            raise CogrelError(
                f"The condition {condition.name} is a folder of images, but an experiment needs trials "
                "that are drawn from specs. Export without `test_folders`."
            )
    names = {condition.key: condition.name for condition in protocol.conditions}
    fix = "They have the same trials, which a participant would meet twice. Leave one out."
    require_distinct("conditions' trials", (names[c.key] for c in protocol.conditions), fix)


def _part(protocol: Protocol, procedure: Procedure) -> Part:
    streams, trained_at = protocol.stages[0].train, split_name(protocol.suite.name)[1]
    n_answers = len(streams[0].labels)
    shown = 2 * n_answers if procedure.child and procedure.practice else 0
    training = []
    for number in range(shown + procedure.practice * procedure.practice_blocks):
        # Families take turns with one trial of each answer, so that every block is balanced.
        turn, within = divmod(number, n_answers)
        lap, family = divmod(turn, len(streams))
        trial = next(streams[family].trials([lap * n_answers + within]))
        training.append(ShownTrial(trial, streams[family], streams[family].task.name + trained_at))
    test = [
        ShownTrial(trial, condition.stream, condition.stream.task.name + trained_at, condition.name)
        for condition in protocol.conditions
        if condition.stream is not None
        for trial in condition.stream.trials(range(procedure.n))
    ]
    return Part(protocol, training[:shown], training[shown:], test)
