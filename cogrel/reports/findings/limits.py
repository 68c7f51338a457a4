"""What a reader must know before quoting the findings."""

from collections.abc import Sequence

import pandas as pd

from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.analysis.stats.source import result_notices
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.findings.wording import FEW, counted, joined
from cogrel.reports.study import Study


def of_study(study: Study, outcomes: Sequence[Outcome]) -> list[str]:
    sentences = ["Brackets are 95% intervals."]
    if any(len(score.values) < FEW_LEVELS for score in study.people.scores):
        sentences.append(f"A group of under {FEW_LEVELS} participants says little about others.")
    if (results := study.results) is None:
        return sentences
    sentences += _seeds(results) + _protocol(results)
    if len(outcomes) > FEW:
        sentences.append("The highest and lowest of many scores are more extreme than they would be again.")
    if missed := results["n_nonresponses"].sum():
        sentences.append(f"{counted(missed, 'trial')} of the models had no response, counted as wrong.")
    notices = result_notices(results)
    if left := notices[FEW:]:
        notices[FEW:] = [f"The table of accuracy has {counted(len(left), 'more notice')}."]
    return sentences + notices


def _for(rows: pd.DataFrame, results: pd.DataFrame) -> str:
    """Name the models of some rows, unless those are all the rows."""
    return "" if len(rows) == len(results) else f" for {joined(rows['subject'])}"


def _seeds(results: pd.DataFrame) -> list[str]:
    seeds = results.groupby(["suite", "task", "subject"])["run"].transform("nunique")
    sentences = []
    if len(rows := results[seeds == 1]):
        sentences.append(
            f"One seed{_for(rows, results)}: the numbers are about that one run, and another could differ."
        )
    if len(rows := results[is_few := seeds.between(2, FEW_LEVELS - 1)]):
        counts = " or ".join(map(str, sorted(set(seeds[is_few]))))
        sentences.append(
            f"Only {counts} seeds{_for(rows, results)}: too few to show how often training fails."
        )
    return sentences


def _protocol(results: pd.DataFrame) -> list[str]:
    sentences = []
    if len(rows := results[results["scale"] != "paper"]):
        sentences.append(f"Quick scale{_for(rows, results)}: not the published protocol.")
    if len(rows := results[results["settings"] != ""]):
        keys = [item.partition("=")[0] for text in rows["settings"].unique() for item in text.split("; ")]
        sentences.append(f"Changed settings{_for(rows, results)}: {joined(keys)}.")
    if len(rows := results[results["shaping"] != ""]):
        sentences.append(f"Shaped first, with easier stages: {joined(rows['subject'])}.")
    if results["stage"].ne("").any():
        sentences.append("Where training had stages, accuracy is that after the last one tested.")
    return sentences
