"""Whole experiments, played in Chromium by scripted participants."""

import functools
import json
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cogrel
from cogrel.experiments import jspsych
from cogrel.experiments.folder import Experiment
from cogrel.experiments.jspsych import local_copy
from cogrel.protocols.protocol import protocols
from cogrel.protocols.request import Request

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
TABLET, PHONE = {"width": 1024, "height": 768}, {"width": 360, "height": 640}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Only the waits between trials are shortened.
HURRY = """{
  const wait = window.setTimeout;
  window.setTimeout = (action, ms) => wait(action, [400, 500, 800, 1000, 1800].includes(ms) ? 20 : ms);
}"""
# What is used of jatos.js, as its reference describes it. The first request fails.
JATOS = """window.jatos = {
  onLoad(callback) {
    Object.assign(this, { studyResultId: 41, urlQueryParameters: { group: "online" } });
    setTimeout(callback, 5);
  },
  appendResultData(text) { return window.appended(text).then((ok) => ok || Promise.reject("offline")); },
  endStudy() { window.ended(); },
};"""


@pytest.fixture(scope="module")
def package():
    if not (archive := ROOT / f"build/jspsych-{jspsych.VERSION}.tgz").exists():
        if not shutil.which("npm"):
            pytest.skip("needs npm, to fetch jsPsych")
        subprocess.run(["sh", ROOT / "tools/install-jspsych.sh"], check=True)
    return archive


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("needs Chromium: see tools/install-chromium.sh")
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=path, args=FLAGS))
        browser.close()


@pytest.fixture
def open_page(browser):
    contexts, errors = [], []

    def open_page(viewport=TABLET, touch=True):
        contexts.append(browser.new_context(viewport=viewport, has_touch=touch, is_mobile=touch))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.add_init_script(HURRY)
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@contextmanager
def lab_server(folder, port=0):
    command = [sys.executable, "-m", "cogrel", "experiment", "serve", folder]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@contextmanager
def web_host(folder):
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}/"
    finally:
        server.shutdown()
        server.server_close()


class Player:
    """Answers by a rule, and keeps its own record. It takes the labels from the stimulus engine."""

    def __init__(self, page, labels, errs=lambda phase, count: False):
        self.page, self.labels, self.errs = page, labels, errs
        self.given, self.messages = [], 0

    def count(self, phase):
        return sum(own == phase for own, _, _ in self.given)

    def answer(self, label):
        box = self.page.locator(f'.open [data-answer="{label}"]').first.bounding_box()
        self.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def play(self, test_trials=None):
        while self.count("test") != test_trials:
            found = self.page.wait_for_selector(".open, #go:enabled, #download, #status")
            phase, name = found.get_attribute("data-phase"), found.get_attribute("data-id")
            if phase:
                label, n_answers = self.labels[name]
                response = (label + self.errs(phase, self.count(phase))) % n_answers
                self.answer(response)
                self.given.append((phase, name, response))
                self.page.wait_for_selector(f'.open[data-id="{name}"]', state="detached")
            elif found.get_attribute("id") == "go":
                self.messages += 1
                found.click()
                found.wait_for_element_state("hidden")
            else:
                return


def labels_of(tasks, families=("original",), n_answers=2):
    return {
        trial.id: (trial.label, n_answers)
        for task in tasks
        for family in families
        for split in ("train", "test")
        for trial in cogrel.trials(task, family=family, n=24, split=split)
    }


def imported(path):
    trials = pd.read_csv(path)
    return trials, list(trials[["phase", "id", "response"]].itertuples(index=False, name=None))


