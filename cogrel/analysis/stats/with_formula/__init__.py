"""The analysis that a user's formula asks for, fitted to each suite and task in turn."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from cogrel._support.columns import find_column, optional_labels, require_column
from cogrel._support.errors import CogrelError
from cogrel.analysis.stats import diagnostics, methods, own_means, parts
from cogrel.analysis.stats.dependence import dependence_warnings, replicate_column
from cogrel.analysis.stats.design import build_design
from cogrel.analysis.stats.fitting.model import fit_model
from cogrel.analysis.stats.formula import Expression, Formula
from cogrel.analysis.stats.formula.reference import absent_references, with_references
from cogrel.analysis.stats.formula.variables import Variables, read_variables
from cogrel.analysis.stats.options import Options
from cogrel.analysis.stats.output import Row, Statistics, Table
from cogrel.analysis.stats.source import is_results
from cogrel.analysis.stats.with_formula import against, chance
from cogrel.analysis.stats.with_formula.tables import fit_tables
from cogrel.specs.factors import without_factors


def analyse(table: pd.DataFrame, options: Options, notes: list[str]) -> Statistics:
    """Fit the formula to each part of the table. A part that cannot be fitted is reported, not hidden."""
    formula, data = options.formulas[0], _read(table, options, notes)
    distribution = data[0].distribution
    table = _across_levels(table.loc[data[0].response.index], options.formulas)
    level = None
    if options.chance is not None:
        level = chance.on_model_scale(table, formula, data[0], options.chance, notes)
    keys = _split_columns(table, options.formulas, options.by)
    rows: dict[str, list[Row]] = defaultdict(list)
    found, failures = [], []
    for key, part in parts.split(table, keys, notes):
        remarks: list[str] = []
        try:
            tables = _fit_part(part, [each.at(part.index) for each in data], options, level, remarks)
        except CogrelError as error:
            failures.append(error)
            remarks = [f"Not fitted. {error}"]
            tables = {"fits": [{"rows": len(part), "log_likelihood": math.nan, "status": "not fitted"}]}
        scales = sorted(set(optional_labels(part, "scale")) - {""}) if is_results(table) else []
        scale = {"scale": " and ".join(scales)} if scales else {}
        for name, part_rows in tables.items():
            rows[name] += [parts.labelled(key, scale | row) for row in part_rows]
        found.append((key, remarks))
    if len(failures) == len(found):
        raise failures[0]
    notes += parts.gathered(found)
    if len(found) > 1:
        notes.append(f"Fitted separately for each {' and '.join(keys)}: {len(found)} fits.")
    summary: Row = {
        "formula": formula.text,
        "family": distribution,
        # The parts are fitted independently, so their log-likelihoods add.
        "log_likelihood": sum(row["log_likelihood"] for row in rows["fits"]),
    }
    if options.against:
        summary["comparison"] = against.summary(rows["comparison"], options.against, fits=len(found))
    if options.chance is not None:
        summary["chance_level"] = options.chance
    captions = _captions(table, options, distribution, rows)
    constant = (*keys, "scale", "over")
    return Statistics(
        {name: Table(caption, rows[name], keys=constant) for name, caption in captions.items()},
        notes,
        methods.for_formula(options, rows, distribution, split=keys if len(found) > 1 else []),
        summary=summary,
    )


def _read(table: pd.DataFrame, options: Options, notes: list[str]) -> list[Variables]:
    """Return the values for the formula, and for --against if it is given."""
    formula = options.formulas[0]
    data = [read_variables(table, formula, options.distribution, notes)]
    if options.against:
        rival = read_variables(table, options.against, options.distribution, [])
        data = list(against.on_shared_rows(data[0], rival, notes))
    if data[0].distribution != "gaussian" and options.reml:
        kind = "binomial" if data[0].distribution == "binomial" else "a Poisson count"
        notes.append(f"REML is for linear models. This response is {kind}, so it was fitted by ML.")
    if data[0].distribution == "gaussian" and not options.distribution and formula.response.kind == "column":
        notes += diagnostics.count_warnings(formula.response.column, data[0].response)
    return with_references(table, data, options.reference)


def _fit_part(
    table: pd.DataFrame, data: Sequence[Variables], options: Options, level: float | None, notes: list[str]
) -> dict[str, list[Row]]:
    """Analyse one part. `level` is chance on the model's scale."""
    formula = options.formulas[0]
    design, coding = build_design(formula, data[0])
    if not design.x.any():
        raise CogrelError("Every predictor is zero in every row. Add an intercept, or check the columns.")
    model = fit_model(design, reml=options.reml is not False)
    tables = fit_tables(table, design, coding, model, notes)
    notes += absent_references(table, data[0], options.reference)
    notes += diagnostics.design_warnings(design, coding)
    notes += dependence_warnings(design, table, _columns(table, formula.variables))
    notes += _pooling_warnings(table, formula)
    if options.against:
        tables["comparison"] = against.compare(options.formulas, data, model, notes)
    if options.chance is not None and level is not None:
        tables["chance"] = chance.observed_tests(
            table, formula, data[0], design, coding, options.chance, notes
        )
        tables["chance_model"] = chance.model_tests(model, coding, level)
        notes += own_means.other_chance_levels(table, options.chance)
    return tables


