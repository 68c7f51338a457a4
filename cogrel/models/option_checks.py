"""Checks on a model's options, so that a bad value is named before any layer trips over it."""

from collections.abc import Sequence

from cogrel._support.errors import CogrelError


def at_least(lowest: float, **options: float | Sequence[float] | None) -> None:
    """Refuse any option below `lowest`. Lists are checked item by item, and None passes."""
    for name, value in options.items():
        if value is None:
            continue
        values = value if isinstance(value, Sequence) else [value]
        if not values or not all(item >= lowest for item in values):
            raise CogrelError(f"The setting model.{name} is {value}. It must be {lowest} or more.")


def multiple_of(factor: int, reason: str, **options: int) -> None:
    """Refuse any option that `factor` does not divide."""
    for name, value in options.items():
        if value % factor:
            raise CogrelError(
                f"The setting model.{name} is {value}. It must be a multiple of {factor} ({reason})."
            )


def probability(**options: float) -> None:
    """Refuse any dropout rate outside [0, 1)."""
    for name, value in options.items():
        if not 0 <= value < 1:
            raise CogrelError(f"The setting model.{name} is {value}. It must be 0 or more, and below 1.")
