"""Tiny networks and a small set of trials, for the tests of models."""

import numpy as np
import torch

from cogrel.models.catalogue import cards, split_settings
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import find_architecture
from cogrel.models.recipe import Recipe

PREMACK = {
    name: TaskInfo(name=name, n_answers=2, n_objects=n)
    for name, n in {"mts": 3, "sd": 2, "sosd": 4, "rmts": 6}.items()
}
SD = PREMACK["sd"]
CHOICE = TaskInfo(name="choice", n_answers=3, n_objects=5, image_per_choice=True)
TINY = [name for name, card in cards().items() if card.section("tiny", "")]


def usual_task(name, task=SD):
    """Return `task`, unless the model does only multiple choice."""
    return CHOICE if name == "mae" else task


def tiny_settings(name, task):
    card = cards()[name]
    return split_settings(card.settings(task.name, "paper") | card.section("tiny", task.name))


def tiny(name, task=None, seed=0, **changes):
    task = task or usual_task(name)
    options = tiny_settings(name, task)[1] | changes
    if cards()[name].argument:
        name = f"{name}:{options.pop('name')}"
    torch.manual_seed(seed)
    return find_architecture(name).build(task, options).to(memory_format=torch.channels_last)


def trials(network, n):
    """Return pixels and labels: separate black blobs on white, the first two the same when the label is 1."""
    task, rng = network.task, np.random.default_rng(0)
    labels = np.arange(n) % task.n_answers
    cell = min(task.height, task.width) // 3
    ink = np.zeros((n, task.n_objects, task.height, task.width), bool)
    for trial, label in enumerate(labels):
        # Bars on a common base, so that each blob is connected.
        blobs = [np.arange(4)[:, None] < bars for bars in rng.integers(1, 5, (task.n_objects, 4))]
        while task.n_objects > 1 and (blobs[0] == blobs[1]).all() != (label == 1):
            blobs[1] = blobs[0] if label == 1 else np.arange(4)[:, None] < rng.integers(1, 5, 4)
        for index, (blob, place) in enumerate(zip(blobs, rng.permutation(9), strict=False)):
            row, column = (1, 1) if network.presentation == "centred-objects" else divmod(place, 3)
            picture = np.kron(blob, np.ones(((cell - 4) // 4,) * 2, bool))
            y, x = row * cell + 2, column * cell + 2
            ink[trial, index, y : y + len(picture), x : x + len(picture)] = picture
    if network.one_image:
        ink = ink.any(1)
    elif network.presentation in ("scene", "aligned-choices"):
        # Each choice adds a bar in the last corner, and the right one is always the longest.
        ink = ink[:, : -task.n_answers].any(1, keepdims=True).repeat(task.n_answers, 1)
        for trial, choice in np.ndindex(n, task.n_answers):
            ink[trial, choice, -24:, -8 * (1 + (labels[trial] - choice - 1) % task.n_answers) :] = True
    pixels = torch.from_numpy(np.repeat(np.where(ink, 0, 255).astype(np.uint8)[..., None], 3, -1))
    return pixels.movedim(-1, -3), torch.from_numpy(labels)


def on_planted_slots(network, pixels):
    """Return a slot model's trained part, and slots for it: the first two are alike when the label is 1.

    A random frozen encoder would hand it next to nothing of the image.
    """
    slots = torch.randn_like(network.encode(pixels))
    slots[1::2, ..., 1, :] = slots[1::2, ..., 0, :]
    network.preprocess = torch.nn.Identity()
    network.model.encode = lambda slots: slots
    return network, slots


def train(name, network, pixels, labels, steps, *, bf16=False, goal=None):
    """Fit one batch at the tiny form's rate. Returns the last accuracy measured in evaluation mode."""
    rate = Recipe(**tiny_settings(name, network.task)[0]).learning_rate
    optimiser = torch.optim.Adam([p for p in network.parameters() if p.requires_grad], rate, fused=True)
    for step in range(1, steps + 1):
        network.start_epoch(step - 1)
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            loss = network.loss(pixels, labels)[0]
        loss.backward()
        optimiser.step()
        if step % 10 == 0 or step == steps:
            # Several passes, so that a model with slot noise cannot pass by luck.
            with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                answers = torch.stack([network.eval()(pixels).argmax(1) for _ in range(4)])
            accuracy = (answers == labels).float().mean().item()
            if goal is not None and accuracy >= goal:
                break
    return accuracy
