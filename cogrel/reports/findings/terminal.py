"""The findings at the end of `cogrel evaluate`."""

import shutil
import sys
import textwrap
from pathlib import Path

from cogrel._support.console import say
from cogrel.reports.findings import findings
from cogrel.reports.findings.outcomes import outcomes_of
from cogrel.reports.study import Study


def say_findings(folder: Path) -> None:
    """Print the findings to standard error. The runs are already stored, so no failure here is an error."""
    try:
        study = Study(folder, quick=True)
        lines = [f"{topic}: {text}" for topic, text in findings(study, outcomes_of(study))]
    except Exception as error:
        say(f"\nThe results are stored, but their findings could not be worked out: {error}")
        return
    if sys.stderr.isatty():
        width = min(110, shutil.get_terminal_size().columns)
        lines = [textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False) for line in lines]
    say("\n".join(["", "Findings", *lines]))
