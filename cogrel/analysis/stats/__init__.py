"""Statistics for results and for any table: the usual questions, or a mixed model from an lme4 formula."""

from collections.abc import Mapping, Sequence

from cogrel._support.lists import as_list
from cogrel.analysis.reading.filters import Where
from cogrel.analysis.reading.table import Reading, Source
from cogrel.analysis.stats import default, with_formula
from cogrel.analysis.stats.options import read_options
from cogrel.analysis.stats.output import Statistics
from cogrel.analysis.stats.pooling import stored_pools
from cogrel.analysis.stats.source import load, participant_notes, result_notices

__all__ = ["Statistics", "stats"]


def stats(
    source: Source | Sequence[Source],
    *,
    formula: str | None = None,
    reml: bool | None = None,
    by: str | Sequence[str] = (),
    where: Where | None = None,
    against: str | None = None,
    reference: Mapping[str, object] | None = None,
    distribution: str | None = None,
    chance: str | float | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | int | Sequence[str | int] = (),
    encoding: str | None = None,
    correct_value: object = (),
) -> Statistics:
    """Analyse a results folder, a table file or a DataFrame.

    Parameters
    ----------
    source
        A results folder, a delimited text file, an .xlsx workbook or a DataFrame. Several files, a folder
        of them, or a pattern such as "data/*.csv" are one table.
    formula
        A model in lme4's syntax. A 0/1 or ``cbind(successes, failures)`` response is binomial. Without a
        formula: each model's generalisation gap, each pair of models, and the order of task difficulty.
    reml
        Whether to fit a linear mixed model by REML, the default, or by maximum likelihood.
    by
        Columns to fit the formula, or test against chance, separately for. Results are split by suite and
        task in any case, unless the formula models them.
    where
        Conditions that rows must meet, such as ``["phase=test", "rt>=200"]``, or else a mapping of the
        value, or list of values, that they must have in each column.
    against
        A second formula, to compare with the first by a likelihood-ratio test and AIC.
    reference
        The reference level of each named factor, as in ``{"group": "control"}``.
    distribution
        "gaussian", "binomial" or "poisson". By default the response decides between the first two.
    chance
        A chance level to test against, such as 0.25, "1/3" or "25%". It needs no formula.
    columns
        New columns made from yours. ``{"correct": "t1,t2"}`` or ``{"correct": "t*"}`` gives each trial of a
        wide table its own row.
    sheet
        The sheets of a workbook to read, by name, pattern or position from 1.
    encoding
        The encoding of text files, such as "cp1251".
    correct_value
        The code, or list of codes, for a right answer. Every other one counts as wrong.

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
    sources = as_list(source)
    reading = Reading(where=where, sheet=sheet, encoding=encoding, correct_value=correct_value)
    table = load(sources, reading, columns or {}, formula or "", notes)
    notes += participant_notes(table) + result_notices(table)
    if options.formula is None:
        return default.analyse(table, stored_pools(sources[0]), options, notes)
    return with_formula.analyse(table, options, notes)
