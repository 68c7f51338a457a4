import base64
import io
import itertools
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cogrel
from cogrel.experiments.displays import button_orders
from cogrel.experiments.lists import shuffled, task_orders

SMALL = "--test-family original -n 4 --practice 4 --practice-blocks 1"


def script(path):
    return json.loads(Path(path).read_text().partition(" = ")[2].removesuffix(";\n"))


def test_people_get_the_models_pixels_and_the_site_has_no_answers(shell):
    shell(f"experiment export mts {SMALL} --test-family lines --format png --out e")
    (part,) = script("e/site/trials.js")["parts"]
    expected = [trial for family in ("original", "lines") for trial in cogrel.trials("mts", family, n=4)]
    for shown, trial in zip(part["test"], expected, strict=True):
        assert shown.keys() == {"id", "task", "images", "targets"} and shown["id"] == trial.id
        image = Image.open(io.BytesIO(base64.b64decode(shown["images"][0].partition(",")[2])))
        assert np.array_equal(image, trial.images()[0])
        for (answer, *box), item in zip(shown["targets"], trial.objects, strict=True):
            assert answer == {"sample": -1, "left": 0, "right": 1}[item.name]
            left, top, right, bottom = (round(128 * edge) for edge in box)
            assert item.mask[top:bottom, left:right].sum() == item.mask.sum()
    practice = cogrel.trials("mts", n=4, split="train")
    assert [(t["id"], t["label"]) for t in part["practice"]] == [(t.id, t.label) for t in practice]
    assert 'integrity="sha384-' in Path("e/site/index.html").read_text()


@pytest.mark.parametrize(
    ("task", "kind", "n_images", "n_frames"),
    [
        ("sosd", "buttons", 1, 2),
        ("rmts", "objects", 1, 3),
        ("art/id", "images", 4, 0),
        ("svrt/1", "buttons", 1, 0),
    ],
)
def test_each_kind_of_task_gets_its_kind_of_response(write, task, kind, n_images, n_frames):
    families = () if "/" in task else "original"
    cogrel.export_experiment(task, out="e", n=1, practice=0, test_families=families)
    design = script("e/site/trials.js")
    display = design["displays"][task]
    assert (display["kind"], len(display["frames"])) == (kind, n_frames)
    assert len(set(design["parts"][0]["test"][0]["images"])) == n_images


def test_lists_cross_task_order_with_button_side_and_are_seeded(shell):
    for out, seed in (("a", 0), ("b", 0), ("c", 1)):
        shell(f"experiment export --task sd --task mts {SMALL} --seed {seed} --out {out}")
    a, b, c = (script(f"{out}/site/trials.js") for out in "abc")
    assert (a["key"], a["lists"]) == (b["key"], b["lists"])
    assert a["lists"] != c["lists"] and a["key"] != c["key"]
    crossed = Counter((tuple(own["parts"]), own["rotation"]) for own in a["lists"])
    assert crossed == dict.fromkeys(itertools.product([(0, 1), (1, 0)], [0, 1]), 1)
    assert (
        "multiple of 4 lists"
        in shell(f"experiment export --task sd --task mts {SMALL} --lists 3 --out d").stderr
    )


@given(st.integers(2, 9))
def test_each_task_follows_each_other_equally_often(n):
    orders = task_orders(n)
    assert all(sorted(order) == list(range(n)) for order in orders)
    places = Counter(pair for order in orders for pair in enumerate(order))
    steps = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert len(places) == n * n and len(set(places.values())) == 1
    assert len(steps) == n * (n - 1) and len(set(steps.values())) == 1


@given(st.integers(2, 4), st.integers(1, 6), st.integers(1, 6), st.integers(0, 99))
def test_orders_have_every_trial_and_no_long_run(n_answers, n_conditions, laps, seed):
    trials = list(itertools.product(range(n_conditions), range(laps), range(n_answers)))
    order = shuffled([t[2] for t in trials], [str(t[0]) for t in trials], Random(seed))
    assert sorted(order) == list(range(len(trials)))
    assert max(len(list(run)) for _, run in itertools.groupby(trials[k][2] for k in order)) <= 3


