"""Who passes which task: species, ages, models and a lab's own groups."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from cogrel.analysis.comparative import published
from cogrel.analysis.comparative.scores import ACCURACY, FAIL, HELD_OUT, PARTIAL, TRAINED, Score
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.analysis.stats.output import Row

ANIMALS, PEOPLE, DATA, MODELS = "animals", "people", "your data", "models"


class LadderLine(NamedTuple):
    """One line in a cell of the ladder. Its verdict is "" if a study gave only a number."""

    kind: str
    who: str
    rung: str
    verdict: str
    text: str
    scale: str = ""


def entries(
    findings: pd.DataFrame, models: Sequence[Score], groups: Sequence[Score], criterion: float
) -> list[LadderLine]:
    """List every finding. Studies that disagree all stay in their cell, since training explains much."""
    on_ladder = findings[findings["rung"] != ""]
    human = on_ladder["species"] == "human"
    age = on_ladder["age_max_months"].fillna(on_ladder["group"].map({"adults": 1000, "": 2000}))
    ordered = on_ladder.assign(human=human, age=age.where(human, 0), name=on_ladder["who"].str.casefold())
    ordered["size"] = ordered["set_size"].mask(
        ordered["measure"] == "set_size_full_transfer", ordered["value"]
    )
    marks = defaultdict(list)
    for row in ordered.sort_values(["human", "age", "name", "size"]).itertuples():
        marks[PEOPLE if row.human else ANIMALS, row.who, row.rung, *published.finding(row)].append(row.mark)
    found = [
        LadderLine(kind, who, rung, verdict, f"{text} [{', '.join(dict.fromkeys(refs))}]")
        for (kind, who, rung, verdict, text), refs in marks.items()
    ]
    for kind, scores in ((DATA, groups), (MODELS, sorted(models, key=lambda s: s.items != HELD_OUT))):
        for score in scores:
            if (rung := published.rung_of(score.task)) and score.measure == ACCURACY and score.final:
                verdict, n = score.verdict(criterion), len(score.values)
                unit = "run" if kind == MODELS else "subject"
                text = f"{score.items}: {verdict}" if score.items else verdict
                if kind == DATA and verdict in (PARTIAL, FAIL):
                    text += f", at a chance of {score.chance:.2f}"
                if score.items == HELD_OUT and (failed := score.n_not_learned):
                    text += ", did not learn" if failed == n else f", {failed} of {n} did not learn"
                if n < FEW_LEVELS:
                    text += f", {n} {unit}s only" if n > 1 else f", {n} {unit} only"
                found.append(LadderLine(kind, score.who, rung, verdict, text, score.scale))
    return found


def ladder_rows(found: Sequence[LadderLine]) -> list[Row]:
    """Return one row for each finding, task by task."""
    return [
        {
            "task": e.rung,
            "kind": e.kind,
            "who": e.who,
            "scale": e.scale,
            "outcome": e.verdict,
            "finding": e.text,
        }
        for e in sorted(found, key=lambda entry: list(published.RUNGS).index(entry.rung))
    ]


def model_rows(models: Sequence[Score], criterion: float) -> list[Row]:
    """Give the figures behind each model's verdict."""
    return [
        {
            "scale": score.scale,
            "task": score.task,
            "model": score.who,
            "items": score.items,
            "measure": score.measure,
            "conditions": score.rows["condition"].nunique(),
            "runs": len(score.values),
            "score": score.mean,
            "low": score.low,
            "high": score.high,
            "runs_passing": score.passing(criterion) if score.measure == ACCURACY else float("nan"),
            "verdict": score.verdict(criterion) if score.measure == ACCURACY else "",
        }
        for score in sorted(models, key=lambda score: (score.task, score.who, score.items == TRAINED))
        if score.final
    ]