def test_a_session_by_touch_outlasts_a_reload_and_a_dead_server(shell, open_page, package):
    families = "--test-family original --test-family lines"
    procedure = "-n 4 --practice 4 --criterion 1 --break-every 5"
    shell(f"experiment export --task sd --task mts {families} {procedure} --jspsych {package} --out e")
    page, code = open_page(), "=<b>P1</b>/.."
    # The first block of practice is failed, and every fourth test trial.
    player = Player(
        page,
        labels_of(["sd", "mts"], ["original", "lines"]),
        lambda phase, k: k % 4 == 1 if phase == "test" else k == 2,
    )
    with lab_server("e") as address:
        page.goto(address)
        for name, value in {"code": code, "group": "children", "age": "4,5"}.items():
            page.fill(f"[name={name}]", value)
        page.tap("#start")
        page.tap("#agree")
        player.play(test_trials=3)
        page.wait_for_selector(".open")
        page.reload()
        player.play(test_trials=6)
    player.play(test_trials=10)
    page.wait_for_selector("body.unsent", state="attached")
    with lab_server("e", int(re.search(r":(\d+)/", address)[1])):
        page.reload()
        player.play()
        page.wait_for_selector("[data-saved]")
        assert page.evaluate("localStorage.length") == 0
        page.tap("#next-participant")
        page.fill("[name=code]", code.lower())
        page.tap("#start")
        page.tap("#agree")
        assert "has been used" in page.inner_text("#problem")

    assert (player.count("practice"), player.count("test")) == (12, 16)
    # For each task: instructions, the start of the test and one break. And two reloads.
    assert player.messages == 8
    (saved,) = Path("e/data").glob("*.jsonl")
    assert len(saved.read_text().splitlines()) == 1 + 28
    trials, responses = imported(shell("experiment import e --out r").stdout.strip())
    assert sorted(responses) == sorted(player.given)
    assert trials.sort_values("order")["id"].tolist() == [name for _, name, _ in player.given]
    assert set(trials["input"]) == {"touch"} and (trials["rt"] > 0).all() and trials["interrupted"].sum() == 2
    cube = cogrel.load_participants("r").sel(participant=f"{code} (simulated)")
    assert (cube["n_correct"].sum(), cube["n_trials"].sum(), cube["age"]) == (12, 16, 4.5)
    html = cogrel.report("r", audit="none").read_text(encoding="utf-8")
    text = " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())
    assert "<b>" not in html and "1 simulated participant on" in text
    assert f"sd {code} (simulated) children 4.5 8 reached yes 8 6 0 0.750" in text
    assert f"mts {code} (simulated) children 4.5 4 reached yes 8 6 0 0.750" in text


def test_child_mode_needs_no_reading_and_works_from_a_disk(shell, open_page, package, tmp_path):
    tasks = "--task rmts --task sd --test-family original"
    shell(
        f"experiment export {tasks} --child -n 2 --practice 2 --practice-blocks 1 --jspsych {package} --out e"
    )
    page = open_page(PHONE)
    page.goto(Path("e/site/index.html").resolve().as_uri() + "?code=c7&age=3")
    page.tap("#agree")

    class Child(Player):
        def answer(self, label):
            assert page.inner_text("#screen").strip() == ""
            for node in page.locator(".open [data-answer]").all():
                box = node.bounding_box()
                assert min(box["width"], box["height"]) >= 60 and box["y"] + box["height"] <= PHONE["height"]
            if page.locator(".hint").count():
                # A demonstration waits for the right answer.
                super().answer(1 - label)
            super().answer(label)

    child = Child(page, labels_of(["rmts", "sd"]), lambda phase, k: phase == "practice")
    child.play()
    with page.expect_download() as download:
        page.tap("#download")
    download.value.save_as(tmp_path / "c7.jsonl")
    trials, responses = imported(cogrel.import_experiment("e", tmp_path / "c7.jsonl", out="r"))
    assert sorted(responses) == sorted(child.given)
    assert trials.groupby("phase")["correct"].sum().to_dict() == {
        "demonstration": 8,
        "practice": 0,
        "test": 4,
    }
    assert "Did not reach the practice criterion" in shell("compare r --table groups").stderr


