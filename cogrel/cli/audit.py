"""`cogrel audit`."""

from typing import Any

import click

from cogrel.cli.options import COUNT, NATURAL, PATH, json_flag, repeatable


@click.command("audit", short_help="Look for shortcuts and faults in stimuli.")
@click.argument("task", required=False)
@repeatable("--family", "families", "F", help="[default: those of --suite, or else the task's own]")
@click.option("--suite", metavar="S", help="Audit its tasks and families, against its training split.")
@click.option("--folder", metavar="DIR", type=PATH, help="Audit labelled images.")
@click.option("-n", type=COUNT, metavar="N", help="The most trials to read.  [default: 1,000 to 4,000]")
@click.option("--seed", type=NATURAL, metavar="S", help="The stimulus seed.  [default: 0]")
@json_flag
def command(as_json: bool, **arguments: Any) -> None:
    """Find out whether TASK can be solved without comparing shapes, before any training.

    Observers that see only ink, boxes, positions, colours, blobs, single objects or part of a trial are
    trained and cross-validated. Labels are checked against pixels. The exit status is 0 whatever is found.

    \b
    Examples:
      cogrel audit mts --family lines
      cogrel audit --suite premack --json > audit.json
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
