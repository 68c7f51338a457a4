import json
from contextlib import suppress
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from ruamel.yaml import YAML

import cogrel
from cogrel.protocols.request import Request
from cogrel.specs.library import load_any

ROOT = Path(__file__).parents[2]
STAR = (ROOT / "examples/star.yaml").read_text()
ODDITY = (ROOT / "examples/oddity.yaml").read_text()
SHIPPED = sorted(
    path
    for folder in ("stimuli_specs", "examples", "cogrel/cli/templates")
    for path in (ROOT / folder).rglob("*.yaml")
)


def pixels(task, family):
    return np.stack([trial.images() for trial in cogrel.trials(task, family, n=4)])


@pytest.mark.parametrize(
    ("text", "old", "new", "line", "expected"),
    [
        (STAR, "kind: family", "kind: famly", 1, ["'famly'", "Did you mean 'family'?"]),
        (STAR, "kind: family\n", "", 1, ["'kind' is missing"]),
        (STAR, "kind: family", "kind: family\nversion: 2", 2, ["version 2", "Upgrade cogrel"]),
        (STAR, "  star:", "  stra:", 4, ["'stra'", "Did you mean 'star'?"]),
        (STAR, "radius:", "raduis:", 6, ["'raduis'", "Did you mean 'radius'?"]),
        (STAR, "radius:", "colour:", 6, ["goes under `style`"]),
        (STAR, "{integer:", "{intger:", 5, ["'intger'", "Did you mean 'integer'?"]),
        (STAR, "[4, 8]", "[8, 4]", 5, ["[8, 4] is reversed", "Write [4, 8]"]),
        (STAR, "[4, 8]", "[2, 8]", 5, ["cannot be 2", "greater than or equal to 3"]),
        (STAR, "[4, 8]", "[4]", 5, ["too few values"]),
        (STAR, "{integer:", "{uniform:", 5, ["whole numbers"]),
        (STAR, "{uniform: [12, 22]}", "big", 6, ["'big'", "number"]),
        (STAR, "{uniform: [12, 22]}", ".nan", 6, ["'radius' cannot be"]),
        (STAR, "different:", "diferent:", 8, ["'diferent'", "Did you mean 'different'?"]),
        (STAR, "vary: [points]", "vary: [point]", 8, ["'point'", "Did you mean 'points'?"]),
        (STAR, "vary: [points]", "vary: [inner]", 8, ["'inner' has one value"]),
        (STAR, "black", "blak", 9, ["'blak'", "Did you mean 'black'?"]),
        (STAR, "black", "#ff0000", 9, ["in quotes"]),
        (STAR, "{line_width: 1, colour: black}", "\n  colour: #ff0000", 10, ["in quotes"]),
        (STAR, "    radius", "\tradius", 6, ["tab", "Use spaces"]),
        (STAR, "rotation:", "radius:", 7, ["repeats 'radius' from line 6"]),
        (STAR, "description: Stars", "description: !!python/name:os.system ", 2, ["plain data"]),
        (STAR, "kind: family", "kind: family\nextends: irregulr", 2, ["Did you mean 'irregular'?"]),
        (STAR, "kind: family", "kind: family\nextends: bad.yaml", 2, ["circle"]),
        (STAR, "kind: family", "kind: family\nsizes: {pannel: {}}", 2, ["Did you mean 'panel'?"]),
        (STAR, "kind: family", "kind: family\nloop: &a [*a]", 2, ["contains itself"]),
        (ODDITY, "same: [top, right]", "sme: [top, right]", 10, ["'sme'", "Did you mean 'same'?"]),
        (ODDITY, "same: [top, right]", "same: [top, rigth]", 10, ["'rigth'", "Did you mean 'right'?"]),
        (ODDITY, "same: [top, right]", "same: [top]", 10, ["cannot relate 1 object"]),
        (ODDITY, "same: [top, right]", "same: [top, left]", 10, ["can never hold"]),
        (ODDITY, "[64, 64, 64, 64]", "[64, 64, 128, 128]", 7, ["outside the 128 x 128 canvas"]),
        (
            ODDITY,
            "kind: task",
            "kind: task\naugment: [flip-horizontl]",
            2,
            ["Did you mean 'flip-horizontal'?"],
        ),
        (ODDITY, "kind: task", "kind: task\ncanvas: 100000", 2, ["4096"]),
        ("kind: suite\nextends: premack\n", "premack", "premack\ntest:\n- open\n- lnes", 5, ["'lines'?"]),
        ("kind: study\nmodels: [gamr]\n", "gamr", "gmar", 2, ["Did you mean 'gamr'?"]),
        ("kind: study\nsettings:\n  epochs: 1", "epochs", "epoch", 3, ["Did you mean 'epochs'?"]),
        ("kind: study\nsettings:\n  epochs: 1", ": 1", ": 0", 3, ["1 or more"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_error_gives_file_line_value_and_fix(write, shell, text, old, new, line, expected):
    assert old in text
    message = shell(f"validate {write('bad.yaml', text.replace(old, new))}", status=2).stderr
    assert message.startswith(f"Error: bad.yaml:{line}: ")
    for part in expected:
        assert part in message


def test_an_inherited_mistake_is_placed_in_the_parent(write, shell):
    write("lab/parent.yaml", STAR.replace("radius", "radios"))
    write("lab/child.yaml", "kind: family\nextends: parent.yaml")
    assert "parent.yaml:6: 'radios'" in shell("validate lab/child.yaml", status=2).stderr


def test_an_alias_bomb_is_refused(write):
    levels = "\n".join(f"a{k}: &a{k} [{', '.join([f'*a{k - 1}'] * 9)}]" for k in range(1, 12))
    with pytest.raises(cogrel.CogrelError, match="expands to over"):
        cogrel.validate(write("bomb.yaml", f"kind: family\na0: &a0 x\n{levels}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STAR + "#" * 100_000, "over the limit of 100,000 bytes"),
        ("kind: family\na: " + "[" * 20_000, "nests over 24 levels"),
        ("kind: family\n" + "".join(f"{' ' * k}a:\n" for k in range(400)), "nests over 24 levels"),
        ("kind: task\nextends: sd\nresolution: 5000", "4096"),
        ("kind: task\nextends: sd\nobjects: {pair: {count: 1000000}}", "256"),
        ("kind: task\nextends: sd\nobjects: {a: {count: 200}, b: {count: 200}}", "at most 256 objects"),
        ("kind: family\nshape: {picture: {source: huge.png}}", "over the limit of 64,000,000 pixels"),
    ],
    ids=["file", "brackets", "indentation", "canvas", "count", "objects", "picture"],
)
def test_each_limit_is_named(write, text, message):
    if "huge.png" in text:
        Image.new("1", (9000, 8000)).save("huge.png")
    with pytest.raises(cogrel.CogrelError, match=message):
        cogrel.validate(write("big.yaml", text))


def test_numbers_and_names_as_people_type_them(write):
    text = "Kind: Study\nModels: Small_CNN\nTasks: [SVRT/1]\nSeeds: '2'\nSettings: {Learning-Rate: 1e-4}"
    request = Request(write("Études à moi/ma première.yaml", text), {})
    assert (request.spec.seeds, request.settings()["learning_rate"].value) == (2, 0.0001)
    assert cogrel.validate("Études à moi/ma première.yaml") == "study"


@pytest.mark.parametrize(
    "saved",
    [
        STAR.replace("\n", "\r\n").encode("utf-8-sig"),
        STAR.encode("utf-16"),
        STAR.replace("Stars", "Étoiles").encode("cp1252"),
        STAR.replace("colour", "Color")
        .replace("star:", "Star:")
        .replace("line_width", "line-width")
        .encode(),
        STAR.replace("[12, 22]", "['12', 2.2e1]").replace("black", '"#000000"').encode(),
        (STAR.replace(": ", ":\N{NO-BREAK SPACE}") + "up_to:\nvariants:\n").encode(),
    ],
    ids=["bom-crlf", "utf-16", "cp1252", "spelling", "numbers", "pasted"],
)
def test_a_spec_means_the_same_however_it_is_saved(tmp_path, saved):
    (path := tmp_path / "mes étoiles.YML").write_bytes(saved)
    assert np.array_equal(pixels("MTS", path), pixels("mts", ROOT / "examples/star.yaml"))


def test_extends_merges_parameters_and_replaces_distributions(write):
    write("f.yaml", "{kind: family, extends: regular, shape: {polygon: {sides: {choice: [8, 9]}}}}")
    drawn = [o.parameters for t in cogrel.trials("rmts", "f.yaml", n=20) for o in t.objects]
    assert {p["sides"] for p in drawn} == {8, 9}
    assert len({p["radius"] for p in drawn}) > 2


@pytest.mark.parametrize(
    "change", ["shape: {polygon: {radius: 30}}", "shape: {star: {radius: 30, points: {integer: [4, 6]}}}"]
)
def test_an_inherited_size_never_undoes_what_a_child_sets(write, change):
    write("f.yaml", f"kind: family\nextends: regular\n{change}")
    for task, radius in (("sd", 30), ("rmts", 15)):
        for item in next(cogrel.trials(task, "f.yaml", n=1)).objects:
            assert shapely_radius(item) == pytest.approx(radius, abs=0.01)


def shapely_radius(item):
    import shapely

    return shapely.minimum_bounding_radius(item.geometry)


def test_a_stored_resolved_spec_gives_the_same_trials(write, shell):
    shell("generate sosd --family open -n 1 --out set")
    specs = json.loads(Path("set/stimuli.json").read_text())["specs"]
    task, family = (write(f"{kind}.yaml", json.dumps(specs[kind])) for kind in ("task", "family"))
    assert np.array_equal(pixels(task, family), pixels("sosd", "open"))


@pytest.fixture(scope="module")
def schema():
    from cogrel.stimuli.schema import json_schema

    jsonschema.Draft202012Validator.check_schema(json_schema())
    return jsonschema.Draft202012Validator(json_schema())


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_every_shipped_spec_fits_the_schema(schema, path):
    schema.validate(YAML(typ="safe").load(path))


@pytest.mark.parametrize(
    "path",
    [pytest.param(p, marks=[pytest.mark.slow] * bool({"suites", "studies"} & set(p.parts))) for p in SHIPPED],
    ids=lambda path: path.name,
)
def test_every_shipped_spec_is_valid(path, monkeypatch):
    monkeypatch.setattr("cogrel.studies.validation._TRIALS", 2)
    # No two discs differ in shape, so they serve only the examples that give them sizes.
    task = path.with_name("transposition.yaml") if path.name == "discs.yaml" else None
    assert cogrel.validate(path, task=task) == YAML(typ="safe").load(path)["kind"]


@pytest.mark.parametrize(
    "text", [STAR.replace("radius", "size"), STAR.replace("star:", "sun:"), ODDITY.replace("same", "alike")]
)
def test_the_schema_knows_shapes_and_relations(schema, text):
    assert not schema.is_valid(YAML(typ="safe").load(text))


def test_the_examples_are_short():
    assert max(len(text.splitlines()) for text in (STAR, ODDITY)) < 25


VALUES = st.sampled_from(
    [None, True, -1, 0, 0.5, 3, 1e300, "", "x", "top", [], [1], [[]], [None, {}], {}, {"x": 1}]
)


@settings(max_examples=80)
@given(
    st.sampled_from(
        [
            path
            for path in SHIPPED
            if not {"suites", "studies", "suite.yaml", "study.yaml", "clevr-art"} & set(path.parts)
        ]
    ),
    st.data(),
)
def test_any_damaged_spec_works_or_gets_a_message(write, path, data):
    spec = node = json.loads(json.dumps(YAML(typ="safe").load(path)))
    kind = spec["kind"]
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (node[key] and isinstance(node[key], dict | list)) or data.draw(st.integers(0, 3)) == 0:
            break
        node = node[key]
    node[key] = data.draw(VALUES)
    name = write("damaged.yaml", json.dumps(spec))
    with suppress(cogrel.CogrelError):
        trial = next(cogrel.trials(*(("sd", name) if kind == "family" else (name, "lines")), n=1))
        assert trial.masks().any(axis=(1, 2)).all()


NOISE = st.sampled_from(
    [
        b"",
        b"\t",
        b"\n",
        b"\n  ",
        b"\0",
        b"\xff\xfe",
        b"\xe9",
        b"---\n",
        b"<<: ",
        b"!!set ",
        b"1e999",
        b"9" * 5000,
    ]
    + [bytes([mark]) for mark in b"[]{}:,-#&*!|>'\"%@?\\"]
)


@settings(max_examples=200)
@given(st.sampled_from(SHIPPED), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), NOISE), max_size=3))
def test_any_damaged_file_loads_or_gets_a_message(tmp_path, path, edits):
    data = bytearray(path.read_bytes())
    for place, length, noise in edits:
        data[(start := int(place * len(data))) : start + length] = noise
    (damaged := tmp_path / "damaged.yaml").write_bytes(data)
    try:
        assert load_any(damaged).spec.kind == YAML(typ="safe").load(path)["kind"]
    except cogrel.CogrelError as error:
        assert ".yaml" in str(error)
