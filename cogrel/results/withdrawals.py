"""Who has withdrawn. An experiment and a results folder each keep a list, so that nobody comes back."""

import shutil
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cogrel._support.console import say
from cogrel._support.files import read_record, write_json
from cogrel.results.figure_folder import discard_report
from cogrel.results.participants import FOLDER, all_participants

FILE, _FORMAT, _FORMAT_VERSION = "withdrawn.json", "cogrel-withdrawn", 1


def mark(name: str) -> str:
    """Return a number that stands for a name in any letter case. The page's `codeMark` gives the same.

    It is the 64-bit FNV-1a hash, because browsers offer SHA only to pages that are sent encrypted.
    """
    value = 0xCBF29CE484222325
    for byte in " ".join(unicodedata.normalize("NFC", name).split()).lower().upper().encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return str(value)


@dataclass(frozen=True)
class Withdrawals:
    """The marks of the names, and the ids of the sessions, that are never to be stored again."""

    marks: frozenset[str] = frozenset()
    sessions: frozenset[str] = frozenset()

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / FILE).exists():
            return cls()
        record = read_record(folder / FILE, _FORMAT, _FORMAT_VERSION)
        return cls(frozenset(record["marks"]), frozenset(record["sessions"]))

    def write(self, folder: Path) -> None:
        write_json(folder / FILE, {"format": _FORMAT, "format_version": _FORMAT_VERSION} | self.lists())

    def lists(self) -> dict[str, list[str]]:
        return {"marks": sorted(self.marks), "sessions": sorted(self.sessions)}

    def __or__(self, other: "Withdrawals") -> "Withdrawals":
        return Withdrawals(self.marks | other.marks, self.sessions | other.sessions)

    def covers(self, subject: str, session: str = "") -> bool:
        return session in self.sessions or mark(subject) in self.marks


def erase_withdrawn(results: Path, sessions: frozenset[str]) -> list[str]:
    """Add sessions to a results folder's list, erase all on it, and return their names. Hold the lock first.

    Results list only sessions, since another experiment or lab may have given the same code to someone else.
    """
    before = Withdrawals.read(results / FOLDER).sessions
    if not sessions <= before:
        Withdrawals(sessions=before | sessions).write(results / FOLDER)
    erased = [record for record in all_participants(results) if record.session in before | sessions]
    if erased and discard_report(results):
        say(f"{results}: its report and figures are deleted, since someone withdrew. Make them again.")
    for record in erased:
        shutil.rmtree(record.folder)
    return list(dict.fromkeys(record.subject for record in erased))
