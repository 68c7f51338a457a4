"""The usual questions: how far each model generalises, which does better, and which task is harder."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import combinations

import pandas as pd

from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed, natural_order
from cogrel.analysis.chance import against_chance
from cogrel.analysis.stats import methods, own_means, replicates
from cogrel.analysis.stats.cells import read_cells
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.analysis.stats.inference import Estimate, holm
from cogrel.analysis.stats.options import Options
from cogrel.analysis.stats.output import Row, Statistics, Table
from cogrel.analysis.stats.pooling import built_in_pools
from cogrel.analysis.stats.replicates import Grid, aligned, weighted_mean
from cogrel.results.learning import reaches_criterion
from cogrel.specs.suite import PooledTasks

ALL_MODELS = "(all models)"
_CAPTIONS = {
    "accuracy": "Held-out accuracy, with 95% intervals and the worst and best run",
    "gaps": "Generalisation gap: trained minus held-out accuracy, with 95% intervals",
    "pairs": "Model a minus model b in held-out accuracy, with uncorrected 95% intervals",
    "difficulty": "Tasks from easiest to hardest. The column 'easier than' needs a Holm-corrected p < 0.05",
    "task_pairs": "Task a minus task b in held-out score, with uncorrected 95% intervals",
    "runs": "Accuracy of each run",
    "chance": "Held-out accuracy against chance, uncorrected, with Cohen's d over runs",
}
_WHY = {
    replicates.ONE_RUN: "One seed cannot show how much runs vary, so there is no interval or test, and "
    "nothing can be concluded about whether another run would agree or one model is better. Use at least "
    f"{FEW_LEVELS} seeds",
    replicates.NO_VARIATION: "Every run gave the same value, as happens at ceiling or when one answer is "
    "always given. No interval can be estimated, which does not mean that a new run or family would agree",
    replicates.NOT_SHARED: "No comparison is possible where the held-out conditions differ entirely",
    replicates.NOT_FITTED: "Cells are missing and the mixed model could not be fitted or did not converge, "
    "so there is no interval. Test every run on every condition",
    replicates.MIXED: "Some runs lack some conditions, so a mixed model of accuracy was used",
    replicates.MIXED_SINGULAR: "Some runs lack some conditions, so a mixed model of accuracy was used. It "
    "was singular: a variance was estimated as zero",
    replicates.RUNS: "With one family the replicates are the runs alone, so the interval says nothing about "
    "other families or other test trials",
}


class _Findings:
    """Collects rows, and gathers each remark once with all the places to which it applies."""

    def __init__(self, chance: float | None) -> None:
        self.chance = chance
        self.rows: dict[str, list[Row]] = defaultdict(list)
        self.remarks: dict[str, list[str]] = defaultdict(list)
        self.suite: Row = {}
        self.several_suites = False
        self.pooling = False
        """Whether the task in hand is a pool, whose conditions are tasks."""

    def add(self, table: str, row: Row, estimate: Estimate | None = None, *place: str) -> Row:
        row = self.suite | row
        if estimate is not None:
            row["basis"] = estimate.basis
            if self.pooling and estimate.basis == replicates.BOTH:
                row["basis"] = replicates.PROBLEMS
            if estimate.basis in _WHY:
                self.remark(_WHY[estimate.basis], *place)
        self.rows[table].append(row)
        return row

    def remark(self, text: str, *place: str) -> None:
        suite = self.suite["suite"] if self.several_suites else ""
        self.remarks[text].append(" ".join(filter(None, [suite, *place])))


def analyse(
    table: pd.DataFrame, stored_pools: Mapping[str, PooledTasks], options: Options, notes: list[str]
) -> Statistics:
    """Answer the usual questions of a table."""
    if options.chance is not None and own_means.is_about_subjects(table):
        return own_means.analyse(table, options, notes)
    if options.by:
        raise CogrelError("Runs are tested by model and task. To split them otherwise, give --formula too.")
    cells = read_cells(table, notes)
    if options.chance is not None:
        notes += own_means.other_chance_levels(table, options.chance)
        cells["chance"] = cells["chance"].fillna(options.chance)
    return analyse_cells(cells, stored_pools, notes, chance=options.chance)


def analyse_cells(
    cells: pd.DataFrame,
    stored_pools: Mapping[str, PooledTasks],
    notes: list[str],
    *,
    chance: float | None = None,
    order_tasks: bool = True,
) -> Statistics:
    """Answer the usual questions within each suite. Ordering many tasks is the slowest of them."""
    found = _Findings(chance)
    found.several_suites = cells["suite"].nunique() > 1
    pool_names = []
    for suite, part in _split(cells, "suite").items():
        found.suite = {"suite": suite, "scale": " and ".join(sorted(set(part["scale"]) - {""}))}
        tests: dict[str, dict[str, pd.DataFrame]] = {}
        for task, task_cells in _split(part, "task").items():
            models = _split(task_cells, "model")
            tests[task] = {model: _describe(found, task, model, own) for model, own in models.items()}
        pools = [stored_pools[suite]] if suite in stored_pools else built_in_pools()
        members = {pool: tasks for pool in pools if len(tasks := _members(pool, part)) > 1}
        for task, models in tests.items():
            if not any(task in tasks for tasks in members.values()):
                _compare_models(found, task, models)
        for pool, tasks in members.items():
            _pool(found, pool.name.lower(), pd.concat([own for t in tasks for own in tests[t].values()]))
            pool_names.append(pool.name)
        if order_tasks:
            _order_tasks(found, tests)
    for text, places in found.remarks.items():
        notes.append(f"{text} ({listed(filter(None, places))})." if any(places) else f"{text}.")
    # The reason for a missing interval stays beside the value, even if it is the same in every row.
    blank = any(row.get("basis", "").startswith("none") for rows in found.rows.values() for row in rows)
    keys = ["suite", "scale", "task"] if blank else ["suite", "scale", "task", "basis"]
    tables = {
        name: Table(caption, found.rows[name], keys=keys, shown=name not in ("task_pairs", "runs"))
        for name, caption in _CAPTIONS.items()
        if name != "chance" or chance is not None
    }
    summary = {} if chance is None else {"chance_level": chance}
    return Statistics(tables, notes, methods.for_default(found.rows, pool_names), summary=summary)


def _split(cells: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    parts = dict(iter(cells.groupby(column)))
    return {name: parts[name] for name in natural_order(parts)}


def _describe(found: _Findings, task: str, model: str, cells: pd.DataFrame) -> pd.DataFrame:
    """Report one model on one task, and return the cells on which it is compared with others."""
    trained, held_out = cells[cells["trained"]], cells[~cells["trained"]]
    test = trained if held_out.empty else held_out
    if held_out.empty:
        found.remark("No condition was held out, so trained conditions stand in and there is no gap", task)
    about = {"task": task, "model": model}
    runs = pd.DataFrame(
        {
            "seed": cells.groupby("run")["seed"].first(),
            "trained": trained.groupby("run")["accuracy"].mean(),
            "held_out": held_out.groupby("run")["accuracy"].mean(),
        }
    )
    if not found.pooling:
        for run in natural_order(runs.index):
            found.add("runs", about | {"run": run} | runs.loc[run].to_dict())
    grids = aligned([Grid.of(test)])
    estimate = weighted_mean(grids, [1])
    count, families = grids[0].scores.shape if grids else (0, 0)
    scores = runs["trained" if held_out.empty else "held_out"]
    row = about | {"runs": count, "families": families} | estimate.columns("accuracy", 0, 1)
    # A participant has too few trials of the practised condition to be judged.
    failed = 0 if found.pooling or cells["people"].any() else _not_learned(cells)
    row |= {"worst": scores.min(), "best": scores.max(), "not_learned": failed}
    found.add("accuracy", row, estimate, task, model)
    if found.chance is not None:
        excess = replace(estimate, value=estimate.value - found.chance)
        row = about | estimate.columns("accuracy", 0, 1) | {"chance": found.chance}
        row |= {"t": excess.value / excess.se if excess.se > 0 else math.nan, "p": excess.p}
        found.add("chance", row | {"d": against_chance(scores, found.chance)["d"]}, estimate, task, model)
    if 0 < count < FEW_LEVELS and cells["people"].any():
        found.remark(f"Too few participants (under {FEW_LEVELS}) to say much about new ones", task, model)
    elif 1 < count < FEW_LEVELS:
        found.remark(f"Too few seeds (under {FEW_LEVELS}) to show how often training fails", task, model)
    if 1 < families < FEW_LEVELS:
        found.remark(f"Too few families (under {FEW_LEVELS}) to say much about new ones", task)
    if runs["seed"][runs["seed"] != ""].duplicated().any():
        found.remark("Two runs share a seed. If they are copies, the intervals are too narrow", task, model)
    if failed:
        advice = ". --where learned=true leaves them out" if cells["learned"].eq(0).any() else ""
        found.remark(
            "Some runs did not learn what they were trained on. They are included in every table, though "
            f"neither their held-out accuracy nor their gap is a measure of generalisation{advice}",
            task,
            f"{model}: {failed} of {len(runs)}",
        )
    both = runs.dropna(subset=["trained", "held_out"]).index
    if len(both):
        _gap(found, about, trained[trained["run"].isin(both)], held_out[held_out["run"].isin(both)])
    return test


def _not_learned(cells: pd.DataFrame) -> int:
    """Count the runs that are marked so or, where a table does not say, whose trained accuracy is too low."""
    runs = cells[cells["trained"]].groupby("run")[["accuracy", "chance"]].mean().dropna()
    by_score = pd.Series(map(reaches_criterion, runs["accuracy"], runs["chance"]), runs.index, float)
    return int(cells.groupby("run")["learned"].min().fillna(by_score).eq(0).sum())


def _gap(found: _Findings, about: Row, trained: pd.DataFrame, held_out: pd.DataFrame) -> None:
    """The trained conditions are the design's own choice, so only the held-out ones count as a sample."""
    own, other = Grid.of(trained), Grid.of(held_out)
    level = replicates.filled(own.scores).mean(axis=1)
    # The trained conditions' noise is common to all columns, so it must not average out over them.
    noise = other.noise + own.noise.sum() / len(own.noise) ** 2 * len(other.noise)
    estimate = weighted_mean(
        aligned([replace(other, scores=level[:, None] - other.scores, noise=noise)]), [1]
    )
    row = about | {"trained": level.mean(), "held_out": level.mean() - estimate.value}
    found.add("gaps", row | estimate.columns("gap", -1, 1), estimate, *about.values())


