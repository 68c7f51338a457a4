"""--test-folder, in its three layouts."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import cogrel


@pytest.fixture
def trials(shell):
    shell("generate mts --family regular -n 10 --out made")
    return pd.read_csv("made/trials.csv")


def copy(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(f"made/{source}", target)


def published(trials, text=None):
    for row in trials.itertuples():
        copy(row.file, f"paper/test/{row.trial}.png")
    lines = [f"{row.trial}.png,{1 - row.label},{row.label}" for row in trials.itertuples()]
    Path("paper/test_annotations.csv").write_text(text or "\n".join(["ID,other,SD", *lines]))


def test_all_layouts_give_the_responses_of_the_family_itself(write, shell, matcher, trials):
    published(trials)
    for row in trials.itertuples():
        copy(row.file, f"by name/{row.answer.title()}/{row.trial}.png")
        Path(f"by-number/{row.label}").mkdir(parents=True, exist_ok=True)
        with Image.open(f"made/{row.file}") as image:
            # Ink as opacity on a transparent black ground, as drawing programs export it.
            clear = Image.new("RGBA", image.size)
            clear.putalpha(image.convert("L").point(lambda value: 255 - value))
            clear.save(f"by-number/{row.label}/{row.trial}.PNG")
    write("by name/.DS_Store", "junk")
    folders = ["made", "paper", "again=paper/test", "'by name/'", "by-number"]
    options = " ".join(f"--test-folder {folder}" for folder in folders)
    result = shell(f"evaluate --model {matcher} --task mts --test-family regular {options} --out out")
    assert "labels are read as 0 = left, 1 = right" in result.stderr
    responses = cogrel.load_responses("out")
    groups = {
        name: sorted(zip(rows.label, rows.response, rows.probability, strict=True))
        for name, rows in responses.groupby("condition", sort=False)
    }
    assert list(groups) == ["regular", "made", "paper", "again", "by name", "by-number"]
    assert all(group == groups["regular"] for group in groups.values())


def test_an_edited_image_is_tested_again(shell, matcher, trials):
    command = f"evaluate --model {matcher} --task mts --test-family lines --test-folder made --out out"
    shell(command)
    before = cogrel.load_responses("out", condition="made")["response"]
    with Image.open(f"made/{trials.file[0]}") as image:
        image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).resize((256, 256), 0).save(f"made/{trials.file[0]}")
    assert "1 image(s) were resized to 128 x 128" in shell(command).stderr
    after = cogrel.load_responses("out", condition="made")["response"]
    assert len(after) == 10 and after[1:].equals(before[1:])
    assert len(list(Path("out").glob("runs/*/tests/made_*"))) == 2


def test_a_generated_folder_knows_its_task_and_whether_it_was_trained_on(shell, matcher):
    shell("generate mts -n 4 --seed 5 --out more")
    shell(f"evaluate --model {matcher} --task sd --task mts --test-family lines --test-folder more --out out")
    rows = pd.read_csv("out/results.csv").query("condition == 'more'")
    assert rows[["task", "family", "trained"]].values.tolist() == [["mts", "original", True]]


@pytest.mark.parametrize(
    ("made", "task", "message"),
    [
        ("sd -n 4", "sosd", "but in the task sosd, 0 = different, 1 = same"),
        ("sd -n 4", "mts", "is not an answer of the task mts"),
        ("mts -n 4 --split train", "mts", "holds the train trials of this run"),
        ("mts -n 4 --format svg", "mts", "not a raster image"),
        ("mts -n 4 --presentation objects", "mts", "--presentation scene"),
        ("mts -n 4", "sd --task sosd", "Name its one task with --task"),
    ],
)
def test_a_folder_that_would_be_scored_wrongly_is_refused(shell, matcher, made, task, message):
    shell(f"generate {made} --out set")
    assert message in shell(f"evaluate --model {matcher} --task {task} --test-folder set --out out", 2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ID,label\n0.png,0\n99.png,1", "line 3: there is no image"),
        ("ID,label\n0.png,0\n1.png,2", "line 3: '2' is not an answer"),
        ("ID,label\n0.png,0\n0.png,1", "line 3: repeats the image"),
        ("name,label\n0.png,0", "needs a first column `ID`"),
    ],
)
def test_bad_annotations_name_the_line(shell, matcher, trials, text, message):
    published(trials, text)
    assert message in shell(f"evaluate --model {matcher} --task mts --test-folder paper --out out", 2).stderr


def test_a_damaged_image_is_found_before_training(shell, matcher, trials, epochs_trained):
    Path(f"made/{trials.file[3]}").write_bytes(b"not a picture")
    message = shell(f"evaluate --model {matcher} --task mts --test-folder made --out out", 2).stderr
    assert "000003.png: cannot be read" in message and not epochs_trained
