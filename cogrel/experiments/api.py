"""The public functions for experiments with people and animals."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic
from cogrel._support.lists import as_list
from cogrel.experiments.design import Procedure, build_parts, checked_protocols, trials_for_a_child
from cogrel.experiments.export import write_experiment
from cogrel.experiments.folder import DATA, MANIFEST, SIMULATED, SITE, TEXT, Experiment
from cogrel.experiments.jspsych import local_copy
from cogrel.experiments.simulate import simulated_session
from cogrel.protocols.protocol import Protocol
from cogrel.protocols.request import Request
from cogrel.specs.base import parse
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Reference, References, load_any
from cogrel.specs.study import StudySpec
from cogrel.specs.task import TaskSpec

_Path = str | os.PathLike[str]


class _Default(int):
    """A number that can be told from the same number given by the caller."""


_USUAL = _Default(12)


def export_experiment(
    spec: Reference | None = None,
    *,
    out: _Path,
    tasks: References = (),
    suites: References = (),
    train_families: References = (),
    test_families: References = (),
    n: int = _USUAL,
    child: bool = False,
    practice: int = 12,
    practice_blocks: int = 4,
    criterion: float = 0.8,
    break_every: int = 48,
    time_limit: float | None = None,
    lists: int | None = None,
    seed: int = 0,
    format: Literal["svg", "png"] = "svg",
    frames: bool = True,
    text: _Path | None = None,
    jspsych: _Path | None = None,
    jatos: bool = False,
    least_time: float | None = None,
    discover: bool = False,
) -> Path:
    """Write the models' test trials as a jsPsych experiment, and return the path of its page.

    Parameters
    ----------
    spec
        A task, a suite or a study. A suite with a `hold_out` uses the items of seed 0.
    out
        A new or empty folder, or one that holds this same experiment. Only its `site` may be published.
    tasks, suites, train_families, test_families
        As in `evaluate`. The training families are practised.
    n
        Test trials in each condition. They are the first `n` that every model meets. For a child, the
        default is lowered, where it can be, until the session has no more than 48.
    child
        Use pictures, sounds and demonstrations in place of all text but the consent.
    practice, practice_blocks, criterion
        Blocks of `practice` trials with feedback are given until the share `criterion` of one block is right,
        or `practice_blocks` have been given. The test follows in either case. There is a warning if over 10%
        of participants who guess would reach the criterion.
    break_every
        Test trials between breaks, or 0 for no breaks.
    time_limit
        Seconds after which a trial counts as a non-response, which is scored as wrong. Three in a row pause
        the session. By default there is no limit.
    lists, seed
        How many orders to make, and their seed. The default counterbalances tasks and buttons in full.
    format
        "svg" is sharp at any size. "png" shows the models' own pixels, enlarged.
    frames
        Outline the regions that hold groups of objects, as in RMTS.
    text
        A file of wording to start from, such as another experiment's `text.yaml`. Exports that differ only
        in wording, as translations do, count as one experiment.
    jspsych
        npm's archive or installed package of jsPsych, to bundle. By default it is loaded from unpkg.com.
    jatos
        Send the data to the JATOS server that hosts the page.
    least_time
        Seconds for which a trial must be seen before it can be answered: by default 0.2, or 0.4 for a child.
    discover
        Name no rule in the questions or on the buttons, so that it must be found from feedback.

    Raises
    ------
    CogrelError
        If the suite has stages or folders of images, or `out` holds anything else.
    """
    given = locals()
    procedure = parse(Procedure, {name: given[name] for name in Procedure.model_fields})
    arguments = {name: given[name] for name in ("tasks", "suites", "train_families", "test_families")}
    bundle = None if jspsych is None else local_copy(Path(jspsych))
    chosen = checked_protocols(_request(spec, arguments))
    if child and n is _USUAL:
        procedure = procedure.model_copy(update={"n": _for_a_child(chosen, Path(out))})
    parts = build_parts(chosen, procedure)
    wording = None if text is None else Path(text)
    write_experiment(parts, procedure, Path(out), text=wording, bundle=bundle, jatos=jatos)
    return Path(out, SITE, "index.html")


def _for_a_child(chosen: Sequence[Protocol], out: Path) -> int:
    # A folder that is exported again, to renew its wording or page, keeps the usual number if it has it.
    if (out / MANIFEST).is_file() and Experiment.open(out).record["procedure"]["n"] == _USUAL:
        return int(_USUAL)
    return trials_for_a_child(chosen, int(_USUAL))


def _request(spec: Reference | None, arguments: dict[str, References]) -> Request:
    if spec is None:
        if not (arguments["tasks"] or arguments["suites"]):
            raise CogrelError("Name a task, a suite or a study, as in `cogrel experiment export mts`.")
        return Request(None, arguments)
    found = load_any(spec).spec
    if isinstance(found, StudySpec):
        return Request(spec, arguments)
    if isinstance(found, FamilySpec):
        raise CogrelError(f"{spec} is a family. Name a task, and give the family with --test-family.")
    key = "tasks" if isinstance(found, TaskSpec) else "suites"
    return Request(None, arguments | {key: [spec, *as_list(arguments[key])]})


def serve_experiment(dir: _Path, *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Run an exported experiment until interrupted, saving each response in its folder `data`.

    Parameters
    ----------
    dir
        The folder that `export_experiment` wrote. Its `text.yaml` is read when the server starts.
    host
        By default only this machine can connect. "0.0.0.0" admits its network, as tablets need.
    port
        0 takes any free port. The address is printed.
    """
    from cogrel.experiments.server import listening

    experiment = Experiment.open(Path(dir))
    if experiment.publish_wording().lacks_consent:
        say(f"Warning: {Path(dir, TEXT)} still has the placeholder for your consent text.")
    if not Path(dir, SITE, "touches.js").exists():
        say(
            "Warning: an earlier cogrel exported this page, which takes stray touches for answers. To renew "
            "it, repeat your `export` command. That keeps the trials, the wording and the data."
        )
    with listening(experiment, host, port) as (server, address), suppress(KeyboardInterrupt):
        print(address, flush=True)
        say(f"Open that address in a browser. Responses go to {Path(dir, DATA)}. Stop with Ctrl+C.")
        server.run()


