"""An audit as text for the terminal."""

import textwrap
from collections.abc import Iterator

import pandas as pd

from cogrel.audits.checks import CHECKS
from cogrel.audits.findings import percent, sentence
from cogrel.audits.scoring import FALSE_ALARM_RATE

_WIDTH = 100
_FOOTER = (
    "Accuracies are cross-validated. With no cue in the stimuli, the chance that any observer of one task "
    f"and family is flagged is at most {FALSE_ALARM_RATE:.0%}. A cue that is not listed may still exist."
)


def render(findings: pd.DataFrame) -> str:
    """Return a table of observers and the findings in words, for each task and family."""
    sections = [
        "\n".join([f"{task}, {family}", *_table(rows[rows["kind"] == "observer"]), *_sentences(rows)])
        for (task, family), rows in findings.groupby(["task", "family"], sort=False)
    ]
    return "\n\n".join([*sections, textwrap.fill(_FOOTER, _WIDTH)])


def _table(rows: pd.DataFrame) -> Iterator[str]:
    if rows.empty:
        return
    width = rows["cue"].str.len().max()
    yield f"  {'cue':{width}}  accuracy    95% interval  chance"
    for row in rows.to_dict("records"):
        verdict = "" if not row["flagged"] else "declared" if row["declared"] else "FLAGGED"
        interval = f"{percent(row['low'])} to {percent(row['high'])}"
        figures = f"{percent(row['accuracy']):>8}  {interval:>14}  {percent(row['chance']):>6}"
        yield f"  {row['cue']:{width}}  {figures}  {verdict}".rstrip()


def _sentences(rows: pd.DataFrame) -> Iterator[str]:
    yield ""
    for row in rows.to_dict("records"):
        if text := sentence(row):
            yield _wrap(text)
    if clean := [name for name in CHECKS if name not in set(rows["cue"])]:
        yield _wrap(f"No fault found in: {', '.join(clean)}.")


def _wrap(text: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent="  ",
        subsequent_indent="    ",
        break_on_hyphens=False,
        break_long_words=False,
    )
