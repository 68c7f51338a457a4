"""Private: one self-contained page about a results folder."""
