"""Whole experiments, played in Chromium by scripted participants."""

import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from browsing import PHONE, Hand, Player, imported, kept, lab_server, labels_of, quick_server, web_host
from PIL import Image

import cogrel
from cogrel.experiments import jspsych
from cogrel.experiments.folder import Experiment
from cogrel.experiments.jspsych import local_copy
from cogrel.protocols.request import Request
from cogrel.protocols.requested import protocols

pytestmark = pytest.mark.slow
# What is used of jatos.js, as its reference describes it. The first request fails.
JATOS = """window.jatos = {
  onLoad(callback) {
    Object.assign(this, { studyResultId: 41, urlQueryParameters: { group: "online", workerId: "W1" } });
    setTimeout(callback, 5);
  },
  appendResultData(text) { return window.appended(text).then((ok) => ok || Promise.reject("offline")); },
  endStudy() { window.ended(null); },
  endStudyAndRedirect(address) { window.ended(address); },
};"""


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
    assert f"sd {code} (simulated) children 4.5 8 reached yes 8 6 0 75.0%" in text
    assert f"mts {code} (simulated) children 4.5 4 reached yes 8 6 0 75.0%" in text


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


@pytest.mark.parametrize("link", ["", "https://example.org/done?w={workerId}"])
def test_jatos_with_keys_the_cdn_and_a_time_limit(shell, write, open_page, package, link):
    write("text.yaml", f'completion_link: "{link}"')
    procedure = "-n 4 --practice 0 --time-limit 77 --text text.yaml"
    shell(f"experiment export sd --test-family original {procedure} --jatos --out e")
    Path("e/site/jatos.js").write_text(JATOS)
    page, sent, ended, script = open_page(touch=False), [], [], [local_copy(package) + b" "]
    cors = {"Access-Control-Allow-Origin": "*"}
    page.route(
        jspsych.URL, lambda route: route.fulfill(body=script[0], content_type="text/javascript", headers=cors)
    )
    page.expose_function("appended", lambda text: sent.append(text) or len(sent) > 1)
    page.expose_function("ended", lambda address: ended.append(address))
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
    assert cogrel.load_participants("r")["n_nonresponses"].item() == 1
    assert ended == [link.replace("{workerId}", "W1") or None]
    assert "W1,jatos-41 (simulated)" in Path("r/participants/recruitment.csv").read_text()


def test_a_page_says_so_if_jspsych_never_comes(export, open_page):
    address, hand = export("sd", jspsych=None), Hand(page := open_page(clock=True))
    page.route(jspsych.URL, lambda route: None)
    page.goto(address, wait_until="domcontentloaded")
    assert "jsPsych could not be loaded" in hand.wait_for("#problem").inner_text()
    page.unroute_all(behavior="ignoreErrors")


def test_nothing_is_kept_without_consent_and_wording_stays_text(shell, open_page, package):
    shell(f"experiment export sd --test-family original -n 2 --jspsych {package} --out e")
    Path("e/text.yaml").write_text("consent: |\n  <img src=x> Größe </script>\n  Tel. 1\n", encoding="utf-8")
    cogrel.export_experiment("sd", test_families="original", n=2, out="e")
    page = open_page()
    with quick_server() as address:
        page.goto(address + "?code=p1")
        page.wait_for_selector("#decline")
        assert "<img src=x> Größe </script>\nTel. 1" in page.inner_text("#screen")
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
    if n_answers == 2:
        Player(page, {name: (trial.label, n_answers)}).play(test_trials=1)
    else:
        # The choices are numbered in reading order, and each number is the key that chooses it.
        number = page.locator(f'[data-answer="{trial.label}"] .number')
        assert number.is_visible() and number.inner_text() == str(trial.label + 1)
        page.keyboard.press(number.inner_text())
        page.wait_for_selector(f'.open[data-id="{name}"]', state="detached")
    assert kept(page)[0]["responses"][0]["response"] == trial.label


def test_a_rule_that_is_to_be_discovered_is_named_nowhere(export, open_page):
    address = export("svrt/2", test_families=(), n=2, practice=2, practice_blocks=1, discover=True)
    hand = Hand(page := open_page(clock=True))
    page.goto(address + "?code=p1")
    hand.press("#agree")
    hand.wait_for("#go")
    read = page.inner_text("#screen")
    hand.press("#go")
    label = Experiment.open(Path("e")).trials[0, hand.wait_for(".open").get_attribute("data-id")]["label"]
    assert page.locator(".answer").all_inner_texts() == ["Group 1", "Group 2"]
    hand.tap(hand.card(label))
    read += page.inner_text("#screen")
    assert "find it from the feedback" in read and "Right" in read
    assert not re.search(r"\b(far|near|outline)\b", read)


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
