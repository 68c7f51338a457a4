"""How many inverted pixels stop a copy being "the same" (Puebla & Bowers, 2024, Appendix A)."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from cogrel._presentation import Presentation
from cogrel._support.console import progress
from cogrel.analysis.figures import COLOURS
from cogrel.audits.structure import TaskStructure
from cogrel.probes.drawing import by_design, captioned, seeds_of
from cogrel.probes.probed_run import BaseTrial, Images, ProbedRun, Unsuitable, copy_groups
from cogrel.stimuli.trial import Trial

COUNTS = (0, 1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
"""The paper tests every count up to 1,000. The same pairs are shown at each of these."""
# The share of black that the mean and variance of the published noise imply.
_NOISE_DENSITY = 0.029


class Pair(NamedTuple):
    """A trial that holds two copies, and the order in which one copy's pixels are inverted."""

    images: Images
    image: int
    order: NDArray[np.int64]

    def inverted(self, count: int) -> Images:
        images = self.images.copy()
        pixels = images[self.image].reshape(-1, 3)
        pixels[self.order[:count]] ^= 255
        return images


def noise_pair(trial: Trial, copy: int, rng: Generator) -> Pair:
    """Replace every object by an image of noise, which its copies share."""
    images = trial.images("objects")
    for group in copy_groups(trial.objects):
        images[group] = np.where(rng.random((*images.shape[1:3], 1)) < _NOISE_DENSITY, 0, 255)
    return Pair(images, copy, rng.permutation(images.shape[1] * images.shape[2]))


def scene_pair(base: BaseTrial, copy: int, presentation: Presentation, rng: Generator) -> Pair:
    """Keep the scene, and take the pixels of the copy's bounding box that touch no other object."""
    masks = np.stack([item.mask for item in base.trial._views(presentation)[base.right_image]])
    within = np.zeros_like(masks[copy])
    within[ndimage.find_objects(masks[copy].astype(np.uint8))[0]] = True
    others = ndimage.binary_dilation(np.delete(masks, copy, axis=0).any(axis=0), np.ones((3, 3)))
    return Pair(
        base.trial.images(presentation), base.right_image, rng.permutation(np.flatnonzero(within & ~others))
    )


def _pair(base: BaseTrial, presentation: Presentation, rng: Generator) -> Pair | None:
    """Choose a copy in the scene that the answer is true of, if that holds one."""
    scene = base.trial.scenes[base.right_image]
    if len(group := max(copy_groups(scene), key=len)) < 2:
        return None
    if not presentation.endswith("objects"):
        return scene_pair(base, group[-1], presentation, rng)
    names = [item.name for item in base.trial.objects]
    return noise_pair(base.trial, names.index(scene[group[-1]].name), rng)


def measure(probed: ProbedRun, trials: int = 100) -> xr.Dataset:
    probed.require_drawn()
    answers, presentation = probed.streams[0].answers, probed.network.presentation
    scene, structure = not presentation.endswith("objects"), TaskStructure(probed.streams[0].task)
    if not scene and (structure.other_checks or structure.poses_copies):
        raise Unsuitable(
            f"{probed.run.title}: this model would be shown images of noise, which have no position, "
            "size or angle, and those decide this task. Try `cogrel probe severe`."
        )
    # Every answer has its share of any stretch of trials, so this many suffice if one answer has copies.
    candidates, rng = probed.trials(len(answers) * (trials + len(probed.streams))), np.random.default_rng(0)
    found = ((pair, base.trial.label) for base in candidates if (pair := _pair(base, presentation, rng)))
    if not (chosen := list(islice(found, trials))):
        raise Unsuitable(
            f"{probed.run.title}: no trial holds two copies of an object. Use a task with `same`."
        )
    pairs, labels = [pair for pair, _ in chosen], np.array([label for _, label in chosen])
    counts = [count for count in COUNTS if count <= min(len(pair.order) for pair in pairs)]
    probability = []
    with progress("Inverting pixels", len(counts)) as advance:
        for count in counts:
            scores = probed.respond([pair.inverted(count) for pair in pairs])
            probability.append(scores.probabilities[np.arange(len(pairs)), labels])
            advance(1)

    quantity = f"P({answers[labels[0]]})" if len(set(labels)) == 1 else "P(the untouched trial's answer)"
    stimuli = "one object of a real trial" if scene else "a copy of a noise image"
    means = dict(zip(counts, np.mean(probability, axis=1), strict=True))
    shown = ", ".join(f"{means[n]:.3f} at {n:,}" for n in counts if n in (0, 1, 10, 100, counts[-1]))
    summary = f"With pixels inverted in {stimuli}, the mean {quantity} of {len(pairs)} trials is {shown}."
    if counts[-1] < COUNTS[-1]:
        summary += " The smallest object has no room for the next step."
    return xr.Dataset(
        {"probability": (("inverted", "trial"), np.array(probability))},
        {"inverted": counts, "trial": np.arange(len(pairs))},
        {"quantity": quantity, "stimuli": stimuli, "summary": summary},
    )


def draw(path: Path, runs: Sequence[xr.Dataset]) -> None:
    designs = by_design(runs)
    caption = "Lines are the means of single seeds. Bands hold the middle 90% of their trials."
    with captioned(path, 6, 2.7 * len(designs), caption, runs) as canvas:
        rows = canvas.subplots(len(designs), squeeze=False)[:, 0]
        for axes, (title, seeds) in zip(rows, designs.items(), strict=True):
            for run in seeds:
                counts, values = run["inverted"], run["probability"].to_numpy()
                band = np.quantile(values, [0.05, 0.95], axis=1)
                axes.fill_between(counts, *band, color=COLOURS[0], alpha=0.15, linewidth=0)
                axes.plot(counts, values.mean(axis=1), "o-", color=COLOURS[0], markersize=3, linewidth=1)
            axes.set_xscale("symlog", linthresh=1, linscale=0.4)
            axes.set_xticks([0, 1, 10, 100, 1000], ["0", "1", "10", "100", "1,000"])
            axes.set(xlim=(-0.2, 1200), ylim=(-0.03, 1.03), ylabel=run.attrs["quantity"])
            axes.set_xlabel(f"Pixels inverted in {run.attrs['stimuli']}")
            axes.set_title(f"{title}, {seeds_of(seeds)}", loc="left", fontweight="bold")
