"""The audit of a study's stimuli, kept in its folder so that it is done once."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from cogrel import __version__
from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest, read_record, slug, write_json
from cogrel.audits.findings import sentence
from cogrel.reports.numbers import level, percent
from cogrel.reports.page import Block, Grid, Text, heading, warning
from cogrel.reports.stimuli import Stimuli, stimuli_of
from cogrel.results.records import Tested, TestRecord

_FORMAT, _FOLDER = "cogrel-audit", "audits"
# Half of the most that `cogrel audit` reads, so that a report on many families stays quick.
_TRIALS = 2000
_SCORE = re.compile(r"(under )?[\d.]+% \(95% interval [^;]+; ")
Findings = list[dict[str, Any]]


def section(folder: Path, cells: Sequence[tuple[Tested, TestRecord]], scope: str) -> list[Block]:
    """Audit the stimuli that are in scope, and show them with any that were audited before."""
    every = stimuli_of(cells)
    chosen = [
        stimuli
        for stimuli in every
        if scope == "all" or (stimuli.trained and scope != "none") or _read(folder, stimuli) is not None
    ]
    if not chosen:
        return []
    blocks: list[Block] = [
        Text(
            f"Observers that know nothing of the relation try to answer up to {_TRIALS:,} trials from one "
            "crude cue each. One that succeeds shows a shortcut that a model could use. Other cues may exist."
        )
    ]
    if left := len(every) - len(chosen):
        blocks.append(Text(f"`cogrel report --audit all` audits the other stimuli too ({left} more)."))
    if any("folder" in test.source for _, test in cells):
        blocks.append(Text("Folders of images were not audited. Use `cogrel audit --folder`."))
    for stimuli in chosen:
        blocks.append(heading(stimuli.title))
        if stimuli.task_spec.get("preference"):
            blocks.append(Text("Not audited: it tests a preference, so no cue can give a correct answer."))
            continue
        try:
            blocks += _blocks(_cached(folder, stimuli))
        except CogrelError as error:
            blocks.append(warning(f"Not audited. {error}"))
    return blocks


def stored(folder: Path, cells: Sequence[tuple[Tested, TestRecord]]) -> list[tuple[Stimuli, Findings]]:
    """Return the audits that have already been done."""
    if not (folder / _FOLDER).is_dir():
        return []
    return [(stimuli, found) for stimuli in stimuli_of(cells) if (found := _read(folder, stimuli))]


def _path(folder: Path, stimuli: Stimuli) -> Path:
    return folder / _FOLDER / f"{slug(stimuli.task)}_{digest([stimuli.key, _TRIALS, __version__])[:16]}.json"


def _read(folder: Path, stimuli: Stimuli) -> Findings | None:
    with suppress(OSError, CogrelError, KeyError):
        return read_record(_path(folder, stimuli), _FORMAT, 1)["findings"]
    return None


def _cached(folder: Path, stimuli: Stimuli) -> Findings:
    if (findings := _read(folder, stimuli)) is None:
        findings = _audit(stimuli)
        write_json(_path(folder, stimuli), {"format": _FORMAT, "format_version": 1, "findings": findings})
    return findings


def _audit(stimuli: Stimuli) -> Findings:
    from cogrel.audits.stream_audit import TrainingStreams, audit_stream, default_trials

    stream = stimuli.stream()
    say(f"Auditing {stimuli.title}.")
    n = min(_TRIALS, default_trials(stream))
    rows = audit_stream(stream, TrainingStreams([stimuli.stream("train")]), n, {})
    return json.loads(pd.DataFrame(rows).to_json(orient="records"))


def _score(row: dict[str, Any]) -> str:
    return percent(row["accuracy"], row["low"], row["high"])


def _verdict(row: dict[str, Any]) -> str:
    if not row["flagged"]:
        return ""
    return "declared" if row["declared"] else "flagged"


def _blocks(findings: Findings) -> list[Block]:
    blocks: list[Block] = []
    for row in findings:
        if text := sentence(row):
            if row["kind"] == "observer":
                text = _SCORE.sub(f"{_score(row)} (", text)
            blocks.append(warning(text) if row["flagged"] and row["kind"] == "fault" else Text(text))
    if not any(row["flagged"] for row in findings):
        blocks.append(Text("Nothing was flagged."))
    rows = [
        [row["cue"], _score(row), level(row["chance"]), _verdict(row)]
        for row in findings
        if row["kind"] == "observer"
    ]
    if rows:
        head, numeric = ["cue", "accuracy", "chance", "verdict"], [False, True, True, False]
        blocks.append(Grid("Cross-validated accuracy of each observer", [head, *rows], numeric, folded=True))
    return blocks
