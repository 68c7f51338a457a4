"""How quickly, and in how much memory, `cogrel validate` refuses a file that is far past each limit.

On a shared 2 GHz Xeon each takes 1.5 to 2.3 s, most of which is start-up, and under 140 MB.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

ALIASES = "".join(f"a{k}: &a{k} [{', '.join([f'*a{k - 1}'] * 9)}]\n" for k in range(1, 30))
SPECS = {
    "file size": "kind: family\n" + "#" * 50_000_000,
    "nesting": "kind: family\na: " + "[" * 90_000,
    "alias expansion": f"kind: family\na0: &a0 x\n{ALIASES}",
    "canvas": "kind: task\nextends: sd\ncanvas: 1000000",
    "object count": "kind: task\nextends: sd\nobjects: {pair: {count: 1000000000}}",
    "picture size": "kind: family\nshape: {picture: {source: huge.png}}",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Image.new("1", (9000, 8000)).save(Path(folder, "huge.png"))
        for name in list(SPECS):
            Path(folder, f"{name}.yaml").write_text(SPECS.pop(name))
        for spec in sorted(Path(folder).glob("*.yaml")):
            start = time.perf_counter()
            result = subprocess.run([sys.executable, "-m", "cogrel", "validate", spec], capture_output=True)
            print(f"{spec.stem:16} exit {result.returncode} after {time.perf_counter() - start:.2f} s")
    print(f"At most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000:.0f} MB resident")
