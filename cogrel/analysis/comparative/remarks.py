"""A comparison's warnings and its methods paragraph."""

import math

import pandas as pd

from cogrel._support.errors import suggest
from cogrel._support.lists import listed
from cogrel.analysis.comparative import published
from cogrel.analysis.comparative.comparison import Comparison
from cogrel.analysis.comparative.profiles import remarks as on_profiles
from cogrel.analysis.comparative.scores import CHANGED, HELD_OUT, TRAINED, Score
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.analysis.stats.source import result_notices

NO_CEILING = "Not shown to agree on which trials are hard"
NO_SHARED_TRIALS = "No model has met the same trials"
NOT_ON_LADDER = "Not on the ladder"


def pass_rule(comparison: Comparison) -> str:
    return (
        f"A model passes if its whole 95% interval is at or above {100 * comparison.criterion:g}%. If the "
        "interval is wholly below that, the verdict is partial where it clears chance and fail where it "
        "does not. Otherwise it is undecided."
    )


def transfer_rule(comparison: Comparison) -> str:
    return (
        f"For a model, full transfer means that the 95% interval on novel items is at or above "
        f"{100 * comparison.criterion:g}%, and that of trained minus novel accuracy ends at or below "
        f"{100 * comparison.margin:g} points."
    )


def scale_notes(comparison: Comparison) -> list[str]:
    """Say which results are not the published protocol, and which rest on too few seeds."""
    notes, scales = [], sorted({score.scale for score in comparison.models} - {"paper"})
    for scale in scales:
        names = [score.rows["model"].iloc[0] for score in comparison.models if score.scale == scale]
        what = f"{scale.removesuffix(CHANGED)} scale"
        if scale.endswith(CHANGED):
            what += " with changed settings"
        notes.append(f"{what.capitalize()}, not the published protocol: {listed(names)}.")
    for fewest, most, text in (
        (1, 1, "One seed, so intervals and verdicts are about that run and not about the architecture"),
        (2, FEW_LEVELS - 1, f"Too few seeds (under {FEW_LEVELS}) to show how often training fails"),
    ):
        if names := [s.rows["model"].iloc[0] for s in comparison.models if fewest <= len(s.values) <= most]:
            notes.append(f"{text}: {listed(names)}.")
    return notes


def _did_not_learn(score: Score) -> bool:
    return score.n_not_learned > 0 or (score.items == TRAINED and score.low <= score.chance)


def warnings_of(comparison: Comparison) -> list[str]:
    notes = [published.TRANSCRIBED, published.NOT_LIKE_FOR_LIKE, *scale_notes(comparison)]
    notes = [*comparison.people.notes(), *notes]
    if comparison.models:
        notes += result_notices(pd.concat([score.rows for score in comparison.models], ignore_index=True))
    if flat := [
        f"{r['group']} on {r['task']}" for r in comparison.rows["noise_ceiling"] if not r["ceiling_low"] > 0
    ]:
        notes.append(f"{NO_CEILING}, so a low r or kappa says nothing against a model: {listed(flat)}.")
    if comparison.models:
        met = {(match.who, match.model.task) for match in comparison.matches}
        if alone := [f"{s.who} on {s.task}" for s in comparison.people.scores if (s.who, s.task) not in met]:
            notes.append(f"{NO_SHARED_TRIALS}, so none is compared with {listed(alone)}.")
    if off := [score.task for score in comparison.models if not published.rung_of(score.task)]:
        notes.append(f"{NOT_ON_LADDER}, which has no such task: {listed(off)}.")
    if unlearned := [f"{s.who} on {s.task}" for s in comparison.models if s.final and _did_not_learn(s)]:
        notes.append(
            "Some or all runs were not shown to have learned what they were trained on. They are included, "
            f"and their failure elsewhere is not one of generalisation: {listed(unlearned)}."
        )
    tested = {(score.task, score.measure) for score in comparison.models}
    compared = comparison.groups if comparison.models else []
    for group in compared:
        if not group.task:
            notes.append("Some data name no task, so their means are compared with no model. Use --task.")
        elif group.task not in {task for task, _ in tested}:
            hint = suggest(group.task, sorted({task for task, _ in tested}))
            notes.append(f"No model was tested on the data's task '{group.task}'. {hint}")
        elif (group.task, group.measure) not in tested:
            notes.append(f"The data on {group.task} measure {group.measure}, but the models' do not.")
    with_ids = [group.who for group in compared if group.rows["id"].notna().any()]
    others = {row["b"] for row in comparison.rows.get("consistency", [])}
    if lone := [who for who in with_ids if not any(other.startswith(who) for other in others)]:
        notes.append(f"No trial ids are shared with a model, so there is no kappa: {listed(lone)}.")
    if any(0 < len(group.values) < FEW_LEVELS for group in comparison.all_groups):
        notes.append(f"Some groups have under {FEW_LEVELS} subjects, and say little about new subjects.")
    both = zip(comparison.groups, comparison.renamed_groups, strict=True)
    if renamed := [f"{old.items} as {new.items}" for old, new in both if old.items != new.items]:
        notes.append(f"To compare them, the authors' names were read as cogrel's: {listed(renamed, 12)}.")
    return notes + on_profiles.notes_of(comparison.resemblance)


