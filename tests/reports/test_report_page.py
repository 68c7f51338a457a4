import json
import os
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest
import xarray as xr
from PIL import Image
from written_runs import hits, write_run, write_stages

import cogrel
from cogrel.probes.stored import data_path, write_probe

HOSTILE = "<b>=1+1</b><script>document.title='x'</script> $a_$ `"


def text_of(page, section):
    html = re.search(rf'<section id="{section}">(.*?)</section>', page.read_text(encoding="utf-8"), re.S)[1]
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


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
    assert re.search(r"original yes 200 99\.0 \[.*?\] 75\.0 \[68\.4, 80\.8\]", accuracy)
    assert "Quick scale for resnet50: not the published protocol" in accuracy
    assert "0.990 as printed Puebla & Bowers 2024, section 4.2.3" in text_of(page, "published-figures")
    assert "Generalisation gap" in text_of(page, "statistics")
    assert "weight-drift: resnet50 on sd (premack), seed 1" in text_of(page, "probes")
    assert "transcribed by a language model" in text_of(page, "animals-and-children")
    assert "arXiv 2402.12675" in text_of(page, "citations") and "Fleuret" not in text_of(page, "citations")
    assert "Magnotti et al. 2015 abstract check before citing" in text_of(page, "citations")
    assert "resnet50 premack sd quick 0, 1" in text_of(page, "provenance")
    assert "is a folder of images" in text_of(page, "stimuli")
    assert "not audited" in text_of(page, "audit")


def test_the_page_is_self_contained_and_names_stay_text(page):
    html = page.read_text(encoding="utf-8")
    assert "<script" not in html and "<b>" not in html
    assert HOSTILE in text_of(page, "accuracy")
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', html))
    saved = re.findall(r"Saved as (figures/\S+)\.png", html)
    assert len(saved) == len(list(page.parent.glob("figures/*.png"))) == 6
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
    assert f"no response chose same prompt vlm:asked 0 lines 200 7 0.75 {HOSTILE}" in text_of(
        page, "accuracy"
    )
    assert "7 trials had no response" in text_of(page, "statistics")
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
    assert "No learning curve" in text_of(page, "learning-curves")
    assert "is damaged" in text_of(page, "probes")
    assert "no published accuracy" in text_of(page, "published-figures")
    assert "100.0" in text_of(page, "accuracy")


@pytest.mark.slow
def test_the_audit_finds_a_known_shortcut_and_is_done_once(shell, brief_audit):
    write_stages("r", "net", {8: 0.5, 16: 0.99})
    first = shell("report r")
    page = Path(first.stdout.strip())
    assert first.stderr.count("Auditing sd, original.") == 1
    assert "pixel-match" in (audit := text_of(page, "audit"))
    assert "Smallest training set with full transfer" in text_of(page, "animals-and-children")
    assert "Auditing" not in shell("report r").stderr
    assert text_of(page, "audit") == audit


MEASURE = """<iframe src="report.html" style="width: %dpx; border: 0" onload="
const page = this.contentDocument, root = page.documentElement;
page.querySelectorAll('details').forEach(details => details.open = true);
document.body.textContent = JSON.stringify({
  title: page.title,
  overflow: root.scrollWidth - root.clientWidth,
  markup: page.querySelectorAll('b, script').length,
  images: [...page.images].map(image => image.naturalWidth > 0 && image.width > 0),
  links: [...page.links].map(link => page.querySelector(link.hash) !== null),
  headings: [...page.querySelectorAll('th')].map(cell => cell.textContent),
})"></iframe>"""


@pytest.mark.slow
@pytest.mark.parametrize("width", [360, 1280])
def test_in_a_browser(page, tmp_path, width):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("needs Chromium: see tools/install-chromium.sh")
    # Alone in a folder, as when it is mailed.
    shutil.copy(page, tmp_path)
    (tmp_path / "frame.html").write_text(MEASURE % width)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "frame.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    assert seen["title"].endswith("cogrel report")
    assert (seen["overflow"], seen["markup"]) == (0, 0)
    assert seen["images"] == [True] * 7
    assert seen["links"] == [True] * 10
    assert HOSTILE in seen["headings"]
