"""Every `sh`, `python` and `yaml` block of the manual, run in order in a folder that has `examples/`."""

import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from example_blocks import run_python, run_shell

import cogrel
from cogrel.cli import main
from cogrel.models.catalogue import cards
from cogrel.protocols.request import Request, check_training_settings
from cogrel.specs.library import load
from cogrel.specs.suite import SuiteSpec

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
START = ROOT / "docs/start.md"
STUDIES = [path for path in sorted(ROOT.glob("analyses/**/*.yaml")) if "kind: study" in path.read_text()]
# .ci/run runs these itself.
RUN_BY_CI = ("make ", "pip install", "source .venv")


def title(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.slow
@pytest.mark.early
@pytest.mark.parametrize("page", [page for page in PAGES if page != START], ids=title)
def test_examples_run(page, tmp_path):
    # A guide must work with nothing but the installed package.
    if page.parent.name != "guides":
        for folder in ("examples", "analyses"):
            shutil.copytree(ROOT / folder, tmp_path / folder)
    run_blocks(page, tmp_path)


@pytest.mark.demo
def test_the_start_ends_in_its_finding(tmp_path):
    # After `make demo`, nothing is left to train.
    shutil.copytree(ROOT / "demo", tmp_path / "demo")
    run_blocks(START, tmp_path)
    accuracy = cogrel.load_results(tmp_path / "demo")["accuracy"].sel(suite="premack", task="mts", seed=0)
    learned = accuracy.sel(condition="original").to_series()
    held_out = accuracy.drop_sel(condition="original").mean("condition").to_series()
    assert learned.min() > 0.95 and held_out["object-files"] > 0.95
    assert (learned - held_out)[["ocra-small", "ocrabs-small"]].min() > 0.05
    report = (tmp_path / "demo/report.html").read_text(encoding="utf-8")
    assert "equal-boxes" in report and "1 of 1 probed run failed" in report


def run_blocks(page, tmp_path):
    for language, text in re.findall(r"^```(sh|python|yaml)\n(.*?)^```", page.read_text(), re.M | re.S):
        # A block whose first line is a file name is saved under it, for later blocks to use.
        if named := re.match(r"# (\S+\.(?:yaml|py))\n", text):
            (tmp_path / named[1]).write_text(text)
        if language == "yaml":
            assert named, f"a YAML block needs a file name: {text}"
            if "needs --plugin" not in text:
                cogrel.validate(tmp_path / named[1])
        elif not named:
            script = "\n".join(line for line in text.splitlines() if not line.startswith(RUN_BY_CI))
            (run_shell if language == "sh" else run_python)(script, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_commands_that_are_too_slow_to_run_or_only_mentioned_have_real_options(page):
    text = page.read_text().replace("\\\n", "")
    blocks = "".join(re.findall(r"^```text\n(.*?)^```", text, re.M | re.S))
    for line in re.findall(r"`cogrel ([a-z][^`]*)`", text) + re.findall(
        r"(?m)^cogrel ([a-z][^#\n]*)", blocks
    ):
        command, words = main, line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= {*known, "--help"}, line


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_the_files_that_a_page_names_exist(page):
    folders = "analyses|benchmarks|cogrel|examples|stimuli_specs|tests|tools"
    named = set(re.findall(rf"`((?:{folders})/[\w/.-]+)`", page.read_text()))
    # This one is the name of shipped weights.
    assert [path for path in named - {"cogrel/premack"} if not (ROOT / path).exists()] == []


def test_the_architecture_lists_every_package():
    page = (ROOT / "docs/architecture.md").read_text()
    packages = [path.parent.name for path in ROOT.glob("cogrel/*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in page] == []


def test_the_gallery_has_every_task_and_family():
    gallery = runpy.run_path(str(ROOT / "tools/draw_gallery.py"))
    assert {task for name in gallery["SHEETS"] for task in gallery["tasks_of"](name)} == set(
        cogrel.describe("tasks")
    )
    published = [condition.family for condition in load(SuiteSpec, "premack").spec.test]
    named = re.findall(r"`(.+?)`", (ROOT / "docs/stimuli/gallery.md").read_text())
    assert set(cogrel.describe("families")) <= {
        *published,
        *(f"controlled/{name}" for name in published),
        *named,
    }


def test_the_citation_has_this_version():
    assert f"\nversion: {cogrel.__version__}\n" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.stem)
def test_the_studies_behind_the_figures_are_valid(study):
    check_training_settings(Request(study, {}).settings())
    assert {entry.value.partition(":")[0] for entry in Request(study, {}).entries("models")} <= set(cards())


def test_the_psvrts_table_has_the_stored_counts():
    counts = pd.read_csv(ROOT / "analyses/paradigms/counts.csv").query("study == 'psvrt'")
    counts["percent"] = (100 * counts["n_correct"] / counts["n_trials"] + 0.5).astype(int).astype(str)
    for task, rows in counts.groupby("task"):
        cells = rows.groupby("condition", sort=False)["percent"].agg(", ".join)
        assert f"| `{task}` | {' | '.join(cells)} |" in (ROOT / "docs/stimuli/paradigms.md").read_text()


def test_the_encoders_table_has_the_stored_counts():
    script = runpy.run_path(str(ROOT / "analyses/encoders/summarise.py"))
    table = script["table_of"](script["read_counts"](ROOT / "analyses/encoders/counts.csv"))
    assert table in (ROOT / "docs/subjects/encoders.md").read_text()
