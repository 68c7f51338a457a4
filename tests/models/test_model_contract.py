"""What every model with a tiny form must do."""

from dataclasses import replace

import pytest
import torch
from model_helpers import CHOICE, PREMACK, SD, TINY, on_planted_slots, tiny, train, trials, usual_task
from safetensors.torch import load, save
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from cogrel._support.errors import CogrelError
from cogrel.models.contract import TaskInfo
from cogrel.models.layers.slot_attention import fixed_slot_noise
from cogrel.models.slots.base import SlotModel

pytestmark = pytest.mark.parametrize("name", TINY)

THREE_ANSWERS = TaskInfo(name="odd-one-out", n_answers=3, n_objects=3, height=90, width=150)
ONE_OBJECT = replace(SD, name="symmetry", n_objects=1)


@pytest.mark.parametrize(
    "task", [*PREMACK.values(), THREE_ANSWERS, ONE_OBJECT, CHOICE], ids=lambda task: task.name
)
def test_runs_on_every_task(name, task):
    if usual_task(name, task) != task:
        with pytest.raises(CogrelError, match=f"cannot do {task.name}"):
            tiny(name, task)
        return
    network = tiny(name, task)
    pixels, labels = trials(network, 3)
    network.start_epoch(0)
    loss, logits = network.loss(pixels, labels)
    assert loss.shape == () and loss.isfinite()
    assert logits.shape == (3, task.n_answers)
    with torch.no_grad(), fixed_slot_noise(network.eval(), 0):
        answers = network(pixels)
        assert answers.isfinite().all()
        torch.testing.assert_close(network.loss(pixels, labels)[1], answers)


def test_trials_in_a_batch_are_independent(name):
    network = tiny(name)
    pixels, labels = trials(network, 4)
    train(name, network, pixels, labels, steps=2)
    with torch.no_grad(), fixed_slot_noise(network.eval(), 0):
        alone = [network.loss(pixels[i : i + 1], labels[i : i + 1]) for i in range(4)]
        loss, logits = network.loss(pixels, labels)
    torch.testing.assert_close(logits, torch.cat([logits for _, logits in alone]), rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(loss, sum(loss for loss, _ in alone) / 4, rtol=1e-3, atol=1e-3)


def test_every_trained_parameter_gets_a_gradient(name):
    network = tiny(name, usual_task(name, PREMACK["rmts"]))
    pixels, labels = trials(network, 4)
    waiting = {key for key, parameter in network.named_parameters() if parameter.requires_grad}
    assert waiting
    # Parts of GAMR are cut off until the first updates have moved its norms.
    for _ in range(4):
        train(name, network, pixels, labels, steps=1)
        waiting -= {key for key, p in network.named_parameters() if p.grad is not None and p.grad.any()}
    assert not waiting


@pytest.mark.parametrize("precision", ["float32", pytest.param("bf16", marks=pytest.mark.slow)])
def test_learns_a_small_set(name, precision):
    network = tiny(name)
    pixels, labels = trials(network, 16)
    if isinstance(network.model, SlotModel):
        network, pixels = on_planted_slots(network, pixels)
    # Random slot attention says less about the image than about its own noise.
    with fixed_slot_noise(network, 0):
        assert train(name, network, pixels, labels, 300, bf16=precision == "bf16", goal=0.85) >= 0.85


def test_a_step_in_bf16_is_finite(name):
    network = tiny(name)
    train(name, network, *trials(network, 4), steps=2, bf16=True)
    assert all(p.isfinite().all() and p.dtype == torch.float32 for p in network.parameters())


def test_a_seed_fixes_the_result_and_a_saved_state_restores_it(name):
    def trained(seed):
        network = tiny(name, seed=seed)
        train(name, network, *trials(network, 4), steps=2)
        return network

    @torch.no_grad()
    def answers(network):
        torch.manual_seed(5)
        return network.eval()(trials(network, 4)[0])

    first, other = trained(0), trained(1)
    assert torch.equal(answers(first), answers(trained(0)))
    assert not torch.equal(answers(first), answers(other))
    other.load_state_dict(load(save({k: v.contiguous() for k, v in first.state_dict().items()})))
    assert torch.equal(answers(first), answers(other))


class OnlyMeta(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        tensors = [x for x in tree_leaves((args, result)) if isinstance(x, torch.Tensor)]
        assert all(x.is_meta or x.ndim == 0 for x in tensors), f"{func} has a tensor on another device"
        return result


def test_a_step_stays_on_its_device_and_never_reads_a_value(name):
    # Meta tensors have no values, so anything that would wait for a GPU raises.
    network = tiny(name).to("meta")
    pixels, labels = (x.to("meta") for x in trials(network, 2))
    network.start_epoch(0)
    with OnlyMeta():
        network.loss(pixels, labels)[0].backward()
        assert network.eval()(pixels).is_meta
