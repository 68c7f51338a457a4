"""Showing and pruning the cached sets of trials, and the embeddings of their images."""

import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from safetensors import SafetensorError, safe_open

from cogrel._support.cache_folder import cache_folder
from cogrel._support.console import size
from cogrel._support.errors import CogrelError
from cogrel._support.files import PARTIAL
from cogrel._support.locks import locked
from cogrel.stimuli.rendering.prepared_ink import ink_file, n_stored
from cogrel.stimuli.storage.cache import (
    ABOUT,
    JOURNAL,
    LOCK,
    TRIALS,
    VECTORS,
    embeddings_folder,
    open_set,
    sets_folder,
)

_COLUMNS = ["content", "n_trials", "whole", "bytes", "last_used", "file"]
_DAY = 86_400
_ABANDONED_AFTER_SECONDS = 600


def cache(*, prune: bool = False, older_than: float | None = None) -> pd.DataFrame:
    """List the cached trials and embeddings, or delete them. They are made again when they are next needed.

    Parameters
    ----------
    prune
        Whether to delete them, except any that is being drawn, and list what was deleted.
    older_than
        List or delete only the sets that have not been used for this many days.

    Returns
    -------
    pandas.DataFrame
        Each set's `content`, `n_trials`, `bytes`, `last_used` and `file`, and whether it is `whole`.
        For a backbone's embeddings, `n_trials` counts images. For the drawings that `cogrel evaluate
        --prepare` saved, it counts objects.
    """
    if older_than is not None and not older_than >= 0:
        raise CogrelError(f"`older_than` is {older_than}. Give a number of days, 0 or more.")
    now, rows = time.time(), []
    names = {path.stem for suffix in (TRIALS, JOURNAL) for path in sets_folder().glob(f"[!.]*{suffix}")}
    for name in sorted(names):
        path = sets_folder() / f"{name}{TRIALS}"
        with suppress(FileNotFoundError):
            row = _describe(path)
            unused = older_than is None or now - row["last_used"] >= older_than * _DAY
            if unused and (not prune or _delete(path)):
                rows.append(row)
    for folder in sorted(embeddings_folder().glob("[!.]*")):
        with suppress(FileNotFoundError):
            row = _describe_embeddings(folder)
            if older_than is None or now - row["last_used"] >= older_than * _DAY:
                rows += [row] if not prune or _delete_embeddings(folder) else []
    with suppress(FileNotFoundError):
        row = _describe_ink()
        if older_than is None or now - row["last_used"] >= older_than * _DAY:
            rows.append(row)
            if prune:
                ink_file().unlink()
    if prune:
        for path in sets_folder().glob(f"{PARTIAL}*"):
            with suppress(FileNotFoundError):
                if now - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()
    table = pd.DataFrame(rows, columns=_COLUMNS).sort_values("last_used", ignore_index=True)
    return table.assign(last_used=pd.to_datetime(table["last_used"].astype(int), unit="s", utc=True))


def _describe(path: Path) -> dict[str, Any]:
    journal, about, stored = path.with_suffix(JOURNAL), path.with_suffix(ABOUT), open_set(path)
    files = [file.stat() for file in (path, journal) if file.exists()] or [path.stat()]
    return {
        "content": about.read_text("utf-8", "replace") if about.exists() else path.stem,
        "n_trials": len(stored or ()),
        "whole": stored is not None and not journal.exists(),
        "bytes": sum(file.st_size for file in files),
        "last_used": max(file.st_mtime for file in files),
        "file": str(path),
    }


def _describe_embeddings(folder: Path) -> dict[str, Any]:
    files, n_images = [path.stat() for path in folder.iterdir()], 0
    for path in folder.glob(f"[!.]*{VECTORS}"):
        with suppress(SafetensorError), safe_open(path, "np") as file:
            n_images += file.get_slice(file.keys()[0]).get_shape()[0]
    about = folder / f"about{ABOUT}"
    return {
        "content": about.read_text("utf-8", "replace") if about.exists() else folder.name,
        "n_trials": n_images,
        "whole": True,
        "bytes": sum(file.st_size for file in files),
        "last_used": max(file.st_mtime for file in [folder.stat(), *files]),
        "file": str(folder),
    }


def _describe_ink() -> dict[str, Any]:
    file = ink_file().stat()
    return {
        "content": "objects that Cairo drew for --prepare",
        "n_trials": n_stored(),
        "whole": True,
        "bytes": file.st_size,
        "last_used": file.st_mtime,
        "file": str(ink_file()),
    }


def _delete_embeddings(folder: Path) -> bool:
    with ExitStack() as stack:
        idle = all(stack.enter_context(locked(path, wait=False)) for path in folder.glob(f"*{LOCK}"))
    if idle:
        shutil.rmtree(folder)
    return idle


def _delete(path: Path) -> bool:
    with locked(path.with_suffix(LOCK), wait=False) as ours:
        if ours:
            for suffix in (TRIALS, JOURNAL, ABOUT):
                path.with_suffix(suffix).unlink(missing_ok=True)
    return ours


def cache_text(table: pd.DataFrame, *, pruned: bool) -> str:
    total = f"{len(table)} set(s), {size(table['bytes'].sum())}, in {cache_folder()}"
    if pruned:
        return f"Deleted {total}"
    lines = [f"last used   {'size':>8}  {'trials':>9}  content"] if len(table) else []
    for row in table.itertuples():
        content = row.content if row.whole else f"{row.content} (unfinished)"
        lines.append(f"{row.last_used:%Y-%m-%d}  {size(row.bytes):>8}  {row.n_trials:>9,}  {content}")
    return "\n".join([*lines, total])