def _captions(
    table: pd.DataFrame, options: Options, distribution: str, rows: dict[str, list[Row]]
) -> dict[str, str]:
    formula, replicates = options.formulas[0], replicate_column(table)
    count = "log rate" if formula.offsets else "log count"
    unit = {"binomial": "log-odds", "poisson": count}.get(distribution, str(formula.response))
    rates = "rates" if formula.offsets and distribution == "poisson" else "means"
    captions = {
        "fixed": f"Fixed effects ({unit}), with 95% intervals",
        "random": "Variance components",
        "means": f"Marginal means ({unit}), with 95% intervals",
        "contrasts": f"Contrasts, a minus b ({unit}), with uncorrected 95% intervals",
        "observed": f"Observed {rates} and SDs over {replicates[0] if replicates else 'row'}s",
        "fits": f"Fit of {formula.text}",
    }
    if options.against:
        captions["comparison"] = "Comparison by maximum likelihood; the lower AIC is better"
    if options.chance is not None:
        captions["chance_model"] = (
            f"The model's means against a chance level of {options.chance:.3g} ({unit}), with uncorrected "
            "95% intervals for the difference"
        )
        captions["chance"] = own_means.caption(rows["chance"])
    return captions


def _columns(table: pd.DataFrame, variables: Iterable[Expression]) -> set[str]:
    return {require_column(table, name) for variable in variables for name in variable.columns}


def _across_levels(table: pd.DataFrame, formulas: Sequence[Formula]) -> pd.DataFrame:
    """Put together the runs and tests at each level of a factor, if a formula models it."""
    if not is_results(table):
        return table
    modelled = _columns(table, (variable for formula in formulas for variable in formula.fixed.variables))
    for column in filter(None, (find_column(table, name) for name in ("suite", "condition_task"))):
        names = table[column].map(lambda name: without_factors(name, modelled), "ignore")
        table = table.assign(**{column: names})
    return table


def _split_columns(table: pd.DataFrame, formulas: Sequence[Formula], by: Sequence[str]) -> list[str]:
    """Split results by suite and task, unless a formula itself models them."""
    keys = {require_column(table, name): name for name in by}
    if not is_results(table):
        return list(keys.values())
    fixed = _columns(table, (variable for formula in formulas for variable in formula.fixed.variables))
    random = {find_column(table, name) for formula in formulas for name in formula.group_columns}
    modelled = {"suite": fixed, "task": fixed | set(filter(None, random))}
    own = {require_column(table, n): n for n in modelled if require_column(table, n) not in modelled[n]}
    return list((own | keys).values())


def _pooling_warnings(table: pd.DataFrame, formula: Formula) -> list[str]:
    if not is_results(table):
        return []
    used = _columns(table, formula.fixed.variables)
    notes = []
    for name in ("scale", "settings", "trained", "condition_task"):
        column = find_column(table, name)
        if column is None or column in used:
            continue
        if name in ("trained", "condition_task") and used & {find_column(table, "condition")}:
            continue
        within = [optional_labels(table, "subject"), optional_labels(table, "task")]
        if table[column].astype(str).str.casefold().groupby(within).nunique().max() > 1:
            notes.append(
                f"Rows that differ in '{name}' are pooled. To keep them apart, add it to the formula, or "
                f"use --by {name} or --where {name}=VALUE."
            )
    return notes
