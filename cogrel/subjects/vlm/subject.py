"""Testing a vision-language model, which is asked about each trial in place of being trained."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, write_json
from cogrel._support.tables import write_table
from cogrel.models.catalogue import OPTION
from cogrel.protocols.conditions import Condition
from cogrel.results import runs
from cogrel.results.responses import NO_RESPONSE
from cogrel.studies.plan import Design, Run
from cogrel.studies.records import run_record, write_test
from cogrel.subjects.vlm.bias import describe_responses
from cogrel.subjects.vlm.messages import Reply, Respondent
from cogrel.subjects.vlm.options import DELIVERY, VisionLanguageModel
from cogrel.subjects.vlm.prompts import Prompts
from cogrel.subjects.vlm.reading import read_reply
from cogrel.subjects.vlm.reply_cache import collect_replies
from cogrel.training.device import describe_device

REPLIES = "replies.csv"


def asking_seconds(runs: Sequence[Run], device: torch.device) -> dict[Path, float]:
    """Check the one design of some unfinished runs, and estimate the time of each. Nothing is asked."""
    design = runs[0].design
    model = _model(design)
    samples = [Prompts(runs[0], condition, model.examples, 1)[0] for condition in runs[0].protocol.conditions]
    respondent = model.open(device)
    for run in runs:
        _check_unchanged(run, respondent)
    trials = {run.folder: sum(map(design.test_size, run.untested())) for run in runs}
    if model.url:
        total = sum(trials.values())
        say(f"{design.title}: up to {total:,} request(s) to {model.url}. Their time is only a guess.")
    seconds = respondent.seconds(samples[0])
    return {folder: n * seconds for folder, n in trials.items()}


def ask(run: Run, device: torch.device) -> None:
    """Test every condition that a run still lacks."""
    model = _model(run.design)
    with closing(model.open(device)) as respondent:
        for condition in run.untested():
            prompts = Prompts(run, condition, model.examples)
            replies = collect_replies(respondent, prompts, f"Asking about {condition.name}")
            if not run.trained:
                _write_run(run, model, respondent)
            where = {"device": describe_device(device)} | respondent.describe()
            _write_test(run, condition, prompts, replies, where)


def _model(design: Design) -> VisionLanguageModel:
    return VisionLanguageModel(**design.architecture.bound, **design.settings.options)


def _check_unchanged(run: Run, respondent: Respondent) -> None:
    if run.trained and runs.read_run(run.folder).record["model"]["identity"] != respondent.identity:
        raise CogrelError(
            f"{run.folder}: was answered by another version or dtype of {run.design.architecture.name}. "
            "Set model.revision and model.dtype to those in its run.json, or use another --out."
        )


def _write_run(run: Run, model: VisionLanguageModel, respondent: Respondent) -> None:
    record = run_record(run, {"presentation": "scene", "identity": respondent.identity})
    record["recipe"] = {}
    # The training settings of a study are for its networks.
    idle = {*run.design.settings.changed} - {OPTION + key for key in vars(model) if key not in DELIVERY}
    if not model.examples:
        record["training_stimuli_key"] = None
        idle |= {*run.protocol.changed}
    record["changed"] = {key: value for key, value in record["changed"].items() if key not in idle}
    with atomic(run.folder) as folder:
        write_json(folder / runs.RUN, record)


def _write_test(
    run: Run, condition: Condition, prompts: Prompts, replies: Sequence[Reply], where: dict[str, str]
) -> None:
    answers, least = condition.answers, _model(run.design).min_probability
    read = [read_reply(reply, answers, least) for reply in replies]
    responses = np.array([NO_RESPONSE if label is None else label for label in read], np.int64)
    shares = np.array([reply.probabilities or [np.nan] * len(answers) for reply in replies])
    mass = shares.sum(axis=1, keepdims=True)
    details, gist = describe_responses(prompts, replies, responses)
    write_test(
        run,
        condition,
        labels=prompts.labels,
        responses=responses,
        probabilities=(shares / np.where(mass > 0, mass, np.nan)).astype(np.float32),
        extra=where | {"trained": prompts.trained, "details": details},
    )
    table = {
        "id": [condition.trial_id(index) for index in range(len(prompts))],
        "offered": [", ".join(order) for order in prompts.offered],
        "reply": [reply.text for reply in replies],
        "response": ["" if label is None else answers[label] for label in read],
        "probability_on_answers": mass[:, 0],
    }
    write_table(pd.DataFrame(table), run.test_folder(condition) / REPLIES)
    say(f"  {condition.name}: {gist}")
