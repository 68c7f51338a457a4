"""Finding rows that are not independent: by a column's name where it is a known one, or else by structure."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from cogrel._support.columns import is_number, optional_labels
from cogrel._support.lists import listed
from cogrel.analysis.reading.roles import ROLES
from cogrel.analysis.reading.structure import is_time
from cogrel.analysis.stats.design import DesignMatrices, is_nested, level_codes, spans
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.analysis.stats.source import is_results

# Words with this many values are names of things, and hardly a design's conditions or a trial's answers.
_MANY_NAMES = 8


def replicate_column(table: pd.DataFrame) -> tuple[str, pd.Series] | None:
    """Find what was sampled, runs or subjects, with an id for each row."""
    models = optional_labels(table, "model")
    about_models = (models != "").all()
    # In a lab's table a run may be a block of one subject's trials.
    if about_models and ((runs := optional_labels(table, "run")) != "").all():
        return "run", models + " " + runs
    for name in ROLES["subject"]:
        if ((labels := optional_labels(table, name)) != "").all():
            return name, labels
    if about_models and ((seeds := optional_labels(table, "seed")) != "").all():
        return "run", models + " " + seeds
    return None


def dependence_warnings(design: DesignMatrices, table: pd.DataFrame, used: Collection[str]) -> list[str]:
    """Name what repeats over rows and is missing from the model. `used` are the formula's columns."""
    ones = np.ones(len(table))
    # A slope alone, as in (0 + x|g), or an effect for each row, leaves a subject's rows independent.
    modelled = [b.codes for b in design.blocks if spans(b.matrix, ones)]
    known = [codes for codes in modelled if codes.max() + 1 < len(table)]
    notes, missing = [], []
    if found := replicate_column(table):
        name, units = found[0], level_codes(found[1].to_numpy())
        # Subjects' ids may repeat between sites, so a finer grouping can stand for them, unlike for runs.
        covered = any(
            is_nested(codes, units) and (name != "run" or codes.max() == units.max()) for codes in known
        )
        runs = pd.Series(units).groupby(optional_labels(table, "model").to_numpy()).nunique()
        notes = _seed_warnings(runs) if name == "run" else []
        if units.max() > 0:
            known.append(units)
            if not covered and units.max() + 1 < len(units) and (name != "run" or (runs > 1).any()):
                missing.append(name)
    if not is_results(table):
        scores = design.y / (np.exp(design.offset) if design.distribution == "poisson" else 1)
        scores = scores if design.trials is None else scores / design.trials
        missing += repeated_units(table.drop(columns=list(used)), scores, design.x, known)
    for name in missing:
        fix = f"(1|{written(name)})"
        if found and name == found[0] == "run":
            fix += ", or (1|model:seed): one model's seed 1 is unrelated to another's"
        notes.append(
            f"Rows from one {name} are treated as independent, which can make intervals far too narrow. "
            f"Add {fix}."
        )
    return notes


def written(column: str) -> str:
    """Return a column's name as a formula needs it."""
    return column if re.fullmatch(r"[^\W\d][\w.]*", column) else f"`{column}`"


def _seed_warnings(runs: pd.Series) -> list[str]:
    notes = []
    if (runs == 1).any():
        notes.append(
            f"Only one seed for {listed(runs.index[runs == 1])}: these intervals describe the networks "
            "that were trained, and say nothing about whether another seed would agree."
        )
    if (few := runs.between(2, FEW_LEVELS - 1)).any():
        notes.append(f"Too few seeds (under {FEW_LEVELS}) for {listed(runs.index[few])}. Add more.")
    return notes


