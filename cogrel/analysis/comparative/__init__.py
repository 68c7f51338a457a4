"""Models beside animals and children: the published findings, and a lab's own data."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list
from cogrel.analysis.chance import proportion
from cogrel.analysis.comparative.comparison import Comparison
from cogrel.analysis.comparative.lab_data import read_groups
from cogrel.analysis.comparative.lab_data.sources import Request
from cogrel.analysis.comparative.participants import Participants
from cogrel.analysis.comparative.profiles import benchmarks
from cogrel.analysis.comparative.published import OBJECT_MATCH, RUNGS
from cogrel.analysis.comparative.scores import prepare
from cogrel.analysis.comparative.tables import findings
from cogrel.analysis.reading.filters import Where, select
from cogrel.analysis.reading.table import Reading, Source
from cogrel.analysis.stats import Statistics
from cogrel.analysis.stats.source import model_results

__all__ = ["compare"]


def compare(
    dir: str | os.PathLike[str] | None = None,
    *,
    data: Source | Sequence[Source] = (),
    columns: Mapping[str, str] | None = None,
    by: str | Sequence[str] = (),
    task: str | None = None,
    criterion: float = 0.8,
    margin: float = 0.1,
    out: str | os.PathLike[str] | None = None,
    where: Where | None = None,
    chance: str | float | None = None,
    sheet: str | int | Sequence[str | int] = (),
    encoding: str | None = None,
    correct_value: object = (),
) -> Statistics:
    """Set models beside the published findings on animals and children, and beside your own data.

    Parameters
    ----------
    dir
        A folder that `evaluate` or `import_experiment` wrote. Without one, only the published findings and
        `data` are described.
    data
        Your own tables or DataFrames, with a row for each trial, session or subject. Each is a group of its
        own, unless each is a file with one subject. A folder, or a pattern such as "data/*.csv", is read as
        one table.
    columns
        Which of your columns has each role, as in ``{"subject": "bird"}``. A column that is named after its
        role is found without this. Give one of the three kinds of score. If the scores are in several
        columns, write "t1,t2" or "t*".

        - "subject": who was tested.
        - "correct": 1 or 0 for each trial, or a count of right answers, with "n_trials".
        - "accuracy": a proportion, or a percentage with its % sign.
        - "relational": a preference for the relational match, for each trial or as a share.
        - "task": cogrel's name for the task.
        - "condition": the name of one of the models' conditions, or any label.
        - "chance": the chance level.
        - "trial_id": cogrel's ids of the trials, which error consistency needs.
    by
        More columns that divide subjects into groups. "age=3-4,5-6" sorts ages into bands, in which 4.9
        counts as 4. "age" also divides the participants in `dir`.
    task
        The task of data that have no column for it, such as "sd".
    criterion
        The accuracy that counts as passing.
    margin
        The largest difference in accuracy that counts as equivalent. Choose it before seeing the data.
    out
        A folder to save the figures in, as PNG and PDF. By default nothing is written.
    where
        Which rows of `data` to use, as for `stats`. Without `data`, it chooses among the models' results.
    chance
        The chance level of `data`, such as 0.25 or "1/3". By default it is that of cogrel's task.
    sheet
        The sheets of a workbook to read, as for `stats`.
    encoding
        The encoding of text files, such as "cp1251".
    correct_value
        The code, or list of codes, for a right answer in `data`.

    Returns
    -------
    Statistics
        As from `stats`, it has `notes`, `methods`, `render` and `tables`. A table with no rows is left out.

        - `ladder`: who passes which task, among species, ages, your groups and the models.
        - `models` and `groups`: the means and intervals behind the verdicts on models and on your data.
        - `against_chance`: a t test of each of your groups against chance.
        - `differences`: each model minus each group, with tests of difference and of equivalence.
        - `pass_rates`: how many runs and subjects pass, with Fisher's exact test.
        - `ages`, `conditions` and `participants`: imported participants by age, by condition and one by one.
        - `agreement`: how far a model and the participants find the same trials hard. `same_answer` is the
          share of trials on which a run and a participant gave the same answer.
        - `noise_ceiling`: how far the participants agree with each other. It needs three of them.
        - `consistency`: error consistency, that is, Cohen's kappa on the trials that both sides met.
        - `set_size` and `full_transfer`: transfer after each stage of training, and when it became complete.
        - `learning`: the training trials that it took to reach the criterion. Pretraining is not counted.
        - `resemblance` and `nearer`: whose pattern over conditions a model shares. `profiles` has the scores
          that were compared, and `benchmarks` those of the published groups.
        - `replication`: the published accuracies of the same architectures, beside yours.
        - `evidence` and `sources`: every published finding on animals and people, and the studies used.

    Raises
    ------
    CogrelError
        If a table is ambiguous, or a figure would replace a file that cogrel did not write.

    Examples
    --------
    >>> compare("results", data="pigeons.csv", task="sd").tables["differences"]  # doctest: +SKIP
    """
    for name, value, example in (("criterion", criterion, 0.8), ("margin", margin, 0.1)):
        if not 0 < value < 1:
            raise CogrelError(
                f"The {name} is {value:g}. Give a proportion between 0 and 1, such as {example}."
            )
    sources = as_list(data)
    folder = None if dir is None else Path(dir)
    splits = as_list(by)
    by_age = [entry for entry in splits if entry.partition("=")[0].strip().casefold() == "age"]
    people = Participants(folder, by_age[0].partition("=")[2].strip() if by_age else None)
    if people.stored and not sources:
        splits = [entry for entry in splits if entry not in by_age]
    request = Request(
        columns=columns or {},
        by=splits,
        task=task or "",
        chance=None if chance is None else proportion(chance),
        reading=Reading(where=where, sheet=sheet, encoding=encoding, correct_value=correct_value),
    )
    if not sources and (
        columns or splits or task or chance or sheet or encoding or request.reading.right_answers
    ):
        raise CogrelError(
            "--column, --by and --task describe a table, as do --chance, --sheet, --encoding and "
            "--correct-value. Give --data, or leave them out."
        )
    notes: list[str] = []
    table = None if folder is None else model_results(folder)
    if where and not sources:
        if table is None:
            raise CogrelError("--where chooses rows of --data, or else of models' results. Give one of them.")
        table = table.assign(model=table["subject"])
        table.attrs = {"source": str(folder)}
        table = select(table, request.reading.conditions(table), notes)
        if people.stored:
            notes.append("--where chose among the models' results, and left the participants as they are.")
    results = None if table is None else prepare(table)
    chances = {name: 0.5 for names in (*RUNGS.values(), [OBJECT_MATCH]) for name in names}
    chances |= benchmarks.chances()
    if results is not None:
        chances |= dict(zip(results["condition_task"], results["chance"], strict=True))
        if criterion <= results["chance"].max():
            raise CogrelError(f"The criterion {criterion:g} is no better than chance. Give a higher one.")
    if task and task.casefold() not in map(str.casefold, chances):
        raise CogrelError(f"No result, finding or benchmark has a task '{task}'. {suggest(task, chances)}")
    groups = read_groups(sources, request, chances, notes)
    comparison = Comparison(
        folder=folder, results=results, groups=groups, people=people, criterion=criterion, margin=margin
    )
    found = findings(comparison, notes, request.reading.exclusions())
    if out is not None:
        from cogrel.analysis.comparative.drawing import draw

        draw(comparison, Path(out))
    return found
