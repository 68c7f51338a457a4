"""Who learned, how far each generalised, and what each preferred."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cogrel.analysis.intervals import NOT_LEARNED, summarise
from cogrel.reports.findings.outcomes import FULLY, NOT_AT_ALL, ON_AVERAGE, PARTLY, UNCLEAR, Outcome
from cogrel.reports.findings.wording import FEW, Measured, counted, joined, spread, who_did_what
from cogrel.reports.numbers import level
from cogrel.reports.study import Study

_VERDICTS = {
    FULLY: "generalised to every held-out condition",
    ON_AVERAGE: "generalised on average, but was not shown to in every condition",
    PARTLY: "generalised only in part",
    NOT_AT_ALL: "did not generalise",
    UNCLEAR: "had intervals too wide for a verdict",
}


def _who(chosen: Sequence[Outcome], verb: str, everyone: Sequence[Outcome]) -> str:
    return who_did_what(((o.label, o.task) for o in chosen), verb, ((o.label, o.task) for o in everyone))


def _criteria(outcomes: Sequence[Outcome]) -> str:
    return " or ".join(dict.fromkeys(level(each.criterion) for each in outcomes))


def learning(outcomes: Sequence[Outcome]) -> list[str]:
    # A run that was tested on several tasks learned only once. It is listed under its training task.
    by_runs: dict[frozenset[str], Outcome] = {}
    for each in sorted(outcomes, key=lambda each: each.task != each.trained_task):
        by_runs.setdefault(frozenset(each.runs), replace(each, task=each.trained_task))
    everyone, sentences = list(by_runs.values()), []
    trained = [each for each in everyone if each.was_trained]
    if own := [each for each in trained if each.has_learned and not each.mark]:
        sentences += [f"{_who(own, 'learned', everyone)}.", *_trained_scores(own)]
    if own := [each for each in trained if each.has_learned and each.mark]:
        seeds = joined(f"{each.name} did in {each.n_learned} of {len(each.runs)}" for each in own)
        sentences.append(f"Not every seed learned ({NOT_LEARNED}): {seeds}.")
    if own := [each for each in trained if each.fell_short]:
        verb = f"passed validation, but stayed under {_criteria(own)} in the test of"
        sentences += [f"{_who(own, verb, everyone)}.", *_trained_scores(own)]
    if own := [each for each in trained if not each.n_learned]:
        who = _who(own, "did not learn", everyone)
        sentences += [f"{who} ({NOT_LEARNED}, under {_criteria(own)}).", *_trained_scores(own)]
    if any(not each.has_learned for each in trained):
        sentences.append("Without learning, other scores are no test of generalisation.")
    if own := [each for each in outcomes if not each.was_trained and each.held_out]:
        scores = _scores(own[0]) if len(own) == 1 else spread([o.held_out for o in own if o.held_out])
        sentences.append(f"{_who(own, 'had no training on', outcomes)}, and scored {scores}.")
    return sentences


def _trained_scores(outcomes: Sequence[Outcome]) -> list[str]:
    if not (scores := [each.trained for each in outcomes if each.trained]):
        return []
    who = f"it scored {scores[0]}" if len(outcomes) == 1 else f"they scored {spread(scores)}"
    return [f"In the trained conditions {who}."]


def generalisation(outcomes: Sequence[Outcome]) -> list[str]:
    learners = [each for each in outcomes if each.has_learned]
    if not (tested := [each for each in learners if each.conditions]):
        return ["It was not tested, since no condition was held out."] if learners else []
    sentences = list(map(_of_one, tested)) if len(tested) <= FEW else _by_verdict(tested) + _hardest(tested)
    if any(each.verdict == NOT_AT_ALL for each in tested):
        sentences.append("To learn and not generalise is what a shortcut would give.")
    return sentences


def _of_one(outcome: Outcome) -> str:
    verdict = _VERDICTS[outcome.verdict]
    if len(outcome.conditions) == 1:
        verdict = verdict.replace("every held-out", "the one held-out")
    return f"{_runs_of(outcome)} {verdict}: {_scores(outcome)}."


def _by_verdict(tested: Sequence[Outcome]) -> list[str]:
    parts = []
    for verdict, words in (_VERDICTS | {ON_AVERAGE: "generalised on average"}).items():
        if names := [each.name for each in tested if each.verdict == verdict]:
            named = f" ({joined(names)})" if len(names) <= FEW else ""
            parts.append(f"{len(names)} {words}{named}")
    means = [each.held_out for each in tested if each.held_out]
    seeds = ", counting only the seeds that learned," if any(each.mark for each in tested) else ""
    return [
        f"Of the {len(tested)} that learned, {joined(parts, len(parts))}.",
        f"Held-out means{seeds} were {spread(means)}.",
    ]


def _runs_of(outcome: Outcome) -> str:
    if not outcome.mark:
        return outcome.name
    return f"{outcome.name}, in the {counted(outcome.n_learned, 'seed')} that learned,"


def _scores(outcome: Outcome) -> str:
    conditions = sorted(outcome.conditions)
    if len(conditions) <= FEW:
        return spread(conditions, "on")
    mean = f"{outcome.held_out} over {len(conditions)} conditions"
    if conditions[0].value == conditions[-1].value:
        return f"{mean}, and the same in each"
    return f"{mean}, and at worst {conditions[0]} on {conditions[0].name}"


def _hardest(tested: Sequence[Outcome]) -> list[str]:
    if not (failing := [each for each in tested if each.verdict != FULLY and len(each.conditions) > 1]):
        return []
    loser = min(failing, key=lambda each: min(each.conditions))
    worst = min(loser.conditions)
    text = f"The lowest score was {worst} on {worst.name}, by {_runs_of(loser).removesuffix(',')}"
    name, times = Counter(min(each.conditions).name for each in failing).most_common(1)[0]
    if times > 1:
        text += f"; the worst condition was most often {name} ({times} of {len(failing)} times)"
    return [f"{text}."]


def preferences(study: Study) -> dict[str, list[Measured]]:
    """Return each model's share of choices in each test of preference, by what it is a share of."""
    if study.results is None or (rows := study.results[study.results["preference"] != ""]).empty:
        return {}
    summary, shares = summarise(rows), defaultdict(list)
    several = summary["task"].nunique() > 1
    for row in summary.itertuples():
        who = f"{row.subject} {NOT_LEARNED}" if row.n_not_learned else row.subject
        where = f"{row.condition} ({row.task})" if several else row.condition
        shares[row.measure].append(Measured(row.accuracy, row.low, row.high, f"{who} in {where}"))
    return shares


def preference(study: Study) -> list[str]:
    if not (found := preferences(study)):
        return []
    sentences = [f"The {measure} choices was {spread(shares)}." for measure, shares in found.items()]
    return [*sentences, "These trials have no right answer, so that is a preference and not an accuracy."]
