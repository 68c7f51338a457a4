"""Arranging a family's objects so that one of a task's answers is true."""
