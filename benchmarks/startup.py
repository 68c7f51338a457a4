"""How long the light commands take to answer."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

COGREL = str(Path(sys.executable).with_name("cogrel"))

for arguments in (["--help"], ["evaluate", "--help"], ["list", "families"], ["validate", "arrows"]):
    times = []
    for _ in range(9):
        start = time.perf_counter()
        subprocess.run([COGREL, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    print(f"cogrel {' '.join(arguments):18} {statistics.median(times):.2f} s (median of {len(times)})")
