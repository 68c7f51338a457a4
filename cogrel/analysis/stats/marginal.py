"""Marginal means of a model's factors, and the contrasts between them."""

from collections.abc import Iterator
from itertools import combinations, product
from math import prod

from scipy.special import expit

from cogrel.analysis.stats.design import Coding
from cogrel.analysis.stats.formula import Term
from cogrel.analysis.stats.inference import holm
from cogrel.analysis.stats.model import FittedModel
from cogrel.analysis.stats.output import Row

_MAX_CELLS = 100
_MAX_COMPARED = 30


def marginal_means(model: FittedModel, coding: Coding, *, binomial: bool, notes: list[str]) -> list[Row]:
    """Return a mean for each level of each factor, and for each cell of each interaction between factors."""
    rows = []
    for term in _factor_terms(coding):
        if _cell_count(coding, term) > _MAX_CELLS:
            notes.append(f"'{_name(term)}' has over {_MAX_CELLS} levels, so its means are not listed.")
            continue
        for cell in _cells(coding, term):
            columns = model.estimate(coding.marginal(dict(zip(term, cell, strict=True)))).columns("estimate")
            if binomial:
                names = {"probability": "estimate", "probability_low": "low", "probability_high": "high"}
                columns |= {name: float(expit(columns[logit])) for name, logit in names.items()}
            rows.append({"factor": _name(term) or "(all)", "level": ", ".join(cell), **columns})
    return rows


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
