"""The sections that present what `stats`, `compare` and `probe` compute about models, and their methods."""

from collections.abc import Mapping
from pathlib import Path

from cogrel._support.errors import CogrelError
from cogrel.analysis.comparative.profiles.remarks import notes_of
from cogrel.analysis.comparative.remarks import methods_of
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.analysis.stats.methods import NO_TEST_OF_ONE_RUN
from cogrel.probes.stored import stored_probes
from cogrel.reports import curves
from cogrel.reports.findings.people import group_title
from cogrel.reports.numbers import coefficient, percent, points
from cogrel.reports.page import Block, Text, drawn_picture, heading, picture, warning
from cogrel.reports.study import Study
from cogrel.reports.tables import BASIS, P_HOLM, Columns, count, estimate, number, table, words
from cogrel.results.figure_folder import FIGURES
from cogrel.results.records import shown_suite
from cogrel.results.selection import current_runs

_MOST_RUN_FIGURES = 12
_IN_THE_FINDINGS = ("One seed", "Too few seeds", "did not learn", "had changed settings", "had no response")
_WHERE: Columns = {"suite": words(shown_suite, "task", "suite"), "task": "task"}
_TRANSCRIBED = "as transcribed by a language model"
_SOURCE = words(
    lambda source: "" if source.startswith("these results") else f"{source}, {_TRANSCRIBED}", "source"
)


def statistics(study: Study) -> list[Block]:
    if (found := study.statistics) is None:
        return [warning(study.statistics_error)] if study.statistics_error else []
    pairs: Columns = {"model a": "a", "model b": "b", "difference": estimate(points, "difference")}
    order: Columns = {"model": "model", "rank": count("rank"), "task": "task", "easier than": "easier_than"}
    among = {score.who for score in study.people.scores}
    errors: Columns = {"task": "task", "conditions": "items", "model a": "a", "model b": "b"}
    tables = [
        *table(
            "Mean accuracy over pooled tasks, with 95% intervals",
            study.pooled_rows,
            _WHERE | {"model": "model", "accuracy": estimate(percent, "accuracy"), "basis": BASIS},
        ),
        *table(
            "Model a minus model b in held-out accuracy, over all seeds, with uncorrected 95% intervals",
            study.rows_of("pairs"),
            _WHERE | pairs | {"p (Holm)": P_HOLM, "basis": BASIS},
        ),
        *table(
            "Generalisation gap: trained minus held-out accuracy, over all seeds, with 95% intervals",
            study.rows_of("gaps"),
            _WHERE | {"model": "model", "gap": estimate(points, "gap"), "basis": BASIS},
        ),
        *table(
            "Tasks from easiest to hardest. Easier than means Holm-corrected p < 0.05",
            study.rows_of("difficulty"),
            {"suite": _WHERE["suite"]} | order,
        ),
        *table(
            "Error consistency on shared trials: Cohen's kappa, with 95% intervals",
            [row for row in study.comparison.rows.get("consistency", []) if row["b"] not in among],
            errors | {"trials": count("trials"), "kappa": estimate(coefficient, "kappa"), "basis": BASIS},
            folded=True,
        ),
    ]
    notes = [note for note in found.notes if not any(phrase in note for phrase in _IN_THE_FINDINGS)]
    return [*tables, *map(warning, notes)] if tables else []


def probes(study: Study) -> list[Block]:
    """Show the probes across runs, and each run's own where no probe of that name spans the runs."""
    blocks: list[Block] = []
    folder, titles = study.folder, {run.folder: f": {run.title}" for run in current_runs(study.cells)}
    across, room = set(), _MOST_RUN_FIGURES
    for place, title in {folder: "", **titles}.items():
        try:
            for probe in stored_probes(place, {path.name for path in titles}):
                if probe.name in across:
                    continue
                lines = probe.summary.splitlines()
                lines = [line for line in lines if not line.startswith(("Quick scale:", "Changed settings"))]
                blocks += [heading(probe.name + title), *map(Text, lines)]
                if place == folder:
                    across.add(probe.name)
                else:
                    room -= 1
                if probe.figure and room >= 0:
                    blocks.append(picture(probe.figure, f"The probe {probe.name}.", folder))
        except (CogrelError, OSError) as error:
            blocks.append(warning(f"A probe cannot be shown. {error}"))
    if room < 0:
        blocks.append(Text(f"The last {-room} figures are not shown. They are in the runs' probes folders."))
    return blocks


