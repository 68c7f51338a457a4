"""Holds today's cogrel to each release in `tests/data/releases`, which `tools/pin_release.py` writes."""
