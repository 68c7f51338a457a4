"""Where the results came from: settings, devices and software."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from cogrel import __version__
from cogrel.analysis.stats.source import listed
from cogrel.reports.page import Block, Grid, Text, warning
from cogrel.results.selection import Cell
from cogrel.results.store import describe_settings


def section(cells: Sequence[Cell]) -> list[Block]:
    designs: dict[str, dict[int, dict]] = defaultdict(dict)
    versions: dict[str, dict[str, None]] = defaultdict(dict)
    for run, test in cells:
        designs[run.record["design_key"]][run.record["seed"]] = run.record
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
        names, model = [first[name] for name in ("subject", "suite", "task")], first["model"]
        runs.append(
            [
                *names,
                first["scale"],
                listed(sorted(seeds), 20),
                f"{model['parameters']:,}",
                listed(record["training"]["device"] for record in seeds.values()),
                f"{datetime.fromtimestamp(last / 1e9, UTC):%Y-%m-%d %H:%M}",
                describe_settings(first["changed"]) or "nothing",
            ]
        )
        recipe = describe_settings({k: v for k, v in first["recipe"].items() if v not in (None, [])})
        recipes.append(
            [*names, key[:10], recipe, describe_settings(model["options"]), model["weights_name"] or ""]
        )
    software = [["software", "version"], *([name, "; ".join(found)] for name, found in versions.items())]
    mixed = [name for name, found in versions.items() if len(found) > 1 and name != "system"]
    return [
        Text(
            f"Written by cogrel {__version__} from the run folders, which hold the full specs and responses."
        ),
        *([warning(f"The runs used more than one version of {listed(mixed)}.")] if mixed else []),
        Grid("Runs", runs),
        Grid("Recipes", recipes, folded=True),
        Grid("Software used in training and testing", software, folded=True),
    ]
