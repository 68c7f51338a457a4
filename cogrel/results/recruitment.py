"""The identifiers that Prolific, MTurk, CloudResearch and Sona put in a link."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from cogrel._support.console import say
from cogrel._support.tables import write_table
from cogrel.results.participants import FOLDER, all_participants
from cogrel.results.records import ParticipantRecord

OF_PERSON = ("PROLIFIC_PID", "workerId", "participantId", "survey_code", "sona_id")
OF_STUDY = ("STUDY_ID", "SESSION_ID", "assignmentId", "hitId", "projectId")
TABLE = "recruitment.csv"


def person_ids(identifiers: dict[str, str]) -> list[str]:
    return [value for name, value in identifiers.items() if name in OF_PERSON]


def write_recruitment(results: Path) -> None:
    """List the identifiers in a table of their own, so that the other tables can be shared without them."""
    path = results / FOLDER / TABLE
    recruited = [record for record in all_participants(results) if record.recruitment]
    if not recruited:
        path.unlink(missing_ok=True)
        return
    rows = [
        record.recruitment
        | {"participant": record.subject, "task": record.task}
        | {"test_trials": record.n_trials, "planned": record.n_planned}
        for record in recruited
    ]
    write_table(pd.DataFrame(rows), path)
    _warn_of_repeats(recruited)


def _warn_of_repeats(records: Iterable[ParticipantRecord]) -> None:
    subjects: dict[str, set[str]] = defaultdict(set)
    for record in records:
        for identifier in person_ids(record.recruitment):
            subjects[identifier.casefold()].add(record.subject)
    for names in subjects.values():
        if len(names) > 1:
            say(f"Warning: {' and '.join(sorted(names))} were recruited as one person. All are included.")
