"""A comparison as the tables that are returned and printed."""

import math
from collections.abc import Sequence
from dataclasses import replace

from cogrel.analysis.comparative import published
from cogrel.analysis.comparative.comparison import Comparison
from cogrel.analysis.comparative.remarks import methods_of, warnings_of
from cogrel.analysis.stats.output import Row, Statistics, Table

_COUNTS = {"training_items", "largest_tried", "runs_passing", "n_passing", "conditions", "trials", "fewest"}
_COUNTS |= {"most", "trained_for", "practice_trials", "correct", "no_response", "median_rt_ms"}
_ON_REQUEST = ("evidence", "conditions", "profiles", "benchmarks")
_WIDE = ("note", "read_at", "se", "kind", "outcome")


class Findings(Statistics):
    """Statistics whose printed tables are narrower than those given to programs."""

    def __init__(self, tables: dict[str, Table], notes: Sequence[str], methods: str, *, summary: Row) -> None:
        super().__init__(tables, notes, methods, summary=summary)
        printed = {
            name: replace(table, rows=[_printed(row, table.shown) for row in table.rows])
            for name, table in tables.items()
        }
        self._printed = Statistics(printed, notes, methods, summary=summary)

    def render(self, format: str = "text", *, table: str | None = None) -> str:
        """Return all tables, or the one named, as "text", "json", "csv" or "latex". CSV holds one table."""
        if format in ("text", "latex"):
            return self._printed.render(format, table=table)
        return super().render(format, table=table)


def _printed(row: Row, narrow: bool) -> Row:
    row = {key: value for key, value in row.items() if not (narrow and key in _WIDE)}
    for key in row.keys() & _COUNTS:
        row[key] = f"{row[key]:,.0f}" if math.isfinite(row[key]) else ""
    if isinstance(age := row.get("age"), float):
        row["age"] = f"{age:g}" if math.isfinite(age) else ""
    if math.isfinite(p := row.get("p_equivalent", math.nan)):
        row["p_equivalent"] = "<0.0001" if p < 0.0001 else f"{p:.4f}"
    return row


def findings(comparison: Comparison, notes: Sequence[str], excluded: str) -> Findings:
    criterion, margin = f"{100 * comparison.criterion:g}%", f"{100 * comparison.margin:g} points"
    captions = {
        "ladder": f"Who passes which task. Numbers in brackets are sources ({published.MARKS})",
        "models": f"Models against a criterion of {criterion}, with 95% intervals",
        "groups": "Your data: the mean and SD of subjects' own scores, with 95% intervals",
        "against_chance": "Your data against chance: one-sample t tests, and Cohen's d with its 95% "
        "interval, uncorrected",
        "ages": "Participants by age in years, with 95% intervals",
        "conditions": "Participants by condition, with 95% intervals",
        "participants": "Each participant's practice and test trials, leaving out tests of preference",
        "differences": "Model minus subjects, with uncorrected 95% intervals. The test of equivalence has a "
        f"margin of {margin}, and its p is Holm-corrected",
        "pass_rates": "Runs and subjects that pass",
        "set_size": "Accuracy by size of training set, with 95% intervals for novel items; gap high is "
        "the upper limit of trained minus novel",
        "full_transfer": "Smallest training set with full transfer; blank where none showed it",
        "learning": f"Training trials by the end of the first epoch with {criterion} validation "
        "accuracy: the median of all runs, and the range of those that got there",
        "consistency": "Error consistency on shared trials: Cohen's kappa, with 95% intervals",
        "agreement": "Item-level agreement: the share of answers that are the same, and the "
        "correlation r of trials' accuracies within conditions, with its 95% interval and ceiling",
        "noise_ceiling": "Noise ceiling: the r expected of a perfect model, and kappa among "
        "participants, with 95% intervals",
        "resemblance": "Whom each subject resembles: the correlation r of its profile with a group's, and "
        "the ceiling that the group's reliability sets, with uncorrected 95% intervals. Ours and theirs are "
        "mean scores",
        "nearer": "Whether a subject is nearer group a or b, on the conditions that all three have; the "
        "difference is r a minus r b, once the groups' reliabilities are made equal",
        "profiles": "The profiles that were compared",
        "benchmarks": "Animals and people on designs that cogrel draws, computed from the authors' open data",
        "replication": "Published accuracies, from the authors' own code and stimuli and as transcribed "
        "by a language model, beside ours with 95% intervals",
        "sources": "Sources of the findings on animals and people, as transcribed by a language model",
        "evidence": "Every finding on animals and people, as transcribed by a language model",
    }
    keys = ["scale", "suite", "task", "measure", "chance"]
    tables = {
        name: Table(caption, comparison.rows.get(name, []), keys=keys, shown=name not in _ON_REQUEST)
        for name, caption in captions.items()
    }
    summary = {"criterion": comparison.criterion, "margin": comparison.margin}
    return Findings(
        tables, [*notes, *warnings_of(comparison)], methods_of(comparison) + excluded, summary=summary
    )
