"""The reference page of specs."""


def markdown() -> str:
    return ""
