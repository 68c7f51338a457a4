"""Architectures that each fit in one file."""
