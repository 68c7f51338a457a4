"""Counterbalanced lists. All hold the same trials, in other orders of tasks, buttons and trials."""

import math
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any

from cogrel.experiments.design import Part, Procedure, ShownTrial

LONGEST_RUN = 3
_FEWEST_LISTS, _ATTEMPTS = 4, 100


def task_orders(n: int) -> list[list[int]]:
    """Return a Williams square: each task comes equally often in each place, and after each other task."""
    first = [(k + 1) // 2 if k % 2 else -(k // 2) % n for k in range(n)]
    rows = [[(task + shift) % n for task in first] for shift in range(n)]
    return rows + [row[::-1] for row in rows] if n % 2 and n > 1 else rows


def shuffled(labels: Sequence[int], conditions: Sequence[str], rng: Random) -> list[int]:
    """Order trials so that conditions are spread evenly, and no answer is right over three times running."""
    for _ in range(_ATTEMPTS):
        # Only `random` is promised to give the same numbers in every Python.
        met: Counter[str] = Counter()
        places = {}
        for index in sorted(range(len(labels)), key=lambda _: rng.random()):
            places[index] = met[conditions[index]] + rng.random()
            met[conditions[index]] += 1
        queue, order, clean = sorted(places, key=places.__getitem__), list[int](), True
        while queue:
            last = {labels[index] for index in order[-LONGEST_RUN:]}
            barred = last if len(last) == 1 and len(order) >= LONGEST_RUN else set()
            place = next((k for k, index in enumerate(queue) if labels[index] not in barred), None)
            clean &= place is not None
            order.append(queue.pop(place or 0))
        if clean:
            break
    return order


def full_cycle(parts: Sequence[Part], button_counts: Sequence[int]) -> int:
    """Return how many lists cross every order of tasks with every position of the buttons."""
    return len(task_orders(len(parts))) * math.lcm(*button_counts)


def build_lists(parts: Sequence[Part], cycle: int, procedure: Procedure) -> list[dict[str, Any]]:
    orders = task_orders(len(parts))
    rotations = cycle // len(orders)
    lists = []
    for number in range(procedure.lists or cycle * math.ceil(_FEWEST_LISTS / cycle)):
        rng = Random(f"{procedure.seed}/{number}")
        size = procedure.practice
        blocks = range(0, size * procedure.practice_blocks, size or 1)
        practice = [
            [[start + k for k in _order(part.practice[start : start + size], rng)] for start in blocks]
            for part in parts
        ]
        test = [_order(part.test, rng) for part in parts]
        order = orders[number // rotations % len(orders)]
        lists.append({"parts": order, "rotation": number % rotations, "practice": practice, "test": test})
    return lists


def _order(items: Sequence[ShownTrial], rng: Random) -> list[int]:
    return shuffled([item.trial.label for item in items], [item.condition for item in items], rng)
