"""The front end of `relational` against planted scenes, and what it learns from each kind of family."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from model_helpers import PREMACK, tiny, trials
from PIL import Image, ImageDraw
from scipy import ndimage

import cogrel
from analyses.relational import table
from cogrel.models.relational.grouping import find_ink, members, trace
from cogrel.models.relational.pairs import COLUMNS, describe_pairs

VALIDATION = Path(table.__file__).parent / "validation"
FLAG = np.array([-14 - 18j, 16 - 10j, -2 + 0j, 9 + 17j, -12 + 12j])


def scene(*outlines, colours=("black", "black"), background="white"):
    """Draw closed outlines with Pillow, the first around (32, 40) and the second around (92, 84)."""
    image = Image.new("RGB", (128, 128), background)
    for corners, centre, colour in zip(outlines, (32 + 40j, 92 + 84j), colours, strict=False):
        ImageDraw.Draw(image).polygon([(z.real, z.imag) for z in np.round(corners + centre)], outline=colour)
    return torch.from_numpy(np.array(image)).movedim(-1, 0)[None] / 255


def pairs(image):
    rows = describe_pairs(image, None, 12, 64, 12.0)[0]
    return dict(zip(COLUMNS, rows[rows[:, 0] > 0].split(list(COLUMNS.values()), 1), strict=True))


def longest_pair(image):
    """Return the mismatch after sliding, and that after resizing and turning too."""
    return pairs(image)["mismatch"][0].view(2, -1)


@pytest.mark.parametrize("density", [0, 0.05, 0.3, 0.45, 0.7, 1])
def test_blobs_have_the_edges_that_scipy_finds(density):
    ink = np.random.default_rng(0).random((3, 20, 31)) < density
    outlines = trace(ink, np.zeros((3, 3, 20, 31), np.float32), ink)
    found = {
        (image, frozenset(outlines.pixel[members(outlines, [blob])].tolist()))
        for blob, image in enumerate(outlines.image)
    }
    expected = set()
    for image, mask in enumerate(ink):
        blobs, n = ndimage.label(mask, np.ones((3, 3)))
        edges = blobs * ~ndimage.binary_erosion(mask)
        expected |= {(image, frozenset(np.argwhere(edges == k + 1) @ [1j, 1])) for k in range(n)}
    assert found == expected


def test_ink_is_found_when_faint_on_a_dark_or_noisy_ground():
    ink = scene(FLAG, FLAG)[:, 0].numpy() == 0
    noise = np.random.default_rng(0).random(ink.shape)
    for grey in (np.where(ink, 0.98, 1), np.where(ink, 0.8, 0.1), np.where(ink, 0, 1 - 0.4 * noise)):
        assert (find_ink(np.stack([grey] * 3, 1).astype(np.float32)) == ink).all()


def test_a_copy_leaves_no_mismatch_and_a_mirror_image_does():
    found = pairs(scene(FLAG, FLAG))
    assert found["mismatch"].abs().max() < 0.05
    corners = (found["place"][0] + 1) * 64
    torch.testing.assert_close(corners[2:] - corners[:2], torch.tensor([60.0, 44.0]))
    assert (longest_pair(scene(FLAG, -FLAG.conj()))[:, 2] > 4).all()


@pytest.mark.parametrize(("size", "degrees"), [(1.3, 0), (1, 18), (0.7, -25), (1.1, 4)])
def test_alignment_recovers_a_planted_change(size, degrees):
    slid, fitted = longest_pair(scene(FLAG, FLAG * size * np.exp(1j * np.radians(degrees))))
    assert fitted[3] == pytest.approx(abs(np.log(size)), abs=0.03)
    assert fitted[4] == pytest.approx(abs(np.radians(degrees)), abs=0.04)
    assert fitted[0] < 0.45 < slid[0]


def test_colour_is_measured_apart_from_shape():
    found = pairs(scene(FLAG, FLAG, colours=("red", "yellow")))
    assert found["surface"][0].tolist() == pytest.approx([0, 1, 0, 0])
    assert found["mismatch"].abs().max() < 0.05


def test_pieces_are_joined_across_gaps_and_specks_are_ignored():
    image = scene(FLAG, FLAG)
    image[..., 33:36, :64] = image[..., 46:48, :64] = image[..., 77:80, 64:] = image[..., 90:92, 64:] = 1
    ink = (image[0, 0] == 0).numpy()
    assert ndimage.label(ink, np.ones((3, 3)))[1] >= 8
    image[..., 100:120:3, 10:30:3] = 0
    found = pairs(image)
    assert found["length"][0] == ink.sum() / 2
    assert found["mismatch"][0].abs().max() < 0.05


def test_only_training_sees_the_roughened_view():
    network = tiny("relational", PREMACK["mts"], coincidence=0).eval()
    model, inputs = network.model, network.preprocess(trials(network, 4)[0])
    first, second = model.encode(inputs), model.encode(inputs)
    assert torch.equal(first[:, 0], second[:, 0]) and not torch.equal(first[:, 1], second[:, 1])
    assert torch.equal(model.reason(first), model(inputs))
    assert not torch.equal(model.train().reason(first), model.reason(second))


def test_an_image_without_a_pair_gets_one_answer_in_any_batch():
    model = tiny("relational").eval().model
    blank = scene()
    together = model(torch.cat([blank, scene(FLAG), scene(FLAG, FLAG)]))
    torch.testing.assert_close(together[:2], model(blank).expand(2, -1))
    assert together.isfinite().all() and not torch.allclose(together[0], together[2])


@pytest.mark.parametrize(
    ("option", "value"), [("groups", 1), ("pairs", 0), ("reach", -1), ("coincidence", 1)]
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(cogrel.CogrelError, match=f"model.{option}"):
        tiny("relational", **{option: value})


def test_strays_touch_the_contours_and_change_nothing_else():
    image = next(cogrel.trials("sd", "original", n=1)).images()[0]
    added = (table.with_strays(image, np.random.default_rng(0)) != image).any(axis=2)
    ink = (image != 255).any(axis=2)
    assert added.sum() == 10 and not (added & ink).any()
    assert ndimage.binary_dilation(ink, np.ones((3, 3)))[added].all()


def trained(folder, train, tests):
    # As many updates as the recipe has, which the tolerances need to settle.
    settings = {"train_size": 320, "epochs": 5, "epoch_size": 10_000, "validation_size": 8, "test_size": 40}
    cogrel.evaluate(
        out=folder,
        models="relational",
        tasks="sd",
        train_families=train,
        test_families=tests,
        settings=settings,
    )
    return cogrel.load_model(next((folder / "runs").iterdir())).eval()


def says_same(network, *outlines, **style):
    return network(scene(*outlines, **style)).argmax().item() == 0


@pytest.mark.slow
def test_exact_copies_teach_it_to_mind_size_but_not_strays_or_colour(tmp_path):
    network = trained(tmp_path, "original", ["filled"])
    assert says_same(network, FLAG, FLAG, colours=("red", "blue"))
    assert not says_same(network, FLAG, 1.3 * FLAG)
    table.main(tmp_path)
    counts = pd.read_csv(tmp_path / "counts.csv")
    assert set(counts["suite"]) == {"premack", "premack with strays"}
    assert (counts["correct"] >= 38).all()


@pytest.mark.slow
def test_the_family_decides_what_counts_as_the_same(tmp_path):
    family = tmp_path / "tinted.yaml"
    family.write_text(
        f"kind: family\nextends: '{VALIDATION / 'loose-stars.yaml'}'\n"
        "style: {colour: {choice: [red, blue, black]}}\ndifferent: [{vary: [points]}, {vary: [colour]}]\n"
    )
    network = trained(tmp_path / "out", family, [family])
    assert says_same(network, FLAG, 1.2 * FLAG)
    assert not says_same(network, FLAG, FLAG, colours=("red", "blue"))
    assert not says_same(network, FLAG, -FLAG.conj())
