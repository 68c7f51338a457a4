"""The audit finds one object, or one image, shown twice in other people's folders."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cogrel

pytestmark = pytest.mark.usefixtures("write")


def photo(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 200, (4, 4, 3), np.uint8)).resize((36, 36))


def save(path, left, right, top=20):
    image = Image.new("RGB", (128, 128), "white")
    image.paste(left, (10, top))
    image.paste(right, (80, 70))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def fill(folder, start=0):
    for k in range(start, start + 4):
        save(f"{folder}/same/{k}.png", photo(k), photo(k))
        save(f"{folder}/different/{k}.png", photo(k + 100), photo(k + 200))


def faults(folder):
    rows = cogrel.audit("sd", folder=folder).query("kind == 'fault'")
    return rows.groupby("cue")["finding"].agg(" ".join).to_dict()


def test_a_photo_beside_its_jpeg_is_a_label_fault():
    fill("set")
    assert faults("set") == {}
    photo(7).save("copy.jpg", quality=90)
    with Image.open("copy.jpg") as copy:
        save("set/different/2.png", photo(7), copy)
    found = faults("set")["labels"]
    assert "In 1 of 8" in found and "near-copies" in found and "different/2.png" in found


@pytest.mark.parametrize("style", ["fill: false", "fill: true"])
def test_turned_circles_are_a_label_fault(write, style):
    shape = "ellipse: {radius: 14, aspect: {choice: [1, 0.5]}, rotation: {choice: [0, 1, 40, 90]}}"
    write("f.yaml", f"{{kind: family, shape: {{{shape}}}, style: {{{style}}}, least_difference: 0}}")
    wrong = 0
    for trial in cogrel.trials("sd", "f.yaml", n=60):
        circles = all(item.parameters["aspect"] == 1 for item in trial.objects)
        if (
            trial.answer == "same"
            or circles
            or len({item.parameters["aspect"] for item in trial.objects}) > 1
        ):
            wrong += circles and trial.answer == "different"
            Path("set", trial.answer).mkdir(parents=True, exist_ok=True)
            Image.fromarray(trial.images()[0]).save(f"set/{trial.answer}/{trial.index}.png")
    assert wrong and faults("set")["labels"].startswith(f"In {wrong} of")


def test_an_image_saved_again_is_found_under_another_label_and_in_training():
    fill("set/test")
    fill("set/train", 10)
    save("set/test/different/again.jpg", photo(0), photo(0))
    save("set/train/same/again.jpg", photo(1), photo(1))
    found = faults("set/test")
    assert "In 2 of 9 trials (22.2%), the image also occurs under another label" in found["labels"]
    assert "In 1 of 9 trials (11.1%), the whole image" in found["shared-items"]
