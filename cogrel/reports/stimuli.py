"""Example trials, drawn again from the specs that each run stored."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogrel._errors import CogrelError
from cogrel._files import digest
from cogrel.analysis.comparative.figure_folder import claimed, file_name
from cogrel.analysis.stats.source import listed
from cogrel.reports.page import Block, Text, picture, warning
from cogrel.results.runs import RUN
from cogrel.results.selection import Cell
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import load_stored
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.sheet import write_sheet
from cogrel.stimuli.stream import TrialStream


class Stimuli(NamedTuple):
    """A task and a family as a run stored them."""

    task: str
    family: str
    task_spec: dict[str, Any]
    family_spec: dict[str, Any]
    seed: int
    record: Path
    pixels: str
    """The key of the test trials that a run met, or "" if that is not known."""
    trained: bool

    @property
    def key(self) -> str:
        return digest([self.task, self.family, self.task_spec, self.family_spec, self.seed, self.pixels])

    def stream(self) -> TrialStream:
        """Rebuild the trials, refusing if they would not be the ones that were tested."""
        stream = TrialStream(
            load_stored(TaskSpec, self.task, self.task_spec, self.record),
            load_stored(FamilySpec, self.family, self.family_spec, self.record),
            seed=self.seed,
        )
        if self.pixels and stream.key != self.pixels:
            raise CogrelError("Its files, or the way cogrel draws them, have changed since the test.")
        return stream


def stimuli_of(cells: Sequence[Cell]) -> list[Stimuli]:
    """List each task and family that was trained on or tested, once."""
    found: dict[str, Stimuli] = {}
    # Tests without stages come first, since only their keys can be checked.
    for run, test in sorted(cells, key=lambda cell: bool(cell.test.record["stage"])):
        specs, source = run.record["specs"], test.record["source"]
        seed = int(specs["suite"].get("stimulus_seed", 0))
        training = [(run.record["task"], name, specs["task"], own) for name, own in specs["families"].items()]
        pairs = [(pair, "") for pair in training]
        if "folder" not in source:
            tested = test.record["condition_task"], test.record["family"], source["task"], source["family"]
            pairs.append((tested, "" if test.record["stage"] else test.record["test_stimuli_key"]))
        for pair, pixels in pairs:
            before = found.get(key := digest([pair, seed]))
            trained = pair in training or bool(before and before.trained)
            found[key] = Stimuli(
                *pair, seed, run.folder / RUN, pixels or (before.pixels if before else ""), trained
            )
    return list(found.values())


def section(cells: Sequence[Cell], figures: Path) -> list[Block]:
    blocks: list[Block] = []
    sheets: dict[str, list[tuple[Stimuli, TrialStream]]] = defaultdict(list)
    for stimuli in stimuli_of(cells):
        try:
            stream = stimuli.stream()
            sheets[digest([stimuli.task, stimuli.task_spec])].append((stimuli, stream))
        except CogrelError as error:
            blocks.append(warning(f"{stimuli.task}, {stimuli.family} cannot be shown. {error}"))
    used: set[str] = set()
    for members in sheets.values():
        task, streams = members[0][0].task, [stream for _, stream in members]
        with claimed(figures, file_name("stimuli", task, used=used)) as path:
            for target in (path, path.with_suffix(".pdf")):
                write_sheet(streams, target, 2)
        trained = listed(stimuli.family for stimuli, _ in members if stimuli.trained)
        caption = f"Examples of {task}. " + (f"Trained on: {trained}." if trained else "Only tested.")
        if streams[0].task.spec.preference:
            caption += " It tests a preference, so the labels mark a choice and not a correct answer."
        blocks.append(picture(path, caption, figures.parent, scale=1))
    if any(cell.test.record["stage"] for cell in cells):
        blocks.append(Text("Training in stages used a fixed set of such items in each stage."))
    folders = {c.test.record["condition"]: c.test.record["source"].get("folder") for c in cells}
    for name, folder in folders.items():
        if folder:
            blocks.append(Text(f"The condition {name} is a folder of images, {folder}, and is not shown."))
    return blocks
