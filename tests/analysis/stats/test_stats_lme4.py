"""Agreement with the lme4 and lmerTest fits that are stored beside their (simulated) data."""

import json
from pathlib import Path

import pytest

from cogrel.analysis.stats import stats

FOLDER = Path(__file__).parent / "lme4"
FITS = {
    f"{path.stem}-{name}": (path.with_suffix(".csv"), fit)
    for path in sorted(FOLDER.glob("*.json"))
    for name, fit in json.loads(path.read_text())["fits"].items()
}


@pytest.mark.parametrize("name", FITS)
def test_agrees_with_lme4(name):
    path, expected = FITS[name]
    result = stats(
        path,
        formula=expected["formula"],
        reml=expected["method"].startswith("REML"),
        distribution="poisson" if expected.get("family") == "poisson" else None,
        against=expected.get("against"),
        reference=expected.get("reference"),
    )
    found = json.loads(result.render("json"))
    assert found["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=0.001)
    assert [row["term"] for row in found["fixed"]] == list(expected["fixed"])
    for row, wanted in zip(found["fixed"], expected["fixed"].values(), strict=True):
        assert row["estimate"] == pytest.approx(wanted["estimate"], abs=0.0001)
        assert row["se"] == pytest.approx(wanted["se"], rel=0.005)
        assert row["df"] == (pytest.approx(wanted["df"], rel=0.001) if "df" in wanted else None)
        assert row["p"] == pytest.approx(wanted["p"], abs=0.001)
    components = {(row["group"], row["term"]): row for row in found["random"]}
    assert len(components) == len(expected["random"])
    for wanted in expected["random"]:
        term = " with ".join(wanted[key] for key in ("term", "term2") if key in wanted)
        measure = "correlation" if "term2" in wanted else "sd"
        assert components[wanted["group"], term][measure] == pytest.approx(wanted[measure], abs=0.001)
    assert any("Singular" in note for note in result.notes) == expected["singular"]
    assert ("singular" in result.methods) == expected["singular"]
    assert ("SciPy" if expected["random"] else "statsmodels") in result.methods
    for key, wanted in expected.get("comparison", {}).items():
        assert found["comparison"][key] == pytest.approx(wanted, abs=0.001)
    if "dispersion" in expected:
        assert found["fits"][0]["dispersion"] == pytest.approx(expected["dispersion"], rel=0.001)


@pytest.mark.parametrize(
    ("rest", "estimate", "se"),
    [("(block|subject)", 0.5195, 0.3385), ("block + (block||subject)", 0.5082, 0.3350)],
)
def test_is_near_glmer_at_its_default_tolerance(rest, estimate, se):
    row = stats(FOLDER / "slopes.csv", formula=f"correct ~ side + {rest}").tables["fixed"].iloc[1]
    assert row["estimate"] == pytest.approx(estimate, rel=0.01)
    assert row["se"] == pytest.approx(se, rel=0.03)


def test_closed_form_on_the_reference_grid():
    pair = stats(FOLDER / "grid_counts.csv").tables["pairs"].iloc[0]
    assert (pair["a"], pair["b"]) == ("m1", "m2")
    assert (pair["difference"], pair["se"]) == pytest.approx((-0.253830, 0.067173), abs=1e-6)
    assert pair["df"] == pytest.approx(5.769, abs=0.001)
