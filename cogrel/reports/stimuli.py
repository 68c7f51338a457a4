"""Example trials, drawn again from the specs that each run stored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel._support.lists import listed
from cogrel.reports.page import Block, Text, picture, warning
from cogrel.results.figure_folder import claimed, file_name
from cogrel.results.records import RunRecord, Tested, TestRecord
from cogrel.results.runs import RUN
from cogrel.specs.factors import split_name
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import load_stored
from cogrel.specs.suite import HoldOut
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.storage.sheet import write_sheet
from cogrel.stimuli.stream import Split, TrialStream

_TEXT_HEIGHT = 13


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
    share: Share | None = None
    """What seed 0 withheld, in a suite with a `hold_out`. The keys of every seed's tests are those of 0."""

    @property
    def key(self) -> str:
        share = [repr(self.share)] if self.share else []
        return digest(
            [self.task, self.family, self.task_spec, self.family_spec, self.seed, self.pixels, *share]
        )

    @property
    def title(self) -> str:
        return f"{self.task}, {self.family}" + (f" ({self.withheld} withheld)" if self.share else "")

    @property
    def withheld(self) -> str:
        assert self.share
        share = self.share
        return (
            f"{share.items} of {share.of} items" if share.items else f"{100 * share.problems:g}% of problems"
        )

    def stream(self, split: Split = "test") -> TrialStream:
        """Rebuild the trials, refusing if they would not be the ones that were tested."""
        stream = TrialStream(
            load_stored(TaskSpec, self.task, self.task_spec, self.record),
            load_stored(FamilySpec, self.family, self.family_spec, self.record),
            seed=self.seed,
            split=split,
            items=self.share and replace(self.share, withheld=split == "test"),
        )
        if self.pixels and split == "test" and stream.key != self.pixels:
            raise CogrelError("Its files, or the way cogrel draws them, have changed since the test.")
        return stream


def _design(who: Tested) -> tuple[str, str, str]:
    return who.suite, who.task, who.design_key if isinstance(who, RunRecord) else who.experiment


def stimuli_of(cells: Sequence[tuple[Tested, TestRecord]]) -> list[Stimuli]:
    """List each task and family that was trained on or tested, once."""
    found: dict[str, Stimuli] = {}
    # Seeds and participants repeat the same stimuli, and a digest of each would be slow.
    cells = list(
        {(_design(who), test.condition, test.test_stimuli_key): (who, test) for who, test in cells}.values()
    )
    # Tests without stages come first, since only their keys can be checked.
    for run, test in sorted(cells, key=lambda cell: bool(cell[1].stage)):
        specs, source, record = run.specs, test.source, run.folder / RUN
        seed, hold_out = int(specs.suite.get("stimulus_seed", 0)), specs.suite.get("hold_out")
        share = Share(**dict(HoldOut(**hold_out)), withheld=True, run_seed=0) if hold_out else None
        training = [
            (stage.task_name, name, stage.task, own)
            for stage in specs.stages
            for name, own in stage.families.items()
        ] or [(run.task, name, specs.task, own) for name, own in specs.families.items()]
        pairs = [(pair, "", share) for pair in training]
        if "folder" not in source:
            tested = test.condition_task, test.family, source["task"], source["family"]
            side = source.get("hold_out")
            checkable = not test.stage and (not side or side["withheld"])
            pairs.append((tested, test.test_stimuli_key if checkable else "", share if side else None))
        for plain, pixels, held in pairs:
            # A task keeps its name in a run that is trained at other levels of some factors.
            pair = plain[0] + split_name(run.suite)[1], plain[1], plain[2], plain[3]
            before = found.get(key := digest([pair, seed, repr(held)]))
            trained = plain in training or bool(before and before.trained)
            found[key] = Stimuli(
                *pair, seed, record, pixels or (before.pixels if before else ""), trained, held
            )
    return list(found.values())


def section(cells: Sequence[tuple[Tested, TestRecord]], figures: Path) -> list[Block]:
    blocks: list[Block] = []
    sheets: dict[str, list[tuple[Stimuli, TrialStream]]] = defaultdict(list)
    for stimuli in stimuli_of(cells):
        try:
            stream = stimuli.stream()
            sheets[digest([stimuli.task, stimuli.task_spec, stimuli.share and stimuli.withheld])].append(
                (stimuli, stream)
            )
        except CogrelError as error:
            blocks.append(warning(f"{stimuli.title} cannot be shown. {error}"))
    used: set[str] = set()
    for members in sheets.values():
        task, streams = members[0][0].task, [stream for _, stream in members]
        try:
            with claimed(figures, file_name("stimuli", task, used=used)) as path:
                for target in (path, path.with_suffix(".pdf")):
                    write_sheet(streams, target, 2)
        except CogrelError as error:
            blocks.append(warning(f"{task} cannot be shown. {error}"))
            continue
        trained = listed(stimuli.family for stimuli, _ in members if stimuli.trained)
        caption = f"Examples of {task}. " + (f"Trained on: {trained}." if trained else "Only tested.")
        if (first := members[0][0]).share:
            caption += f" Each seed withholds its own {first.withheld} for testing. These are seed 0's."
        if streams[0].task.spec.preference:
            caption += " It tests a preference, so the labels mark a choice and not a correct answer."
        blocks.append(picture(path, caption, figures.parent, text_height=_TEXT_HEIGHT))
    if any(test.training_items for _, test in cells):
        blocks.append(Text("Training in stages used a fixed set of such items in each stage."))
    folders = {test.condition: test.source.get("folder") for _, test in cells}
    for name, folder in folders.items():
        if folder:
            blocks.append(Text(f"The condition {name} is a folder of images, {folder}, and is not shown."))
    return blocks
