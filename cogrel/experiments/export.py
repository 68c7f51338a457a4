"""Writing an experiment: its manifest, its wording and its static site."""

import shutil
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from cogrel._support.console import progress, say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, claim_folder, digest, write_json
from cogrel._support.lists import listed
from cogrel._support.locks import sole_writer
from cogrel.experiments import displays, jspsych, wording
from cogrel.experiments.advice import advice
from cogrel.experiments.design import Part, Procedure, ShownTrial
from cogrel.experiments.folder import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    PAGE,
    SERVER_SCRIPT,
    SITE,
    TEXT,
    Experiment,
    write_script,
)
from cogrel.experiments.lists import build_lists, full_cycle
from cogrel.results import recruitment
from cogrel.results.provenance import library_versions
from cogrel.stimuli.stream import GENERATOR_VERSION, TrialStream

_NOTICE = f"/*! jsPsych {jspsych.VERSION}, (c) Joshua R. de Leeuw, MIT licence, https://www.jspsych.org */\n"


def write_experiment(
    parts: Sequence[Part],
    procedure: Procedure,
    out: Path,
    *,
    text: Path | None,
    bundle: bytes | None,
    jatos: bool,
) -> None:
    examples = {item.task: item for part in parts for item in (*part.practice, *part.test)}
    streams = {name: item.stream for name, item in examples.items()}
    buttons = [s.answers for s in streams.values() if displays.response_kind(s) == "buttons"]
    cycle = full_cycle(parts, [len(answers) for answers in buttons])
    # Options that are not used stay out of the key, so that a new option changes no experiment's identity.
    used = procedure.model_dump(exclude_defaults=True)
    design = {"procedure": used, "lists": build_lists(parts, cycle, procedure)}
    described = [_describe(part) for part in parts]
    # Specs hold paths of this machine, and trial ids already hold the digest of their stimuli.
    content = [[part[key] for key in ("suite", "task", "answers", "practice", "test")] for part in described]
    record: dict[str, Any] = {"format": FORMAT, "format_version": FORMAT_VERSION}
    record |= {"key": digest([design, content]), **design}
    record |= {
        "questions": {name: _question(stream, procedure) for name, stream in streams.items()},
        "buttons": [] if procedure.discover else list(dict.fromkeys(chain(*buttons))),
        "needed": procedure.needed,
        "parts": described,
        "versions": library_versions() | {"generator": GENERATOR_VERSION, "jspsych": jspsych.VERSION},
    }
    experiment = Experiment(out, record)
    # Checked before the lock too, so that a refusal leaves no folder.
    _claim(experiment, text)
    with sole_writer(out, MANIFEST, "an experiment's files"):
        _claim(experiment, text)
        trials = _page_data(experiment, parts, _displays(examples, buttons, procedure), procedure)
        write_json(out / MANIFEST, record)
        if not (out / TEXT).exists():
            default = wording.template(record["questions"], record["buttons"]).encode()
            (out / TEXT).write_bytes(text.read_bytes() if text else default)
        write_script(out / SITE / "trials.js", "DESIGN", trials)
        _write_page(out / SITE, bundle, jatos)
        experiment.publish_wording()
        experiment.publish_withdrawals()
    for line in advice(experiment, parts, procedure, cycle):
        say(line)


def _question(stream: TrialStream, procedure: Procedure) -> str:
    if not procedure.discover:
        return stream.task.spec.question or wording.NO_QUESTION
    return wording.WHICH_GROUP if displays.response_kind(stream) == "buttons" else wording.WHICH_ONE


def _displays(
    examples: dict[str, ShownTrial], buttons: Sequence[Sequence[str]], procedure: Procedure
) -> dict[str, Any]:
    orders = displays.button_orders(buttons)
    places = {(len(own), own[label], k) for own, order in orders.items() for k, label in enumerate(order)}
    if moved := [name for (_, name), n in Counter(place[:2] for place in places).items() if n > 1]:
        say(f"Warning: the button {listed(sorted(moved))} cannot keep one place in all of these tasks.")
    return {
        name: displays.display(item, procedure, orders.get(tuple(item.stream.answers)))
        for name, item in examples.items()
    }


def _claim(experiment: Experiment, text: Path | None) -> None:
    """Allow a folder to be rewritten only with the same trials, since data cannot be read without them."""
    out, own = experiment.folder, experiment.folder / TEXT
    if claim_folder(out, MANIFEST, "an experiment's files") and Experiment.open(out).key != experiment.key:
        raise CogrelError(
            f"{out}: holds an experiment with other trials or another procedure, which is needed to import "
            "its data. Choose a new folder."
        )
    for path in (text, own if own.exists() else None):
        if path:
            experiment.wording(path)
    if text and own.exists() and experiment.wording(text) != experiment.wording():
        raise CogrelError(f"{own}: differs from {text}. Edit it in place and leave out --text, or delete it.")


def _describe(part: Part) -> dict[str, Any]:
    protocol = part.protocol

    def records(items: Sequence[ShownTrial]) -> list[dict[str, Any]]:
        return [{"id": i.trial.id, "label": i.trial.label, "condition": i.condition} for i in items]

    return {
        "suite": protocol.suite.name,
        "task": protocol.task.name,
        "answers": list(protocol.task.spec.answer_names),
        "specs": protocol.specs(),
        "conditions": [
            condition.record() | {"trained": condition.trained and bool(part.practice)}
            for condition in protocol.conditions
        ],
        "demonstration": records(part.demonstrations),
        "practice": records(part.practice),
        "test": records(part.test),
    }


def _page_data(
    experiment: Experiment, parts: Sequence[Part], shared: dict[str, Any], procedure: Procedure
) -> dict[str, Any]:
    """Return all that the page needs. It is never told the answers to test trials."""
    with progress("Drawing trials", len(experiment.trials)) as advance:

        def drawn(items: Sequence[ShownTrial]) -> list[dict[str, Any]]:
            records = []
            for item in items:
                records.append(displays.trial_record(item, procedure, with_label=not item.condition))
                advance(1)
            return records

        return {
            **{key: experiment.record[key] for key in ("key", "procedure", "needed", "lists")},
            "displays": shared,
            "least_ms": round(1000 * procedure.least_seconds),
            "recruitment": {"person": recruitment.OF_PERSON, "study": recruitment.OF_STUDY},
            "parts": [
                {
                    "task": (part.practice or part.test)[0].task,
                    "demonstration": drawn(part.demonstrations),
                    "practice": drawn(part.practice),
                    "test": drawn(part.test),
                }
                for part in parts
            ],
        }


def _write_page(site: Path, bundle: bytes | None, jatos: bool) -> None:
    for path in {*PAGE.glob("*.js"), *PAGE.glob("*.css")} - {PAGE / SERVER_SCRIPT}:
        shutil.copyfile(path, site / path.name)
    if bundle:
        (site / "jspsych.js").write_bytes(_NOTICE.encode() + bundle)
    page = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(
        (PAGE / "index.html").read_text(encoding="utf-8")
    )
    # Exporting again to renew the wording must not put an offline lab back on the CDN.
    bundled = (site / "jspsych.js").exists()
    with atomic(site / "index.html") as partial:
        html = page.render(bundled=bundled, jatos=jatos, url=jspsych.URL, integrity=jspsych.INTEGRITY)
        partial.write_text(html + "\n", encoding="utf-8")
