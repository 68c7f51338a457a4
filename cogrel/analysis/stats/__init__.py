"""Statistics for results and for any table: the usual questions, or a mixed model from an lme4 formula."""

from collections.abc import Mapping, Sequence

from cogrel._support.errors import CogrelError
from cogrel._support.lists import as_list
from cogrel.analysis.stats import default, with_formula
from cogrel.analysis.stats.formula import parse_formula
from cogrel.analysis.stats.output import Statistics
from cogrel.analysis.stats.pooling import stored_pools
from cogrel.analysis.stats.source import Source, load, participant_notes, result_notices, select

__all__ = ["Statistics", "stats"]


def stats(
    source: Source,
    *,
    formula: str | None = None,
    reml: bool | None = None,
    by: str | Sequence[str] = (),
    where: Mapping[str, object] | None = None,
) -> Statistics:
    """Analyse a results folder, a table file or a DataFrame.

    Parameters
    ----------
    source
        A results folder, a delimited text file, an .xlsx workbook or a DataFrame.
    formula
        A model in lme4's syntax. A 0/1 or ``cbind(successes, failures)`` response is binomial. Without a
        formula: each model's generalisation gap, each pair of models, and the order of task difficulty.
    reml
        Whether to fit a linear mixed model by REML, the default, or by maximum likelihood.
    by
        Columns to fit the formula separately for. Results are split by suite and task in any case,
        unless the formula models them.
    where
        The value, or list of values, that rows must have in each named column.

    Raises
    ------
    CogrelError
        If the table or the formula is ambiguous, or the model cannot be fitted to these data.

    Examples
    --------
    >>> print(stats("results"))  # doctest: +SKIP
    >>> stats("children.xlsx", formula="correct ~ age + (1|subject)").tables["fixed"]  # doctest: +SKIP
    """
    if formula is None and (by or reml is not None):
        raise CogrelError("--by, --reml and --ml apply to a formula. Give --formula, or leave them out.")
    parsed = None if formula is None else parse_formula(formula)
    notes: list[str] = []
    table = select(load(source), where or {}, notes)
    notes += participant_notes(table) + result_notices(table)
    if parsed is None:
        return default.analyse(table, stored_pools(source), notes)
    return with_formula.analyse(table, parsed, reml=reml, by=as_list(by), notes=notes)
