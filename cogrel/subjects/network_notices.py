"""Notices for a trained network's low scores that may have another cause than what it learned."""

import numpy as np
import torch
from torch.nn.modules.batchnorm import _BatchNorm

from cogrel._support.files import slug
from cogrel.models.layers.ink import InkEncoder
from cogrel.models.network import Network
from cogrel.models.slots.true_masks import border_colour
from cogrel.protocols.conditions import Condition
from cogrel.results.learning import CURVE, read_stages
from cogrel.stimuli.storage.packed import PackedTrials
from cogrel.subjects.interface import Assignment
from cogrel.subjects.network_subject import NetworkSubject

_WHITE = 255
_TRIALS_INSPECTED = 16
_WIDE_GAP = 0.05


def blindness(
    subject: NetworkSubject, network: Network, condition: Condition, trials: PackedTrials
) -> list[str]:
    """Say what the network cannot see in these trials."""
    name, stream, notices = subject.architecture.name, condition.stream, []
    if stream and network.preprocess.steps.grey and stream.needs_colour:
        fix = " Set model.grey=false." if "grey" in subject.architecture.options else ""
        notices.append(f"{name} sees only grey, and these trials have relations of colour.{fix}")
    if any(isinstance(layer, InkEncoder) for layer in network.modules()) and not _on_white(trials):
        notices.append(f"{name} looks for dark objects on white, and takes this background for part of them.")
    elif stream and stream.task.spec.camera and subject.options.get("true_masks"):
        notices.append(f"With model.true_masks, {name} takes the floor's shading for part of an object.")
    return notices


def _on_white(trials: PackedTrials) -> bool:
    """Judge by the pixels, since a folder of images does not state its background."""
    spread = np.linspace(0, len(trials) - 1, _TRIALS_INSPECTED, dtype=np.int64)
    images = torch.from_numpy(trials.images(spread)).flatten(0, 1).movedim(-1, 1)
    return bool((border_colour(images) == _WHITE).all())


def batch_dependence(
    subject: NetworkSubject, network: Network, assignment: Assignment, condition: Condition
) -> list[str]:
    """Batch norm trains on each family's own statistics, but is tested with their average."""
    norms = [layer for layer in network.modules() if isinstance(layer, _BatchNorm)]
    trains_norms = any(weight.requires_grad for layer in norms for weight in layer.parameters())
    stages = assignment.protocol.stages
    stage = {each.name: each for each in stages}[condition.stage] if condition.stage else stages[-1]
    take_turns = len(stage.families) > 1 and not subject.recipe.mix_families
    if not (trains_norms and take_turns and (assignment.folder / CURVE).is_file()):
        return []
    curves = read_stages(assignment.folder)
    last = (curves[slug(stage.name)] if stage.name else [*curves.values()][-1])[-1]
    if float(last["train_accuracy"]) - float(last["validation_accuracy"]) < _WIDE_GAP:
        return []
    return [
        f"{subject.architecture.name} did better in training than in validation. Its batch normalisation "
        "may depend on meeting one family at a time. Compare a run with mix_families=true."
    ]
