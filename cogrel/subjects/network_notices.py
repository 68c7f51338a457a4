"""Notices for a trained network's low scores that may have another cause than what it learned."""

import pandas as pd
from torch.nn.modules.batchnorm import _BatchNorm

from cogrel.models.layers.ink import InkEncoder
from cogrel.models.network import Network
from cogrel.protocols.conditions import Condition
from cogrel.results.learning import CURVE
from cogrel.subjects.interface import Assignment
from cogrel.subjects.network_subject import NetworkSubject

_WHITE = (255, 255, 255)
_WIDE_GAP = 0.05


def blindness(subject: NetworkSubject, network: Network, condition: Condition) -> list[str]:
    """Say what the network cannot see in these trials."""
    if not condition.stream:
        return []
    name, task, notices = subject.architecture.name, condition.stream.task.spec, []
    if network.preprocess.steps.grey and condition.stream.needs_colour:
        fix = " Set model.grey=false." if "grey" in subject.architecture.options else ""
        notices.append(f"{name} sees only grey, and these trials have relations of colour.{fix}")
    seeks_ink = any(isinstance(layer, InkEncoder) for layer in network.modules())
    if seeks_ink and (task.camera or task.background != _WHITE):
        notices.append(f"{name} looks for dark objects on white, and takes this background for part of them.")
    elif subject.options.get("true_masks") and task.camera:
        notices.append(f"With model.true_masks, {name} takes the floor's shading for part of an object.")
    return notices


def batch_dependence(subject: NetworkSubject, network: Network, assignment: Assignment) -> list[str]:
    """Batch norm trains on each family's own statistics, but is tested with their average."""
    norms = [layer for layer in network.modules() if isinstance(layer, _BatchNorm)]
    trains_norms = any(weight.requires_grad for layer in norms for weight in layer.parameters())
    take_turns = len(assignment.protocol.stages[-1].families) > 1 and not subject.recipe.mix_families
    curve = assignment.folder / CURVE
    if not (trains_norms and take_turns and curve.is_file()):
        return []
    last = pd.read_csv(curve).iloc[-1]
    if last["train_accuracy"] - last["validation_accuracy"] < _WIDE_GAP:
        return []
    return [
        f"{subject.architecture.name} did better in training than in validation. Its batch normalisation "
        "may depend on meeting one family at a time. Compare a run with mix_families=true."
    ]
