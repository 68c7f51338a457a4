"""`python -m cogrel`."""

from cogrel.cli import main

main(prog_name="cogrel")
