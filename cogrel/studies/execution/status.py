"""The state of every run of a results folder. Loads no torch, and opens none of Slurm's pickles."""

import os
from pathlib import Path

import pandas as pd

from cogrel.results.runs import require_results
from cogrel.results.selection import current_cells, current_runs
from cogrel.studies.execution.job_records import STATES, job_title, jobs_and_queue, log_file, state_of

_COLUMNS = ["step", "subject", "suite", "task", "seed", "state", "cause", "log", "slurm_job", "name"]


def status(dir: str | os.PathLike[str]) -> pd.DataFrame:
    """Return a table that says which runs of a results folder are done, running, waiting or failed.

    It also lists any unfinished step that several runs share, such as drawing their stimuli.

    Parameters
    ----------
    dir
        A results folder.

    Returns
    -------
    pandas.DataFrame
        `step` ("run", "pretraining" or "stimuli"), `subject`, `suite`, `task` and `seed`; the `state`
        ("done", "running", "waiting", "stopped" or "failed"); a failure's `cause`; the `log`; the
        `slurm_job`; and the `name` of its folder.
    """
    results, rows = Path(dir), {}
    require_results(results)
    unfinished, queue = jobs_and_queue(results)
    for run in current_runs(current_cells(results, brief=True)):
        log = log_file(results, run.folder.name)
        done = {
            "step": "run",
            "subject": run.subject,
            "state": "done",
            "log": str(log) if log.exists() else "",
        }
        rows[run.folder.name] = dict(run) | done
    for name, job in unfinished.items():
        state, cause = state_of(job, queue)
        rows[name] = dict(job) | {"state": state, "cause": cause, "log": job.log and str(results / job.log)}
    blank = {"cause": "", "slurm_job": ""}
    table = pd.DataFrame([blank | row | {"name": name} for name, row in rows.items()], columns=_COLUMNS)
    return table.astype({"seed": "Int64"})


def status_text(table: pd.DataFrame, show_all: bool = False) -> str:
    runs = table[table["step"] == "run"]
    counts = [f"{n} {state}" for state in STATES if (n := (runs["state"] == state).sum())]
    lines = [f"{len(runs)} run(s){': ' if counts else ''}{', '.join(counts)}."]
    notable = table["state"].isin(["running", "failed"]) | (table["step"] != "run")
    for row in (table if show_all else table[notable]).itertuples():
        job = f" (Slurm job {row.slurm_job})" if row.slurm_job else ""
        lines.append(f"{row.state:<8} {job_title(row)}{job}")
        if row.state in ("running", "failed"):
            lines += [f"{'':<8} {text}" for text in (row.cause, row.log and f"Log: {row.log}") if text]
    if table["state"].isin(["stopped", "failed"]).any():
        lines.append("Run the same `cogrel evaluate` again to go on from where each was.")
    return "\n".join(lines)
