"""`cogrel audit`."""

from typing import Any

import click

from cogrel.cli.options import COUNT, NATURAL, PATH, json_flag, repeatable


@click.command("audit", short_help="Look for shortcuts and faults in stimuli.")
@click.argument("task", required=False)
@repeatable(
    "--family",
    "families",
    "F",
    help="A family to audit. Repeat for several.  [default: those of --suite, or else the task's own]",
)
@click.option(
    "--suite",
    metavar="S",
    help="Audit a suite's tasks and families, and look for test items in its training trials.",
)
@click.option(
    "--folder", metavar="DIR", type=PATH, help="Audit a folder of labelled images, in place of a family."
)
@click.option(
    "-n",
    type=COUNT,
    metavar="N",
    help="The most trials to read. More find weaker cues.  [default: 1,000 to 4,000]",
)
@click.option("--seed", type=NATURAL, metavar="S", help="The random seed of the stimuli.  [default: 0]")
@json_flag
def command(as_json: bool, **arguments: Any) -> None:
    """Find out whether TASK can be solved without comparing shapes, before any training.

    The audit trains small classifiers, called observers, which each see only one cue, such as the amount of
    ink or the objects' positions. If an observer beats chance on new trials, its cue is a shortcut, and is
    flagged with a remedy. The audit also checks for faults, such as wrong labels. The exit status is 0
    whatever it finds.

    \b
    Examples:
      cogrel audit mts --family lines
      cogrel audit --suite premack --json > audit.json
      cogrel audit art/id --suite art-m95
      cogrel audit sd --folder their-images
    """
    import json

    from cogrel.audits.api import audit
    from cogrel.audits.text import render

    findings = audit(**arguments)
    if as_json:
        rows = findings.astype(object).where(findings.notna(), None).to_dict("records")
        click.echo(json.dumps(rows, indent=2))
    else:
        click.echo(render(findings))
