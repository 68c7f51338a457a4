"""Time `cogrel compare` on ever more rows and ever more files: python benchmarks/tables.py.

The time should grow in proportion to the size. On one thread of a first-generation AMD EPYC, a million rows
take 19 s of processor time, and 3,000 files of 100 rows take 12 s.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import cogrel

TRIALS = 100


def trials(subjects: int) -> pd.DataFrame:
    rng, n = np.random.default_rng(0), subjects * TRIALS
    return pd.DataFrame(
        {
            "subject": np.repeat([f"s{number}" for number in range(subjects)], TRIALS),
            "trial": np.arange(n) % TRIALS,
            "condition": rng.choice(["same", "different"], n),
            "rt": rng.integers(100, 3000, n),
            "correct": (rng.random(n) < 0.7).astype(int),
        }
    )


def seconds(data: Path, subjects: int) -> float:
    start = time.process_time()
    found = cogrel.compare(data=data, where="rt>=200", chance=0.5)
    assert (found.tables["groups"]["n"] == subjects).all()
    return time.process_time() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        file = Path(name, "trials.csv")
        trials(2).to_csv(file, index=False)
        seconds(file, 2)  # Imports are not what is timed.
        for subjects in (1_000, 3_000, 10_000):
            trials(subjects).to_csv(file, index=False)
            took, rows = seconds(file, subjects), subjects * TRIALS
            print(f"{rows:>9,} rows   {took:5.1f} s   {1e6 * took / rows:5.1f} s a million")
        for files in (300, 1_000, 3_000):
            (folder := Path(name, str(files))).mkdir()
            for subject, own in trials(files).groupby("subject"):
                own.to_csv(folder / f"{subject}.csv", index=False)
            took = seconds(folder, files)
            print(f"{files:>9,} files  {took:5.1f} s   {1e3 * took / files:5.1f} s a thousand")
