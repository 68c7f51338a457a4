"""Private: from a study to its runs, and their execution."""