def profiles(study: Study, drawn: Mapping[str, Path]) -> list[Block]:
    if not (found := study.comparison.resemblance).pairs:
        return []
    who: Columns = {"task": "task", "measure": "measure", "subject": words(group_title, "subject")}
    alike: Columns = {
        "group": words(group_title, "group"),
        "scores": count("conditions"),
        "r": estimate(coefficient, "r"),
        "p (Holm)": P_HOLM,
        "ceiling": number(coefficient, "ceiling", "ceiling_low", "ceiling_high"),
        "subject's mean": number(percent, "ours"),
        "group's mean": number(percent, "theirs"),
        "caution": "caution",
    }
    nearer: Columns = {
        "group a": words(group_title, "a"),
        "group b": words(group_title, "b"),
        "verdict": "verdict",
        "r with a": number(coefficient, "r_a"),
        "r with b": number(coefficient, "r_b"),
        "p (Holm)": P_HOLM,
        "basis": BASIS,
    }
    return [
        *drawn_picture(drawn, "resemblance", "Profiles over conditions or tasks, and their correlations."),
        *table(
            "The correlation r of a subject's profile with a group's, and the ceiling that the group's "
            "reliability sets, with uncorrected 95% intervals",
            found.rows,
            who | alike,
        ),
        *table(
            "Whether a subject is nearer group a or b, once their reliabilities are made equal",
            found.nearer_rows,
            who | nearer,
        ),
        *map(Text, notes_of(found)),
    ]


def learning(study: Study, drawn: Mapping[str, Path]) -> list[Block]:
    if study.results is None:
        return []
    rows, criterion = study.comparison.rows, study.comparison.criterion
    speed: Columns = {
        "task": "task",
        "who": "who",
        "seeds that got there": number(
            lambda n, of: f"{n:.0f} of {of:.0f}" if of > 0 else "", "runs_passing", "runs"
        ),
        "trials": count("trials"),
        "fewest": count("fewest"),
        "most": count("most"),
        "trained for": count("trained_for"),
        "source": _SOURCE,
    }
    stages: Columns = {
        "model": "model",
        "items in training": count("training_items"),
        "trained": number(percent, "trained"),
        "novel": estimate(percent, "novel"),
        "gap, at most": number(points, "gap_high"),
        "full transfer": "full_transfer",
    }
    reached: Columns = {"items": count("training_items"), "largest tried": count("largest_tried")}
    return [
        *curves.section(study.folder, study.results, study.folder / FIGURES),
        *drawn_picture(drawn, "learning", "Training trials to criterion."),
        *table(
            f"Training trials by the end of the first epoch with {criterion:.0%} validation accuracy: the "
            "median of all seeds, and the range of those that got there",
            rows.get("learning", []),
            speed,
        ),
        *drawn_picture(drawn, "set_size", "Transfer by the size of the training set."),
        *table("Accuracy by size of training set, with 95% intervals", rows["set_size"], _WHERE | stages),
        *table(
            "Smallest training set with full transfer; blank where none showed it",
            rows["full_transfer"],
            {"task": "task", "who": "who"} | reached | {"source": _SOURCE},
        ),
    ]


def methods(study: Study) -> list[Block]:
    texts = [methods_of(study.comparison)]
    if study.statistics is not None:
        one_run = "Gaps and differences have no interval or test for a model with one run."
        texts.insert(0, study.statistics.methods.replace(NO_TEST_OF_ONE_RUN, one_run))
        texts.append(
            f"With under {FEW_LEVELS} families, a mean on this page has the interval over runs and test "
            "trials alone, which is for the conditions that were tested. `cogrel stats` and `cogrel compare` "
            "treat even two families as a sample, and `cogrel stats` needs two seeds, so their intervals of "
            "a mean can differ from those here. Models were tested against each other without participants."
        )
    return [*map(Text, texts)]
