"""CLEVR-ART, and the camera behind it. Tests that render use small images with few samples."""

import shutil
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import cogrel
from cogrel import CogrelError
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import load
from cogrel.specs.suite import SuiteSpec
from cogrel.stimuli.rendering import path_tracing
from cogrel.stimuli.rendering.camera import are_in_plain_view, visible_parts
from cogrel.stimuli.scenes import camera_scenes
from cogrel.stimuli.storage.parallel import default_workers
from cogrel.stimuli.stream import open_stream

ATTRIBUTES = ("form", "radius", "material", "colour")
TRAIN, TEST, ALL = "clevr-art/train", "clevr-art/test", "clevr-art/all"


@pytest.fixture
def task(write):
    def task(parent, text="resolution: 32\ncamera: {samples: 1, lamp_jitter: 20}", name="task.yaml"):
        return write(name, f"kind: task\nextends: clevr-art/{parent}\n{text}\n")

    return task


@pytest.fixture
def renders(monkeypatch):
    """List the calls to the renderer in this process."""
    pytest.importorskip("mitsuba")
    path_tracing.render.cache_clear()
    calls = []
    monkeypatch.setattr(
        camera_scenes, "render", lambda *given: calls.append(given) or path_tracing.render(*given)
    )
    return calls


@pytest.fixture
def no_mitsuba(monkeypatch):
    monkeypatch.setitem(sys.modules, "mitsuba", None)
    path_tracing.mitsuba.cache_clear()
    path_tracing.render.cache_clear()


def look(item):
    return tuple(item.parameters[key] for key in ATTRIBUTES)


def follows_rule(looks):
    """Tell whether the second half of a scene's objects repeats as the first half does."""
    back, front = looks[: len(looks) // 2], looks[len(looks) // 2 :]
    return [back.index(one) for one in back] == [front.index(one) for one in front]


def test_the_camera_is_the_published_one(task):
    rows = "objects: {top: {jitter: 0}, bottom: {jitter: 0}, target: {jitter: 0}}"
    (trial,) = cogrel.trials(task("id", f"resolution: 320\ncamera: {{turn: 3}}\n{rows}"), middling(), n=1)
    published = [(83, 76), (156, 74), (228, 73), (50, 160), (166, 156), (278, 153)]
    assert [item.position for item in trial.scenes[trial.label]] == pytest.approx(np.array(published), abs=1)


def middling():
    Path("middling.yaml").write_text("kind: family\nextends: clevr-art/train\nshape: {solid: {radius: 10}}")
    return "middling.yaml"


@pytest.mark.parametrize("name", ["clevr-art", pytest.param("clevr-art-published", marks=pytest.mark.slow)])
def test_no_held_out_attribute_reaches_training(name):
    suite = load(SuiteSpec, name).spec
    (condition,), (trained,) = suite.test, suite.train
    for task in suite.tasks:
        train, validation, test = (
            {look(item) for trial in cogrel.trials(task, family, n=16, split=split) for item in trial.objects}
            for family, split in ((trained, "train"), (trained, "validation"), (condition.family, "test"))
        )
        assert len(train) == len(test) == 8
        assert validation == train
        for seen, held_out in zip(zip(*train, strict=True), zip(*test, strict=True), strict=True):
            assert set(seen).isdisjoint(held_out)


def test_the_families_can_draw_no_shared_value():
    def values(name):
        spec = load(FamilySpec, name).spec
        given = spec.shape["solid"] | spec.style
        return [set(map(str, getattr(given[key], "choice", [given[key]]))) for key in ATTRIBUTES]

    for train, test, both in zip(*map(values, (TRAIN, TEST, ALL)), strict=True):
        assert not train & test
        assert train | test == both


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        ("rmts", {"same-source": 0.5, "different-source": 0.5}),
        ("rmts-published", {"same-source": 0.27, "different-source": 0.73}),
        ("id", {"aba": 1 / 3, "abb": 1 / 3, "aaa": 1 / 3}),
    ],
)
def test_answers_and_their_positions_are_balanced(name, shares):
    stream, n = open_stream(f"clevr-art/{name}", TEST), 2000
    counts = Counter((label, plan.case) for _, label, plan, _ in stream.draws(range(n)))
    places = range(len(stream.answers))
    expected = {(label, case): share * n / len(places) for label in places for case, share in shares.items()}
    assert counts == pytest.approx(expected, abs=3)


@pytest.mark.parametrize("family", [TRAIN, TEST])
@pytest.mark.parametrize("name", ["rmts", "rmts-published", "id"])
def test_only_the_labelled_image_follows_the_rule(name, family, monkeypatch):
    objections = []
    objection = camera_scenes.Shot.objection
    monkeypatch.setattr(camera_scenes.Shot, "objection", lambda *given: objections.append(objection(*given)))
    for trial in cogrel.trials(f"clevr-art/{name}", family, n=16):
        right = [k for k, scene in enumerate(trial.scenes) if follows_rule(list(map(look, scene)))]
        assert right == [trial.label]
    # Scenes that were dropped as hidden would bias the published design.
    assert not any(objections)