def _members(pool: PooledTasks, cells: pd.DataFrame) -> list[str]:
    """List the tasks that a pool takes. A test on another task, such as "mts to rmts", is never one."""
    transfers = {task for task in cells["task"][cells["transfer"]] if " to " in task}
    tasks = natural_order(set(cells["task"]) - transfers)
    return [task for task in tasks if any(fnmatchcase(task, pattern) for pattern in pool.tasks)]


def _pool(found: _Findings, name: str, cells: pd.DataFrame) -> None:
    """Report several tasks as the conditions of one. The runs that share a seed count as one run."""
    if cells["transfer"].any():
        found.remark("Each stage was pooled as if it were another task, so intervals are too narrow", name)
    per_run = cells.groupby(["model", "task", "run"], as_index=False).agg(
        {"accuracy": "mean", "n": "sum", "chance": "mean", "seed": "first", "trained": "all", "people": "all"}
    )
    row = per_run["seed"].where(per_run["seed"] != "", per_run["run"])
    per_run["run"] = row + "/" + per_run.groupby(["model", "task", row]).cumcount().astype(str)
    models = _split(per_run.assign(condition=per_run["task"], family=per_run["task"]), "model")
    found.pooling = True
    _compare_models(found, name, {model: _describe(found, name, model, own) for model, own in models.items()})
    found.pooling = False


