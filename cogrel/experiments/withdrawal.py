"""Erasing one person from an experiment's data and from results, for good."""

from collections.abc import Sequence
from pathlib import Path

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic
from cogrel._support.lists import listed, natural_order
from cogrel._support.locks import locked
from cogrel.experiments.folder import DATA, SIMULATED, SITE, Experiment
from cogrel.experiments.importing import changing_participants
from cogrel.experiments.sessions import Start, data_files, data_lines, starts_in
from cogrel.results.participants import all_participants, subject_name
from cogrel.results.records import ParticipantRecord
from cogrel.results.recruitment import person_ids
from cogrel.results.runs import require_results
from cogrel.results.withdrawals import Withdrawals, mark


def withdraw(
    experiment: Experiment, name: str, *, results: Sequence[Path], data: Sequence[Path], unseen: bool
) -> None:
    for folder in results:
        require_results(folder)
    own_folders = filter(Path.exists, [experiment.folder / DATA, experiment.folder / SIMULATED])
    files = {path: starts_in(path) for path in data_files([*own_folders, *data])}
    everyone: list[Start | ParticipantRecord] = [start for starts in files.values() for start in starts]
    everyone += [record for folder in results for record in all_participants(folder)]
    known = [own for own in everyone if own.experiment == experiment.key]
    person = _person(name, known)
    if not (person.sessions or unseen or experiment.withdrawals().covers(name)):
        codes = listed(natural_order({own.subject for own in known}), 20) or "none"
        raise CogrelError(
            f"'{name}' is in none of the data, whose codes are: {codes}. Name the results or downloads that "
            "hold them, with --results or --data. If their data are only in a browser, add --unseen."
        )
    with locked(experiment.folder / ".withdrawing", "Another process is withdrawing someone."):
        # The list is written first, so that a server which is running cannot save the person again.
        (withdrawn := experiment.withdrawals() | person).write(experiment.folder)
        experiment.publish_withdrawals()
        for path in filter(Path.exists, files):
            _erase_lines(path, withdrawn.sessions)
    for folder in results:
        with changing_participants(folder, withdrawn.sessions):
            pass
    say(
        f"{name} is withdrawn, and will never be saved or imported again. A browser erases them when it next "
        f"opens the page. If the page is hosted elsewhere, upload {experiment.folder / SITE} again, and "
        "delete the person's data there."
    )
    if not results:
        say("Warning: no results were changed. If they were imported, run this again with --results.")
    if _person(name, [own for own in everyone if own.experiment != experiment.key]).sessions:
        say(
            f"Warning: another experiment also has a {name}. If that is the same person, withdraw them there."
        )


def _person(name: str, known: Sequence[Start | ParticipantRecord]) -> Withdrawals:
    """Find every session under a code or a recruitment identifier. A code includes its simulated sessions."""
    marks = {mark(name), mark(subject_name(name, True))}
    marks |= {mark(own.subject) for own in known if mark(name) in map(mark, person_ids(own.recruitment))}
    sessions = {own.session for own in known if mark(own.subject) in marks}
    return Withdrawals(frozenset(marks), frozenset(sessions))


def _erase_lines(path: Path, sessions: frozenset[str]) -> None:
    """Keep the other people that a download, or an export from JATOS, may hold."""
    lines = data_lines(path)
    kept = [line for line in lines if not any(session in line for session in sessions)]
    if kept == lines:
        return
    if any(line.rstrip().endswith("}") for line in kept):
        with atomic(path) as partial:
            partial.write_bytes("\n".join(kept).encode())
    else:
        path.unlink(missing_ok=True)
    say(f"Erased from {path}.")
