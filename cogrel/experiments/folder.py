"""An exported experiment's folder. Only `site` is ever published: the rest holds the answers and the data."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, read_record
from cogrel.experiments.wording import Wording, read_wording
from cogrel.results.withdrawals import Withdrawals

FORMAT, FORMAT_VERSION = "cogrel-experiment", 1
MANIFEST, TEXT, SITE, DATA, SIMULATED = "experiment.json", "text.yaml", "site", "data", "simulated"
PAGE, SERVER_SCRIPT = Path(__file__).parent / "page", "server.js"


@dataclass(frozen=True)
class Experiment:
    """A folder that `export_experiment` wrote, with its manifest."""

    folder: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise CogrelError(
                f"{folder}: is not an experiment. Give the folder that `cogrel experiment export` wrote."
            )
        return cls(folder, read_record(folder / MANIFEST, FORMAT, FORMAT_VERSION))

    @property
    def key(self) -> str:
        """Identifies its trials, their order and the procedure, but not the wording."""
        return self.record["key"]

    @property
    def parts(self) -> list[dict[str, Any]]:
        return self.record["parts"]

    @property
    def lists(self) -> list[dict[str, Any]]:
        return self.record["lists"]

    @cached_property
    def trials(self) -> dict[tuple[int, str], dict[str, Any]]:
        """The phase, condition and label of every trial, by its part and id."""
        return {
            (number, trial["id"]): trial | {"phase": phase}
            for number, part in enumerate(self.parts)
            for phase in ("demonstration", "practice", "test")
            for trial in part[phase]
        }

    def wording(self, path: Path | None = None) -> Wording:
        return read_wording(path or self.folder / TEXT, self.record["questions"], self.record["buttons"])

    def publish_wording(self) -> Wording:
        """Bring the site up to date with the file that the experimenter edits."""
        wording = self.wording()
        write_script(self.folder / SITE / "text.js", "TEXT", wording.model_dump())
        return wording

    def withdrawals(self) -> Withdrawals:
        return Withdrawals.read(self.folder)

    def server_script(self, route: str | None) -> str:
        """Return the script that tells a page where to send responses, and erases those who withdrew."""
        withdrawn = {"experiment": self.key} | self.withdrawals().lists()
        constants = _constant("SERVER", route) + _constant("WITHDRAWN", withdrawn)
        return constants + (PAGE / SERVER_SCRIPT).read_text(encoding="ascii")

    def publish_withdrawals(self) -> None:
        with atomic(self.folder / SITE / SERVER_SCRIPT) as partial:
            partial.write_text(self.server_script(None), encoding="ascii")


def write_script(path: Path, name: str, data: Any) -> None:
    """Write data as a script, since a page that is opened from a disk may not fetch JSON."""
    with atomic(path) as partial:
        partial.write_text(_constant(name, data), encoding="ascii")


def _constant(name: str, data: Any) -> str:
    return f"const {name} = {json.dumps(data, separators=(',', ':'))};\n"
