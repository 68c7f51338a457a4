"""Phrases that stay short however large the study is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cogrel.reports.numbers import p_value, percent

FEW = 3
"""Up to this many things are described one by one."""
ALPHA = 0.05


class Measured(NamedTuple):
    """A proportion with its 95% interval, and what it belongs to."""

    value: float
    low: float
    high: float
    name: str = ""

    def __str__(self) -> str:
        return percent(self.value, self.low, self.high)


def joined(names: Iterable[str], limit: int = FEW) -> str:
    """Join names as in "a, b and c", or "a, b, c and 5 more"."""
    unique = list(dict.fromkeys(names))
    if len(unique) > limit + 1:
        unique = [*unique[:limit], f"{len(unique) - limit} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def spread(found: Sequence[Measured], word: str = "for") -> str:
    """Give a few scores each with its name, and many by their two ends."""
    if len(found) > 1 and len(set(map(str, found))) == 1:
        return (
            f"{found[0]} each"
            if word == "for"
            else f"{found[0]} {word} each of {joined(f.name for f in found)}"
        )
    if len(found) <= FEW:
        return joined(f"{each} {word} {each.name}" for each in found)
    lowest, highest = min(found), max(found)
    return f"from {lowest} {word} {lowest.name} to {highest} {word} {highest.name}"


def who_did_what(chosen: Iterable[tuple[str, str]], verb: str, everyone: Iterable[tuple[str, str]]) -> str:
    """Name some pairs of a model and a task, as in "All 6 models learned mts and sd; gamr learned rmts"."""
    models_of, tested = defaultdict(list), defaultdict(set)
    for model, task in chosen:
        models_of[task].append(model)
    for model, task in everyone:
        tested[task].add(model)
    tasks_of = defaultdict(list)
    for task, models in models_of.items():
        if len(models) == len(tested[task]) > 2:
            who = f"all {len(models)} models"
        elif len(models) <= FEW:
            who = joined(models)
        else:
            who = f"{len(models)} of {len(tested[task])} models"
        tasks_of[who].append(task)
    parts = [f"{who} {verb} {joined(tasks)}" for who, tasks in tasks_of.items()]
    if left := sum(map(len, list(tasks_of.values())[FEW + 1 :])):
        parts[FEW + 1 :] = [f"and some models {verb} {counted(left, 'more task')}"]
    # Names keep their own case.
    return re.sub(r"^all (?=\d+ models)", "All ", "; ".join(parts))


def corrected_p(p: float) -> str:
    text = p_value(p)
    return f"corrected p {text}" if text.startswith("<") else f"corrected p = {text}"
