"""Statistics for results and for any table: the usual questions, or a mixed model from an lme4 formula."""

from collections.abc import Mapping, Sequence

from cogrel.analysis.stats import default, with_formula
from cogrel.analysis.stats.options import read_options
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
    against: str | None = None,
    reference: Mapping[str, object] | None = None,
    distribution: str | None = None,
    chance: str | float | None = None,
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
        Columns to fit the formula, or test against chance, separately for. Results are split by suite and
        task in any case, unless the formula models them.
    where
        The value, or list of values, that rows must have in each named column.
    against
        A second formula, to compare with the first by a likelihood-ratio test and AIC.
    reference
        The reference level of each named factor, as in ``{"group": "control"}``.
    distribution
        "gaussian", "binomial" or "poisson". By default the response decides between the first two.
    chance
        A chance level to test against, such as 0.25, "1/3" or "25%". It needs no formula.

    Raises
    ------
    CogrelError
        If the table or the formula is ambiguous, or the model cannot be fitted to these data.

    Examples
    --------
    >>> print(stats("results"))  # doctest: +SKIP
    >>> stats("children.xlsx", formula="correct ~ age + (1|subject)").tables["fixed"]  # doctest: +SKIP
    """
    options = read_options(
        formula=formula,
        against=against,
        reference=reference,
        distribution=distribution,
        chance=chance,
        reml=reml,
        by=by,
    )
    notes: list[str] = []
    table = select(load(source), where or {}, notes)
    notes += participant_notes(table) + result_notices(table)
    if options.formula is None:
        return default.analyse(table, stored_pools(source), options, notes)
    return with_formula.analyse(table, options, notes)