@pytest.mark.parametrize(
    ("name", "family"), [("rmts", TRAIN), pytest.param("id", TEST, marks=pytest.mark.slow)]
)
def test_labels_can_be_read_from_the_colours_of_pixels(name, family, task, write, renders):
    colours = (
        "style: {colour: {choice: [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0], [0, 255, 255]]}}"
    )
    one_form = "{radius: 10}" if family == TRAIN else "{form: sphere}"
    family = write("family.yaml", f"kind: family\nextends: {family}\nshape: {{solid: {one_form}}}\n{colours}")
    for trial in cogrel.trials(task(name, "resolution: 64\ncamera: {samples: 4}"), family, n=4):
        means = [
            [image[mask].mean(axis=0) for mask in trial.masks(k)] for k, image in enumerate(trial.images())
        ]
        hues = [[tuple(mean > mean.max() / 2) for mean in scene] for scene in means]
        assert [k for k, scene in enumerate(hues) if follows_rule(scene)] == [trial.label]


def test_masks_are_where_the_renderer_puts_each_solid(task, renders):
    """Masks come from silhouettes. Mitsuba's rays must meet the same solids, the hidden parts too."""
    mi, overlaps = path_tracing.mitsuba(), 0
    for trial in cogrel.trials(task("displays-6", "resolution: 64"), ALL, n=4):
        bodies = list(map(trial._shot.body, trial.objects))
        shapes = {f"solid{k}": path_tracing._shape(body) for k, body in enumerate(bodies)}
        scene = mi.load_dict({"type": "scene", **shapes}, optimize=False)
        sensor = mi.load_dict(path_tracing._sensor(trial._canvas, 1))
        met = np.zeros_like(trial.masks())
        for y, x in np.ndindex(48, 64):
            ray, _ = sensor.sample_ray(0, 0.5, [(x + 0.5) / 64, (y + 0.5) / 48], [0.5, 0.5])
            if (hit := scene.ray_intersect(ray)).is_valid():
                centre = np.array(hit.shape.bbox().center())
                met[np.argmin([np.linalg.norm(centre - body.centre) for body in bodies]), y, x] = True
        assert (met != trial.masks()).sum() <= 2
        overlaps += sum(a.silhouette.intersects(b.silhouette) for a, b in combinations(bodies, 2))
    assert overlaps


@pytest.mark.slow
def test_crowded_solids_stay_apart_and_in_view():
    for trial in cogrel.trials("clevr-art/displays-6", n=16):
        bodies = list(map(trial._shot.body, trial.objects))
        shares = [
            part.area / b.silhouette.area for b, part in zip(bodies, visible_parts(bodies), strict=True)
        ]
        assert min(shares) >= (0.6 if are_in_plain_view(bodies) else 0.5)
        assert not any(a.footprint.intersects(b.footprint) for a, b in combinations(bodies, 2))
        assert trial.masks().sum(axis=0).max() == 1
        for item in trial.objects:
            ((rows, columns),) = ndimage.find_objects(item.mask.astype(int))
            assert (columns.start, rows.start, columns.stop, rows.stop) == pytest.approx(item.box, abs=2)


def test_rendering_settings_change_the_key_and_keep_the_scenes(task):
    texts = "", "resolution: 320", "camera: {samples: 64}", "camera: {lamp_jitter: 0}", "background: tan"
    streams = [open_stream(task("rmts", text, f"{k}.yaml"), TRAIN) for k, text in enumerate(texts)]
    assert len({stream.key for stream in streams}) == len(texts)
    first, *others = ([[o.parameters for o in t.objects] for t in s.trials(range(3))] for s in streams)
    assert all(other == first for other in others)
    assert streams[1].canvas.blank.shape == (240, 320, 3)


def test_floor_plans_show_the_same_trials_without_rendering(no_mitsuba):
    stream = open_stream("clevr-art/id", ALL)
    for trial, plan in zip(stream.trials(range(4)), stream.floor_plans().trials(range(4)), strict=True):
        assert list(map(look, trial.objects)) == list(map(look, plan.objects))
        assert plan.images().shape == (4, 320, 320, 3)


def test_solids_differ_only_where_a_camera_can_tell(write, monkeypatch):
    monkeypatch.setattr("cogrel.stimuli.stream._ATTEMPTS", 5)

    def family(form, turns):
        shape = f"{{form: {form}, rotation: {{choice: {turns}}}}}"
        return write(f"{form}.yaml", f"kind: family\nshape: {{solid: {shape}}}")

    for form, turns in (("sphere", [0, 10, 33]), ("cylinder", [0, 10, 33]), ("cube", [10, 100, 190])):
        with pytest.raises(CogrelError, match="look the same"):
            list(cogrel.trials("clevr-art/displays-2", family(form, turns), n=2))
    assert len(list(cogrel.trials("clevr-art/displays-2", family("cube", [0, 45]), n=2))) == 2


