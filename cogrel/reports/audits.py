"""The audit of a study's stimuli, kept in its folder so that it is done once."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from cogrel import __version__
from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest, read_record, slug, write_json
from cogrel.audits.findings import percent, sentence
from cogrel.reports.page import Block, Grid, Text, heading, warning
from cogrel.reports.stimuli import Stimuli, stimuli_of
from cogrel.results.records import Tested, TestRecord

_FORMAT = "cogrel-audit"
# Half of the most that `cogrel audit` reads, so that a report on many families stays quick.
_TRIALS = 2000
Findings = list[dict[str, Any]]


def section(folder: Path, cells: Sequence[tuple[Tested, TestRecord]], scope: str) -> list[Block]:
    if scope == "none":
        return [Text("The stimuli were not audited for this report.")]
    every = stimuli_of(cells)
    chosen = [stimuli for stimuli in every if stimuli.trained or scope == "all"]
    blocks: list[Block] = [
        Text(
            f"Observers that know nothing of the relation try to answer up to {_TRIALS:,} trials from one "
            "crude cue each. One that succeeds shows a shortcut that a model could use. Other cues may exist."
        )
    ]
    if left := len(every) - len(chosen):
        blocks.append(
            Text(f"Only training stimuli were audited. `cogrel report --audit all` adds the other {left}.")
        )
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


def _cached(folder: Path, stimuli: Stimuli) -> Findings:
    path = folder / "audits" / f"{slug(stimuli.task)}_{digest([stimuli.key, _TRIALS, __version__])[:16]}.json"
    with suppress(OSError, CogrelError, KeyError):
        return read_record(path, _FORMAT, 1)["findings"]
    findings = _audit(stimuli)
    write_json(path, {"format": _FORMAT, "format_version": 1, "findings": findings})
    return findings


def _audit(stimuli: Stimuli) -> Findings:
    from cogrel.audits.stream_audit import TrainingStreams, audit_stream, default_trials

    stream = stimuli.stream()
    say(f"Auditing {stimuli.title}.")
    n = min(_TRIALS, default_trials(stream))
    rows = audit_stream(stream, TrainingStreams([stimuli.stream("train")]), n, {})
    return json.loads(pd.DataFrame(rows).to_json(orient="records"))


def _blocks(findings: Findings) -> list[Block]:
    blocks: list[Block] = []
    for row in findings:
        if text := sentence(row):
            blocks.append(warning(text) if row["flagged"] and not row["declared"] else Text(text))
    if not any(row["flagged"] for row in findings):
        blocks.append(Text("Nothing was flagged."))
    rows = [
        [
            row["cue"],
            percent(row["accuracy"]),
            f"{percent(row['low'])} to {percent(row['high'])}",
            percent(row["chance"]),
            ("declared" if row["declared"] else "flagged") * row["flagged"],
        ]
        for row in findings
        if row["kind"] == "observer"
    ]
    if rows:
        head, numeric = ["cue", "accuracy", "95% interval", "chance", ""], [False, True, True, True, False]
        blocks.append(Grid("Cross-validated accuracy of each observer", [head, *rows], numeric, folded=True))
    return blocks