def test_jatos_with_keys_the_cdn_and_a_time_limit(shell, open_page, package):
    shell("experiment export sd --test-family original -n 4 --practice 0 --time-limit 77 --jatos --out e")
    Path("e/site/jatos.js").write_text(JATOS)
    page, sent, ended, script = open_page(touch=False), [], [], [local_copy(package) + b" "]
    cors = {"Access-Control-Allow-Origin": "*"}
    page.route(
        jspsych.URL, lambda route: route.fulfill(body=script[0], content_type="text/javascript", headers=cors)
    )
    page.expose_function("appended", lambda text: sent.append(text) or len(sent) > 1)
    page.expose_function("ended", lambda: ended.append(True))
    # The time limit runs out when the test says so, however slow the machine.
    page.add_init_script(
        "{ const wait = setTimeout; setTimeout = (f, ms) => (ms == 77000 ? (expire = f, 0) : wait(f, ms)); }"
    )

    class Typist(Player):
        def answer(self, label):
            if self.count("test") == 3:
                return page.evaluate("expire()")
            names = page.locator(".answer").all_inner_texts()
            assert names == ["different", "same"]
            page.keyboard.press("fj"[names.index(["same", "different"][label])])

    typist = Typist(page, labels_of(["sd"]))
    with web_host("e/site") as address:
        page.goto(address)
        assert "jsPsych could not be loaded" in page.inner_text("#problem")
        script[0] = local_copy(package)
        page.reload()
        page.click("#agree")
        typist.play(test_trials=2)
        page.reload()
        typist.play()
        page.wait_for_selector("[data-saved]")
    Path("export.txt").write_text("".join(sent[1:]))
    trials, responses = imported(cogrel.import_experiment("e", "export.txt", out="r"))
    assert responses == [*typist.given[:3], (*typist.given[3][:2], -1)]
    assert trials.loc[0, ["participant", "group", "input"]].tolist() == [
        "jatos-41 (simulated)",
        "online",
        "key",
    ]
    assert cogrel.load_participants("r")["n_nonresponses"].item() == 1 and ended == [True]


def test_nothing_is_kept_without_consent_and_wording_stays_text(shell, open_page, package):
    shell(f"experiment export sd --test-family original -n 2 --jspsych {package} --out e")
    Path("e/text.yaml").write_text('consent: "<img src=x> Größe </script>"\n', encoding="utf-8")
    page = open_page()
    with lab_server("e") as address:
        page.goto(address + "?code=p1")
        page.wait_for_selector("#decline")
        assert "<img src=x> Größe </script>" in page.inner_text("#screen")
        page.tap("#decline")
        page.wait_for_selector("text=Nothing has been recorded")
    assert page.evaluate("localStorage.length") == 0 and list(Path("e/data").glob("*.jsonl")) == []


@pytest.mark.parametrize(
    ("task", "n_answers"), [("mts", 2), ("art/dist3", 4), ("cvr/inside", 4), ("intruder", 6)]
)
def test_what_is_on_the_screen_is_the_models_trial(shell, open_page, package, task, n_answers):
    shell(f"experiment export {task} -n 4 --practice 0 --jspsych {package} --out e")
    page = open_page()
    page.goto(Path("e/site/index.html").resolve().as_uri() + "?code=1")
    page.tap("#agree")
    page.tap("#go")
    name = page.wait_for_selector(".open").get_attribute("data-id")
    experiment = Experiment.open(Path("e"))
    condition = experiment.trials[0, name]["condition"]
    (protocol,) = protocols(Request(None, {"tasks": task}))
    stream = next(own.stream for own in protocol.conditions if own.name == condition)
    trial = next(stream.trials([int(name.rpartition("-")[2])]))
    assert trial.id == name
    panels, ink = page.locator(".panel").all(), 255 - trial.images().min(axis=-1).astype(float)
    for index, panel in enumerate(panels):
        panel.screenshot(path="panel.png")
        with Image.open("panel.png") as image:
            shown = 255.0 - np.array(image.convert("RGB").resize((32, 32), Image.BOX)).min(axis=-1)
        fits = [
            np.corrcoef(shown.ravel(), np.array(Image.fromarray(own).resize((32, 32), Image.BOX)).ravel())[
                0, 1
            ]
            for own in ink
        ]
        assert np.argmax(fits) == index and max(fits) > 0.8
    Player(page, {name: (trial.label, n_answers)}).play(test_trials=1)
    (kept,) = page.evaluate("Object.values(localStorage)")
    assert json.loads(kept)["responses"][0]["response"] == trial.label


def test_bits_stay_sharp_when_they_are_enlarged(shell, open_page):
    shell("generate psvrt/sd -n 1 --format svg --out bits")
    (file,) = Path("bits/images").glob("*.svg")
    Path("page.html").write_text(f'<img src="{file}" width="600" height="600" style="display: block">')
    page = open_page(touch=False)
    page.goto(Path("page.html").resolve().as_uri())
    page.locator("img").screenshot(path="shown.png")
    (expected,) = next(cogrel.trials("psvrt/sd", n=1)).images()
    with Image.open("shown.png") as image:
        # Near the corner of each cell, where a blur would show.
        assert np.abs(np.array(image.convert("RGB"))[2::10, 2::10].astype(int) - expected).max() <= 1
