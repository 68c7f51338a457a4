"""Participants: each group, age and person, and their differences from and agreement with the models."""

import math
from collections.abc import Mapping
from pathlib import Path

from cogrel.analysis.comparative.remarks import NO_CEILING, NO_SHARED_TRIALS, warnings_of
from cogrel.reports.findings.people import ITEMS, group_differences, group_title
from cogrel.reports.numbers import coefficient, p_value, percent, points
from cogrel.reports.page import Block, drawn_picture, heading, warning
from cogrel.reports.study import Study
from cogrel.reports.tables import BASIS, P_HOLM, Columns, count, estimate, number, table, words

_GROUP = words(group_title, "group")


def section(study: Study, drawn: Mapping[str, Path]) -> list[Block]:
    if not study.people.stored:
        return []
    rows = study.comparison.rows
    means: Columns = {
        "task": "task",
        "measure": "measure",
        "group": _GROUP,
        "age": "age",
        "conditions": words(lambda items: ITEMS.get(items) or items, "condition"),
        "n": count("n"),
        "mean": estimate(percent, "mean"),
        "SD": number(points, "sd"),
    }
    people: Columns = {
        "task": "task",
        "participant": "participant",
        "group": "group",
        "age": number(lambda age: f"{age:g}" if math.isfinite(age) else "", "age"),
        "practice trials": count("practice_trials"),
        "criterion": "criterion",
        "finished": "finished",
        "trials": count("trials"),
        "correct": count("correct"),
        "no response": count("no_response"),
        "accuracy": number(percent, "accuracy"),
        "median RT (ms)": count("median_rt_ms"),
    }
    about = "with 95% intervals for the conditions that were tested"
    blocks: list[Block] = [
        *drawn_picture(drawn, "participants", "Participants by group and age, in all conditions together."),
        *table(f"Each group's mean and SD of its members' scores, {about}", rows["groups"], means),
        *_differences(study),
        *table(f"By age in years, {about}", rows["ages"], means),
        *table("By condition, with 95% intervals", rows["conditions"], means, folded=True),
        *table("Each participant, leaving out tests of preference", rows["participants"], people),
    ]
    if agreement := _agreement(study):
        blocks += [heading("Agreement"), *agreement]
    return blocks


def _differences(study: Study) -> list[Block]:
    comparison = study.comparison
    ours = len(comparison.paired)
    pair: Columns = {
        "task": "task",
        "measure": "measure",
        "model": "model",
        "group": words(group_title, "versus"),
        "trials": words(lambda items, trials: f"{trials} ({items})", "items", "condition"),
    }
    against_models: Columns = pair | {
        "verdict": "verdict",
        "difference": estimate(points, "difference"),
        "p (Holm)": P_HOLM,
        "p of equivalence": number(p_value, "p_equivalent"),
        "basis": BASIS,
    }
    passing: Columns = pair | {
        "seeds that pass": number("{} of {}".format, "runs_passing", "runs"),
        "participants who pass": number("{} of {}".format, "n_passing", "n"),
        "p (Holm)": P_HOLM,
        "basis": BASIS,
    }
    groups: Columns = {
        "task": "task",
        "group a": words(group_title, "a"),
        "group b": words(group_title, "b"),
        "trials": count("trials"),
        "difference": estimate(points, "difference"),
        "p (Holm)": P_HOLM,
        "basis": BASIS,
    }
    return [
        *table(
            "Model minus group on the trials that both met, with uncorrected 95% intervals. Equivalent means "
            f"within {100 * comparison.margin:g} points, and undecided does not mean equal",
            comparison.differences[:ours],
            against_models,
        ),
        *table(
            f"Who scored {comparison.criterion:.0%} or more on those trials",
            [row for row in comparison.rows["pass_rates"] if row["source"] == "your data"],
            passing,
            folded=True,
        ),
        *table(
            "Group a minus group b on the trials that both met, with uncorrected 95% intervals",
            group_differences(study.people),
            groups,
        ),
    ]


def _agreement(study: Study) -> list[Block]:
    rows, groups = study.comparison.rows, {score.who for score in study.people.scores}
    items: Columns = {
        "task": "task",
        "model": "model",
        "group": _GROUP,
        "trials": count("trials"),
        "same answer": number(percent, "same_answer"),
        "r": estimate(coefficient, "r"),
        "ceiling": number(coefficient, "ceiling"),
        "basis": BASIS,
    }
    errors: Columns = {
        "task": "task",
        "model": "a",
        "group": words(group_title, "b"),
        "trials": count("trials"),
        "kappa": estimate(coefficient, "kappa"),
        "among participants": number(coefficient, "among_participants"),
        "basis": BASIS,
    }
    ceilings: Columns = {
        "task": "task",
        "group": _GROUP,
        "trials": count("trials"),
        "ceiling": number(coefficient, "ceiling", "ceiling_low", "ceiling_high"),
        "kappa": estimate(coefficient, "kappa"),
        "basis": BASIS,
    }
    notes = [n for n in warnings_of(study.comparison) if n.startswith((NO_CEILING, NO_SHARED_TRIALS))]
    return [
        *map(warning, notes),
        *table(
            "Item-level agreement: the share of answers that are the same, and the correlation r of trials' "
            "accuracies within conditions, with its 95% interval",
            rows["agreement"],
            items,
        ),
        *table(
            "Error consistency on shared trials: Cohen's kappa, with 95% intervals",
            [row for row in rows.get("consistency", []) if row["b"] in groups],
            errors,
        ),
        *table(
            "Noise ceiling: the r of a perfect model, and kappa among participants, with 95% intervals",
            rows["noise_ceiling"],
            ceilings,
        ),
    ]