def test_wording_is_kept_and_checked(shell, write):
    command = f"experiment export sd {SMALL} --out e"
    first = shell(command).stderr
    # Four of four by guessing is 1/16, which needs no warning.
    assert "your own consent" in first and "guess" not in first
    write("e/text.yaml", 'consent: Ours.\nanswers: {same: gleich}\nquestions: {SD: "Gleich?"}')
    assert "consent" not in shell(command).stderr
    text = script("e/site/text.js")
    assert (text["answers"], text["questions"]) == (
        {"same": "gleich", "different": "different"},
        {"sd": "Gleich?"},
    )
    write("e/text.yaml", "consent: Ours.\nanswers:\n  sane: gleich")
    assert "text.yaml:3: 'sane'" in shell("experiment serve e --port 0", 2).stderr
    write("e/text.yaml", "consent: Ours.\ncompletion_link: javascript:alert(1)")
    assert "text.yaml:2" in shell(command, 2).stderr
    write("mine.yaml", "consnet: Ours.")
    assert (
        "Did you mean 'consent'" in shell(f"experiment export sd {SMALL} --text mine.yaml --out f", 2).stderr
    )
    assert not Path("f").exists()
    assert (
        "31% of participants who guess"
        in shell(f"experiment export sd {SMALL} --criterion 0.75 --out f").stderr
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("set-size --out new", "trains in stages"),
        ("rmts-object-match --suite premack --out new", "tests a preference"),
        ("lines --out new", "is a family"),
        ("--out new", "Name a task"),
        ("sd --criterion 80 --out new", "'criterion' cannot be 80"),
        ("sd --discover --practice 0 --out new", "found from feedback"),
        ("sd --least-time 2 --time-limit 1 --out new", "shorter than --time-limit"),
        ("sd -n 9999 --out new", "can preload"),
        ("sd --jspsych notes/a.txt --out new", "is not jsPsych 8"),
        ("sd --jspsych nowhere --out new", "npm pack"),
        (f"sd {SMALL} --out notes", "holds something other"),
        (f"sd {SMALL} --child --out e", "needed to import its data"),
    ],
)
def test_refusals_change_nothing(shell, write, arguments, cause):
    write("notes/a.txt", "mine")
    if arguments.endswith(" e"):
        shell(f"experiment export sd {SMALL} --out e")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert cause in shell(f"experiment export {arguments}", 2).stderr
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.slow
def test_nothing_loads_torch(write):
    code = """import sys, cogrel, cogrel.experiments.server, cogrel.experiments.api as api
cogrel.export_experiment("sd", out="e", n=2, practice=0, test_families="lines")
cogrel.import_experiment("e", api.simulate_experiment("e", n=1), out="r")
print("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_a_child_gets_few_trials_unless_a_number_is_given(shell):
    def n_of(out):
        return script(f"{out}/site/trials.js")["procedure"]["n"]

    said = shell("experiment export rmts --child --practice 0 --out all").stderr
    assert "28 test trials (2 in each condition)" in said and "may not finish" not in said
    five = {"test_families": ["original", "lines", "open", "wider", "arrows"], "practice": 0, "child": True}
    cogrel.export_experiment("mts", out="usual", **five)
    cogrel.export_experiment("mts", out="given", n=12, **five)
    assert (n_of("usual"), n_of("given")) == (8, 12)
    # As an earlier release's folder has, whose export can be repeated.
    families = " ".join(f"--test-family {name}" for name in five["test_families"])
    assert (
        "may not finish" in shell(f"experiment export mts {families} --child --practice 0 --out given").stderr
    )
    assert n_of("given") == 12


def test_small_and_pale_items_are_warned_of(shell, write):
    def warnings(arguments):
        said = shell(f"experiment export {arguments} -n 2 --practice 0 --out {len(arguments)}").stderr
        return " ".join(line for line in said.splitlines() if line.startswith("Warning"))

    write("yellow.yaml", "kind: family\nextends: original\nstyle: {colour: '#ffff00'}")
    assert warnings("mts --test-family original") == ""
    # Yellow has a luminance of 0.9278, so on white its contrast is 1.05 / 0.9778.
    assert re.search(r"\(yellow\).* pale .* 1\.1 to 1", warnings("mts --test-family yellow.yaml"))
    (size,) = re.findall(r"as small as (\d+) px on a phone", warnings("arrays/rmts-16"))
    assert 10 <= int(size) <= 20


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("wxyz"), st.booleans()), max_size=8))
def test_an_answer_keeps_its_side_wherever_that_is_possible(pairs):
    tasks = [(first, second) if keep else (second, first) for first, second, keep in pairs]
    orders = button_orders(tasks)
    places = {(task[label], place) for task in tasks for place, label in enumerate(orders[task])}
    assert len(places) == len({name for task in tasks for name in task})
    assert all(sorted(order) == [0, 1] for order in orders.values())