@dataclass(frozen=True)
class _Candidate:
    """A column whose values repeat, and the signs that they name subjects or items."""

    name: str
    codes: np.ndarray
    levels: int
    words: bool
    even: bool
    """Its values occur more equally often than measurements or answers would."""
    blocked: bool
    """Rows with one value follow each other."""
    counter: bool
    """Its numbers start again, as those of trials and blocks do."""
    between: bool
    """A predictor never changes within one of its values."""
    p: float
    """For the hypothesis that rows with one value are no more alike than any others."""

    def is_unit(self, *, others_known: bool, rows_named: bool) -> bool:
        """Decide by evidence that its rows are alike, or else by a layout that leaves little doubt."""
        doubtful = others_known or is_time(self.name)
        alike = self.p < (0.001 if doubtful else 0.01)
        if self.between and alike:
            return True
        if others_known and (self.counter or self.levels < FEW_LEVELS):
            return False
        planned = self.blocked or self.even
        names = self.words and self.levels >= _MANY_NAMES
        if alike:
            return planned or names
        if rows_named or is_time(self.name) or not (self.words or self.even):
            return False
        if self.between:
            return planned or names
        many = self.levels >= (FEW_LEVELS if self.blocked else _MANY_NAMES)
        return many and planned and not (others_known or self.counter)


def repeated_units(
    table: pd.DataFrame, scores: np.ndarray, x: np.ndarray | None = None, known: Sequence[np.ndarray] = ()
) -> list[str]:
    """Name the columns that seem to identify subjects or items, beyond the `known` groupings of the rows.

    The evidence is in the scores, the predictors `x` and the layout, so it finds subjects under any column
    name. It can miss subjects who are numbered and whose rows are shuffled.
    """
    columns = {name: found for name in table if (found := _identifiers(table[name]))}
    rows_named = any(words and codes.max() + 1 == len(table) for codes, words in columns.values())
    # What is constant for a known subject, such as age, says no more than the subject does.
    repeating = {
        name: (codes, words)
        for name, (codes, words) in columns.items()
        if 3 <= codes.max() + 1 <= len(table) / 1.5
        and np.bincount(codes).max() <= len(table) / 2
        and not any(is_nested(other, codes) for other in known)
    }
    if not repeating:
        return []
    x = np.ones((len(table), 1)) if x is None else x
    residuals = scores - x @ np.linalg.lstsq(x, scores, rcond=None)[0]
    for codes in known:
        residuals = residuals - _means(codes, residuals)
    candidates = [
        _describe(name, codes, words, residuals, x)
        for name, (codes, words) in repeating.items()
        if codes.max() >= x.shape[1] or not spans(x, np.eye(codes.max() + 1)[codes])
    ]
    units: list[_Candidate] = []
    for each in sorted(candidates, key=lambda c: (is_time(c.name), c.counter, not c.even, not c.words, c.p)):
        said = any(is_nested(each.codes, unit.codes) or is_nested(unit.codes, each.codes) for unit in units)
        if not said and each.is_unit(others_known=bool(known or units), rows_named=rows_named):
            units.append(each)
    return [unit.name for unit in units]


def _identifiers(column: pd.Series) -> tuple[np.ndarray, bool] | None:
    """Number a column's values and say whether they are words. Fractions identify nothing."""
    codes, values = pd.factorize(
        column.astype(str) if column.dtype == object else column, use_na_sentinel=False
    )
    sample = [str(value) for value in values[:50]]
    numbers = [value for value in sample if is_number(value)]
    if any(re.search(r"[.,]0*[1-9]", number) for number in numbers):
        return None
    return codes, len(numbers) <= len(sample) / 2


def _means(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (np.bincount(codes, values) / np.bincount(codes))[codes]


def _describe(name: str, codes: np.ndarray, words: bool, residuals: np.ndarray, x: np.ndarray) -> _Candidate:
    counts, rows = np.bincount(codes), len(codes)
    levels, stretches = len(counts), 1 + int(np.count_nonzero(np.diff(codes)))
    means = _means(codes, residuals)
    among, within = np.var(means) / (levels - 1), np.var(residuals - means) / (rows - levels)
    constant = any(np.ptp(column) > 0 and np.allclose(column, _means(codes, column)) for column in x.T)
    return _Candidate(
        name,
        codes,
        levels,
        words,
        even=bool(counts.var() <= counts.mean() / 4),
        blocked=stretches <= max(levels, rows * (1 - 1 / levels) / 2),
        counter=not words and stretches > levels,
        # With few repeats, a predictor could stay the same by luck.
        between=constant and rows - levels >= 6,
        p=float(fdtrc(levels - 1, rows - levels, among / max(within, 1e-20))),
    )
