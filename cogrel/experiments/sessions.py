"""A session's data, however it was saved: JSON Lines, one for its start and one for each response."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import read_text, slug
from cogrel.experiments.folder import Experiment
from cogrel.results.participants import subject_name
from cogrel.specs.base import explain

FORMAT, FORMAT_VERSION = "cogrel-session", 1
_MOST_BYTES = 1 << 30
_SESSION_ID = re.compile(rb'session"+\s*:\s*"+[0-9a-f]{32}')


def _label(text: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in text):
        raise ValueError("It should be one line of printable text")
    return " ".join(unicodedata.normalize("NFC", text).split())


_Label = Annotated[str, Field(max_length=64), AfterValidator(_label)]
_Identifier = Annotated[str, Field(max_length=256), AfterValidator(_label)]


class _Line(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, str_strip_whitespace=True
    )
    session: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]

    def text(self) -> str:
        return json.dumps(self.model_dump(exclude_defaults=True), separators=(",", ":")) + "\n"


class Start(_Line):
    """Who took part. These are the only personal details that are ever stored."""

    format: Literal["cogrel-session"]
    format_version: Literal[1]
    experiment: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    code: Annotated[_Label, Field(min_length=1)]
    group: _Label
    age: Annotated[float, Field(ge=0, le=150)] | None
    list: Annotated[int, Field(ge=0)] | None
    simulated: bool
    recruitment: Annotated[dict[_Label, _Identifier], Field(max_length=32)] = {}

    @property
    def subject(self) -> str:
        return subject_name(self.code, self.simulated)


class Response(_Line):
    """One trial. `response` is a label, or None if the time ran out."""

    order: Annotated[int, Field(ge=0, le=10**6)]
    part: int
    id: Annotated[str, Field(max_length=64)]
    response: Annotated[int, Field(ge=0)] | None
    rt: Annotated[float, Field(ge=0, le=1e10)] | None
    input: Literal["touch", "mouse", "pen", "key", ""]
    width: Annotated[int, Field(ge=0, le=10**5)]
    interrupted: bool
    ignored: Annotated[int, Field(ge=0, le=10**9)] | None = None
    """The touches and keys since the last trial that were no answer. None if the page did not count them."""


@dataclass
class Session:
    """A start, and the first response to each trial."""

    start: Start
    responses: dict[tuple[int, str], Response] = field(default_factory=dict)

    @property
    def file_name(self) -> str:
        return f"{slug(self.start.subject)}_{self.start.session[:12]}.jsonl"

    def add(self, responses: Iterable[Response]) -> None:
        for response in responses:
            self.responses.setdefault((response.part, response.id), response)

    def in_order(self) -> list[Response]:
        return sorted(self.responses.values(), key=lambda response: response.order)

    def text(self) -> str:
        return "".join(line.text() for line in (self.start, *self.in_order()))


class _Code(BaseModel, extra="forbid", strict=True):
    code: _Label
    simulated: bool


L = TypeVar("L", bound=BaseModel)


def _parsed(model: type[L], data: Any) -> L:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise CogrelError(explain(error, f"'{error['loc'][0]}'" if error["loc"] else "A record")) from None


def checked_subject(data: Any) -> str:
    asked = _parsed(_Code, data)
    return subject_name(asked.code, asked.simulated)


def checked_start(data: Any, experiment: Experiment) -> Start:
    found = data.get("format_version") if isinstance(data, dict) else None
    if isinstance(found, int) and found > FORMAT_VERSION:
        raise CogrelError(
            f"The data have format {found}, and this cogrel reads {FORMAT_VERSION}. Upgrade cogrel."
        )
    start = _parsed(Start, data)
    if start.experiment != experiment.key:
        raise CogrelError(
            f"{start.subject} took another version of the experiment ({start.experiment[:10]}, not "
            f"{experiment.key[:10]}): its stimuli, lists or procedure differ. Use the export that they took."
        )
    if (start.list or 0) >= len(experiment.lists):
        raise CogrelError(f"There is no list {start.list}. Lists run from 0 to {len(experiment.lists) - 1}.")
    return start


def checked_response(data: Any, experiment: Experiment) -> Response:
    response = _parsed(Response, data)
    if (response.part, response.id) not in experiment.trials:
        raise CogrelError(
            f"This experiment has no trial '{response.id}'. It is of another version of the stimuli."
        )
    if (response.response or 0) >= len(experiment.parts[response.part]["answers"]):
        raise CogrelError(f"The trial '{response.id}' has no answer {response.response}.")
    return response


def data_files(paths: Iterable[Path]) -> list[Path]:
    """Return the files named, and the data in the folders named. JATOS calls its files data.txt."""
    files = []
    for path in paths:
        if not path.exists():
            raise no_data(path)
        if not path.is_dir():
            files.append(path)
            continue
        for found in sorted(own for end in ("jsonl", "txt") for own in path.glob(f"**/[!.]*.{end}")):
            if holds_sessions(found):
                files.append(found)
            else:
                say(f"{found}: holds no session, and is left out.")
    return files


def no_data(path: Path) -> CogrelError:
    return CogrelError(f"{path}: holds no data. Name the files that the page, the server or JATOS saved.")


def holds_sessions(path: Path) -> bool:
    """Look at the bytes, since a stray file may not be text at all. UTF-16 has a zero after each letter."""
    return path.is_file() and _SESSION_ID.search(path.read_bytes().replace(b"\0", b"")) is not None


def starts_in(path: Path) -> list[Start]:
    """Return who is in a file, of whatever experiment, passing over any line that is damaged."""
    starts = []
    for line in data_lines(path):
        if FORMAT in line:
            with suppress(ValidationError):
                starts.append(Start.model_validate_json(line))
    return starts


def data_lines(path: Path) -> list[str]:
    return read_text(path, max_bytes=_MOST_BYTES).split("\n")


def read_sessions(paths: Iterable[Path], experiment: Experiment) -> dict[str, Session]:
    """Read files in which sessions may be interleaved, split or repeated, as JATOS's exports are."""
    sessions: dict[str, Session] = {}
    pending: list[tuple[str, Response]] = []
    for place, data in (line for path in paths for line in _lines(path)):
        try:
            if "format" not in data:
                pending.append((place, checked_response(data, experiment)))
                continue
            start = checked_start(data, experiment)
            if sessions.setdefault(start.session, Session(start)).start != start:
                raise CogrelError("An earlier line gives this session other details. Make them the same.")
        except CogrelError as error:
            raise CogrelError(f"{place}: {error}") from None
    withdrawn = experiment.withdrawals().sessions
    for place, response in sorted(pending, key=lambda entry: entry[1].order):
        if response.session in withdrawn:
            continue
        if (session := sessions.get(response.session)) is None:
            raise CogrelError(
                f"{place}: its session has no first line, so nobody knows whose it is. Give all files."
            )
        session.add([response])
        if session.responses[response.part, response.id] != response:
            say(f"Warning: {place}: {session.start.subject} answered this trial twice. The first counts.")
    return sessions


def _lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    lines = data_lines(path)
    if not "".join(lines).strip():
        say(f"Warning: {path}: is empty.")
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            data = json.loads(line)
        except (ValueError, RecursionError):
            data = None
            if 1 < number == len(lines):
                say(f"Warning: {path}:{number}: was cut short while it was being saved, and is left out.")
                continue
        if not (isinstance(data, dict) and "session" in data):
            raise CogrelError(
                f"{path}:{number}: is not a line of an experiment's data. Give the file as the page, the "
                "server or JATOS saved it. For a table of your own, use `cogrel compare --data`."
            )
        yield f"{path}:{number}", data
