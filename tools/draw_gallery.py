"""Draw the manual's gallery: python tools/draw_gallery.py docs/images/gallery"""

import sys
from fnmatch import fnmatchcase
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import cogrel
from cogrel.specs.library import load
from cogrel.specs.suite import SuiteSpec

WIDTH, GAP, LINE, GREY = 1130, 4, 19, (230, 230, 230)
SHEETS = {
    "premack": ["mts", "sd", "sosd", "rmts", "rmts-disjoint", "rmts-object-match"],
    "shaping": ["shaping/*"],
    "arrays": ["arrays/sd-*", "arrays/rmts-*"],
    "svrt": ["svrt/*"],
    "art": ["art/sd", "art/rmts", "art/dist3", "art/id", "art/displays-*"],
    "clevr-art": ["clevr-art/rmts*", "clevr-art/id", "clevr-art/displays-*"],
    "cvr": ["cvr/*"],
    "psvrt": ["psvrt/*"],
    "quadrilaterals": ["intruder"],
    "crows": ["crows/*"],
    "kotovsky-gentner": ["kotovsky-gentner/*"],
}
EXAMPLES = ("transposition", "more-dots", "mts-by-colour")
ROWS = "sample={} choices={} polarity={}"
# A task that is shown once for each of some conditions of its suite.
CONDITIONS = {
    "intruder": [condition.name for condition in load(SuiteSpec, "quadrilaterals").spec.test],
    "psvrt/sd": [
        f"side={s} canvas={c} items={n}"
        for s, c, n in ((4, 30, 2), (4, 60, 2), (4, 90, 2), (6, 60, 2), (4, 60, 4))
    ],
    "crows/relational": [f"relational dimension={name}" for name in ("size", "shape", "colour")],
    "kotovsky-gentner/rows": [
        ROWS.format(*levels)
        for levels in (("size", "size", "same"), ("size", "shade", "same"), ("shade", "size", "reversed"))
    ],
}
# A second look at a task, for a family that is not its default one.
EXTRA = {"clevr-art": [("clevr-art/rmts", "clevr-art/test")]}


def cell(task: str, family: str | None = None, condition: str | None = None) -> Image.Image:
    """Show a trial of each answer, or every choice of one trial."""
    trials = list(cogrel.trials(task, family, n=1 if task == "intruder" else 2, condition=condition))
    name = Path(task).name if task.endswith(".yaml") else task
    title = ", ".join(part for part in (name, family, condition) if part)
    if "displays" in task:
        shown = [(trials[0].images()[0], "")]
    elif len(trials[0].scenes) > 1:
        shown = [(image, "correct" * (k == trials[0].label)) for k, image in enumerate(trials[0].images())]
    else:
        by_label = sorted({trial.label: trial for trial in trials}.items())
        shown = [(trial.images()[0], f"{label}: {trial.answer}") for label, trial in by_label]
    if task.startswith("psvrt"):
        shown = [(image.repeat(3, 0).repeat(3, 1), caption) for image, caption in shown]
    height, width = shown[0][0].shape[:2]
    across = max(len(shown) * (width + GAP), int(ImageFont.load_default(15).getlength(title)))
    picture = Image.new("RGB", (across + 3 * GAP, height + 2 * LINE + GAP), GREY)
    pen = ImageDraw.Draw(picture)
    pen.text((0, 1), title, fill="black", font_size=15)
    for k, (image, caption) in enumerate(shown):
        picture.paste(Image.fromarray(image), (k * (width + GAP), LINE))
        pen.text((k * (width + GAP), LINE + height + 1), caption, fill=(0, 77, 153), font_size=12)
    return picture


def sheet(cells: list[Image.Image]) -> Image.Image:
    """Set cells in rows, as words are set in lines."""
    places, x, y, bottom = [], 3 * GAP, 2 * GAP, 0
    for picture in cells:
        if x + picture.width > WIDTH + 3 * GAP:
            x, y = 3 * GAP, bottom
        places.append((x, y))
        x, bottom = x + picture.width, max(bottom, y + picture.height)
    page = Image.new("RGB", (WIDTH + GAP, bottom), GREY)
    for picture, place in zip(cells, places, strict=True):
        page.paste(picture, place)
    return page


def tasks_of(name: str) -> list[str]:
    tasks = cogrel.describe("tasks")
    return [task for pattern in SHEETS[name] for task in tasks if fnmatchcase(task, pattern)]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name in SHEETS:
        cells = [cell(*pair) for pair in EXTRA.get(name, [])]
        cells += [cell(task, None, each) for task in tasks_of(name) for each in CONDITIONS.get(task, [None])]
        sheet(cells).save(folder / f"{name}.png", optimize=True)
    sheet([cell(f"examples/{name}.yaml") for name in EXAMPLES]).save(folder / "examples.png", optimize=True)
    families = [name for name in cogrel.describe("families") if name.startswith("controlled/")]
    cogrel.preview("mts", out=folder / "families.png", examples=2)
    cogrel.preview("mts", families, out=folder / "controlled.png", examples=2)
