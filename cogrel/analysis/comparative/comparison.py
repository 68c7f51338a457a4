"""Putting a comparison together: its tables, its warnings, its methods paragraph and its figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from cogrel._errors import suggest
from cogrel.analysis.comparative import contrasts, ladder, learning, published, same_trials
from cogrel.analysis.comparative.consistency import consistency
from cogrel.analysis.comparative.figure_folder import claimed
from cogrel.analysis.comparative.participants import Participants
from cogrel.analysis.comparative.replication import replication
from cogrel.analysis.comparative.scores import CHANGED, HELD_OUT, TRAINED, Score, model_scores
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.analysis.stats.output import Row, Statistics, Table
from cogrel.analysis.stats.source import listed

_COUNTS = {"training_items", "largest_tried", "runs_passing", "n_passing", "conditions"}
_COUNTS |= {
    "trials",
    "fewest",
    "most",
    "trained_for",
    "practice_trials",
    "correct",
    "no_response",
    "median_rt_ms",
}
NO_CEILING = "Not shown to agree on which trials are hard"
NO_SHARED_TRIALS = "No model has met the same trials"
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


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Models, participants and a lab's groups, any of which may be absent, beside the published findings."""

    folder: Path | None
    results: pd.DataFrame | None
    groups: Sequence[Score] = ()
    people: Participants = field(default_factory=lambda: Participants(None))
    criterion: float = 0.8
    margin: float = 0.1

    @cached_property
    def _models(self) -> list[Score]:
        return [] if self.results is None else model_scores(self.results)

    @cached_property
    def _all_groups(self) -> list[Score]:
        return [*self.people.scores, *self.groups]

    @cached_property
    def _matches(self) -> list[same_trials.Match]:
        return (
            same_trials.matches(self.folder, self._models, self.people)
            if self.folder and self.people.scores
            else []
        )

    @cached_property
    def _published(self) -> pd.DataFrame:
        return published.findings()

    @cached_property
    def _entries(self) -> list[ladder.Entry]:
        return ladder.entries(self._published, self._models, self._all_groups, self.criterion)

    @cached_property
    def _rows(self) -> dict[str, list[Row]]:
        models, groups, findings, criterion = self._models, self.groups, self._published, self.criterion
        stages = learning.set_size(models, criterion, self.margin)
        paired = [match.scores() for match in self._matches]
        agreement, with_people = same_trials.agreement_rows(self._matches)
        rows = {
            "ladder": ladder.ladder_rows(self._entries),
            "models": ladder.model_rows(models, criterion),
            "groups": ladder.group_rows(self._all_groups),
            "ages": self.people.age_rows(),
            "conditions": self.people.condition_rows(),
            "participants": self.people.individual_rows(),
            "agreement": agreement,
            "noise_ceiling": same_trials.ceiling_rows(self.people),
            "differences": contrasts.differences(models, groups, findings, self.margin, paired),
            "pass_rates": contrasts.pass_rates(models, groups, findings, criterion, paired),
            "set_size": stages,
            "full_transfer": learning.full_transfer(stages, findings),
        }
        if self.folder is not None and self.results is not None:
            rows["learning"] = learning.trials_to_criterion(self.folder, self.results, findings, criterion)
            rows["consistency"] = with_people + consistency(self.folder, models, groups)
            rows["replication"] = replication(self.folder, self.results)
        cited = {row["source"] for row in rows["differences"]}
        used = (findings["rung"] != "") | pd.Series(
            [published.cite(r) in cited for r in findings.itertuples()]
        )
        rows["sources"] = published.source_rows(findings[used])
        rows["evidence"] = published.evidence_rows(findings)
        return rows

    @property
    def _rule(self) -> str:
        return (
            f"A model passes if its whole 95% interval is at or above {100 * self.criterion:g}%. If the "
            "interval is wholly below that, the verdict is partial where it clears chance and fail where it "
            "does not. Otherwise it is undecided."
        )

    @property
    def _transfer_rule(self) -> str:
        return (
            f"For a model, full transfer means that the 95% interval on novel items is at or above "
            f"{100 * self.criterion:g}%, and that of trained minus novel accuracy ends at or below "
            f"{100 * self.margin:g} points."
        )

    def findings(self, notes: Sequence[str] = ()) -> Findings:
        criterion, margin = f"{100 * self.criterion:g}%", f"{100 * self.margin:g} points"
        captions = {
            "ladder": f"Who passes which task. Numbers in brackets are sources ({published.MARKS})",
            "models": f"Models against a criterion of {criterion}, with 95% intervals",
            "groups": "Your data: the mean and SD of subjects' own scores, with 95% intervals",
            "ages": "Participants by age in years, with 95% intervals",
            "conditions": "Participants by condition, with 95% intervals",
            "participants": "Each participant's practice and test trials, leaving out tests of preference",
            "differences": f"Model minus subjects, with uncorrected 95% intervals; equivalent means within "
            f"{margin}, and its p is Holm-corrected",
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
            "replication": "Published accuracies, from the authors' own code and stimuli and as transcribed "
            "by a language model, beside ours with 95% intervals",
            "sources": "Sources of the findings on animals and people, as transcribed by a language model",
            "evidence": "Every finding on animals and people, as transcribed by a language model",
        }
        keys = ["scale", "suite", "task", "measure", "chance"]
        tables = {
            name: Table(
                caption, self._rows.get(name, []), keys=keys, shown=name not in ("evidence", "conditions")
            )
            for name, caption in captions.items()
        }
        summary = {"criterion": self.criterion, "margin": self.margin}
        return Findings(tables, [*notes, *self._notes()], self._methods(), summary=summary)

    def _scale_notes(self) -> list[str]:
        """Say which results are not the published protocol, and which rest on too few seeds."""
        notes, scales = [], sorted({score.scale for score in self._models} - {"paper"})
        for scale in scales:
            names = [score.rows["model"].iloc[0] for score in self._models if score.scale == scale]
            what = f"{scale.removesuffix(CHANGED)} scale" + " with changed settings" * scale.endswith(CHANGED)
            notes.append(f"{what.capitalize()}, not the published protocol: {listed(names)}.")
        for fewest, most, text in (
            (1, 1, "One seed, so intervals and verdicts are about that run and not about the architecture"),
            (2, FEW_LEVELS - 1, f"Too few seeds (under {FEW_LEVELS}) to show how often training fails"),
        ):
            if names := [s.rows["model"].iloc[0] for s in self._models if fewest <= len(s.values) <= most]:
                notes.append(f"{text}: {listed(names)}.")
        return notes

    def _notes(self) -> list[str]:
        notes = [published.TRANSCRIBED, published.NOT_LIKE_FOR_LIKE, *self._scale_notes()]
        notes = [*self.people.notes(), *notes]
        if flat := [
            f"{r['group']} on {r['task']}" for r in self._rows["noise_ceiling"] if not r["ceiling_low"] > 0
        ]:
            notes.append(f"{NO_CEILING}, so a low r or kappa says nothing against a model: {listed(flat)}.")
        if self._models:
            met = {(match.who, match.model.task) for match in self._matches}
            if alone := [f"{s.who} on {s.task}" for s in self.people.scores if (s.who, s.task) not in met]:
                notes.append(f"{NO_SHARED_TRIALS}, so none is compared with {listed(alone)}.")
        if off := [score.task for score in self._models if not published.rung_of(score.task)]:
            notes.append(f"Not on the ladder, which has no such task: {listed(off)}.")
        unlearned = [s.who for s in self._models if s.items == TRAINED and s.final and s.low <= s.chance]
        if unlearned:
            notes.append(
                "Not shown to be above chance even on what they were trained on, so a failure elsewhere is "
                f"not one of generalisation: {listed(unlearned)}."
            )
        tested = {(score.task, score.measure) for score in self._models}
        for group in self.groups if self._models else ():
            if not group.task:
                notes.append("Some data name no task, so their means are compared with no model. Use --task.")
            elif group.task not in {task for task, _ in tested}:
                hint = suggest(group.task, sorted({task for task, _ in tested}))
                notes.append(f"No model was tested on the data's task '{group.task}'. {hint}")
            elif (group.task, group.measure) not in tested:
                notes.append(f"The data on {group.task} measure {group.measure}, but the models' do not.")
        with_ids = [group.who for group in self.groups if self._models and group.rows["id"].notna().any()]
        others = {row["b"] for row in self._rows.get("consistency", [])}
        if lone := [who for who in with_ids if not any(other.startswith(who) for other in others)]:
            notes.append(f"No trial ids are shared with a model, so there is no kappa: {listed(lone)}.")
        if any(0 < len(group.values) < FEW_LEVELS for group in self._all_groups):
            notes.append(f"Some groups have under {FEW_LEVELS} subjects, and say little about new subjects.")
        return notes

    def _methods(self) -> str:
        has, parts = self._rows.get, []
        if self._models:
            parts += [
                f"Models were scored separately on {HELD_OUT} conditions (families, items or tasks that they "
                "were not trained on), which count as novel, and on new trials of the trained conditions. "
                "A held-out family asks more than new items of a familiar kind do.",
                "Each interval is the widest of those over runs and test trials, over families, and "
                "over runs and families.",
            ]
        parts += [self._rule] * bool(self._models or self._all_groups)
        if self.groups:
            parts.append(
                "Each subject gave one score. A group's interval is the wider of the t interval over "
                "subjects and the exact interval of their trials, and is judged as a model's is."
            )
        if self.people.scores:
            parts.append(
                "For participants, trained means the conditions that were practised. Their interval is the "
                "widest of those over participants, over participants and trials, and over participants and "
                "conditions. The noise ceiling is the square root of the reliability (Cronbach's alpha, with "
                "Feldt's interval) of the trials' mean accuracies within conditions."
            )
        if self._matches:
            parts.append(
                "Models were compared with participants only on the trials that both met. The variance of a "
                "difference covers runs, participants and trials, and its tests of difference and of "
                f"equivalence within {100 * self.margin:g} points were Holm-corrected. Item-level "
                "agreement is Pearson's r within conditions, with an interval over trials."
            )
        if any(
            math.isfinite(row["p"]) and row["basis"].startswith("Welch") for row in has("differences", [])
        ):
            parts.append(
                "Runs were compared with subjects, on the conditions tested, by Welch's t test and by two "
                f"one-sided tests of equivalence within {100 * self.margin:g} points, each Holm-corrected. "
                "The standard error of the runs was never taken to be less than that of their shared trials."
            )
        if any(math.isfinite(row["p"]) for row in has("pass_rates", [])):
            parts.append("Pass rates were compared by Fisher's exact test, Holm-corrected.")
        if has("set_size"):
            parts.append(self._transfer_rule)
        if has("consistency"):
            parts.append(
                "Error consistency is Cohen's kappa on correctness, pooled over pairs of observers, with "
                "chance agreement taken within conditions and a jackknife interval over trials and observers."
            )
        parts.append("Verdicts on animals and people are readings of the authors' own, under their criteria.")
        return " ".join(parts)

    def draw(self, folder: Path) -> dict[str, Path]:
        """Save each figure that has something to show, and return its PNG by the name of its table."""
        from cogrel.analysis.comparative import charts

        frames = {name: pd.DataFrame(rows) for name, rows in self._rows.items() if rows}
        notes, paths = self._scale_notes(), {}
        with claimed(folder, "ladder") as paths["ladder"]:
            rule = [f"Held-out: conditions not trained on. {self._rule}"] * bool(
                self._models or self._all_groups
            )
            charts.draw_ladder(paths["ladder"], self._entries, self._published, [*rule, *notes])
        if self.people.scores:
            from cogrel.analysis.comparative.participant_chart import draw_participants

            with claimed(folder, "participants") as paths["participants"]:
                warnings = [*self.people.notes(), *(notes if self._matches else [])]
                draw_participants(paths["participants"], self.people, self._matches, warnings)
        if "set_size" in frames:
            with claimed(folder, "set-size") as paths["set_size"]:
                curves, about = (frames["set_size"], frames["full_transfer"]), [self._transfer_rule, *notes]
                charts.draw_set_size(paths["set_size"], *curves, self._published, about)
        if "learning" in frames:
            with claimed(folder, "trials-to-criterion") as paths["learning"]:
                first = (
                    f"For models: {100 * self.criterion:g}% on validation trials, checked once an epoch, "
                    "so each count is an upper bound. Pretraining is not counted."
                )
                charts.draw_learning(paths["learning"], frames["learning"], [first, *notes])
        if "replication" in frames:
            with claimed(folder, "published") as paths["replication"]:
                charts.draw_replication(paths["replication"], frames["replication"], notes)
        return paths
