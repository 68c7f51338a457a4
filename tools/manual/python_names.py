"""The reference of Python names, which mkdocstrings fills in from their docstrings."""

import cogrel


def markdown() -> str:
    return "\n\n".join(f"::: cogrel.{name}" for name in sorted(cogrel.__all__, key=str.casefold))
