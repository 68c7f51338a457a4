"""How participants did, and how they compare with each other and with the models."""

import math
from collections.abc import Sequence
from itertools import combinations

from cogrel.analysis.comparative.contrasts import ONE_RUN, welch
from cogrel.analysis.comparative.participants import Participants, score_of_trials
from cogrel.analysis.comparative.scores import ACCURACY, HELD_OUT, TRAINED, Score
from cogrel.analysis.stats.inference import holm
from cogrel.analysis.stats.output import Row
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.findings.wording import ALPHA, FEW, Measured, corrected_p, counted, joined, spread
from cogrel.reports.numbers import points
from cogrel.reports.study import Study

ITEMS = {TRAINED: "practised", HELD_OUT: "unpractised"}
# Each run's responses in each condition are a file to read.
_MOST_QUICK_FILES = 200


def group_title(who: str) -> str:
    """Shorten "participants: children (simulated)" to "children (simulated)"."""
    return who.removeprefix("participants: ")


def group_scores(people: Participants) -> list[list[Score]]:
    """Return the scores of each group on each task: on its unpractised conditions, and its practised ones."""
    groups: dict[tuple[str, str, str], list[Score]] = {}
    for score in people.scores:
        groups.setdefault((score.who, score.task, score.measure), []).append(score)
    return list(groups.values())


def scores(study: Study) -> list[str]:
    if len(groups := group_scores(study.people)) <= FEW + 1:
        sentences = [_of_group(own) for own in groups]
    else:
        sentences = []
        for measure in dict.fromkeys(own[0].measure for own in groups):
            means = [
                Measured(first.mean, first.low, first.high, f"{members(own)} on {first.task}")
                for own in groups
                if (first := own[0]).measure == measure
            ]
            what = "Accuracy" if measure == ACCURACY else f"The {measure} choices, which is no accuracy,"
            sentences.append(f"{what} was {spread(means)}, on unpractised conditions where there were any.")
    return sentences + _between_groups(study.people)


def members(own: Sequence[Score]) -> str:
    """Describe a group, as in "20 simulated participants (children)"."""
    simulated, group = own[0].rows.iloc[0][["simulated", "group"]]
    n = len({name for score in own for name in score.rows["subject"]})
    text = counted(n, "simulated participant" if simulated else "participant")
    return f"{text} ({group})" if group else text


def _of_group(own: Sequence[Score]) -> str:
    first, parts = own[0], []
    for score in reversed(own):
        where = counted(score.rows["condition"].nunique(), f"{ITEMS[score.items]} condition")
        parts.append(f"{Measured(score.mean, score.low, score.high)} in {where}")
    if first.measure == ACCURACY:
        return f"On {first.task}, {members(own)} scored {joined(parts)}."
    return (
        f"On {first.task}, the {first.measure} choices of {members(own)} was {joined(parts)}, which is a "
        "preference and not an accuracy."
    )


def group_differences(people: Participants) -> list[Row]:
    """Compare each two groups on the trials that both met, by Welch's test over participants."""
    rows: list[Row] = []
    for (a, first), (b, second) in combinations(people.groups(), 2):
        shared = set(first["id"]) & set(second["id"])
        # The same people in two parts of a study are not two independent groups.
        if not shared or set(first["subject"]) & set(second["subject"]):
            continue
        sides = [
            score_of_trials(own[own["id"].isin(shared)], who, "") for who, own in ((a, first), (b, second))
        ]
        higher, lower = sorted(sides, key=lambda side: -side.mean)
        estimate = welch(higher, lower.mean, lower.sd, len(lower.values))
        about = {"task": higher.task, "a": higher.who, "b": lower.who, "trials": len(shared)}
        basis = "none: one subject" if estimate.basis == ONE_RUN else estimate.basis
        rows.append(about | estimate.columns("difference", -1, 1) | {"p": estimate.p, "basis": basis})
    return [row | {"p_holm": p} for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True)]