def _compare_models(found: _Findings, task: str, models: dict[str, pd.DataFrame]) -> None:
    grids = {model: Grid.of(cells) for model, cells in models.items()}
    rows = []
    for a, b in combinations(grids, 2):
        pair = aligned([grids[a], grids[b]])
        if pair and grids[a].conditions != grids[b].conditions:
            found.remark("Models were compared only on the conditions held out for both", task)
        estimate = weighted_mean(pair, [1, -1])
        row = {"task": task, "a": a, "b": b, "families": len(pair[0].families) if pair else 0}
        row |= estimate.columns("difference", -1, 1) | {"p": estimate.p, "p_holm": math.nan}
        rows.append(found.add("pairs", row, estimate, task, f"{a} against {b}"))
    _correct(rows)


def _correct(rows: list[Row]) -> None:
    """Correct over the comparisons that the design allows, whether or not the data then gave a test."""
    planned = [row for row in rows if row["basis"] not in (replicates.ONE_RUN, replicates.NOT_SHARED)]
    for row, p in zip(planned, holm([row["p"] for row in planned]), strict=True):
        row["p_holm"] = p


def _order_tasks(found: _Findings, tests: dict[str, dict[str, pd.DataFrame]]) -> None:
    tests = {
        t: models for t, models in tests.items() if not any(c["transfer"].any() for c in models.values())
    }
    if len(tests) < 2:
        return
    chance = pd.concat([cells["chance"] for models in tests.values() for cells in models.values()])
    rescale = bool(chance.round(3).nunique() > 1)
    if rescale and not (chance < 1).all():
        found.remark("Chance differs between tasks but is missing for some, so tasks are not ordered")
        return
    if rescale:
        found.remark("Chance differs between tasks, so their scores are (accuracy - chance) / (1 - chance)")
    grids: dict[str, dict[str, Grid]] = defaultdict(dict)
    for task, models in tests.items():
        for model, cells in models.items():
            grids[model][task] = Grid.of(cells, above_chance=rescale)
    people = {name for models in tests.values() for name, cells in models.items() if cells["people"].any()}
    complete = [own for name, own in grids.items() if len(own) == len(tests) and name not in people]
    if len(complete) > 1:
        _rank(found, ALL_MODELS, {task: [own[task] for own in complete] for task in tests}, rescale=rescale)
        if len(complete) < len(grids.keys() - people):
            found.remark(f"{ALL_MODELS} leaves out models that were not run on every task")
    for model in natural_order(grids):
        if len(grids[model]) > 1:
            _rank(found, model, {task: [grid] for task, grid in grids[model].items()}, rescale=rescale)


