"""The exception for a user's mistakes, and suggestions for misspelt names."""

import difflib
from collections.abc import Iterable


class CogrelError(Exception):
    """Bad input. The message names the cause and the fix; the shell prints it and exits with 2."""


def suggest(value: object, valid: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid value, or lists them all."""
    options = list(valid)
    nearest = difflib.get_close_matches(str(value).lower(), options, n=1, cutoff=0.55)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    return f"Use one of: {', '.join(options)}." if options else "None is allowed here."