def _between_groups(people: Participants) -> list[str]:
    if not (tested := [row for row in group_differences(people) if math.isfinite(row["p"])]):
        return []
    reliable = [row for row in tested if row["p_holm"] < ALPHA]
    row = max(reliable or tested, key=lambda row: row["difference"])
    gap = (
        f"on {row['task']}, {group_title(row['a'])} scored above {group_title(row['b'])} by "
        f"{points(row['difference'], row['low'], row['high'])} ({corrected_p(row['p_holm'])})"
    )
    if not reliable:
        return [f"The groups showed no reliable difference, which does not make them equal: {gap}."]
    if len(tested) == 1:
        return [f"The groups differed reliably: {gap}."]
    return [f"{len(reliable)} of {len(tested)} pairs of groups differed reliably; {gap}."]


def against_models(study: Study, outcomes: Sequence[Outcome]) -> list[str]:
    if not study.people.scores or not study.comparison.models:
        return []
    keys = set(study.people.trials["test_stimuli_key"])
    if study.quick and sum(test.test_stimuli_key in keys for _, test in study.cells) > _MOST_QUICK_FILES:
        return ["`cogrel report` compares them with the models, trial by trial."]
    if not (paired := study.comparison.paired):
        return ["No model met the same trials, so none is compared with them."]
    marks = {run: each.mark for each in outcomes for run in each.runs}
    rows = [
        row | {"model": row["model"] + marks.get(model.rows["run"].iloc[0], "")}
        for row, (model, _, _) in zip(study.comparison.differences, paired, strict=False)
    ]
    # Held-out conditions are the test. Trained ones are used only for a pair that has no others.
    held_out = {(row["task"], row["model"], row["versus"]) for row in rows if row["items"] == HELD_OUT}
    rows = [r for r in rows if r["items"] == HELD_OUT or (r["task"], r["model"], r["versus"]) not in held_out]
    if len(rows) <= FEW:
        return _each_against(rows)
    tally = {
        "reliably higher": sum(row["p_holm"] < ALPHA and row["difference"] > 0 for row in rows),
        "reliably lower": sum(row["p_holm"] < ALPHA and row["difference"] < 0 for row in rows),
        "not reliably different (which is not equal)": sum(row["p_holm"] >= ALPHA for row in rows),
        "not tested": sum(not math.isfinite(row["p_holm"]) for row in rows),
    }
    counts = joined(f"{words} in {n}" for words, n in tally.items() if n)
    ends = max(rows, key=lambda row: row["difference"]), min(rows, key=lambda row: row["difference"])
    return [
        f"In {len(rows)} comparisons with a group, the model was {counts}. The two extremes follow.",
        *dict.fromkeys(map(_against, ends)),
    ]


def _each_against(rows: Sequence[Row]) -> list[str]:
    """Comparisons that cannot be tested share a sentence, if they differ only in their model."""
    untested: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        if not math.isfinite(row["p_holm"]):
            untested.setdefault((_where(row), row["versus"], row["measure"], row["basis"]), []).append(row)
    tested = [_against(row) for row in rows if math.isfinite(row["p_holm"])]
    return tested + [_against(*own) for own in untested.values()]


def _where(row: Row) -> str:
    trials = row["condition"].replace(" trials", f" {row['items']} trials")
    return f"On {trials} of {row['task']}"


def _gap(row: Row) -> str:
    is_higher = row["difference"] >= 0
    low, high = (row["low"], row["high"]) if is_higher else (-row["high"], -row["low"])
    return f"{points(abs(row['difference']), low, high)} {'above' if is_higher else 'below'}"


def _against(row: Row, *others: Row) -> str:
    verb = "scored" if row["measure"] == ACCURACY else f"had a {row['measure']} choices"
    first = f"{row['model']} {verb} {_gap(row)} {group_title(row['versus'])}"
    rest = [f"{own['model']} {_gap(own)}" for own in others]
    text = f"{_where(row)}, {joined([first, *rest])}"
    if not math.isfinite(row["p_holm"]):
        why = {ONE_RUN: "one seed", "none: one subject": "one participant"}.get(row["basis"], "no variation")
        return f"{text}; with {why}, that cannot be tested."
    if row["p_holm"] < ALPHA:
        return f"{text}, which is reliable ({corrected_p(row['p_holm'])})."
    return f"{text}: no reliable difference ({corrected_p(row['p_holm'])}), which does not make them equal."
