"""The graded changes of a severe test, each from its mildest level to its strongest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cogrel._presentation import Presentation
from cogrel.probes.probed_run import BaseTrial, Images
from cogrel.probes.severe import defining, pixels, scenes
from cogrel.stimuli.stream import TrialStream


@dataclass(frozen=True)
class Graded:
    """One change. It either draws the objects again or repaints the finished images."""

    name: str
    label: str
    unit: str
    levels: tuple[float, ...]
    redraw: scenes.Redraw | None = None
    repaint: pixels.Repaint | None = None

    def apply(self, base: BaseTrial, level: float, presentation: Presentation) -> tuple[Images | None, bool]:
        """Return a trial's images, or None if it must be dropped, and whether an object was moved."""
        # The level is no part of the seed, so a stronger level extends the change of a milder one.
        rng = np.random.default_rng(list(f"{self.name} {base.trial.id}".encode()))
        if self.repaint:
            background = np.array(base.stream.canvas.background)
            return self.repaint(base.trial.images(presentation), background, level, rng), False
        assert self.redraw
        result = scenes.rebuilt(base, self.redraw, level, rng)
        return (result.trial.images(presentation), result.moved) if result else (None, False)

    def objection(self, bases: Sequence[BaseTrial]) -> str:
        """Say why this change is no fair test on these trials, or return an empty string."""
        if self.redraw and (reason := _of_the_task(self.redraw, bases[0].stream)):
            return reason
        if self.redraw is scenes.scaled and defining.differ_in_size(bases):
            return "size is what makes these objects different"
        if self.redraw is scenes.turned and defining.differ_in_orientation(bases, self.levels[-1]):
            return "orientation is what makes these objects different"
        return ""


def _of_the_task(redraw: scenes.Redraw, stream: TrialStream) -> str:
    """Say why a task rules out drawing its objects again in some way, whatever the family."""
    plans = [plan for answer in stream.compiled_answers for plan in answer.plans]
    slots = [stream.task.spec.objects[place.group] for place in stream.layout.places]
    attributes = stream.attributes - {"count"}
    scales, turns = attributes & {"scale", "size", "area"}, attributes & {"rotation", "orientation"}
    if stream.layout.counts_vary or attributes & {"spread", "density"}:
        return "objects drawn again would not keep the task's counts, spreads and densities"
    if (
        any(
            not stream.layout.meet(*c.objects[:2])
            for plan in plans
            for c in plan.checks
            if c.construction.broadcasts
        )
        and stream.layout.odd_image
    ):
        return "an object that had to move would lose its place in the other images"
    if any(check.construction.redraw for plan in plans for check in plan.checks):
        return "a mirror image that is drawn again is no longer an exact one"
    if redraw is scenes.near_foils:
        pairs = [(own, plan.identities[k]) for plan in plans for own in plan.identities for k in own.unlike]
        if not pairs:
            return "no objects have to be different in this task"
        if attributes - scales - turns:
            return "the task gives objects attributes of their own, which warps of one form would lose"
        if scales or turns or any(slots[a.first].shape != slots[b.first].shape for a, b in pairs):
            return "the task gives objects sizes or angles of their own, which warps of one form would lose"
    elif all(len(plan.identities) == len(slots) for plan in plans):
        return "no objects have to be copies in this task"
    elif redraw is scenes.scaled and scales:
        return "the task itself scales copies"
    elif redraw is scenes.turned and turns:
        return "the task itself turns copies"
    return ""


CHANGES = (
    Graded("shift", "Sub-pixel shift between copies", " px", (0.05, 0.1, 0.25, 0.5), redraw=scenes.shifted),
    Graded("scale", "Size difference between copies", "%", (1, 2, 4, 8, 16, 32), redraw=scenes.scaled),
    Graded("rotation", "Rotation between copies", "°", (1, 2, 4, 8, 16, 32), redraw=scenes.turned),
    Graded("foil", "Warp that makes a foil", " px", (16, 8, 4, 2, 1, 0.5), redraw=scenes.near_foils),
    Graded("stray-pixels", "Stray pixels", "", (1, 4, 16, 64, 256, 1024), repaint=pixels.stray_pixels),
    Graded("clutter", "Short strokes of clutter", "", (1, 2, 4, 8, 16, 32), repaint=pixels.clutter),
    Graded("contrast", "Contrast", "%", (50, 25, 12, 6, 3), repaint=pixels.faded),
    Graded("background", "Background noise", "%", (2, 5, 10, 20, 40), repaint=pixels.noisy_background),
)
