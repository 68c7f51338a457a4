"""The prompts of one test: the task's question, the order of its answers, and any examples."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.protocols.conditions import Condition
from cogrel.protocols.protocol import Protocol
from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.storage.needs import FreshTrials
from cogrel.subjects.vlm.messages import Prompt, Turn, question_turn, spoken, wording
from cogrel.subjects.vlm.reading import words


class Prompts:
    """One prompt for each of the first `n` trials of a condition."""

    def __init__(self, protocol: Protocol, seed: int, condition: Condition, n_examples: int, n: int) -> None:
        self.answers = condition.answers
        self.question = _question(condition.stream.task if condition.stream else protocol.task)
        self._examples, families = _examples(protocol, seed, condition.stage, n_examples)
        self.has_examples = n_examples > 0
        shows_all = len(families) == len(protocol.families)
        self.trained = condition.trained and (shows_all or condition.family in families)
        """Whether examples come from the condition's own family."""
        self._trials = condition.trials(n, "scene")
        self.labels = np.array(self._trials.labels)
        self.offered = counterbalanced(self.labels.tolist(), self.answers, seed)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> Prompt:
        text, (images,) = wording(self.question, self.offered[index]), self._trials.images([index])
        return Prompt([*self._examples, question_turn(text, images, self.answers)], self.answers)


def counterbalanced(labels: Sequence[int], answers: Sequence[str], seed: int) -> list[tuple[str, ...]]:
    """Return the order in which each trial offers the answers.

    The trials of each label go through the rows of one Latin square after another, so in any prefix each
    answer has stood in each place equally often, to within one trial a label.
    """
    n, orders = len(answers), []
    seen: Counter[int] = Counter()
    for label in labels:
        square, row = divmod(seen[label], n)
        seen[label] += 1
        names = sorted(answers, key=lambda answer: digest([seed, square, answer]))
        orders.append(tuple(names[row:] + names[:row]))
    return orders


def _question(task: Document[TaskSpec]) -> str:
    if not task.spec.question.strip():
        raise task.at("question").error(
            f"{task.name} has no question to put to a vision-language model. Add a line such as "
            "`question: Are the two shapes the same or different?`"
        )
    names = [words(answer) for answer in task.spec.answer_names]
    if not all(names) or len(set(names)) < len(names):
        raise task.at("answers").error(
            "A reply could not tell these answers apart without their case and punctuation. Use plain words."
        )
    return task.spec.question.strip()


def example_trials(protocol: Protocol, seed: int, stage: str, n: int) -> list[FreshTrials]:
    """Choose `n` training trials, in blocks that hold every answer once. No two seeds take the same block."""
    latest = next(each for each in protocol.stages if each.name == stage)
    n_answers, streams = len(latest.task.spec.answer_names), latest.train
    n_blocks, extra = divmod(n, n_answers)
    if extra:
        raise CogrelError(
            f"The setting model.examples is {n}. It must be a multiple of {n_answers}, so that each "
            f"answer of {latest.task.name} is shown equally often."
        )
    starts = [(seed * n_blocks + block) * n_answers for block in range(n_blocks)]
    return [
        FreshTrials(streams[block % len(streams)], range(start, start + n_answers))
        for block, start in enumerate(starts)
    ]


def _examples(protocol: Protocol, seed: int, stage: str, n: int) -> tuple[list[Turn], set[str]]:
    """Return solved training trials as a conversation, with the names of their families."""
    task = next(each.task for each in protocol.stages if each.name == stage)
    answers, blocks = task.spec.answer_names, example_trials(protocol, seed, stage, n)
    trials = [trial for block in blocks for trial in block.stream.trials(block.indices)]
    trials.sort(key=lambda trial: digest([seed, trial.id]))
    turns = []
    orders = counterbalanced([trial.label for trial in trials], answers, seed)
    for trial, offered in zip(trials, orders, strict=True):
        turns.append(question_turn(wording(_question(task), offered), trial.images(), answers))
        turns.append(Turn("assistant", [spoken(trial.answer)]))
    return turns, {block.stream.family.name for block in blocks}
