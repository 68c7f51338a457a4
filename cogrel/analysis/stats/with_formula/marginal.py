"""Marginal means of a model's factors, and the contrasts between them."""

from collections.abc import Iterator
from itertools import combinations, product
from math import prod

import numpy as np
from scipy.special import expit

from cogrel.analysis.stats.design import Coding
from cogrel.analysis.stats.fitting.model import FittedModel
from cogrel.analysis.stats.formula import Expression, Term
from cogrel.analysis.stats.inference import holm
from cogrel.analysis.stats.output import Row

Cell = dict[Expression, str]
_INVERSE_LINKS = {"binomial": ("probability", expit), "poisson": ("rate", np.exp)}
_MAX_CELLS = 100
_MAX_COMPARED = 30


def marginal_means(model: FittedModel, coding: Coding, distribution: str, notes: list[str]) -> list[Row]:
    """Return a mean for each listed cell, and also as a probability or rate if the model is of one."""
    rows = []
    for cell in listed_cells(coding, notes):
        columns = model.estimate(coding.marginal(cell)).columns("estimate")
        if distribution in _INVERSE_LINKS:
            name, inverse = _INVERSE_LINKS[distribution]
            names = {name: "estimate", f"{name}_low": "low", f"{name}_high": "high"}
            with np.errstate(over="ignore"):
                columns |= {name: float(inverse(columns[linear])) for name, linear in names.items()}
        rows.append(cell_labels(cell) | columns)
    return rows


def listed_cells(coding: Coding, notes: list[str]) -> Iterator[Cell]:
    """Yield each level of each factor, and each cell of each interaction between factors."""
    for term in _factor_terms(coding):
        if _cell_count(coding, term) > _MAX_CELLS:
            notes.append(f"'{_name(term)}' has over {_MAX_CELLS} levels, so its means are not listed.")
        else:
            yield from (dict(zip(term, levels, strict=True)) for levels in _cells(coding, term))


def cell_labels(cell: Cell) -> Row:
    return {"factor": _name(tuple(cell)) or "(all)", "level": ", ".join(cell.values())}


def contrasts(model: FittedModel, coding: Coding, notes: list[str]) -> list[Row]:
    """Compare each factor's levels in pairs: overall, and within each level of what it interacts with."""
    rows: list[Row] = []
    for term in _factor_terms(coding):
        for factor in term:
            if len(coding.levels[factor]) > _MAX_COMPARED or _cell_count(coding, term) > _MAX_CELLS:
                notes.append(f"'{_name(term)}' has too many levels for every pair to be compared.")
                continue
            others = tuple(variable for variable in term if variable != factor)
            family: list[Row] = []
            for cell in _cells(coding, others):
                within = dict(zip(others, cell, strict=True))
                means = {level: coding.marginal(within | {factor: level}) for level in coding.levels[factor]}
                for a, b in combinations(means, 2):
                    estimate = model.estimate(means[a] - means[b])
                    family.append(
                        {
                            "factor": str(factor),
                            "within": ", ".join(f"{name} = {level}" for name, level in within.items()),
                            "a": a,
                            "b": b,
                            **estimate.columns("difference"),
                            "p": estimate.p,
                        }
                    )
            corrected = holm([row["p"] for row in family])
            rows += [row | {"p_holm": p} for row, p in zip(family, corrected, strict=True)]
    return rows


def _factor_terms(coding: Coding) -> list[Term]:
    terms = [tuple(v for v in term if v in coding.levels) for term in coding.effects.terms]
    return list(dict.fromkeys([*((factor,) for factor in coding.levels), *filter(None, terms)])) or [()]


def _cells(coding: Coding, term: Term) -> Iterator[tuple[str, ...]]:
    return product(*(coding.levels[variable] for variable in term))


def _cell_count(coding: Coding, term: Term) -> int:
    return prod(len(coding.levels[variable]) for variable in term)


def _name(term: Term) -> str:
    return ":".join(map(str, term))
