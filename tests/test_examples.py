"""The notebook and the plain training loop in `examples/`."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
pytestmark = pytest.mark.slow


def test_the_notebook_runs_and_its_results_display_themselves(tmp_path):
    import nbformat

    command = [Path(sys.executable).with_name("jupyter-execute"), "--inplace", "copy.ipynb"]
    (tmp_path / "copy.ipynb").write_bytes((EXAMPLES / "notebook.ipynb").read_bytes())
    subprocess.run(command, cwd=tmp_path, check=True)
    cells = nbformat.read(tmp_path / "copy.ipynb", 4).cells
    shown = [cell.outputs[-1]["data"].get("text/html") for cell in cells if cell.cell_type == "code"]
    trial, audit, results, table, _ = shown
    assert "data:image/png" in trial
    assert "Accuracies are cross-validated" in audit
    assert "% correct [95% interval]" in results and "handed the objects apart" in results
    assert "<table" in table and "<pre>" not in table


def test_the_plain_loop_learns(tmp_path):
    script = EXAMPLES / "own_loop.py"
    assert len(script.read_text().splitlines()) <= 30
    ended = subprocess.run([sys.executable, script], cwd=tmp_path, check=True, text=True, capture_output=True)
    assert float(ended.stdout.split()[1].rstrip("%")) > 90
