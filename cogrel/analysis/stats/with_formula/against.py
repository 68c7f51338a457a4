"""Comparing two models of the same rows, by a likelihood-ratio test and by AIC."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats.design import DesignMatrices, build_design, spans
from cogrel.analysis.stats.diagnostics import singular_groups
from cogrel.analysis.stats.fitting.model import FittedModel, fit_model
from cogrel.analysis.stats.fitting.quadrature import QUADRATURE
from cogrel.analysis.stats.formula import Formula
from cogrel.analysis.stats.formula.variables import Variables
from cogrel.analysis.stats.output import Row

_NO_TEST = dict.fromkeys(("chi2", "df", "p"), math.nan)
_PROBES = 4


@dataclass(frozen=True)
class _Rival:
    text: str
    design: DesignMatrices
    model: FittedModel

    @property
    def method(self) -> str:
        return self.model.fit.method if self.model.fit else ""


def on_shared_rows(first: Variables, second: Variables, notes: list[str]) -> tuple[Variables, Variables]:
    """Keep the rows that both formulas can use, and refuse formulas of different responses."""
    rows = first.response.index.intersection(second.response.index, sort=False)
    if rows.empty:
        raise CogrelError("No row has every value that the two formulas need. Check their columns.")
    if lost := len(first.response) - len(rows):
        notes.append(
            f"Dropped {lost} more rows that lack a value needed by --against, so that both models are fitted "
            f"to the same {len(rows)}."
        )
    first, second = first.at(rows), second.at(rows)
    same = first.distribution == second.distribution and np.allclose(first.response, second.response, atol=0)
    if not same or (first.trials is not None and not first.trials.equals(second.trials)):
        raise CogrelError(
            "--formula and --against have different responses, so neither their likelihoods nor their AICs "
            "can be compared. Write the same thing before each ~."
        )
    return first, second


def compare(
    formulas: Sequence[Formula], data: Sequence[Variables], first: FittedModel, notes: list[str]
) -> list[Row]:
    """Return a row for each model, with the test beside the larger. `first` is the fit that is reported."""
    rivals: list[_Rival] = []
    for formula, values in zip(formulas, data, strict=True):
        design = build_design(formula, values)[0]
        reusable = not rivals and not (first.fit and first.fit.method == "REML")
        try:
            rivals.append(_Rival(formula.text, design, first if reusable else fit_model(design, reml=False)))
        except CogrelError as error:
            raise CogrelError(f"{formula.text} cannot be compared. {error}") from None
    if any(rival.method == QUADRATURE for rival in rivals):
        rivals = [_by_quadrature(rival) for rival in rivals]
    rows = [{"formula": rival.text, **_criteria(rival), **_NO_TEST} for rival in rivals]
    if failed := [row["formula"] for row in rows if math.isnan(row["log_likelihood"])]:
        notes.append(
            f"No comparison: the likelihood of {' and of '.join(failed)} could not be maximised reliably. "
            "Fit it as --formula to see why."
        )
        return rows
    if len({rival.method for rival in rivals if rival.design.blocks}) > 1:
        notes.append(
            "No comparison: one model needs adaptive quadrature, which the other's random effects do not "
            "allow. Give both the same random intercept."
        )
        return [row | {"aic": math.nan} for row in rows]
    small, large = sorted((0, 1), key=lambda position: rows[position]["parameters"])
    chi2 = 2 * (rows[large]["log_likelihood"] - rows[small]["log_likelihood"])
    df = rows[large]["parameters"] - rows[small]["parameters"]
    if obstacle := _obstacle(rivals[small].design, rivals[large].design, chi2, df):
        notes.append(f"No likelihood-ratio test: {obstacle}")
    else:
        rows[large] |= {"chi2": max(chi2, 0.0), "df": df, "p": float(chdtrc(df, max(chi2, 0)))}
        notes += _cautions(rivals[small], rivals[large])
    return rows


def summary(rows: Sequence[Row], against: Formula, *, fits: int) -> Row:
    """Return the JSON object. With several fits there is no one test, and `models` has each."""
    one = pd.DataFrame(rows if fits == 1 else [], index=[0, 1], columns=[*_NO_TEST, "aic"], dtype=float)
    test: Row = one[list(_NO_TEST)].max().to_dict()
    if test["df"] > 0:
        test["df"] = int(test["df"])
    criteria = {"aic": one["aic"][0], "aic_against": one["aic"][1]}
    return test | {"against": against.text} | criteria | {"models": list(rows)}


def _by_quadrature(rival: _Rival) -> _Rival:
    """Likelihoods that are approximated differently cannot be subtracted."""
    if rival.method == QUADRATURE or not rival.design.blocks:
        return rival
    return _Rival(rival.text, rival.design, fit_model(rival.design, reml=False, quadrature=True))


def _criteria(rival: _Rival) -> Row:
    """Count parameters as lme4 does: a variance of zero or an infinite coefficient is still one."""
    fit, parameters = rival.model.fit, len(rival.model.independent) + rival.design.variance_parameters
    log_likelihood = fit.log_likelihood if fit and not fit.failure else math.nan
    if rival.model.separated.all():
        log_likelihood = 0.0
    aic = 2 * (parameters - log_likelihood)
    return {"method": rival.method, "parameters": parameters, "log_likelihood": log_likelihood, "aic": aic}


def _obstacle(small: DesignMatrices, large: DesignMatrices, chi2: float, df: int) -> str:
    if not _contains(large, small):
        return (
            "neither model is a special case of the other. Compare their AICs, of which the lower is better."
        )
    if df == 0 or _contains(small, large):
        return "the two formulas describe the same model. Add a term to one of them."
    if chi2 < -0.01:
        return "the larger model fits worse, so its search stopped short. Simplify its random effects."
    return ""


def _contains(large: DesignMatrices, small: DesignMatrices) -> bool:
    """Judge by the columns and not by their names: age is a special case of factor(age)."""
    shift = np.zeros(len(small.y)) + small.offset - large.offset
    return spans(large.x, np.column_stack([small.x, shift])) and spans(_patterns(large), _patterns(small))


def _patterns(design: DesignMatrices) -> np.ndarray:
    """Return a column for each variance parameter, which stands for what it adds to the rows' covariances.

    Each matrix of covariances would be too large to hold, so it is applied to a few fixed random vectors.
    """
    probes = np.random.default_rng(0).normal(size=(_PROBES, len(design.y)))
    patterns = [probes * (design.distribution == "gaussian")]
    for block in design.blocks:
        z = block.matrix.T
        sums = [np.array([np.bincount(block.codes, row)[block.codes] for row in probes * one]) for one in z]
        patterns += [z[i] * sums[j] + z[j] * sums[i] for i in range(block.width) for j in range(i + 1)]
    return np.column_stack([pattern.ravel() for pattern in patterns])


def _cautions(small: _Rival, large: _Rival) -> list[str]:
    notes = []
    if _variances(large.design) != _variances(small.design):
        notes.append(
            "The comparison tests a variance, which cannot be below zero. Its p value is therefore too "
            "large: about twice too large when one variance is tested."
        )
    for rival in (small, large):
        if rival.model.separated.any():
            notes.append(
                f"{rival.text} predicts some rows perfectly. The likelihood-ratio test still applies, but "
                "its p value is only approximate."
            )
        if rival.model.fit and singular_groups(rival.design, rival.model.fit):
            notes.append(
                f"In the comparison, {rival.text} is singular. All its parameters are counted, as in lme4."
            )
    return notes


def _variances(design: DesignMatrices) -> int:
    return sum(block.width for block in design.blocks)
