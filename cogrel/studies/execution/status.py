"""The state of every run of a results folder. Loads no torch, and opens none of Slurm's pickles."""

import os
from pathlib import Path

import pandas as pd

from cogrel.results.runs import require_results
from cogrel.results.selection import current_cells
from cogrel.studies.execution import job_records

STATES = ("done", "running", "waiting", "stopped", "failed")
_LABELS = ["step", "subject", "suite", "task", "seed"]
_COLUMNS = [*_LABELS, "state", "cause", "log", "slurm_job", "name"]


def status(dir: str | os.PathLike[str]) -> pd.DataFrame:
    """Return the state of each current run of a results folder, and of each shared step that is not done.

    Returns
    -------
    pandas.DataFrame
        `step` ("run", "pretraining" or "stimuli"), `subject`, `suite`, `task` and `seed`; the `state`
        ("done", "running", "waiting", "stopped" or "failed"); a failure's `cause`; the `log`; the
        `slurm_job`; and the `name` of its folder.
    """
    results, rows = Path(dir), {}
    require_results(results)
    queue = job_records.queue_for(job_records.read_jobs(results))
    # Read again after Slurm has answered, or a job that ended in between would seem to have vanished.
    unfinished = job_records.read_jobs(results)
    for run in {cell.run.folder: cell.run for cell in current_cells(results, brief=True)}.values():
        log = job_records.log_file(results, run.folder.name)
        labels = {key: run.record[key] for key in _LABELS[1:]}
        rows[run.folder.name] = labels | {"step": "run", "state": "done", "log": str(log) * log.exists()}
    for name, job in unfinished.items():
        state, cause = job_records.state_of(job, queue)
        log_path = str(results / job["log"]) if job["log"] else ""
        rows[name] = job | {"state": state, "cause": cause, "log": log_path}
    blank = {"cause": "", "slurm_job": ""}
    table = pd.DataFrame([blank | row | {"name": name} for name, row in rows.items()], columns=_COLUMNS)
    return table.astype({"seed": "Int64"})


def status_text(table: pd.DataFrame, show_all: bool = False) -> str:
    runs = table[table["step"] == "run"]
    counts = [f"{n} {state}" for state in STATES if (n := (runs["state"] == state).sum())]
    lines = [f"{len(runs)} run(s){': ' * bool(counts)}{', '.join(counts)}."]
    notable = table["state"].isin(["running", "failed"]) | (table["step"] != "run")
    for row in (table if show_all else table[notable]).itertuples():
        job = f" (Slurm job {row.slurm_job})" if row.slurm_job else ""
        lines.append(f"{row.state:<8} {title(row._asdict())}{job}")
        if row.state in ("running", "failed"):
            lines += [f"{'':<8} {text}" for text in (row.cause, row.log and f"Log: {row.log}") if text]
    if table["state"].isin(["stopped", "failed"]).any():
        lines.append("Run the same `cogrel evaluate` again to go on from where each was.")
    return "\n".join(lines)


def title(labels: job_records.Job) -> str:
    if labels["step"] == "run":
        return "{subject} on {task} ({suite}), seed {seed}".format_map(labels)
    if labels["step"] == "stimuli":
        return "the stimuli of {task} ({suite})".format_map(labels)
    return "the pretraining on {suite}".format_map(labels)
