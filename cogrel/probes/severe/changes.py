"""The graded changes of a severe test, each from its mildest level to its strongest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cogrel._presentation import Presentation
from cogrel.probes.severe import defining, pixels, scenes
from cogrel.probes.subject import BaseTrial, Images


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
        if self.redraw is scenes.scaled and defining.differ_in_size(bases):
            return "size is what makes these objects different"
        if self.redraw is scenes.turned and defining.differ_in_orientation(bases, self.levels[-1]):
            return "orientation is what makes these objects different"
        if self.redraw is scenes.near_foils and not any(
            identity.unlike for base in bases for identity in scenes.plan_of(base).identities
        ):
            return "no objects have to be different in this task"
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
