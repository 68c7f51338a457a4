import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from PIL import Image
from planted_studies import HOSTILE, text_of
from written_runs import hits, write_run, write_stages

import cogrel
from cogrel.probes.stored import data_path, write_probe


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for seed in range(2):
        conditions = {"original": hits(0.99, seed=seed), HOSTILE: hits(0.6 + seed / 10, seed=seed)}
        run = write_run(folder, "resnet50", conditions, seed=seed, scale="quick")
    write_run(folder, HOSTILE, {"original": hits(0.75), HOSTILE: hits(0.5)}, curve=())
    write_probe(
        xr.Dataset(attrs={"summary": f"The head of {HOSTILE} moved."}), data_path(run, "weight-drift")
    )
    Image.new("RGB", (300, 200)).save(run / "probes/weight-drift.png")
    return cogrel.report(folder, audit="none")


def test_the_page_says_what_was_planted(page):
    accuracy = text_of(page, "accuracy")
    assert re.search(r"original \(trained on\) 99\.0% \[.*?\] 75\.0% \[68\.4, 80\.8\]", accuracy)
    assert "Quick scale for resnet50: not the published protocol" in text_of(page, "findings")
    assert "99.0% as printed Puebla & Bowers 2024, section 4.2.3" in text_of(page, "published-figures")
    assert "Generalisation gap" in text_of(page, "statistics")
    assert "weight-drift: resnet50 on sd (premack), seed 1" in text_of(page, "probes")
    assert "transcribed by a language model" in text_of(page, "animals-and-children")
    assert "arXiv 2402.12675" in text_of(page, "citations") and "Fleuret" not in text_of(page, "citations")
    assert "Magnotti et al. 2015 abstract check before citing" in text_of(page, "citations")
    assert "resnet50 premack sd quick 0, 1" in text_of(page, "provenance")
    assert "is a folder of images" in text_of(page, "stimuli")
    assert "have no audit yet" in text_of(page, "findings")


def test_the_page_is_self_contained_and_names_stay_text(page):
    html = page.read_text(encoding="utf-8")
    assert "<script" not in html and "<b>" not in html
    assert HOSTILE in text_of(page, "accuracy")
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', html))
    saved = re.findall(r"Saved as (figures/\S+)\.png", html)
    assert len(saved) == len(list(page.parent.glob("figures/*.png"))) == 7
    for name in saved:
        assert (page.parent / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_a_model_that_was_only_asked(write):
    details = {"prompt": HOSTILE, "chose_same": 0.75}
    run = write_run(
        "r", "vlm:asked", {"lines": (hits(0.5), {"n_nonresponses": 7, "details": details})}, curve=()
    )
    record = json.loads((run / "run.json").read_text())
    del record["training"]
    changes = {"kind": "vlm", "recipe": {}, "model": {"built_in": None, "options": {"examples": 0}}}
    (run / "run.json").write_text(json.dumps(record | changes))
    write_run("r", "net", {"lines": (hits(1), {"trained": True})}, curve=())
    page = cogrel.report("r", audit="none")
    assert "Not trained on the conditions that are marked so: vlm:asked." in text_of(page, "accuracy")
    assert f"no response chose same prompt vlm:asked 0 lines 200 7 75.0% {HOSTILE}" in text_of(
        page, "accuracy"
    )
    assert "7 trials of the models had no response" in text_of(page, "findings")
    assert "examples=0" in text_of(page, "provenance")


def test_a_page_that_is_not_ours_is_kept(shell):
    write_run("r", "net", {"original": hits(1)})
    Path("r/report.html").write_text("<p>my notes")
    assert "was not written by cogrel" in shell("report r", 2).stderr
    assert Path("r/report.html").read_text() == "<p>my notes"
    assert "not a results folder" in shell("report nowhere", 2).stderr


def test_what_is_missing_or_changed_is_said_and_the_rest_is_shown(shell, write):
    for task, name in (("sd", "gone"), ("mts", "edited")):
        Path(name).mkdir()
        for k in range(3):
            Image.new("RGB", (20, 20), (80 * k, 0, 0)).save(f"{name}/{k}.png")
        family = write(f"{name}.yaml", f"{{kind: family, shape: {{picture: {{source: {name}, size: 30}}}}}}")
        run = write_run("r", "net", {name: hits(1)}, task=task, family=str(Path(family).resolve()), curve=())
    shutil.rmtree("gone")
    Image.new("RGB", (20, 20), "blue").save("edited/0.png")
    data_path(run, "severe").parent.mkdir()
    data_path(run, "severe").write_text("damaged")
    # In a new process, which has not read the pictures, and must not need torch.
    code = "import sys, cogrel; cogrel.report('r'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    page = Path("r/report.html")
    assert "sd, gone cannot be shown" in text_of(page, "stimuli")
    assert "have changed since the test" in text_of(page, "stimuli")
    assert text_of(page, "audit").count("Not audited") == 2
    assert "is damaged" in text_of(page, "probes")
    assert not re.search('id="(learning|published-figures)"', page.read_text(encoding="utf-8"))
    assert "100.0" in text_of(page, "accuracy")


@pytest.mark.slow
def test_the_audit_finds_a_known_shortcut_and_is_done_once(shell, brief_audit):
    write_stages("r", "net", {8: 0.5, 16: 0.99})
    first = shell("report r")
    page = Path(first.stdout.strip())
    assert first.stderr.count("Auditing sd, original.") == 1
    assert "pixel-match" in (audit := text_of(page, "audit"))
    assert re.search(r"crude cues can beat chance .* gives 100\.0% \[", text_of(page, "findings"))
    assert "95% interval " not in audit.replace("95% intervals", "")
    assert "Smallest training set with full transfer" in text_of(page, "learning")
    assert "Auditing" not in shell("report r").stderr
    assert text_of(page, "audit") == audit


def test_a_small_form_is_credited_to_its_full_models_paper(shell):
    sizes = "--train-size 8 --test-size 4 --epochs 1 --test-family original"
    shell(f"evaluate --model ocrabs-small --task mts {sizes} --out out")
    page = cogrel.report("out", audit="none").read_text(encoding="utf-8")
    assert "For ocrabs-small: Webb, Mondal &amp; Cohen (2023)" in page
