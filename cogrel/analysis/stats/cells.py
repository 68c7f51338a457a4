"""Any table of models' scores, reduced to one row for each run and condition."""

import numpy as np
import pandas as pd

from cogrel._support.columns import (
    as_booleans,
    as_counts,
    as_labels,
    as_numbers,
    as_proportions,
    column_kind,
    complete_rows,
    find_column,
    first_column,
    optional_labels,
    refuse_rows,
    where,
)
from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.analysis.stats.source import group_names, is_participant, is_results
from cogrel.specs.factors import split_name

_CORRECT = ("n_correct", "correct")
_TRIALS = ("n_trials", "n", "trials", "total")
_WRONG = ("n_wrong", "wrong", "n_incorrect", "incorrect", "errors")
_KNOWN = (
    *("model", "kind", "suite", "task", "seed", "run", "scale", "settings", "condition", "condition_task"),
    *("family", "trained", "learned", "chance", "accuracy", "n_nonresponses"),
    *("elogit", "obs", "trial", "item"),
)
_KEY = ["suite", "task", "model", "run", "condition"]


def read_cells(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return `_KEY`, family, seed, scale, transfer, people, trained, learned, chance, accuracy and n."""
    model = find_column(table, "model")
    if model is None or first_column(table, *_CORRECT, "accuracy") is None:
        raise CogrelError(
            f"{where(table)}: the default analysis needs a 'model' column, and 'correct' or 'accuracy'. "
            f"This table has {listed(table.columns, 20)}. Rename its columns, or give a formula such as "
            "--formula 'correct ~ condition + (1|subject)'."
        )
    if is_results(table) and (choices := optional_labels(table, "preference") != "").any():
        notes.append(f"{choices.sum()} rows test a preference. They have no accuracy, and are left out.")
        if (table := table[~choices]).empty:
            raise CogrelError(
                f"{where(table)}: has only tests of preference. Give a formula for their shares."
            )
    named = (optional_labels(table, column).unique() for column in ("suite", "condition_task", "family"))
    if is_results(table) and any(split_name(name)[1] for names in named for name in names):
        notes.append("The default analysis does not test the effects of factors. Name them in a --formula.")
    accuracy, trials, by_trial = read_scores(table)
    needed = {"model": as_labels(table, model), "accuracy": accuracy}
    sources = {"suite": [], "task": [], "run": ["seed"], "condition": ["family"]}
    for name, fallbacks in sources.items():
        column = first_column(table, name, *fallbacks)
        needed[name] = as_labels(table, column) if column else optional_labels(table, name)
    trained, chance = find_column(table, "trained"), find_column(table, "chance")
    needed["trained"] = as_booleans(table, trained) if trained else pd.Series(0.0, index=table.index)
    cells = pd.DataFrame(needed).assign(
        n=trials,
        learned=as_booleans(table, learned) if (learned := find_column(table, "learned")) else np.nan,
        chance=as_proportions(table, chance) if chance else np.nan,
        **{name: optional_labels(table, name) for name in ("family", "seed", "scale", "settings")},
    )
    cells["trained"] = cells["trained"] == 1
    if not is_results(table):
        if not cells["scale"].isin(["quick", "paper"]).all():
            cells["scale"] = ""
        known = {find_column(table, name) for name in (*_KNOWN, *_CORRECT, *_TRIALS, *_WRONG)}
        if unused := [column for column in table.columns if column not in known]:
            notes.append(f"Columns not used, and averaged over if they vary: {listed(unused)}.")
        if not trained:
            notes.append("There is no 'trained' column, so every condition counts as held out.")
    cells = cells.loc[complete_rows(table, needed, notes)]
    if changed := sorted(set(cells["settings"]) - {""}):
        notes.append(f"Some runs had changed settings: {listed(changed)}.")
    cells = _name_things(cells, table)
    if (column := find_column(table, "n_nonresponses")) and (count := as_counts(table, column).sum()):
        notes.append(f"{count:.0f} trials had no response. They count as errors.")
    binary = cells["accuracy"].isin([0, 1]).all() and cells["n"].isna().all()
    if by_trial or (binary and cells.duplicated(_KEY).any()):
        return _count_trials(cells, table)
    if cells.duplicated(_KEY).any():
        second = cells.index[cells.duplicated(_KEY)][0]
        first = cells.index[(cells[_KEY] == cells.loc[second, _KEY]).all(axis=1)][0]
        raise CogrelError(
            f"{where(table, second)}: has the same model, run and condition as "
            f"{table.attrs.get('unit', 'row')} {first}. Remove the repeat, tell them apart with a 'seed', "
            "'task' or 'condition' column, or choose rows with --where."
        )
    return cells


def score_columns(table: pd.DataFrame) -> dict[str, str]:
    """Return those of the columns for correct, total, wrong and accuracy that the table has."""
    names = {"correct": _CORRECT, "total": _TRIALS, "wrong": _WRONG, "accuracy": ("accuracy",)}
    return {role: column for role, own in names.items() if (column := first_column(table, *own))}


def read_scores(table: pd.DataFrame) -> tuple[pd.Series, pd.Series, bool]:
    """Return each row's accuracy and number of trials, and whether rows are single trials."""
    correct, total, wrong, stated = map(score_columns(table).get, ("correct", "total", "wrong", "accuracy"))
    if correct and (total or wrong) and column_kind(table, correct) != "booleans":
        right = as_counts(table, correct)
        totals = [as_counts(table, total)] if total else []
        totals += [right + as_counts(table, wrong)] if wrong else []
        trials = totals[0]
        refuse_rows(table, right > trials, "has more correct trials than trials. Correct that row.")
        unequal = (trials - totals[-1]).abs() > 0
        refuse_rows(
            table, unequal, f"'{correct}' and '{wrong}' do not add up to '{total}'. Correct that row."
        )
        accuracy = right / trials.where(trials > 0)
        if stated:
            given = as_numbers(table, stated)
            given = given / 100 if given.max() > 1 else given
            unequal = (given - accuracy).abs() > 0.0051
            refuse_rows(table, unequal, f"'{stated}' disagrees with the counts. Correct that row.")
        return accuracy, trials, False
    if correct and (not stated or column_kind(table, correct) == "booleans"):
        try:
            return as_booleans(table, correct), pd.Series(1.0, index=table.index), True
        except CogrelError as error:
            raise CogrelError(f"{error} If these are counts, add an 'n_trials' column.") from None
    assert stated is not None
    if column_kind(table, stated) == "booleans":
        return as_booleans(table, stated), pd.Series(1.0, index=table.index), True
    trials = as_counts(table, total) if total else pd.Series(np.nan, index=table.index)
    return as_proportions(table, stated), trials.where(trials > 0), False


def _name_things(cells: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Give different names to whatever must not be pooled."""
    cells = cells.copy()
    people = cells["people"] = is_participant(table).loc[cells.index]
    if people.any():
        cells["run"] = (
            cells["run"]
            .mask(people, optional_labels(table, "subject", "model").replace("", None))
            .fillna(cells["run"])
        )
        cells["model"] = cells["model"].mask(people, group_names(table))
        cells["seed"] = cells["seed"].mask(people, "")
    if is_results(table):
        cells["settings"] = cells.groupby(["suite", "task", "model", "run"])["settings"].transform(_common)
    model = cells.groupby(["suite", "model"])
    scales = (model["scale"].transform("nunique") > 1).to_numpy()
    # Recipes may differ by task, which does not make them different models.
    by_task = cells.groupby(["suite", "model", "task"])["settings"].transform("nunique")
    settings = (by_task.groupby([cells["suite"], cells["model"]]).transform("max") > 1).to_numpy()
    details = zip(
        np.where(scales, cells["scale"], ""), np.where(settings, cells["settings"], ""), strict=True
    )
    cells["model"] += [f" [{'; '.join(filter(None, parts))}]" if any(parts) else "" for parts in details]
    tested = optional_labels(table, "condition_task").loc[cells.index]
    cells["transfer"] = (tested != "") & (tested != cells["task"])
    stage = optional_labels(table, "stage").loc[cells.index] if is_results(table) else [""] * len(cells)
    cells["task"] = list(map(task_name, cells["task"], tested, stage))
    if is_results(table):
        # Like a transfer, a stage is no task of its own to be ranked by difficulty.
        cells["transfer"] |= stage != ""
        # A family at several levels of a factor is still one family, and no sample of them.
        cells["family"] = [split_name(name)[0] for name in cells["family"]]
    cells["family"] = cells["family"].where(cells["family"] != "", cells["condition"])
    return cells.drop(columns="settings")


def task_name(task: str, tested: str, stage: str) -> str:
    """Name a test as a task of its own, such as "mts to rmts" or "sd after 8-items"."""
    name = task if tested in ("", task) else f"{task} to {tested}"
    return f"{name} after {stage}" if stage else name


def _common(settings: pd.Series) -> str:
    """Keep the settings that hold for all of a run. The others belong to single tests of it."""
    first, *others = (text.split("; ") for text in settings.unique())
    return "; ".join(item for item in first if all(item in other for other in others))


def _count_trials(cells: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    groups = cells.assign(n=1.0).groupby(_KEY)
    mixed = groups["trained"].transform("first") != cells["trained"]
    why = "'trained' differs from earlier trials of the same run and condition. Correct that row."
    refuse_rows(table, mixed, why)
    firsts = dict.fromkeys(["family", "seed", "scale", "transfer", "trained", "learned", "people"], "first")
    return groups.agg({"accuracy": "mean", "n": "sum", "chance": "mean", **firsts}).reset_index()
