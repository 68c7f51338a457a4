def cosmetic(text, rng):
    """Add comments, blank lines, docstrings and unused code."""
    lines = text.splitlines()
    for _ in range(3):
        k = rng.randrange(len(lines))
        if lines[k].lstrip().startswith("def ") and '"""' not in lines[k + 1]:
            lines.insert(k + 1, " " * (lines[k].index("def") + 4) + f'"""Note {rng.random()}."""')
        else:
            lines[k] += rng.choice(["  # why", "\n", "   "])
    unused = rng.choice(["", f"\nUNUSED = {rng.random()}\n", "\ndef unused():\n    return 1\n"])
    return "\n".join(lines).replace("A model", f"Model {rng.random()}") + "\n" + unused
