"""Which differences between models are reliable, by the tests of the default analysis."""

import math
from collections.abc import Sequence

from cogrel.analysis.intervals import NOT_LEARNED
from cogrel.analysis.stats import replicates
from cogrel.analysis.stats.output import Row
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.findings.wording import ALPHA, FEW, Measured, corrected_p, counted, joined, spread
from cogrel.reports.numbers import points
from cogrel.reports.study import Study

# A pair with missing cells needs a mixed model, which takes as long as a hundred other pairs.
_MOST_QUICK_PAIRS, _MIXED_MODEL = 1000, 100


def between_models(study: Study, outcomes: Sequence[Outcome]) -> list[str]:
    rivals = [own for own in _by_task(outcomes) if sum(map(_counts, own)) > 1]
    if not rivals:
        return []
    if all(len(each.runs) == 1 for own in rivals for each in own):
        return ["With one seed, no difference between models can be tested."]
    if _is_deferred(study, outcomes):
        return ["Testing every pair of models takes a while, and is left to `cogrel report`."]
    if study.statistics is None:
        return [study.statistics_error]
    pools = {row["task"] for row in study.pooled_rows}
    pairs = [row for row in (_named(row, outcomes, pools) for row in study.rows_of("pairs")) if row]
    tested = [row for row in pairs if math.isfinite(row["p_holm"])]
    sentences = _tested(tested)
    if untested := [row for row in pairs if not math.isfinite(row["p_holm"])]:
        reasons = {replicates.ONE_RUN: "one seed", replicates.NO_VARIATION: "no variation"}
        why = joined(reasons.get(row["basis"], row["basis"].removeprefix("none: ")) for row in untested)
        sentences.append(f"{counted(len(untested), 'pair')} of models could not be tested ({why}).")
    return sentences


def _counts(outcome: Outcome) -> bool:
    """A model that did not learn is worse than one that did, which says nothing about generalisation."""
    return outcome.has_learned or not outcome.was_trained


def _work(rivals: Sequence[Outcome]) -> int:
    ragged = sum(len(each.rows) != len(each.runs) * each.rows["condition"].nunique() for each in rivals)
    return math.comb(len(rivals), 2) + _MIXED_MODEL * ragged * len(rivals)


def pooled_means(study: Study, outcomes: Sequence[Outcome]) -> list[str]:
    """Where tasks are a sample of problems, as in the SVRT, their mean is the result."""
    if len({each.task for each in outcomes}) < 2 or _is_deferred(study, outcomes):
        return []
    marked = {each.model for each in outcomes if each.mark}
    means: dict[str, list[Measured]] = {}
    for row in study.pooled_rows:
        who = f"{row['model']} {NOT_LEARNED}" if row["model"] in marked else row["model"]
        means.setdefault(row["task"], []).append(Measured(row["accuracy"], row["low"], row["high"], who))
    return [f"The mean over the problems of {pool} was {spread(own)}." for pool, own in means.items()]


def _by_task(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    tasks = dict.fromkeys(each.task for each in outcomes)
    return [[each for each in outcomes if each.task == task] for task in tasks]


def _is_deferred(study: Study, outcomes: Sequence[Outcome]) -> bool:
    return study.quick and sum(map(_work, _by_task(outcomes))) > _MOST_QUICK_PAIRS


def _named(row: Row, outcomes: Sequence[Outcome], pools: set[str]) -> Row | None:
    """Give a pair the names that the findings use, with the better model first. None if it is left out."""
    names = []
    for side in "ab":
        own = [each for each in outcomes if row[side] == each.model and row["suite"] == each.suite]
        if row["task"] not in pools:
            own = [each for each in own if row["task"] in each.analysed_as]
        if not any(map(_counts, own)):
            return None
        names.append(own[0].label + max(each.mark for each in own))
    a, b, sign = (*names, 1) if row["difference"] >= 0 else (names[1], names[0], -1)
    low, high = sorted([sign * row["low"], sign * row["high"]])
    task = row["task"] if row["task"] in pools or " after " in row["task"] else own[0].task
    return row | {
        "a": a,
        "b": b,
        "difference": abs(row["difference"]),
        "low": low,
        "high": high,
        "task": task,
    }


def _gap(row: Row, verb: str) -> str:
    size = points(row["difference"], row["low"], row["high"])
    return f"{row['a']} {verb} {row['b']} on {row['task']} by {size} ({corrected_p(row['p_holm'])})"


def _tested(rows: Sequence[Row]) -> list[str]:
    if not rows:
        return []
    rows = sorted(rows, key=lambda row: -row["difference"])
    reliable = [row for row in rows if row["p_holm"] < ALPHA]
    if not reliable:
        among = f" among {len(rows):,} pairs of models. In the largest," if len(rows) > 1 else ":"
        return [
            f"There was no reliable difference{among} {_gap(rows[0], 'led')}.",
            "That does not make them equal.",
        ]
    if len(reliable) <= FEW:
        sentences = [f"{'; '.join(_gap(row, 'reliably beat') for row in reliable)}."]
    else:
        sentences = [
            f"{len(reliable):,} of {len(rows):,} pairs of models differed reliably.",
            f"In the largest difference, {_gap(reliable[0], 'beat')}.",
        ]
    if left := len(rows) - len(reliable):
        others = "The other pair" if left == 1 else f"The other {left:,} pairs"
        sentences.append(f"{others} showed no reliable difference, which does not make them equal.")
    return sentences
