"""Where the results came from: settings, devices and software."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from cogrel import __version__
from cogrel._support.lists import listed
from cogrel.reports.page import Block, Grid, Text, warning
from cogrel.results.runs import Stored
from cogrel.results.selection import Cell
from cogrel.results.store import describe_settings


def section(cells: Sequence[Cell], people: Sequence[Stored]) -> list[Block]:
    designs: dict[str, dict[int, dict]] = defaultdict(dict)
    versions: dict[str, dict[str, None]] = defaultdict(dict)
    devices: dict[str, list[str]] = defaultdict(list)
    for run, test in cells:
        designs[run.record["design_key"]][run.record["seed"]] = run.record
        devices[run.record["design_key"]].append(run.record.get("training", test.record).get("device") or "")
        for name, version in [*run.record["versions"].items(), *test.record["versions"].items()]:
            versions[name][str(version)] = None
    runs = [
        [
            "model",
            "suite",
            "task",
            "scale",
            "seed numbers",
            "parameters",
            "device",
            "finished (UTC)",
            "changed",
        ]
    ]
    recipes = [["model", "suite", "task", "key", "recipe", "options", "pretrained weights"]]
    for key, seeds in designs.items():
        first, last = next(iter(seeds.values())), max(record["created_ns"] for record in seeds.values())
        names, model = [first[name] for name in ("subject", "suite", "task")], first.get("model", {})
        runs.append(
            [
                *names,
                first["scale"],
                listed(sorted(seeds), 20),
                f"{model['parameters']:,}" if model.get("parameters") else "",
                listed(devices[key]),
                f"{datetime.fromtimestamp(last / 1e9, UTC):%Y-%m-%d %H:%M}",
                describe_settings(first["changed"]) or "nothing",
            ]
        )
        recipe = describe_settings(
            {k: v for k, v in (first.get("recipe") or {}).items() if v not in (None, [])}
        )
        recipes.append(
            [
                *names,
                key[:10],
                recipe,
                describe_settings(model.get("options", {})),
                model.get("weights_name") or describe_settings(model.get("identity") or {}),
            ]
        )
    software = [["software", "version"], *([name, "; ".join(found)] for name, found in versions.items())]
    mixed = [name for name, found in versions.items() if len(found) > 1 and name != "system"]
    return [
        Text(
            f"Written by cogrel {__version__} from stored folders, which hold the full specs and responses."
        ),
        *([warning(f"The runs used more than one version of {listed(mixed)}.")] if mixed else []),
        *[Grid("Runs", runs), Grid("Recipes", recipes, folded=True)] * bool(cells),
        *[Grid("Software used in training and testing", software, folded=True)] * bool(cells),
        *[_experiments(people)] * bool(people),
    ]


def _experiments(people: Sequence[Stored]) -> Grid:
    members = defaultdict(list)
    for person in people:
        members[person.record["experiment"], person.record["simulated"]].append(person.record)
    rows = [["experiment", "tasks", "participants", "procedure", "exported by"]]
    for (key, simulated), records in members.items():
        procedure, versions = records[0]["procedure"], records[0]["versions"]
        rows.append(
            [
                key[:10],
                listed(record["task"] for record in records),
                f"{len({record['subject'] for record in records})}{' (simulated)' * simulated}",
                describe_settings({name: value for name, value in procedure.items() if value is not None}),
                f"cogrel {versions['cogrel']}, jsPsych {versions['jspsych']}",
            ]
        )
    return Grid("Experiments", rows)
