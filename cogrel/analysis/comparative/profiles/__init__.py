"""Whom a subject resembles: its pattern of scores over conditions or tasks, against each group's."""
