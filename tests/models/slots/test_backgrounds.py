"""A model that finds objects by their ink says when the background would pass for ink."""

import pandas as pd
import pytest
from PIL import Image

BRIEF = "--train-size 4 --test-size 2 --epochs 1 --set epoch_size=4 --set validation_size=2 --set shaping=[]"


def notices(shell, options):
    shell(f"evaluate --task task.yaml {options} {BRIEF} --out out")
    return pd.read_csv("out/results.csv", keep_default_na=False).set_index("subject")["notices"]


@pytest.mark.parametrize(("background", "noticed"), [("[128, 128, 128]", True), ("white", False)])
def test_slots_for_ink_need_a_white_background(background, noticed, write, shell, no_figures):
    write("task.yaml", f"kind: task\nextends: sd\nbackground: {background}\n")
    found = notices(shell, "--model ocrabs-small --model sa-rn-small --model ocra-small --test-family filled")
    expected = {"ocrabs-small": noticed, "sa-rn-small": noticed, "ocra-small": False}
    assert found.str.contains("dark objects on white").to_dict() == expected


@pytest.mark.parametrize(("background", "noticed"), [("[255, 255, 200]", True), ("white", False)])
def test_the_background_of_a_folder_is_read_from_its_images(background, noticed, write, shell, no_figures):
    write("task.yaml", "kind: task\nextends: sd\n")
    write("other.yaml", f"kind: task\nextends: sd\nbackground: {background}\n")
    shell("generate other.yaml --family original -n 4 --out images")
    found = notices(shell, "--model sa-rn-small --test-folder images")
    assert ("dark objects on white" in found.iloc[-1]) == noticed


def test_a_large_object_is_no_background(write, shell, no_figures, tmp_path):
    write("task.yaml", "kind: task\nextends: sd\n")
    shell("generate task.yaml --family original -n 4 --out images")
    for number, path in enumerate((tmp_path / "images").rglob("*.png")):
        large = Image.new("RGB", (128, 128), "white")
        large.paste("black", (8 + number, 8, 120, 120))
        large.save(path)
    assert "dark objects on white" not in notices(shell, "--model sa-rn-small --test-folder images").iloc[-1]


def test_a_shaded_floor_is_no_plain_background(write, shell, no_figures):
    pytest.importorskip("mitsuba")
    write("task.yaml", "kind: task\nextends: sd\nresolution: 32\ncamera: {samples: 1}\n")
    model = "--model slot-rn --set model.pretrained=false --set model.resolution=16 --set model.width=8"
    solids = "--train-family clevr-art/train --test-family clevr-art/test"
    found = notices(shell, f"{model} {solids} --set model.true_masks=true")
    assert "takes the floor's shading" in found["slot-rn"]
    assert "dark objects on white" in notices(shell, f"--model sa-rn-small {solids}")["sa-rn-small"]