def methods_of(comparison: Comparison) -> str:
    has, parts = comparison.rows.get, []
    if comparison.models:
        parts += [
            f"Models were scored separately on {HELD_OUT} conditions (families, items or tasks that they "
            "were not trained on), which count as novel, and on new trials of the trained conditions. "
            "A held-out family asks more than new items of a familiar kind do.",
            "The interval of one condition covers runs and test trials. That of a mean over conditions is "
            "the widest of those over runs and test trials, over families, and over runs and families.",
        ]
    if comparison.models or comparison.all_groups:
        parts.append(pass_rule(comparison))
    if comparison.groups:
        parts.append(
            "Each subject gave one score. A group's interval is the wider of the t interval over "
            "subjects and the exact interval of their trials, and is judged as a model's is."
        )
    if has("against_chance"):
        parts.append("Subjects' scores were tested against chance by two-sided one-sample t tests.")
    if comparison.people.scores:
        parts.append(
            "For participants, trained means the conditions that were practised. Their interval is for the "
            "conditions that were tested: the wider of those over participants, and over participants and "
            "trials. The noise ceiling is the square root of the reliability (Cronbach's alpha, with "
            "Feldt's interval) of the trials' mean accuracies within conditions."
        )
    if comparison.matches:
        parts.append(
            "Models were compared with participants only on the trials that both met. The variance of a "
            "difference covers runs, participants and trials, and its tests of difference and of "
            f"equivalence within {100 * comparison.margin:g} points were Holm-corrected. Item-level "
            "agreement is Pearson's r within conditions, with an interval over trials."
        )
    if any(math.isfinite(row["p"]) and row["basis"].startswith("Welch") for row in has("differences", [])):
        parts.append(
            "Runs were compared with subjects, on the conditions tested, by Welch's t test and by two "
            f"one-sided tests of equivalence within {100 * comparison.margin:g} points, each Holm-corrected. "
            "The standard error of the runs was never taken to be less than that of their shared trials."
        )
    if any(math.isfinite(row["p"]) for row in has("pass_rates", [])):
        parts.append("Pass rates were compared by Fisher's exact test, Holm-corrected.")
    if has("set_size"):
        parts.append(transfer_rule(comparison))
    if has("consistency"):
        parts.append(
            "Error consistency is Cohen's kappa on correctness, pooled over pairs of observers, with "
            "chance agreement taken within conditions and a jackknife interval over trials and observers."
        )
    parts += on_profiles.methods_of(comparison.resemblance)
    parts.append("Verdicts on published animals and people follow the authors' own criteria and conclusions.")
    return " ".join(parts)
