"""Integrated gradients (Sundararajan, Taly & Yan, 2017), and how much of them falls on the objects."""

from typing import Any, NamedTuple

import numpy as np
import torch
import xarray as xr
from captum.attr import IntegratedGradients
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from cogrel._support.console import progress
from cogrel.models.layers.slot_attention import fixed_slot_noise
from cogrel.models.network import Network
from cogrel.probes.probed_run import BaseTrial, ProbedRun, Unsuitable

TOLERANCE = 0.05
"""The largest convergence error that counts as converged, as a share of the output difference."""
SURROUND = 2
"""Pixels round an object's ink that count as the object: an edge has two sides, and resizing blurs it."""
_STEPS = (50, 200)
"""Gauss-Legendre points on the path. The second number is tried if the first does not converge."""
_POINTS_A_PASS = 10
_PIXELS = ("trial", "image", "y", "x")


class Integral(NamedTuple):
    """The attribution of one trial's response, with the shape of the model's input."""

    values: Tensor
    response: int
    output_difference: float
    convergence_error: float
    steps: int

    @property
    def converged(self) -> bool:
        return abs(self.convergence_error) < TOLERANCE * abs(self.output_difference)


def integrate(model: nn.Module, inputs: Tensor, baseline: Tensor) -> Integral:
    """Attribute the lead of the chosen answer's logit over the mean of the others, for a batch of one.

    Puebla & Bowers (2024) attribute the chosen logit alone. But adding a constant to all logits changes no
    response, and OCRAbs holds its first at zero. The inputs are preprocessed already.

    More steps do not bring convergence where the output jumps or gradients are cut: object-files rescales its
    ink, ESBN normalises any difference to full size, OCRA routes without gradients, and RViT can change the
    step at which it answers.
    """
    answer = model.answer if isinstance(model, Network) else model
    # cuDNN's recurrent layers have no backward pass in evaluation mode.
    with fixed_slot_noise(model, 0), torch.backends.cudnn.flags(enabled=False):
        with torch.no_grad():
            logits, at_baseline = answer(inputs)[0], answer(baseline)[0]
        response = int(logits.argmax())
        weights = torch.full_like(logits, -1 / (len(logits) - 1))
        weights[response] = 1
        difference = float((logits - at_baseline) @ weights)
        method = IntegratedGradients(lambda points: answer(points) @ weights)
        for steps in _STEPS:
            values = method.attribute(inputs, baseline, n_steps=steps, internal_batch_size=_POINTS_A_PASS)
            error = float(values.detach().sum()) - difference
            if (integral := Integral(values.detach(), response, difference, error, steps)).converged:
                break
    return integral


def measure(probed: ProbedRun, trials: int | None = None, baseline: str = "blank") -> xr.Dataset:
    bases, rows = probed.trials(trials or max(8, len(probed.streams))), []
    with progress("Integrating gradients", len(bases)) as advance:
        for base in bases:
            rows.append(_one_trial(probed, base, baseline))
            advance(1)
    data = xr.concat(rows, "trial", data_vars="all")
    numbered = {name: np.arange(size) for name, size in data.sizes.items() if name != "object"}
    data = data.assign_coords(numbered)
    data["concentration"] = data["share"] / data["area"]
    return data.assign_attrs(baseline=baseline, tolerance=TOLERANCE, summary=_finding(data, baseline))


