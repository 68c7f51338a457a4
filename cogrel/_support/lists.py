"""Accepting, sorting and printing lists."""

import re
from collections.abc import Iterable, Iterator, Set
from typing import Any


def as_list(value: Any) -> Any:
    """Wrap a single item in a list, and leave several as they are. A string or a table is one item."""
    if isinstance(value, list | tuple):
        return value
    several = isinstance(value, Iterator | Set | range) or getattr(value, "ndim", None) == 1
    return list(value) if several else [value]


def natural_order(labels: Iterable[str], *, digits: bool = True) -> list[str]:
    """Sort alphabetically, with numbers by value (svrt/2 before svrt/10) unless `digits` is off, as in R."""

    def key(label: str) -> tuple[list[float | str], str]:
        number = r"(^-?\d+(?:[.,]\d+)?$|\d+)"
        parts = re.split(number, label.casefold()) if digits else [label.casefold()]
        return [float(part.replace(",", ".")) if i % 2 else part for i, part in enumerate(parts)], label

    return sorted(labels, key=key)


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    unique = list(dict.fromkeys(map(str, names)))
    rest = len(unique) - limit
    return ", ".join(unique[:limit]) + (f" and {rest} more" if rest > 0 else "")