def simulate_experiment(
    dir: _Path, *, n: int = 8, accuracy: float = 0.8, group: str = "", age: float | None = None, seed: int = 0
) -> Path:
    """Write the data of `n` scripted participants, and return their folder, to give to `import_experiment`.

    Each gets every trial right with the probability `accuracy`. They are labelled as simulated wherever they
    appear, and are never pooled with real participants.

    Parameters
    ----------
    dir
        The folder that `export_experiment` wrote. The data are added to its folder `simulated`.
    n
        How many participants to add.
    accuracy
        The probability of a right answer, from 0 to 1.
    group, age
        The participants' group, and their age in years.
    seed
        The same seed and arguments give the same participants again.
    """
    if not 0 <= accuracy <= 1 or n < 1:
        raise CogrelError("Give an accuracy from 0 to 1, such as 0.8, and at least one participant.")
    experiment = Experiment.open(Path(dir))
    for number in range(n):
        session = simulated_session(experiment, number, accuracy=accuracy, group=group, age=age, seed=seed)
        with atomic(experiment.folder / SIMULATED / session.file_name) as partial:
            partial.write_bytes(session.text().encode())
    return experiment.folder / SIMULATED


def import_experiment(dir: _Path, data: _Path | Sequence[_Path] = (), *, out: _Path) -> Path:
    """Store participants in a results folder, and return the path of the table of all their trials.

    Importing again adds what is new, and counts nothing twice. Groups whose names differ only in letter case
    are one group. A participant's practice is stored too.

    Parameters
    ----------
    dir
        The folder that `export_experiment` wrote.
    data
        Files or folders that the page or JATOS saved. By default, what `serve_experiment` collected.
    out
        A folder that `evaluate` wrote, or a new one.

    Raises
    ------
    CogrelError
        If the data are of another version of the experiment, if `out` holds responses to another version of
        the stimuli, or if one code has two sessions of a task or two groups. Nothing is then stored.
    """
    from cogrel.experiments.importing import store_sessions
    from cogrel.results.participants import FOLDER, TRIALS

    experiment = Experiment.open(Path(dir))
    store_sessions(experiment, _paths(data), Path(out))
    return Path(out, FOLDER, TRIALS)


def withdraw_participant(
    dir: _Path,
    code: str,
    *,
    results: _Path | Sequence[_Path] = (),
    data: _Path | Sequence[_Path] = (),
    unseen: bool = False,
) -> None:
    """Erase one person for good. They are never saved, imported or merged again, and this cannot be undone.

    A browser that holds their session erases it when it next opens the page.

    Parameters
    ----------
    dir
        The folder that `export_experiment` wrote. Its server may be running.
    code
        The participant's code, in any letter case, or their recruitment identifier.
    results
        The results folders to erase them from.
    data
        Downloads, or exports from JATOS, to erase them from. Other people in these files stay.
    unseen
        Accept a code that is in none of the data, because its session is still only in a browser.

    Raises
    ------
    CogrelError
        If nobody has that code, unless `unseen` is set.
    """
    from cogrel.experiments.withdrawal import withdraw

    if not (name := str(code).strip()):
        raise CogrelError("The code is empty. Give the code of the participant who withdraws.")
    withdraw(Experiment.open(Path(dir)), name, results=_paths(results), data=_paths(data), unseen=unseen)


def _paths(given: _Path | Sequence[_Path]) -> list[Path]:
    return [Path(path) for path in as_list(given)]
