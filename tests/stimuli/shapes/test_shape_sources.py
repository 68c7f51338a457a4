"""Shapes from SVG, fonts, pictures and users' Python."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import cogrel

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">{}</svg>'
ANYTHING = "{kind: task, objects: {a: , b: }, answers: {x: {above: [a, b]}, y: {above: [b, a]}}}"


@pytest.fixture
def first_object(write):
    def draw(shape):
        write("f.yaml", f"{{kind: family, shape: {shape}}}")
        mask = next(cogrel.trials(write("t.yaml", ANYTHING), "f.yaml", n=1)).masks()[0]
        return mask[ndimage.find_objects(mask.astype(int))[0]]

    return draw


def holes(mask):
    return ndimage.label(ndimage.binary_fill_holes(mask) & ~mask)[1]


@pytest.mark.parametrize(
    ("content", "shape", "n_holes"),
    [
        ('<g transform="scale(2 1)"><rect width="20" height="20"/></g>', (21, 41), 0),
        ('<path fill-rule="evenodd" d="M0 0H90V90H0Z M30 30H60V60H30Z"/>', (41, 41), 1),
        ('<path d="M0 0H90V90H0Z M30 30H60V60H30Z"/>', (41, 41), 0),
        ('<circle cx="50" cy="50" r="9" fill="none" stroke="red"/>', (41, 41), 1),
        ('<rect width="100" height="100" fill="white"/><rect width="10" height="20"/>', (41, 21), 0),
    ],
)
def test_svg_files(write, first_object, content, shape, n_holes):
    write("icon.svg", SVG.format(content))
    mask = first_object("{svg: {source: icon.svg, size: 40}}")
    assert (mask.shape, holes(mask)) == (shape, n_holes)


def test_svg_path_data(first_object):
    assert first_object("{svg: {path: 'M0 0 V10 H5', size: 20}}").sum() == 31


@pytest.mark.parametrize(("character", "n_holes"), [("B", 2), ("O", 1), ("L", 0), (8, 2)])
def test_glyphs_keep_their_holes(first_object, character, n_holes):
    mask = first_object(f"{{glyph: {{character: {character}, size: 40}}}}")
    assert (len(mask), holes(mask)) == (40, n_holes)


def test_glyphs_are_upright(first_object):
    mask = first_object("{glyph: {character: L}}")
    assert mask[-1].all() and mask[:, 0].all() and not mask[0, -1]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ("{glyph: {character: 語}}", "has no character"),
        ("{glyph: {character: A, font: broken.svg}}", "glyph cannot be drawn"),
        ("{glyph: {}}", "needs 'character'"),
        ("{svg: {source: broken.svg}}", "not valid SVG"),
        ("{svg: {source: absent.svg}}", "no file or folder"),
        ("{picture: {source: .}}", "holds no files"),
        ("{picture: {source: broken.svg}}", "cannot be read as a picture"),
    ],
)
def test_unusable_sources(write, first_object, shape, cause):
    write("broken.svg", "<svg")
    with pytest.raises(cogrel.CogrelError, match=cause):
        first_object(shape)


def test_a_folder_of_mixed_pictures(write):
    write("photos/.DS_Store", "junk")
    write("photos/notes.txt", "junk")
    Image.new("RGB", (300, 200), (200, 0, 0)).save("photos/red.JPG", quality=100, subsampling=0)
    Image.new("RGB", (9, 9), (0, 0, 255)).convert("P").save("photos/blue.png")
    Image.new("RGB", (9, 9), (0, 0, 255)).save("photos/blue again.png")
    Image.fromarray(np.full((50, 50), 0x8000, np.uint16)).save("photos/grey.png")
    cutout = Image.new("RGBA", (90, 90))
    cutout.paste((0, 160, 0, 255), (10, 10, 30, 50))
    cutout.save("photos/green.png")
    write("f.yaml", "{kind: family, shape: {picture: {source: photos, size: 30}}}")
    seen = {}
    for trial in cogrel.trials("sd", "f.yaml", n=60):
        colours = [tuple(trial.images()[0][o.mask][0].tolist()) for o in trial.objects]
        # Two files with one picture must never make a "different" pair.
        assert (colours[0] == colours[1]) == (trial.answer == "same")
        seen[colours[0]] = int(trial.objects[0].mask.sum())
    assert seen == {(200, 0, 0): 600, (0, 0, 255): 900, (128, 128, 128): 900, (0, 160, 0): 450}

    before = next(cogrel.trials("sd", "f.yaml", n=1)).id
    Image.new("RGB", (9, 9), "black").save("photos/blue.png")
    assert next(cogrel.trials("sd", "f.yaml", n=1)).id != before


PLUGIN = """
    import shapely
    import cogrel

    @cogrel.register_shape("test-bar")
    def bar(*, rng, width: float = 6):
        return shapely.box(0, 0, width, rng.integers(5, 40))

    @cogrel.register_relation("test-taller")
    def taller(a, b, *, by: float = 0):
        return a.box[3] - a.box[1] > b.box[3] - b.box[1] + by
"""


def test_a_shape_and_a_relation_are_one_function_each_even_in_workers(write, shell):
    write("own.py", PLUGIN)
    write("f.yaml", "{kind: family, shape: {test-bar: {width: 8, rotation: 0}}, style: {fill: true}}")
    write(
        "t.yaml",
        """
        kind: task
        objects: {a: {region: [0, 0, 64, 128]}, b: {region: [64, 0, 64, 128]}}
        answers:
          left: {test-taller: {objects: [a, b], by: 4}}
          right: {test-taller: {objects: [b, a], by: 4}}
        """,
    )
    shell("--plugin own.py generate t.yaml --family f.yaml -n 10 --workers 2 --out set")
    for trial in cogrel.trials("t.yaml", "f.yaml", n=10):
        with Image.open(f"set/images/{trial.index:06}.png") as file:
            ink = np.asarray(file)[..., 0] == 0
        assert np.array_equal(ink, trial.masks().any(axis=0))
        assert (ink[:, :64].sum() > ink[:, 64:].sum()) == (trial.answer == "left")

    before = Path("set/stimuli.json").read_text()
    write("own.py", PLUGIN.replace("40", "30"))
    assert (
        "other stimuli" in shell("--plugin own.py generate t.yaml --family f.yaml -n 10 --out set", 2).stderr
    )
    assert Path("set/stimuli.json").read_text() == before


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(cogrel.CogrelError, match="already a shape named 'star'"):
        cogrel.register_shape("star")(lambda: None)


def test_a_plug_in_keeps_a_name_that_cogrel_took_later():
    built_in = next(cogrel.trials("cvr/inside", n=1)).images()
    cogrel.register_relation("larger")(lambda a, b: a.position[0] > b.position[0])
    answers = {"ab": [{"larger": ["a", "b"]}], "ba": [{"larger": ["b", "a"]}]}
    for trial in cogrel.trials({"kind": "task", "objects": {"a": {}, "b": {}}, "answers": answers}, n=8):
        a, b = trial.objects
        assert (a.position[0] > b.position[0]) == (trial.answer == "ab")
    assert np.array_equal(next(cogrel.trials("cvr/inside", n=1)).images(), built_in)
