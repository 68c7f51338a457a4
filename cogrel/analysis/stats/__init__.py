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
    """Test the differences in a results folder, or fit a mixed model to any table.

    Parameters
    ----------
    source
        A results folder, a CSV or tab-separated file, an .xlsx workbook or a DataFrame. Several files, a
        folder of them, or a pattern such as "data/*.csv" are read as one table.
    formula
        A model in the syntax of R's lme4, such as "correct ~ age + (1|subject)". Without one, you get each
        model's generalisation gap, the differences between models, and the order of task difficulty.
    reml
        Whether to fit a linear mixed model by REML, the default, or by maximum likelihood.
    by
        Columns that divide the rows into groups. Each group is fitted, or tested against chance, separately.
        Results are always divided by suite and task, unless the formula names them.
    where
        Conditions that rows must meet, such as ``["phase=test", "rt>=200", "date<2024-05-31"]`` or
        ``{"phase": "test"}``. ``"rt!="`` leaves out the rows in which `rt` is empty.
    against
        A second formula, to compare with the first by AIC and a likelihood-ratio test. Either may be the
        larger. Both are fitted by maximum likelihood to the rows that both can use.
    reference
        The level of a factor with which its other levels are compared, as in ``{"group": "control"}``.
    distribution
        "gaussian", "binomial" or "poisson". By default a response of 0 and 1, yes and no, or
        ``cbind(successes, failures)`` is binomial, and any other is gaussian.
    chance
        A chance level to test against, such as 0.25, "1/3" or "25%". It needs no formula. It is the level of
        the response as written, so with four choices it is 0.75 for ``I(1 - correct)``.
    columns
        New names for your columns, as in ``{"correct": "hit"}``. For a table with a column for each trial,
        ``{"correct": "t1,t2"}`` or ``{"correct": "t*"}`` gives each trial its own row.
    sheet
        The sheets of a workbook to read, by name, by pattern or by position from 1.
    encoding
        The encoding of text files, such as "cp1251".
    correct_value
        The code, or list of codes, for a right answer. Every other code counts as wrong, and an empty cell
        as missing.

    Returns
    -------
    Statistics
        Print it to read it. `notes` holds its warnings, `methods` a paragraph for a paper, and
        ``render(format, table=None)`` gives "text", "csv", "json" or "latex". `tables` holds these
        DataFrames, with NaN for what the data cannot give. Without a formula:

        - `accuracy`: each model's held-out accuracy, with its worst and best run.
        - `gaps`: trained minus held-out accuracy.
        - `pairs`: the difference between each two models, Holm-corrected within each task.
        - `difficulty`: the tasks from easiest to hardest. `task_pairs` has the tests behind that order.
        - `runs`: each run's accuracy.

        With a formula:

        - `fixed` and `random`: the coefficients and the variances.
        - `means` and `contrasts`: the model's mean at each level of each factor, and their differences.
        - `observed`: the mean and SD of the subjects' or runs' own means.
        - `fits`: the method, the log-likelihood and any fault of each fit.
        - `comparison`: with `against`, each formula's AIC and the likelihood-ratio test.

        With `chance`:

        - `chance`: the t test of the subjects' or runs' means, with Cohen's d. With one subject, or one trial
          from each, it is an exact binomial test, with Cohen's h.
        - `subjects`: without a formula, an exact binomial test for each subject.
        - `chance_model`: with a formula, the model's means against chance.

    Raises
    ------
    CogrelError
        If the table or the formula is ambiguous, or the model cannot be fitted to these data.

    Notes
    -----
    Without a formula, a table needs `model` and a score: `accuracy`, or `correct` for each trial, or
    `correct` with `n` or `wrong`. It may have `run` or `seed`, `condition` or `family`, `task`, `suite`,
    `trained`, `learned` and `chance`. Suites are analysed separately. A model that was run with two settings
    counts as two models, and a test on another task counts as a task of its own, such as "mts to rmts".

    A formula is never run as code. Put backticks around a column name that has spaces. It may use:

    - ``+ - * : / ^`` and ``0 +`` for fixed effects.
    - ``(1|g)``, ``(x|g)``, ``(x||g)``, ``(0 + x|g)``, ``(1|a:b)`` and ``(1|a/b)`` for random effects. As in
      lme4, ``||`` removes the correlations of numeric slopes, but not those of a factor's levels.
    - ``(1|obs)`` for an effect of each row, which allows for overdispersed counts. With only two or three
      rows a subject, the check for overdispersion can miss it, so try this term anyway.
    - ``factor()``, ``offset()``, ``scale()`` with R's options, and ``I()`` for arithmetic and comparisons.
    - ``log``, ``log2``, ``log10``, ``log1p``, ``exp``, ``sqrt``, ``abs``, ``asin``, ``qlogis``, ``mean``,
      ``sd`` and ``as.numeric``. ``scale``, ``mean`` and ``sd`` use all the chosen rows, even with `by`.

    Besides the columns of results.csv, a results folder offers `model`, `n_wrong`, and `elogit`, which is
    log((correct + 0.5) / (wrong + 0.5)). Participants' rows, which ``where="kind=participant"`` chooses,
    also have `group`, `age`, `simulated`, `passed_practice` and `median_rt`.

    Logistic and Poisson mixed models use the Laplace approximation, as lme4 does. If most subjects always
    give one answer it is biased, so adaptive quadrature is used where it can be, and a note says so.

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
        found = default.analyse(table, stored_pools(sources[0]), options, notes)
    else:
        found = with_formula.analyse(table, options, notes)
    found.methods += reading.exclusions()
    return found
