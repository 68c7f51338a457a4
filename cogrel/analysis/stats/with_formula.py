"""The analysis that a user's formula asks for, fitted to each suite and task in turn."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from cogrel._support.columns import (
    as_labels,
    complete_rows,
    find_column,
    is_number,
    optional_labels,
    require_column,
)
from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed, natural_order
from cogrel.analysis.stats import diagnostics, methods
from cogrel.analysis.stats.design import Coding, DesignMatrices, build_design
from cogrel.analysis.stats.formula import Formula
from cogrel.analysis.stats.inference import NOT_CONVERGED, UNRELIABLE, Fit
from cogrel.analysis.stats.marginal import contrasts, marginal_means
from cogrel.analysis.stats.model import FittedModel, fit_model
from cogrel.analysis.stats.options import Options
from cogrel.analysis.stats.output import Row, Statistics, Table
from cogrel.analysis.stats.source import is_results
from cogrel.analysis.stats.variables import Variables, read_variables
from cogrel.specs.factors import without_factors

_FAILURES = {
    NOT_CONVERGED: "The fit did not converge, so no intervals or p values are given and the estimates should "
    "not be reported. Simplify the random effects, or put scale() around numeric predictors.",
    UNRELIABLE: "Most subjects or groups always gave one answer, so the likelihood cannot be approximated "
    "well. No intervals or p values are given and the estimates should not be reported. Use the observed "
    "means, or fit a linear model to each subject's mean.",
}


def analyse(table: pd.DataFrame, options: Options, notes: list[str]) -> Statistics:
    """Fit the formula to each part of the table. A part that cannot be fitted is reported, not hidden."""
    formula, reml, by = options.formula, options.reml, options.by
    assert formula is not None
    data = read_variables(table, formula, notes)
    binomial = data.trials is not None
    if binomial and reml:
        notes.append("REML is for linear models. This response is binomial, so it was fitted by ML.")
    table = table.loc[data.response.index]
    table = _across_levels(table, formula)
    keys = _split_columns(table, formula, by)
    rows: dict[str, list[Row]] = defaultdict(list)
    places: dict[str, list[str]] = defaultdict(list)
    failures = []
    parts = _parts(table, keys, notes)
    for key, part in parts:
        found: list[str] = []
        try:
            tables = _fit_part(part, formula, data.at(part.index), reml=reml is not False, notes=found)
        except CogrelError as error:
            failures.append(error)
            found = [f"Not fitted. {error}"]
            tables = {"fits": [{"rows": len(part), "log_likelihood": math.nan, "status": "not fitted"}]}
        scales = sorted(set(optional_labels(part, "scale")) - {""}) if is_results(table) else []
        for name, part_rows in tables.items():
            for row in part_rows:
                labels = {f"by_{column}" if column in row else column: value for column, value in key.items()}
                rows[name].append(labels | ({"scale": " and ".join(scales)} if scales else {}) | row)
        for note in dict.fromkeys(found):
            places[note].append("/".join(f"{k} {v}" if is_number(v) else v for k, v in key.items()))
    if len(failures) == len(parts):
        raise failures[0]
    notes += [note if len(at) == len(parts) else f"{listed(at)}: {note}" for note, at in places.items()]
    if len(parts) > 1:
        notes.append(f"Fitted separately for each {' and '.join(keys)}: {len(parts)} fits.")
    unit = "log-odds" if binomial else str(formula.response)
    replicates = diagnostics.replicate_column(table)
    captions = {
        "fixed": f"Fixed effects ({unit}), with 95% intervals",
        "random": "Variance components",
        "means": f"Marginal means ({unit}), with 95% intervals",
        "contrasts": f"Contrasts, a minus b ({unit}), with uncorrected 95% intervals",
        "observed": f"Observed means and SDs over {replicates[0] if replicates else 'row'}s",
        "fits": f"Fit of {formula.text}",
    }
    return Statistics(
        {name: Table(caption, rows[name], keys=(*keys, "scale")) for name, caption in captions.items()},
        notes,
        methods.for_formula(formula, rows, binomial=binomial, split=keys if len(parts) > 1 else []),
        summary={
            "formula": formula.text,
            "family": "binomial" if binomial else "gaussian",
            # The parts are fitted independently, so their log-likelihoods add.
            "log_likelihood": sum(row["log_likelihood"] for row in rows["fits"]),
        },
    )


def _across_levels(table: pd.DataFrame, formula: Formula) -> pd.DataFrame:
    """Put together the runs and tests at each level of a factor, if the formula models it."""
    if not is_results(table):
        return table
    modelled = {find_column(table, variable.column) for variable in formula.fixed.variables}
    for column in filter(None, (find_column(table, name) for name in ("suite", "condition_task"))):
        names = table[column].map(lambda name: without_factors(name, modelled), "ignore")
        table = table.assign(**{column: names})
    return table


def _split_columns(table: pd.DataFrame, formula: Formula, by: Sequence[str]) -> list[str]:
    """Split results by suite and task, unless the formula itself models them."""
    keys = {require_column(table, name): name for name in by}
    if not is_results(table):
        return list(keys.values())
    fixed = {find_column(table, variable.column) for variable in formula.fixed.variables}
    random = {find_column(table, name) for term in formula.random for name in term.group}
    modelled = {"suite": fixed, "task": fixed | random}
    own = {require_column(table, n): n for n in modelled if require_column(table, n) not in modelled[n]}
    return list((own | keys).values())


def _parts(
    table: pd.DataFrame, keys: list[str], notes: list[str]
) -> list[tuple[dict[str, str], pd.DataFrame]]:
    labels = {name: as_labels(table, require_column(table, name)) for name in keys}
    table = table.loc[complete_rows(table, labels, notes)] if keys else table
    parts: list[tuple[dict[str, str], pd.DataFrame]] = [({}, table)]
    for name, values in labels.items():
        parts = [
            (key | {name: level}, part[values.loc[part.index] == level])
            for key, part in parts
            for level in natural_order(values.loc[part.index].unique())
        ]
    return parts


def _fit_part(
    table: pd.DataFrame, formula: Formula, data: Variables, *, reml: bool, notes: list[str]
) -> dict[str, list[Row]]:
    design, coding = build_design(formula, data)
    if not design.x.any():
        raise CogrelError("Every predictor is zero in every row. Add an intercept, or check the columns.")
    model = fit_model(design, reml=reml)
    status = _status(model, design, coding, notes)
    notes += diagnostics.design_warnings(design, coding, table) + _pooling_warnings(table, formula)
    coefficients = {name: model.coefficient(position) for position, name in enumerate(coding.names)}
    fit = model.fit
    return {
        "fixed": [{"term": name, **e.columns("estimate"), "p": e.p} for name, e in coefficients.items()],
        "random": _variance_components(design, fit) if fit else [],
        "means": marginal_means(model, coding, binomial=design.trials is not None, notes=notes),
        "contrasts": contrasts(model, coding, notes),
        "observed": _observed(table, design, coding),
        "fits": [
            {
                "rows": len(design.y),
                "log_likelihood": fit.log_likelihood if fit else math.nan,
                "status": ", ".join(status) or "converged",
                "method": fit.method if fit else "",
                "software": fit.software if fit else "",
            }
        ],
    }


def _status(model: FittedModel, design: DesignMatrices, coding: Coding, notes: list[str]) -> list[str]:
    """Return a word for each fault of the fit, and explain each in `notes`."""
    status = []
    if redundant := [name for i, name in enumerate(coding.names) if i not in model.independent]:
        status.append("redundant terms")
        notes.append(
            f"No estimate for {listed(redundant)}: the data cannot tell it from earlier terms, usually "
            "because a combination of levels never occurs. The other coefficients assume that it is zero."
        )
    if model.separated.any():
        status.append("separation")
        cells = _cell_names(coding, len(design.y))[model.separated]
        notes.append(
            f"Separation: {model.separated.sum()} rows are predicted perfectly ({listed(cells)}), "
            "so their log-odds are infinite. Whatever depends on them has no estimate; compare the "
            "observed means instead."
        )
    if model.fit is None:
        return status
    notes += model.fit.notes
    if model.fit.failure:
        status.append(model.fit.failure)
        notes.append(_FAILURES[model.fit.failure])
    elif singular := diagnostics.singular_groups(design, model.fit):
        status.append("singular")
        notes.append(
            f"Singular fit: for {listed(singular)}, a variance is estimated as zero or a correlation as "
            "perfect. The data are too few to show that variation, and the intervals allow nothing for it."
        )
    return status


def _pooling_warnings(table: pd.DataFrame, formula: Formula) -> list[str]:
    if not is_results(table):
        return []
    used = {find_column(table, variable.column) for variable in formula.fixed.variables}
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


def _variance_components(design: DesignMatrices, fit: Fit) -> list[Row]:
    rows: list[Row] = []
    for block, covariance in zip(design.blocks, fit.covariances, strict=True):
        sd = np.sqrt(np.diag(covariance))
        about = {"group": block.group, "levels": block.levels}
        rows += [about | {"term": n, "variance": s**2, "sd": s} for n, s in zip(block.names, sd, strict=True)]
        for i, j in combinations(range(block.width), 2):
            correlation = covariance[i, j] / (sd[i] * sd[j]) if sd[i] * sd[j] > 0 else math.nan
            rows.append(
                about | {"term": f"{block.names[i]} with {block.names[j]}", "correlation": correlation}
            )
    if (variance := fit.residual_variance) is not None:
        rows.append({"group": "Residual", "term": "", "variance": variance, "sd": math.sqrt(variance)})
    return rows


def _cell_names(coding: Coding, count: int) -> np.ndarray:
    parts = [
        np.array([f"{v} = {x}" for x in levels])[coding.values[v]] for v, levels in coding.levels.items()
    ]
    return np.array([", ".join(cell) for cell in zip(*parts, strict=True)] or ["(all)"] * count)


def _observed(table: pd.DataFrame, design: DesignMatrices, coding: Coding) -> list[Row]:
    """Average each subject's rows first, so that a subject with more trials counts no more than another."""
    replicates = diagnostics.replicate_column(table)
    frame = pd.DataFrame(
        {
            "cell": _cell_names(coding, len(table)),
            "unit": (replicates[1] + optional_labels(table, "model")).to_numpy()
            if replicates
            else table.index,
            "total": design.y,
            "count": 1.0 if design.trials is None else design.trials,
        }
    )
    sums = frame.groupby(["cell", "unit"]).sum()
    means = (sums["total"] / sums["count"]).groupby("cell").agg(["size", "mean", "std"])
    table = means.loc[natural_order(means.index)].rename(columns={"size": "n", "std": "sd"})
    return table.reset_index().to_dict("records")