def test_a_task_can_scale_a_solid(task):
    spec = task("id", "objects: {top: {scale: 1.5}}")
    (trial,) = cogrel.trials(spec, middling(), n=1)
    assert [trial._shot.body(item).radius for item in trial.scenes[0]] == [0.75] * 3 + [0.5] * 3


def test_presentations(task, renders):
    (trial,) = cogrel.trials(task("rmts"), TEST, n=1)
    assert not renders
    assert trial.images("objects").shape == trial.images("centred-objects").shape == (6, 24, 32, 3)
    assert all(len(bodies) == 1 for bodies, *_ in renders)
    assert all(abs(bodies[0].x) + abs(bodies[0].y) < 0.1 for bodies, *_ in renders[6:])
    trial.images("aligned-choices"), trial.images()
    (a, light), (b, same_light), (c, other), (d, another) = (call[:2] for call in renders[12:])
    assert (a[:2], light) == (b[:2], same_light)
    assert c[:2] != d[:2]
    assert other.lamp_moves != another.lamp_moves


def test_pixels_do_not_depend_on_the_order_of_access(task, renders):
    stream = open_stream(task("rmts"), ALL)
    forward = [trial.images() for trial in stream.trials([0, 1, 2])]
    path_tracing.render.cache_clear()
    assert np.array_equal(forward[::-1], [trial.images() for trial in stream.trials([2, 1, 0])])


@pytest.mark.slow
def test_pixels_do_not_depend_on_the_workers(task, renders):
    spec = task("id", "resolution: 80\ncamera: {samples: 1}")
    one, two = (cogrel.generate(spec, ALL, n=3, out=f"out{k}", workers=k) / "images" for k in (1, 2))
    assert len(renders) == 12
    assert all(file.read_bytes() == (two / file.name).read_bytes() for file in one.iterdir())


def test_a_few_rendered_trials_are_worth_every_core(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 8)
    assert default_workers(20, open_stream("clevr-art/id", TEST)) == 8
    assert default_workers(20, open_stream("sd", "lines")) == 0


def test_generate_renders_each_image_once_and_resumes(task, shell, renders):
    command = f"generate {task('rmts')} -n 3 --masks --workers 1 --out out"
    shell(command)
    assert len(renders) == 6
    shutil.copytree("out", "whole")
    Path("out/trials.csv").unlink()
    Path("out/images/000002-1.png").rename("out/images/.partial-0.png")
    shell(command)
    assert len(renders) == 7
    whole, resumed = (
        {file.relative_to(root): file.read_bytes() for file in Path(root).rglob("*.*")}
        for root in ("whole", "out")
    )
    assert resumed == whole
    for row in pd.read_csv("out/objects.csv").itertuples():
        mask = np.asarray(Image.open(f"out/{row.mask}"))
        assert mask.shape == (24, 32)
        assert ndimage.center_of_mass(mask) == pytest.approx((row.y - 0.5, row.x - 0.5), abs=1)


def test_a_vector_sheet_embeds_the_renders(task, shell, renders):
    shell(f"preview {task('rmts')} --examples 2 --out sheet.svg")
    assert Path("sheet.svg").read_text().count("<image") == len(renders) == 4


def test_only_rendering_needs_mitsuba(shell, no_mitsuba):
    shell("validate clevr-art/rmts")
    assert ".[3d]" in shell("generate clevr-art/id -n 2 --out out", 2).output
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "family", "expected"),
    [
        ("camera: {samples: 10}", TRAIN, "task.yaml:3.*'samples' cannot be 10"),
        ("camera: {sample: 4}", TRAIN, "task.yaml:3.*Did you mean 'samples'"),
        ("camera: {turn: left}", TRAIN, "task.yaml:3.*'turn' cannot be 'left'"),
        ("augment: jitter", TRAIN, r"task.yaml:3.*augment: \[\]"),
        ("", "regular", "only the shape `solid`"),
        ("", "shape: {solid: {scramble: 1}}", "is a solid, which cannot be cut"),
        ("", "up_to: {noise: 1}", "family.yaml:3.*warped"),
        ("canvas: [400, 160]", TRAIN, "out of its view"),
    ],
)
def test_mistakes_are_explained(task, write, monkeypatch, text, family, expected):
    monkeypatch.setattr("cogrel.stimuli.stream._ATTEMPTS", 5)
    if ":" in family:
        family = write("family.yaml", f"kind: family\nextends: {TRAIN}\n{family}")
    with pytest.raises(CogrelError, match=expected):
        list(cogrel.trials(task("rmts", text), family, n=2))


@pytest.mark.slow
def test_evaluate_scores_each_relation(task, shell, renders):
    sizes = "--train-size 8 --test-size 8 --epochs 1 --set validation_size=2 --set model.grey=false"
    shell(f"evaluate --model small-cnn --task {task('rmts')} {sizes} --out out")
    assert len(renders) <= 2 * (8 + 8 + 2 + 3)
    table = Path("out/results.csv").read_text()
    assert all(word in table for word in ("held-out", "same-source", "different-source", TEST))
