"""The sections that present what other commands compute."""

import fnmatch
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.analysis.accuracy_figure import write_accuracy_figure
from cogrel.analysis.comparative.participants import Participants
from cogrel.analysis.comparative.profiles.remarks import credits, notes_of
from cogrel.analysis.comparative.profiles.resemblance import Resemblance
from cogrel.analysis.comparative.remarks import NO_CEILING, NO_SHARED_TRIALS
from cogrel.analysis.factor_figure import varied_factors, write_factor_figure
from cogrel.analysis.figure_folder import claimed, file_name
from cogrel.analysis.intervals import caveats, marked_names, summarise, with_levels_joined
from cogrel.analysis.stats import Statistics, stats
from cogrel.probes.stored import stored_probes
from cogrel.reports.page import Block, Grid, Text, grids, heading, picture, warning
from cogrel.results.factors import factors_of
from cogrel.results.records import RunRecord, shown_suite, task_title
from cogrel.results.selection import Cell, current_runs

_MOST_RUN_FIGURES = 12
_PUEBLA = (
    "Puebla & Bowers (2024). Visual reasoning in object-centric deep neural networks: a comparative "
    "cognition approach. arXiv 2402.12675."
)
_WEBB = (
    "Webb, Mondal & Cohen (2023). Systematic visual reasoning through object-centric relational "
    "abstraction. arXiv 2306.02500."
)
_FLEURET = "Fleuret et al. (2011). Comparing machines and humans on a visual categorization test. PNAS."
_CREDITS = (
    (("mts", "sd", "sosd", "rmts"), "the tasks mts, sd, sosd and rmts, and their 14 families", _PUEBLA),
    (("art/*", "clevr-art/*", "ocrabs", "slot-*"), "ART, CLEVR-ART, OCRAbs and the slot baselines", _WEBB),
    (("svrt/*",), "the SVRT", _FLEURET),
    (("intruder",), "the quadrilateral intruder", "Sablé-Meyer et al. (2021). doi:10.1073/pnas.2023123118."),
    (("cvr/*",), "CVR", "Zerroug, Vaishnav, Colin, Musslick & Serre (2022). arXiv 2206.05379."),
    (("psvrt/*",), "the PSVRT", "Kim, Ricci & Serre (2018). arXiv 1802.03390."),
    (("crows/*",), "the crows' tasks", "Smirnova et al. (2015). doi:10.1016/j.cub.2014.11.063."),
    (("kotovsky-gentner/*",), "the rows", "Kotovsky & Gentner (1996). Child Development, 2797-2822."),
)


def overview(results: pd.DataFrame | None, people: Participants) -> str:
    sentences = []
    if results is not None:
        runs = results["run"].nunique()
        models, tasks = listed(results["subject"], 12), listed(results["task"], 12)
        if suites := listed(filter(None, map(shown_suite, results["task"], results["suite"])), 12):
            tasks += f" ({suites})"
        sentences.append(f"{runs} run{'s' * (runs > 1)} of {models} on {tasks}.")
    for simulated in (False, True):
        if records := [own for own in people.stored if own.simulated == simulated]:
            n, tasks = len({own.subject for own in records}), listed((own.task for own in records), 12)
            sentences.append(f"{n} {'simulated ' * simulated}participant{'s' * (n > 1)} on {tasks}.")
    return " ".join(sentences)


def accuracy(results: pd.DataFrame, cells: Sequence[Cell], figures: Path) -> list[Block]:
    blocks: list[Block] = []
    used: set[str] = set()
    for (suite, task), rows in with_levels_joined(results).groupby(["suite", "task"], sort=False):
        with claimed(figures, file_name("accuracy", suite, task, used=used)) as path:
            write_accuracy_figure(rows, path)
        by_factor = []
        if factors := varied_factors(rows, factors_of(cells)):
            with claimed(figures, file_name("factors", suite, task, used=used)) as own_path:
                write_factor_figure(rows, factors, own_path)
            caption = f"Accuracy on {task} by {listed(factors, 12)}. Hollow marks did not learn."
            by_factor = [picture(own_path, caption, figures.parent)]
        summary = summarise(rows)
        subjects = summary["subject"].unique().tolist()
        table = [["condition", "trained on", "trials", *marked_names(summary).values()]]
        for condition, own in summary.groupby("condition", sort=False):
            figures_of = {
                row.subject: f"{100 * row.accuracy:.1f} [{100 * row.low:.1f}, {100 * row.high:.1f}]"
                for row in own.itertuples()
            }
            measure = own["measure"].iloc[0]
            table.append(
                [
                    condition if measure == "accuracy" else f"{condition} ({measure})",
                    "yes" if own["trained"].any() else "",
                    "/".join(f"{n:,}" for n in own["n_trials"].unique()),
                    *(figures_of.get(subject, "") for subject in subjects),
                ]
            )
        caption = " ".join([f"% correct [95% interval] on {task_title(task, suite)}.", *caveats(summary)])
        blocks += [
            heading(task_title(task, suite)),
            picture(path, f"Accuracy on {task} by condition. Trained conditions are shaded.", figures.parent),
            *by_factor,
            Grid(caption.removesuffix("."), table, [False, False, True, *[True] * len(subjects)]),
            *_details(rows, cells),
        ]
    return blocks


