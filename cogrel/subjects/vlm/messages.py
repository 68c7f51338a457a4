"""The prompts and replies of a vision-language model, whether it is local or behind an endpoint."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Part = str | NDArray[np.uint8]
"""Text, or an RGB image as (y, x, channel)."""


class Turn(NamedTuple):
    role: Literal["user", "assistant"]
    parts: Sequence[Part]


class Prompt(NamedTuple):
    turns: Sequence[Turn]
    answers: Sequence[str]
    """In the order of their labels."""


@dataclass(frozen=True, kw_only=True)
class Reply:
    """What a model made of a prompt, before it is read as a response."""

    text: str = ""
    """All that an endpoint wrote, or a local model's most probable token."""
    finished: bool = True
    """False if the text was cut short or filtered."""
    probabilities: Sequence[float] | None = None
    """A local model's probability of beginning with each answer. They add up to less than 1."""
    served_by: str = ""
    """The model's name as an endpoint gives it, often with a date."""
    finish_reason: str | None = None
    """Why an endpoint stopped, in its own word. Replies that an older cogrel stored have none."""
    filtered: bool = False
    """Whether the server's content filter withheld the trial or the reply."""
    prompt_tokens: int | None = None
    """How many tokens the endpoint says that it read."""


class Respondent(Protocol):
    """A local model or an endpoint."""

    identity: dict[str, Any]
    """Everything that decides a reply, apart from the prompt."""
    concurrency: int

    def reply(self, prompt: Prompt) -> Reply:
        """Raise `CogrelError` if none can be had."""

    def seconds(self, prompt: Prompt) -> float:
        """Estimate the time that a prompt like this adds to a test, without answering it."""

    def fetch_weights(self) -> list[str]:
        """Download them without loading them. Return a sentence if replies will need a network even so."""

    def describe(self) -> dict[str, Any]:
        """Return what is recorded with a test."""

    def close(self) -> None:
        """Stop retrying, and give up the device."""


def spoken(answer: str) -> str:
    """Return an answer's name as it would be said: `mirror-images` is two words."""
    return re.sub(r"(?<=[^\W\d_])[-_](?=[^\W\d_])", " ", answer)


def wording(question: str, offered: Sequence[str]) -> str:
    """Return the question, and the instruction to give one of the answers, both in the order offered."""
    names = [spoken(answer) for answer in offered]
    return f"{reordered(question, offered)} Give only the answer: {', '.join(names[:-1])} or {names[-1]}."


def reordered(question: str, offered: Sequence[str]) -> str:
    """Turn a phrase such as "the same or different" round, if the other answer is to come first."""
    if len(offered) != 2:
        return question
    first, second = (rf"((?:(?:all|the|an?) )*{re.escape(spoken(answer))})" for answer in offered)
    return re.sub(rf"\b{second}(,? or ){first}\b", r"\3\2\1", question.strip())


def question_turn(text: str, images: NDArray[np.uint8], answers: Sequence[str]) -> Turn:
    """Show a trial. Where each choice has an image, the answers are the names of their places."""
    if len(images) == 1:
        return Turn("user", [images[0], text])
    named = zip(answers, images, strict=True)
    shown: list[Part] = [part for name, image in named for part in (f"The {name} image:", image)]
    return Turn("user", [*shown, text])
