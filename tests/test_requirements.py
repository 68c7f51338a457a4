"""What a plain install asks for, and what cogrel does where it cannot have that."""

import configparser
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from packaging.requirements import Requirement
from safetensors.torch import save_file
from torch.torch_version import TorchVersion

import cogrel
from cogrel.models.weight_files import read_weights


@pytest.fixture(scope="module")
def required():
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[1] / "setup.cfg")
    return {
        each.name: each for each in map(Requirement, setup["options"]["install_requires"].strip().split("\n"))
    }


@pytest.mark.parametrize(
    ("name", "version"),
    [("xarray", "2025.7.1"), ("open_clip_torch", "2.32.0"), ("torch", "2.9.1")],
    ids=["cannot save results", "cannot build a tower", "lets weights run code"],
)
def test_versions_that_are_known_to_fail_are_not_installed(required, name, version):
    assert version not in required[name].specifier


@pytest.mark.parametrize(
    ("system", "machine", "has_wheel"),
    [
        ("linux", "x86_64", True),
        ("darwin", "arm64", True),
        ("win32", "AMD64", True),
        ("linux", "aarch64", False),
        ("darwin", "x86_64", False),
        ("win32", "ARM64", False),
    ],
)
def test_glmm_is_installed_wherever_it_has_a_wheel(required, system, machine, has_wheel):
    assert (
        required["glmm"].marker.evaluate({"sys_platform": system, "platform_machine": machine}) == has_wheel
    )


@pytest.mark.parametrize("sd", [1, 7])
def test_without_glmm_only_a_fit_that_needs_quadrature_has_no_interval_and_says_why(monkeypatch, sd):
    monkeypatch.setitem(sys.modules, "glmm", None)
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(200), 4)
    chose = rng.logistic(size=len(subject)) < rng.normal(1, sd, 200)[subject]
    result = cogrel.stats(
        pd.DataFrame({"subject": subject, "chose": chose}), formula="chose ~ 1 + (1|subject)"
    )
    assert result.tables["fixed"]["low"].isna().all() == (sd == 7)
    assert ("pip install glmm" in " ".join(result.notes)) == (sd == 7)


def test_an_old_torch_opens_no_pickled_weights(tmp_path, monkeypatch):
    torch.save({"gain": torch.ones(1)}, tmp_path / "weights.pt")
    save_file({"gain": torch.ones(1)}, tmp_path / "weights.safetensors")
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.9.1+cu128"))
    with pytest.raises(cogrel.CogrelError, match=r"Upgrade torch to 2\.10"):
        read_weights(tmp_path / "weights.pt")
    assert read_weights(tmp_path / "weights.safetensors")[0]["gain"] == 1