def _details(rows: pd.DataFrame, cells: Sequence[Cell]) -> list[Block]:
    """List non-responses, and what else the test of an asked model recorded, such as its side bias."""
    recorded = {(run.folder.name, test.condition): test.details for run, test in cells}
    found = [
        {"model": row.subject, "seed": row.seed, "condition": row.condition, "trials": row.n_trials}
        | {"no_response": row.n_nonresponses}
        | details
        for row in rows.itertuples()
        if (details := recorded[row.run, row.condition]) or row.n_nonresponses
    ]
    columns = sorted(dict.fromkeys(key for row in found for key in row), key=lambda key: key == "prompt")
    table = [[_cell(row.get(key)) for key in columns] for row in found]
    caption = "Trials with no response, which count as wrong, and details. Shares chosen are of responses"
    return [
        Grid(caption, [[key.replace("_", " ") for key in columns], *table], folded=len(table) > 30)
    ] * bool(table)


def _cell(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key} {_cell(item)}" for key, item in value.items())
    return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def participants(people: Participants, compared: Statistics, drawn: Mapping[str, Path]) -> list[Block]:
    if not people.stored:
        return []
    return [
        *map(warning, people.notes()),
        *_drawn(
            drawn, "participants", "Participants by group and age, beside the models on the same trials."
        ),
        *grids(compared, "groups", "ages", "conditions", "participants"),
        heading("Agreement"),
        *(warning(note) for note in compared.notes if note.startswith((NO_CEILING, NO_SHARED_TRIALS))),
        *grids(compared, "agreement", "consistency", "noise_ceiling"),
        Text("Tests of the differences from models, and the methods, are under Animals and children."),
    ]


def published(compared: Statistics, drawn: Mapping[str, Path]) -> list[Block]:
    if "replication" not in drawn:
        return [
            Text("cogrel holds no published accuracy for these models under this suite, task and training.")
        ]
    text = (
        "The published figures come from the authors' own code and stimuli, and were transcribed by a "
        "language model. Only runs at the paper scale with no changed settings attempt to replicate them."
    )
    figure = _drawn(drawn, "replication", "Published accuracies and ours.")
    return [Text(text), *figure, *grids(compared, "replication")]


def statistics(folder: Path) -> list[Block]:
    try:
        found = stats(folder)
    except CogrelError as error:
        return [warning(f"No statistics could be given. {error}")]
    return [*map(warning, found.notes), *grids(found), heading("Methods"), Text(found.methods)]


def probes(folder: Path, cells: Sequence[Cell]) -> list[Block]:
    """Show the probes across runs, and each run's own where no probe of that name spans the runs."""
    blocks: list[Block] = []
    titles = {run.folder: f": {run.title}" for run in current_runs(cells)}
    across, room = set(), _MOST_RUN_FIGURES
    for place, title in {folder: "", **titles}.items():
        try:
            for probe in stored_probes(place, {path.name for path in titles}):
                if probe.name in across:
                    continue
                blocks += [heading(probe.name + title), Text(probe.summary)]
                if place == folder:
                    across.add(probe.name)
                else:
                    room -= 1
                if probe.figure and room >= 0:
                    blocks.append(picture(probe.figure, f"The probe {probe.name}.", folder))
        except (CogrelError, OSError) as error:
            blocks.append(warning(f"A probe cannot be shown. {error}"))
    if room < 0:
        blocks.append(Text(f"The last {-room} figures are not shown. They are in the runs' probes folders."))
    return blocks or [Text("No probe has been run on these results. See `cogrel probe --help`.")]


def profiles(found: Resemblance, compared: Statistics, drawn: Mapping[str, Path]) -> list[Block]:
    if not found.pairs:
        return []
    return [
        *map(warning, notes_of(found)),
        *_drawn(drawn, "resemblance", "Profiles over conditions or tasks, and their correlations."),
        *grids(compared, "resemblance", "nearer"),
        Text("The methods are under Animals and children."),
    ]


def species(found: Resemblance, compared: Statistics, drawn: Mapping[str, Path]) -> list[Block]:
    shown = notes_of(found) if found.pairs else []
    return [
        *(warning(note) for note in compared.notes if note not in shown),
        *_drawn(drawn, "ladder", "Who passes which task: species, ages and models."),
        *grids(compared, "models"),
        *grids(compared, "ladder", "differences", "pass_rates", folded=True),
        *_drawn(drawn, "set_size", "Transfer by the size of the training set."),
        *grids(compared, "set_size", "full_transfer"),
        *_drawn(drawn, "learning", "Training trials to criterion."),
        *grids(compared, "learning", *["consistency"] * ("participants" not in compared.tables)),
        heading("Methods"),
        Text(compared.methods),
    ]


def citations(
    runs: Sequence[RunRecord], people: Participants, compared: Statistics, found: Resemblance
) -> list[Block]:
    quoted = " ".join(compared.tables["replication"]["source"]) if "replication" in compared.tables else ""
    used = {name for run in runs for name in (run.task, run.plain_name)} | {p.task for p in people.stored}
    blocks = [
        Text(f"For {what}: {paper}")
        for patterns, what, paper in _CREDITS
        if paper.split()[0] in quoted or any(fnmatch.filter(used, pattern) for pattern in patterns)
    ]
    blocks += map(Text, credits(found))
    return [*blocks, *grids(compared, "sources", folded=False), *grids(compared, "evidence", folded=True)]


def _drawn(drawn: Mapping[str, Path], name: str, caption: str) -> list[Block]:
    return [picture(drawn[name], caption, drawn[name].parents[1])] if name in drawn else []
