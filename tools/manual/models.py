"""The reference page of models."""


def markdown() -> str:
    return ""