def _one_trial(probed: ProbedRun, base: BaseTrial, baseline: str) -> xr.Dataset:
    (stream, trial), network = base, probed.network
    images, size = trial.images(network.presentation), (stream.canvas.height, stream.canvas.width)

    def model_input(pixels: NDArray[np.uint8]) -> Tensor:
        tensor = torch.from_numpy(pixels).to(probed.device).movedim(-1, -3)
        return network.preprocess(tensor if network.one_image else tensor[None]).contiguous()

    # The path runs after preprocessing, since standardising each image would undo a path through pixels.
    inputs = model_input(images)
    start = model_input(np.full_like(images, stream.canvas.background if baseline == "blank" else 0))
    if baseline == "zero":
        start = torch.zeros_like(inputs)
    try:
        integral = integrate(network, inputs, start)
    except RuntimeError as error:
        if "require grad" not in str(error) and "not have been used in the graph" not in str(error):
            raise
        raise Unsuitable(
            f"{probed.run.title}: no gradient reaches its input. "
            "In a model of your own, remove `detach` or `no_grad` from its forward."
        ) from None

    def on_canvas(values: Tensor) -> NDArray[np.float32]:
        return _resized(values.sum(-3).reshape(len(images), *values.shape[-2:]), size)

    names = [place.name for place in stream.layout.places]
    ink = np.zeros((len(names), len(images), *size), bool)
    for image, view in enumerate(trial._views(network.presentation)):
        for item in view:
            ink[names.index(item.name), image] = item.mask
    regions = ndimage.binary_dilation(ink, np.ones((1, 1, 2 * SURROUND + 1, 2 * SURROUND + 1)))
    on_objects, magnitude = regions.any(axis=0), on_canvas(integral.values.abs())
    variables: dict[str, Any] = {
        "id": trial.id,
        "family": stream.family.name,
        "answer": trial.answer,
        "response": stream.answers[integral.response],
        "pixels": ((*_PIXELS[1:], "channel"), images),
        "attribution": (_PIXELS[1:], on_canvas(integral.values)),
        "magnitude": (_PIXELS[1:], magnitude),
        "share": _share(magnitude, on_objects),
        "area": on_objects.mean(),
        "indifferent_share": _share(on_canvas((inputs - start).abs()), on_objects),
        "object_share": ("object", [_share(magnitude, region) for region in regions]),
    }
    for name in ("output_difference", "convergence_error", "steps", "converged"):
        variables[name] = getattr(integral, name)
    if network.judges_each_choice:
        variables["chosen_image"], inputs = integral.response, inputs[:, integral.response]
    variables |= _own_views(network.model, inputs, size)
    return xr.Dataset(variables, {"object": np.array(names, object)})


def _resized(maps: Tensor, size: tuple[int, int]) -> NDArray[np.float32]:
    """Give each canvas pixel its part of each input pixel that it overlaps, so that sums are kept."""

    def overlaps(after: int, before: int) -> NDArray[np.float64]:
        edges = np.linspace(0, before, after + 1)[:, None]
        return np.diff(np.clip(edges - np.arange(before), 0, 1), axis=0)

    values = maps.cpu().numpy()
    return (overlaps(size[0], values.shape[1]) @ values @ overlaps(size[1], values.shape[2]).T).astype("f4")


def _share(magnitude: NDArray[np.float32], region: NDArray[np.bool_]) -> float:
    total = float(magnitude.sum(dtype=float))
    return float(magnitude[region].sum(dtype=float)) / total if total > 0 else np.nan


@torch.no_grad()
def _own_views(model: Any, inputs: Tensor, size: tuple[int, int]) -> dict[str, Any]:
    """Return what a model itself says about where it looks."""
    views: dict[str, Any] = {}
    with fixed_slot_noise(model, 0):
        if hasattr(model, "slot_masks"):
            masks = functional.interpolate(model.slot_masks(inputs).float(), size, mode="bilinear")
            views["slot_mask"] = (("slot", "y", "x"), masks[0].cpu().numpy())
        if hasattr(model, "glimpses"):
            centres, extents = model.glimpses(inputs)
            views["glimpse_centre"] = (("glimpse", "xy"), centres[0].cpu().numpy())
            views["glimpse_extent"] = (("glimpse", "xy"), extents[0].cpu().numpy())
    return views


def relative_error(data: xr.Dataset) -> xr.DataArray:
    """Return the convergence error as a share of the output difference, or NaN where there is none."""
    difference = abs(data["output_difference"])
    return abs(data["convergence_error"]) / difference.where(difference > 0)


def _finding(data: xr.Dataset, baseline: str) -> str:
    good, errors = data.isel(trial=data["converged"].to_numpy()), relative_error(data).dropna("trial")
    n_good, n = good.sizes["trial"], data.sizes["trial"]
    text = (
        f"From the {baseline} baseline, attributions sum to within {TOLERANCE:.0%} of the output difference "
        f"in {n_good} of {n} trials"
    )
    if errors.size:
        text += f" (median error {float(errors.median()):.1%}, largest {float(errors.max()):.1%})"
    text += "."
    if not n_good:
        return f"{text} These maps do not account for the model's responses, so no share is reported."
    share, area, indifferent = (float(good[name].mean()) for name in ("share", "area", "indifferent_share"))
    text += (
        f" In those, {share:.1%} of absolute attribution is on the objects, which cover {area:.1%} of the "
        f"canvas: {share / area:.1f} times their share by area."
    )
    if indifferent > 0.99:
        text += (
            " That says nothing about the model, since only the objects differ from this baseline. "
            "To see whether it weighs the background, use the black baseline."
        )
    else:
        text += f" A model that weighed every pixel alike would put {indifferent:.1%} there."
    if good.sizes["object"] <= 8:
        shares = good["object_share"].mean("trial").to_series()
        text += f" By object: {', '.join(f'{name} {value:.0%}' for name, value in shares.items())}."
    return text
