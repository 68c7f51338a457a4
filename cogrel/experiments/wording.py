"""Every word that a participant reads, and the file in which the experimenter edits it."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from cogrel._support.errors import suggest
from cogrel.specs.base import Section, parse
from cogrel.specs.source import locate, read_yaml, standard_key

NO_QUESTION = "Choose an answer."
_PLACEHOLDER = (
    "Experimenter: replace this with the consent text that your ethics board approved, in text.yaml.\n\n"
    "You will see pictures and answer a question about each. Your answers and their timing are stored under "
    "a code, with your group and age if these were given. You may stop at any time."
)


class Wording(Section):
    """The text of an experiment. A blank line starts a paragraph, and nothing is read as HTML."""

    version: int = Field(default=1, ge=1, le=1)
    title: str = "Picture puzzles"
    consent: str = _PLACEHOLDER
    """In child mode, the adult reads this. Write "" if consent is taken in another way."""
    agree: str = "I agree"
    decline: str = "I do not agree"
    declined: str = "Nothing has been recorded. You may close this page."
    instructions: str = (
        "Answer the question about each picture. Be accurate first, and quick second.\n\n"
        "Touch or click your answer. On a keyboard, the keys 1, 2, 3 and so on go from left to right."
    )
    """Before each task, under its question."""
    practice: str = "First comes some practice, in which you are shown whether you were right."
    test: str = "From now on you will not be shown whether you were right. New kinds of shape may appear."
    rest: str = "Take a short break."
    resume: str = "You will carry on where you stopped."
    end: str = "That was the last one. Thank you!"
    next: str = "Continue"
    right: str = "Right"
    wrong: str = "Wrong"
    slow: str = "Too slow"
    saving: str = "Saving your answers. Please keep this page open."
    saved: str = "Your answers have been saved."
    download: str = "Download the data"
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
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {_quoted(name)}: {_quoted(text)}" for name, text in value.items())]
        elif isinstance(value, str) and "\n" in value:
            lines += [f"{key}: |"]
            lines += [
                f"  {line}".rstrip()
                for part in value.split("\n")
                for line in textwrap.wrap(part, 100) or [""]
            ]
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