def _rank(found: _Findings, model: str, tasks: dict[str, list[Grid]], *, rescale: bool) -> None:
    """Order tasks by the mean of their grids, one for each model, and test every pair."""
    count = len(next(iter(tasks.values())))
    share = [1 / count] * count
    scores = {task: weighted_mean(aligned(grids), share) for task, grids in tasks.items()}
    order = sorted((t for t in tasks if not math.isnan(scores[t].value)), key=lambda t: -scores[t].value)
    pairs = []
    for a, b in combinations(order, 2):
        grids = aligned(tasks[a] + tasks[b], across_tasks=True)
        if len({tuple(sorted(set(g.families))) for g in tasks[a] + tasks[b]}) > 1 and not (
            grids and all(len(g.families) == 1 for g in tasks[a] + tasks[b])
        ):
            found.remark("Tasks are ranked on their own families, but tested only on shared ones", model)
        estimate = weighted_mean(grids, share + [-weight for weight in share])
        row = {"model": model, "a": a, "b": b, **estimate.columns("difference"), "p": estimate.p}
        pairs.append(found.add("task_pairs", row | {"p_holm": math.nan}, estimate, model))
    _correct(pairs)
    clear = {
        (r["a"], r["b"]) if r["difference"] > 0 else (r["b"], r["a"]) for r in pairs if r["p_holm"] < 0.05
    }
    for task in order:
        rank = 1 + sum(scores[other].value > scores[task].value + 1e-12 for other in order)
        row = {"model": model, "rank": rank, "task": task}
        row |= scores[task].columns("score", -math.inf if rescale else 0, 1)
        found.add("difficulty", row | {"easier_than": ", ".join(t for t in order if (task, t) in clear)})
