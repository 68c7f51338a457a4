"""Each model's accuracy: over all its conditions, and in each."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cogrel._support.lists import listed
from cogrel.analysis.accuracy_figure import write_upright_figure
from cogrel.analysis.factor_figure import varied_factors, write_factor_figure
from cogrel.analysis.intervals import NOT_LEARNED, caveats, marked_names, summarise, with_levels_joined
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.reports import numbers
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.page import UPRIGHT_TEXT, Beside, Block, Grid, heading, picture, warning
from cogrel.reports.study import Study
from cogrel.reports.tables import number, table
from cogrel.results.factors import factors_of
from cogrel.results.figure_folder import FIGURES, claimed, file_name
from cogrel.results.records import task_title
from cogrel.results.selection import Cell

_MODELS_TOGETHER = 6
_IN_THE_FINDINGS = ("Quick scale", "Changed settings", "Shaped first", "One seed", "Means of", "Not accuracy")


def section(study: Study, outcomes: Sequence[Outcome]) -> list[Block]:
    if study.results is None:
        return []
    results, used = with_levels_joined(study.results), set[str]()
    summary = summarise(results)
    notes = [note for note in caveats(summary) if not note.startswith(_IN_THE_FINDINGS)]
    blocks: list[Block] = [*_means(outcomes), *(warning(note) for note in notes if "no response" not in note)]
    for (suite, task), rows in results.groupby(["suite", "task"], sort=False):
        blocks.append(heading(task_title(task, suite)))
        cells = summary[(summary["suite"] == suite) & (summary["task"] == task)]
        subjects = cells["subject"].unique().tolist()
        for start in range(0, len(subjects), _MODELS_TOGETHER):
            some = cells[cells["subject"].isin(subjects[start : start + _MODELS_TOGETHER])]
            with claimed(study.folder / FIGURES, file_name("accuracy", suite, task, used=used)) as path:
                write_upright_figure(some, path)
            shown = picture(path, f"Accuracy on {task} by condition.", study.folder, text_height=UPRIGHT_TEXT)
            blocks.append(Beside([_by_condition(some)], shown, picture_first=True))
        if factors := varied_factors(rows, factors_of(study.cells)):
            with claimed(study.folder / FIGURES, file_name("factors", suite, task, used=used)) as path:
                write_factor_figure(rows, factors, path)
            caption = f"Accuracy on {task} by {listed(factors, 12)}. Hollow marks did not learn."
            blocks.append(picture(path, caption, study.folder))
        blocks += _details(rows, study.cells)
    return blocks


def _means(outcomes: Sequence[Outcome]) -> list[Grid]:
    rows = [
        {
            "task": each.task,
            "model": each.model + each.mark,
            "learned": f"{each.n_learned} of {len(each.runs)}" if each.was_trained else "not trained",
            "trained": each.trained,
            "held_out": each.held_out,
        }
        for each in outcomes
    ]
    caption = (
        "Mean accuracy, with 95% intervals over seeds and test trials. From "
        f"{FEW_LEVELS} families on, they also allow for new families like these"
    )
    if any(each.mark and each.n_learned for each in outcomes):
        caption += f". Where only some seeds learned ({NOT_LEARNED}), held out is the mean of those"
    means = {"trained on": "trained", "held out": "held_out"}
    columns = {name: number(lambda mean: str(mean or ""), key) for name, key in means.items()}
    return table(
        caption, rows, {"task": "task", "model": "model", "seeds that learned": "learned", **columns}
    )


def _by_condition(summary: pd.DataFrame) -> Grid:
    names = marked_names(summary)
    rows = [["condition", *names.values()]]
    for condition, own in summary.groupby("condition", sort=False):
        cells = {row.subject: numbers.percent(row.accuracy, row.low, row.high) for row in own.itertuples()}
        measure = own["measure"].iloc[0]
        marks = ["trained on"] if own["trained"].any() else []
        if measure != "accuracy":
            marks.append(measure)
        name = f"{condition} ({', '.join(marks)})" if marks else condition
        rows.append([name, *(cells.get(subject, "") for subject in names)])
    sizes = " or ".join(map(numbers.count, sorted(summary["n_trials"].unique())))
    chance = numbers.level(summary["chance"].iloc[0])
    caption = (
        f"The mean of all seeds in each condition of {sizes} trials, with 95% intervals. Chance is {chance}"
    )
    return Grid(caption, rows, [False, *[True] * len(names)])


def _details(rows: pd.DataFrame, cells: Sequence[Cell]) -> list[Grid]:
    """List non-responses, and what else the test of an asked model recorded, such as its side bias."""
    recorded = {(run.folder.name, test.condition): test.details for run, test in cells}
    found = [
        {"model": row.subject, "seed": row.seed, "condition": row.condition, "trials": row.n_trials}
        | {"no_response": row.n_nonresponses}
        | details
        for row in rows.itertuples()
        if (details := recorded[row.run, row.condition]) or row.n_nonresponses
    ]
    keys = sorted(dict.fromkeys(key for row in found for key in row), key=lambda key: key == "prompt")
    written = [{key: _detail(value) for key, value in row.items()} for row in found]
    caption = "Trials with no response, and other details. Shares chosen are of responses"
    return table(caption, written, {key.replace("_", " "): key for key in keys})


def _detail(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name} {_detail(item)}" for name, item in value.items())
    if isinstance(value, float):
        return numbers.percent(value) if 0 <= value <= 1 else f"{value:.3g}"
    return "" if value is None else str(value)
