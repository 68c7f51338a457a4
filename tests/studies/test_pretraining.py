from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from cogrel.analysis.segmentation import foreground_ari

SHAPE = "--set model.resolution=16 --set model.width=8 --set model.encoder_depth=1"
SIZES = "--train-size 8 --test-size 2 --set validation_size=2"
PRETRAIN = f"pretrain --task sd --task mts {SIZES} {SHAPE} --set model.decoder_depth=1"


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=30))
def test_the_rand_index_equals_a_count_of_pairs(pixels):
    truth, found = np.array(pixels).T
    upper = np.triu_indices(len(pixels), 1)
    a, b = (truth[:, None] == truth)[upper], (found[:, None] == found)[upper]
    both, neither, first, second = (a & b).sum(), (~a & ~b).sum(), (a & ~b).sum(), (~a & b).sum()
    spread = (both + first) * (first + neither) + (both + second) * (second + neither)
    expected = 2 * (both * neither - first * second) / spread if spread else 1
    true_masks, slot_masks = (np.eye(labels.max() + 1)[labels].T[:, None] for labels in (truth, found))
    assert foreground_ari(true_masks.astype(bool), slot_masks) == pytest.approx(expected)


def test_the_background_does_not_count():
    truth = np.array([[[1, 1, 0, 0, 0, 0]], [[0, 0, 0, 0, 1, 1]]], bool)
    assert foreground_ari(truth, np.eye(3)[[2, 2, 0, 1, 1, 1]].T[:, None]) == 1
    assert foreground_ari(truth, np.eye(3)[[2, 2, 0, 0, 2, 2]].T[:, None]) == 0


@pytest.mark.slow
def test_pretraining_resumes_imports_and_feeds_ocrabs(shell, epochs_trained):
    shell(f"{PRETRAIN} --epochs 2 --out whole")
    shell(f"{PRETRAIN} --epochs 1 --out parts")
    printed = shell(f"{PRETRAIN} --epochs 2 --out parts").stdout
    assert epochs_trained == [1, 2, 1, 2]
    slots = load_file("parts/slots.safetensors")
    torch.testing.assert_close(slots, load_file("whole/slots.safetensors"), rtol=0, atol=0)
    assert "foreground_ari" in printed and Path("parts/masks.png").exists()
    assert pd.read_csv("parts/curve.csv")["train_loss"].is_monotonic_decreasing
    assert "would be lost" in shell(f"{PRETRAIN} --seed 1 --out parts", 2).stderr

    shell("pretrain --task sd --task mts --test-size 2 --import parts/slots.safetensors --out imported")
    assert pd.read_csv("imported/segmentation.csv").equals(pd.read_csv("parts/segmentation.csv"))

    shell(
        f"evaluate --model ocrabs --task sd --test-family lines {SIZES} {SHAPE} --epochs 1 "
        "--set model.depth=1 --set model.weights=parts/slots.safetensors --out out"
    )
    trained = load_file(next(Path("out").glob("runs/*/weights.safetensors")))
    assert torch.equal(trained["encoder.convs.0.weight"], slots["encoder.convs.0.weight"])
