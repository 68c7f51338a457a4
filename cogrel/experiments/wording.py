"""Every word that a participant reads, and the file in which the experimenter edits it."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from cogrel._support.errors import suggest
from cogrel.specs.base import Section, parse
from cogrel.specs.source import locate, read_yaml, standard_key

NO_QUESTION = "Choose an answer."
WHICH_GROUP, WHICH_ONE = "Which group does this picture belong to?", "Which one is right?"
_PLACEHOLDER = (
    "Experimenter: replace this with the consent text that your ethics board approved, in text.yaml.\n\n"
    "You will see pictures and answer a question about each. Your answers and their timing are stored under "
    "a code, with your group and age if these were given. You may stop at any time."
)


def _link(text: str) -> str:
    if text.strip() and not re.fullmatch(r"(?i)https?://[^\s/]+\S*", text.strip()):
        raise ValueError("It should be a whole web address, starting with https://")
    return text.strip()


class Wording(Section):
    """The text of an experiment. Line breaks are kept, and nothing is read as HTML."""

    version: int = Field(default=1, ge=1, le=1)
    title: str = "Picture puzzles"
    consent: str = _PLACEHOLDER
    """In child mode, the adult reads this. Write "" if consent is taken in another way."""
    agree: str = "I agree"
    decline: str = "I do not agree"
    declined: str = "Nothing has been recorded. You may close this page."
    instructions: str = (
        "Answer the question about each picture. Be accurate first, and quick second.\n\n"
        "Touch or click your answer. On a keyboard, press its number, counting from 1 on the left."
    )
    """Before each task, under its question."""
    discover: str = "There is a rule, which you are not told. Try to find it from the feedback."
    """Added to the instructions by --discover."""
    group: str = "Group {number}"
    """What the buttons say with --discover."""
    time_limit: str = "You have {seconds} seconds for each picture."
    """Added to the instructions by --time-limit."""
    practice: str = "First comes some practice, in which you are shown whether you were right."
    test: str = "From now on you will not be shown whether you were right. New kinds of shape may appear."
    rest: str = "Take a short break."
    missed: str = "The last few pictures ran out of time, so the session is paused."
    resume: str = "You will carry on where you stopped."
    end: str = "That was the last one. Thank you!"
    next: str = "Continue"
    right: str = "Right"
    wrong: str = "Wrong"
    slow: str = "Too slow"
    saving: str = "Saving your answers. Please keep this page open."
    saved: str = "Your answers have been saved."
    unsaved: str = "The answers are only in this browser. They must still be downloaded."
    downloaded: str = "The answers have been downloaded."
    download: str = "Download the data"
    code: str = "Participant code"
    completion_link: Annotated[str, AfterValidator(_link)] = ""
    """Where to go once the data are saved. {NAME} is filled in from the participant's own link."""
    complete: str = "Complete the study"
    questions: dict[str, str] = Field(default_factory=dict)
    """The question of each task."""
    answers: dict[str, str] = Field(default_factory=dict)
    """What each answer's button says."""

    @property
    def lacks_consent(self) -> bool:
        return self.consent.strip().startswith(_PLACEHOLDER[:40])


def template(questions: Mapping[str, str], answers: Sequence[str]) -> str:
    """Return the default wording as YAML with comments."""
    lines = [f"# {Wording.__doc__}", "# After editing, serve the experiment or export it again."]
    wording = Wording(questions=dict(questions), answers={name: name for name in answers})
    for key, value in wording.model_dump().items():
        if comment := Wording.model_fields[key].description:
            lines.append(f"# {comment}")
        if value == {}:
            lines.append(f"{key}: {{}}")
        elif isinstance(value, dict):
            lines += [f"{key}:", *(f"  {_quoted(name)}: {_quoted(text)}" for name, text in value.items())]
        elif isinstance(value, str) and "\n" in value:
            lines += [f"{key}: |", *(f"  {line}".rstrip() for line in value.split("\n"))]
        else:
            lines.append(f"{key}: {_quoted(value)}")
    return "\n".join(lines) + "\n"


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def read_wording(path: Path, questions: Mapping[str, str], answers: Sequence[str]) -> Wording:
    """Read a file of wording, and fill in the questions and answers that it leaves out."""
    data = read_yaml(path)
    wording = parse(Wording, data)
    filled = {"questions": dict(questions), "answers": {name: name for name in answers}}
    for section, defaults in filled.items():
        known = {standard_key(name): name for name in defaults}
        for key, text in getattr(wording, section).items():
            if standard_key(key) not in known:
                raise locate(data, (section, key)).error(
                    f"'{key}' is not among this experiment's {section}. {suggest(key, defaults)}"
                )
            defaults[key if key in defaults else known[standard_key(key)]] = text
    return wording.model_copy(update=filled)
