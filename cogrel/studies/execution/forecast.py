"""Telling the user, before a study starts, how much time and disk space it will take."""

import shutil

from cogrel._support.cache_folder import cache_folder
from cogrel._support.console import duration, say, size
from cogrel.studies.execution.remaining_work import RemainingWork
from cogrel.studies.execution.shared_stimuli import drawing_cost


def list_work(work: RemainingWork) -> None:
    """Give a line to each pretraining and run. Each model's warning is given once."""
    for design, forecast in work.pretrainings.values():
        forecast.announce(f"Pretraining on {design.suite}")
    warned = set()
    for run in work.planned:
        if run.folder in work.forecasts:
            work.forecasts[run.folder].announce(
                work.title(run), warn=run.design.architecture.name not in warned
            )
            warned.add(run.design.architecture.name)
        else:
            say(f"{work.title(run)}: done.")


def announce_totals(work: RemainingWork, at_once: int, *, in_detail: bool) -> None:
    """`at_once` is the number of jobs that will run at the same time."""
    n_runs, n_left = len(work.planned), len(work.runs)
    counts = f"{n_runs} run(s): {n_runs - n_left} done, {n_left} to do"
    if not n_left:
        return say(f"{counts}.")
    designs = work.pretraining_designs
    drawing = drawing_cost(work.runs, work.forecasts, designs)
    forecasts = [*work.forecasts.values(), *(forecast for _, forecast in work.pretrainings.values())]
    total = duration(drawing.seconds + sum(forecast.seconds for forecast in forecasts))
    shared = f", after {len(designs)} pretraining(s)" if designs else ""
    where = " on this machine, one after another" if at_once > 1 else ""
    say(f"{counts}{shared}, which will take up to about {total}{where}.")
    if in_detail:
        say(f"Drawing stimuli is {duration(drawing.seconds)} of that.")
    checkpoints = sum(sorted(forecast.checkpoint_bytes for forecast in forecasts)[-at_once:])
    needs = {work.results: sum(f.n_bytes for f in forecasts) + checkpoints, cache_folder(): drawing.n_bytes}
    for folder, needed in needs.items():
        free = shutil.disk_usage(next(p for p in (folder, *folder.absolute().parents) if p.exists())).free
        message = f"{folder} needs up to about {size(needed)} more, and has {size(free)} free."
        if needed > free:
            say(f"Warning: {message}")
        elif in_detail:
            say(message)
