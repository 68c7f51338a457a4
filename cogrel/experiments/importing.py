"""Joining sessions to their trials by id, and storing them beside the runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, slug
from cogrel._support.locks import locked
from cogrel._support.tables import write_table
from cogrel.experiments.folder import DATA, Experiment
from cogrel.experiments.sessions import Session, data_files, no_data, read_sessions
from cogrel.results import participants, runs
from cogrel.results.attention import attention_notes
from cogrel.results.records import ParticipantRecord, PracticeRecord, TestRecord
from cogrel.results.recruitment import write_recruitment
from cogrel.results.responses import NO_RESPONSE, write_responses
from cogrel.results.selection import current_cells
from cogrel.results.store import write_summaries
from cogrel.results.withdrawals import Withdrawals, erase_withdrawn

_SESSION = "session.jsonl"


def store_sessions(experiment: Experiment, paths: Sequence[Path], results: Path) -> None:
    """Store every session, or none if any is refused. With no paths, take those that `serve` collected."""
    runs.claim_results(results)
    _check_stimuli(experiment, results)
    collected = experiment.folder / DATA
    found = read_sessions(data_files(paths or filter(Path.exists, [collected])), experiment)
    withdrawn = experiment.withdrawals() | Withdrawals.read(results / participants.FOLDER)
    given = {name: own for name, own in found.items() if not withdrawn.covers(own.start.subject, name)}
    if left_out := [own.start.subject for name, own in found.items() if name not in given]:
        say(f"Left out, since they withdrew: {', '.join(left_out)}. Their data are still in the files given.")
    if not any(session.responses for session in given.values()):
        place = paths[0] if paths else collected
        # Where people were imported before, their tables must still follow an exclusion or a withdrawal.
        if not (results / participants.FOLDER / participants.TRIALS).exists():
            raise CogrelError(f"{place}: holds no responses to import.") if found else no_data(place)
        say(f"{place}: holds no responses, so none is added.")
    # Checked before the lock too, so that a refusal leaves no folder.
    _check_people(experiment, [session for session in given.values() if session.responses], [])
    runs.create_results(results)
    with changing_participants(results, withdrawn.sessions.union(found.keys() - given.keys())):
        _add_sessions(experiment, given, results)


@contextmanager
def changing_participants(results: Path, withdrawn: frozenset[str]) -> Iterator[None]:
    """Erase the withdrawn sessions, keep other writers out, and afterwards bring the tables up to date."""
    waiting = f"Another process is adding participants to {results}."
    with locked(runs.lock_file(results, participants.FOLDER), waiting):
        if erased := erase_withdrawn(results, withdrawn):
            say(f"Erased from {results}, since they withdrew: {', '.join(erased)}.")
        try:
            yield
        finally:
            participants.write_all_trials(results)
            write_recruitment(results)
            write_summaries(results)


def _add_sessions(experiment: Experiment, given: dict[str, Session], results: Path) -> None:
    stored = participants.all_participants(results)
    # What was imported before is read again, so that an older, shorter file can take nothing away.
    earlier = [own.folder / _SESSION for own in stored if own.experiment == experiment.key]
    merged = read_sessions(filter(Path.is_file, earlier), experiment)
    spellings = {own.group.casefold(): own.group for own in stored}
    for name, session in given.items():
        # Groups are typed by hand for each participant, so "Adults" is "adults".
        group = spellings.setdefault(session.start.group.casefold(), session.start.group)
        start = session.start.model_copy(update={"group": group})
        merged[name] = Session(start, dict(merged.get(name, session).responses))
        merged[name].add(session.in_order())
    sessions = [merged[name] for name in given if merged[name].responses]
    _check_people(experiment, sessions, stored)
    for session in sessions:
        trials = _trials(experiment, session)
        for part, own in trials.groupby("part"):
            _store(experiment, session, part, own.drop(columns="part"), results, stored)
        n_test, total = (trials["phase"] == "test").sum(), sum(len(part["test"]) for part in experiment.parts)
        say(f"{session.start.subject}: {n_test} of {total} test trials.")
    if empty := [session.start.subject for name, session in given.items() if not merged[name].responses]:
        say(f"Left out, since they gave no response: {', '.join(empty)}.")
    for note in attention_notes([r for r in participants.all_participants(results) if r.session in given]):
        say(f"Warning: {note}")


def _check_stimuli(experiment: Experiment, results: Path) -> None:
    if not (results / runs.MARKER).exists():
        return
    met: dict[Any, dict[str, str]] = defaultdict(dict)
    for who, test in current_cells(results) + participants.participant_cells(results):
        met[who.suite, who.task, test.condition][test.test_stimuli_key] = who.subject
    for part in experiment.parts:
        for condition in part["conditions"]:
            others = met[part["suite"], part["task"], condition["condition"]]
            key = condition["test_stimuli_key"]
            if others and key not in others:
                other, subject = next(iter(others.items()))
                raise CogrelError(
                    f"{results}: {subject} met another version of the stimuli of {part['task']}, "
                    f"{condition['condition']} ({other[:10]}, and the participants {key[:10]}). The task, "
                    "the family, the stimulus seed or cogrel's drawing differs. Evaluate with the specs in "
                    f"{experiment.folder}/experiment.json, or import into another folder."
                )


def _check_people(
    experiment: Experiment, sessions: Sequence[Session], stored: Sequence[ParticipantRecord]
) -> None:
    """Refuse a code that would stand for two sessions of one task, or for members of two groups."""
    records = [own.model_dump(include={"subject", "session", "group", "suite", "task"}) for own in stored]
    for session in sessions:
        start, parts = session.start, {part for part, _ in session.responses}
        own = [
            {"subject": start.subject, "session": start.session, "group": start.group}
            | {key: experiment.parts[part][key] for key in ("suite", "task")}
            for part in parts
        ]
        for other in records:
            if other["subject"].casefold() != start.subject.casefold() or other["session"] == start.session:
                continue
            if any((other["suite"], other["task"]) == (new["suite"], new["task"]) for new in own):
                problem = f"has two sessions of {other['task']}"
            elif other["group"] != start.group:
                problem = f"is in the groups '{other['group']}' and '{start.group}'"
            else:
                continue
            raise CogrelError(
                f"{start.subject} {problem} (sessions {other['session'][:12]} and {start.session[:12]}). "
                "Leave one file out, or change the code in its first line."
            )
        records += own


def _trials(experiment: Experiment, session: Session) -> pd.DataFrame:
    start, rows = session.start, []
    for response in session.in_order():
        part, trial = experiment.parts[response.part], experiment.trials[response.part, response.id]
        rows.append(
            {
                "participant": start.subject,
                **start.model_dump(include={"group", "age", "list", "simulated"}),
                **{key: part[key] for key in ("suite", "task")},
                **{key: trial[key] for key in ("phase", "condition", "id", "label")},
                "answer": part["answers"][trial["label"]],
                "response": NO_RESPONSE if response.response is None else response.response,
                "correct": int(response.response == trial["label"]),
                **response.model_dump(include={"part", "order", "rt", "input", "width", "interrupted"}),
                "ignored": response.ignored,
            }
        )
    return pd.DataFrame(rows).astype({"rt": float, "ignored": "Int64"})


def _store(
    experiment: Experiment,
    session: Session,
    number: int,
    trials: pd.DataFrame,
    results: Path,
    stored: Sequence[ParticipantRecord],
) -> None:
    part, start = experiment.parts[number], session.start
    folder = participants.participant_folder(results, start.subject, part["suite"], part["task"])
    this_session = start.session, part["suite"], part["task"]
    for old in stored:
        # A code that was corrected in the data takes the old one's place.
        if (old.session, old.suite, old.task) == this_session and not folder.exists():
            old.folder.rename(folder)
    own = {key: response for key, response in session.responses.items() if response.part == number}
    lines = Session(start, own).text().encode()
    if (folder / _SESSION).is_file() and (folder / _SESSION).read_bytes() == lines:
        return
    write_table(trials, folder / participants.TRIALS)
    test = trials[trials["phase"] == "test"].set_index("id")
    met = [trial for trial in part["test"] if trial["id"] in test.index]
    for condition in part["conditions"]:
        if ids := [trial["id"] for trial in met if trial["condition"] == condition["condition"]]:
            place = folder / "tests" / f"{slug(condition['condition'])}_{condition['test_stimuli_key'][:10]}"
            _store_test(place, condition, part["answers"], test.loc[ids])
    ParticipantRecord(
        folder=folder,
        subject=start.subject,
        kind=ParticipantRecord.KIND,
        **start.model_dump(exclude={"format", "format_version"}, exclude_defaults=True),
        **{key: part[key] for key in ("suite", "task", "specs")},
        procedure=experiment.record["procedure"],
        practice=_practice(experiment, part, trials[trials["phase"] == "practice"]),
        n_trials=len(test),
        n_planned=len(part["test"]),
        median_rt=_median_rt(test),
        versions=experiment.record["versions"],
    ).write()
    # Last, so that an import that was interrupted is done again.
    with atomic(folder / _SESSION) as partial:
        partial.write_bytes(lines)


def _store_test(folder: Path, condition: dict[str, Any], answers: list[str], trials: pd.DataFrame) -> None:
    with atomic(folder / runs.RESPONSES) as file:
        write_responses(
            file,
            ids=trials.index.tolist(),
            answers=answers,
            labels=trials["label"].to_numpy(),
            responses=trials["response"].to_numpy(),
            probabilities=np.full((len(trials), len(answers)), np.nan, np.float32),
        )
    TestRecord(
        folder=folder,
        **condition,
        n_trials=len(trials),
        n_as_labelled=int(trials["correct"].sum()),
        n_nonresponses=int((trials["response"] == NO_RESPONSE).sum()),
        median_rt=_median_rt(trials),
    ).write()


def _median_rt(trials: pd.DataFrame) -> float | None:
    times = trials.loc[~trials["interrupted"], "rt"].dropna()
    return float(times.median()) if len(times) else None


def _practice(experiment: Experiment, part: dict[str, Any], trials: pd.DataFrame) -> PracticeRecord:
    size = experiment.record["procedure"]["practice"]
    block = {trial["id"]: index // size for index, trial in enumerate(part["practice"])}
    right = trials.groupby(trials["id"].map(block))["correct"].sum()
    passed = bool((right >= experiment.record["needed"]).any()) if size else None
    return PracticeRecord(n_trials=len(trials), n_correct=int(trials["correct"].sum()), passed=passed)
