"""A formula's tests against chance: of the model's means, and of the subjects' own."""

import numpy as np
import pandas as pd
from scipy.special import logit

from cogrel._support.columns import find_column
from cogrel._support.errors import CogrelError
from cogrel.analysis.stats import own_means
from cogrel.analysis.stats.dependence import replicate_column
from cogrel.analysis.stats.design import INTERCEPT, Coding, DesignMatrices
from cogrel.analysis.stats.fitting.model import FittedModel
from cogrel.analysis.stats.formula import Expression, Formula
from cogrel.analysis.stats.formula.variables import Variables
from cogrel.analysis.stats.inference import Estimate
from cogrel.analysis.stats.output import Row
from cogrel.analysis.stats.with_formula.marginal import Cell, cell_labels, listed_cells


def on_model_scale(
    table: pd.DataFrame, formula: Formula, data: Variables, chance: float, notes: list[str]
) -> float:
    """Return what the model predicts at chance, or explain why a chance level does not apply."""
    response = formula.response
    if data.distribution == "poisson":
        raise CogrelError(
            "A Poisson count has no chance level. For a number correct, write cbind(correct, n - correct) "
            "and leave out --distribution."
        )
    if formula.offsets:
        raise CogrelError("offset() moves the level that is tested, as --chance does. Use only one of them.")
    if "-" in response.kinds:
        notes.append(f"{chance:.3g} was taken as the chance level of {response} itself, not of its column.")
    if data.distribution == "binomial" or _is_log_odds(table, response):
        return float(logit(chance))
    # A root or a power of a proportion is also from 0 to 1, but its chance level is another.
    plain = not {"^", "sqrt", "asin", "log", "log2", "log10", "log1p", "exp", "scale"} & response.kinds
    if not plain or not data.response.between(0, 1).all():
        raise CogrelError(
            f"--chance needs a response that is a proportion, and '{response}' is not. Use a 0/1 column, "
            "cbind(correct, n - correct) for a number correct, or I(score/100) for a percentage."
        )
    return chance


def model_tests(model: FittedModel, coding: Coding, level: float) -> list[Row]:
    """Test the marginal means, and the intercept where it is another value, against `level`."""
    estimates = [(cell_labels(cell), model.estimate(coding.marginal(cell))) for cell in _cells(coding)]
    if coding.effects.intercept and coding.effects.terms:
        estimates.append(({"factor": INTERCEPT, "level": ""}, model.coefficient(0)))
    rows = []
    for labels, estimate in estimates:
        excess = Estimate(estimate.value - level, estimate.se, estimate.df)
        test = {"z" if np.isinf(excess.df) else "t": excess.value / excess.se, "p": excess.p}
        rows.append(
            labels | {"estimate": estimate.value, "chance": level} | excess.columns("difference") | test
        )
    return rows


def observed_tests(
    table: pd.DataFrame,
    formula: Formula,
    data: Variables,
    design: DesignMatrices,
    coding: Coding,
    chance: float,
    notes: list[str],
) -> list[Row]:
    """Test the subjects' own means in the same cells."""
    counted = design.trials is not None
    scale: own_means.Scale = "trials" if counted else "proportions"
    if not counted and _is_log_odds(table, formula.response):
        scale, chance = "log-odds", float(logit(chance))
    scores = pd.DataFrame({"total": design.y, "count": design.trials if counted else 1.0})
    rows = []
    for name, ids in _units(table, formula, data, notes).items():
        for cell in _cells(coding):
            own = scores.assign(unit=ids)
            for variable, level in cell.items():
                own = own[coding.values[variable][own.index] == coding.levels[variable].index(level)]
            if len(own):
                test = own_means.against_chance(own, chance, scale, notes)
                rows.append(cell_labels(cell) | {"over": name} | test)
    return rows


def _is_log_odds(table: pd.DataFrame, response: Expression) -> bool:
    if response.kind == "column":
        return find_column(table, response.column) == find_column(table, "elogit")
    return response.bare.kind == "qlogis"


def _cells(coding: Coding) -> list[Cell]:
    return [{}, *filter(None, listed_cells(coding, []))]


def _units(table: pd.DataFrame, formula: Formula, data: Variables, notes: list[str]) -> dict[str, np.ndarray]:
    """Find the subjects: in a column named for them, or else as each outermost grouping of the formula."""
    groupings = {
        term.group: np.asarray(pd.MultiIndex.from_arrays([data.groups[n] for n in term.group]).factorize()[0])
        for term in formula.random
    }
    if found := replicate_column(table):
        name, labels = found
        column = find_column(table, name)
        # (1|site:subject) says that a subject's id means something only within a site.
        own = [group for group in groupings if column in (find_column(table, n) for n in group)]
        if name != "run" and own and len(group := min(own, key=len)) > 1:
            return {":".join(group): groupings[group]}
        return {name: labels.to_numpy()}
    outermost = {
        ":".join(group): ids
        for group, ids in groupings.items()
        if len(group) == 1 and ids.max() + 1 < len(ids)
    } or {":".join(group): ids for group, ids in groupings.items()}
    if not outermost:
        notes.append("No column names the subjects, so the test of observed means takes rows as independent.")
    return outermost or {"row": np.arange(len(table))}
