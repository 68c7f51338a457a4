"""`vlm:NAME`: a vision-language model, which is asked about each trial and never trained."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from cogrel._presentation import Presentation
from cogrel._support.console import duration, say
from cogrel._support.errors import CogrelError
from cogrel.models.catalogue import OPTION
from cogrel.protocols.conditions import Condition
from cogrel.protocols.protocol import Protocol
from cogrel.results.records import ModelRecord
from cogrel.results.responses import NO_RESPONSE
from cogrel.results.runs import read_run
from cogrel.stimuli.storage.needs import Need
from cogrel.subjects.interface import Assignment, Description, Forecast, Responses, Subject
from cogrel.subjects.vlm.bias import describe_responses
from cogrel.subjects.vlm.messages import Respondent
from cogrel.subjects.vlm.options import DELIVERY, VlmOptions
from cogrel.subjects.vlm.prompts import Prompts, example_trials
from cogrel.subjects.vlm.reading import may_be_a_failure, read_reply, read_text
from cogrel.subjects.vlm.reply_cache import collect_replies
from cogrel.training.device import describe_device

_REPLIES = "replies.csv"


def open_respondent(model: VlmOptions, device: torch.device) -> Respondent:
    """Check all that can be checked without loading weights or sending a request."""
    if model.url:
        from cogrel.subjects.vlm.endpoint import Endpoint

        return Endpoint(model)
    from cogrel.subjects.vlm.local import LocalModel

    return LocalModel(model, device)


class VisionLanguageModel(Subject):
    kind = "vlm"
    _respondent: Respondent | None = None

    @cached_property
    def _model(self) -> VlmOptions:
        return VlmOptions(**self.architecture.bound, **self.options)

    def uses(self, setting: str) -> bool:
        # It sees training trials only as examples, and the recipe is for a study's networks.
        return self._model.examples > 0 if setting == "train_families" else setting.startswith(OPTION)

    def varies_with_seed(self) -> bool:
        """The seed picks its examples."""
        return self._model.examples > 0

    def must_repeat(self, test: Path) -> bool:
        """An older cogrel scored an endpoint's failures as wrong, and could not read a marked answer."""
        if not (self._model.url and (test / _REPLIES).is_file()):
            return False
        table = pd.read_csv(test / _REPLIES, dtype=str, keep_default_na=False)
        if "finish_reason" in table:
            return False
        answers = table["offered"].iloc[0].split(", ")
        unread = table["reply"][table["response"] == ""]
        return any(may_be_a_failure(text, answers) or read_text(text, answers) is not None for text in unread)

    def estimate_cost(self, assignments: Sequence[Assignment], measured: dict[str, Any]) -> list[Forecast]:
        """Nothing is asked, since a request may cost money."""
        first, name = assignments[0], self.architecture.name
        conditions = first.protocol.for_seed(first.seed).conditions
        samples = [self._prompts(first, condition, condition.size or 1)[0] for condition in conditions]
        respondent = open_respondent(self._model, first.device)
        for each in assignments:
            if each.stored and read_run(each.folder).model.identity != respondent.identity:
                raise CogrelError(
                    f"{each.folder}: was answered by another version or dtype of {name}. "
                    "Set model.revision and model.dtype to those in its run.json, or use another --out."
                )
        counts = [sum(each.test_sizes.values()) for each in assignments]
        if url := self._model.url:
            say(f"{first.title}: up to {sum(counts):,} request(s) to {url}. Their time is only a guess.")
        seconds = respondent.seconds(samples[0])
        return [Forecast(seconds=n * seconds, in_words=f"about {duration(n * seconds)}") for n in counts]

    def needs(self, assignment: Assignment, protocol: Protocol, shown: Presentation | None) -> list[Need]:
        needs = assignment.test_sets(protocol, "scene")
        for stage in dict.fromkeys(condition.stage for condition in protocol.conditions):
            needs += example_trials(protocol, assignment.seed, stage, self._model.examples)
        return needs

    def fetch_weights(self) -> list[str]:
        with closing(open_respondent(self._model, torch.device("cpu"))) as respondent:
            return respondent.fetch_weights()

    def learn(self, assignment: Assignment, out: Path, checkpoints: Path) -> None:
        """Its examples, if it has any, are part of each prompt."""

    def respond(self, assignment: Assignment, condition: Condition) -> Responses:
        self._respondent = self._respondent or open_respondent(self._model, assignment.device)
        prompts = self._prompts(assignment, condition, assignment.test_sizes[condition.name])
        replies = collect_replies(self._respondent, prompts, f"Asking about {condition.name}")
        if all(reply.filtered for reply in replies):
            raise CogrelError(
                f"The server filtered every trial of {condition.name}, so there is nothing to score. "
                "Relax its content filter, or leave that condition out."
            )
        answers = condition.answers
        read = [read_reply(reply, answers, self._model.min_probability) for reply in replies]
        responses = np.array([NO_RESPONSE if label is None else label for label in read], np.int64)
        shares = np.array([reply.probabilities or [np.nan] * len(answers) for reply in replies])
        mass = shares.sum(axis=1, keepdims=True)
        details, remark = describe_responses(prompts, replies, responses)
        where = {"device": describe_device(assignment.device)} | self._respondent.describe()
        table = {
            "id": [condition.trial_id(index) for index in range(len(prompts))],
            "offered": [", ".join(order) for order in prompts.offered],
            "reply": [reply.text for reply in replies],
            "response": ["" if label is None else answers[label] for label in read],
            "probability_on_answers": mass[:, 0],
            "finish_reason": [reply.finish_reason for reply in replies],
        }
        return Responses(
            labels=prompts.labels,
            responses=responses,
            probabilities=(shares / np.where(mass > 0, mass, np.nan)).astype(np.float32),
            record=where | {"trained": prompts.trained, "details": details},
            tables={_REPLIES: pd.DataFrame(table)},
            remark=remark,
        )

    def _prompts(self, assignment: Assignment, condition: Condition, n: int) -> Prompts:
        if condition.presentation not in (None, "scene"):
            raise CogrelError(
                f"{self.architecture.name} is shown whole scenes, but the folder '{condition.name}' "
                f"holds '{condition.presentation}'. Use `cogrel generate --presentation scene`."
            )
        protocol = assignment.protocol.for_seed(assignment.seed)
        return Prompts(protocol, assignment.seed, condition, self._model.examples, n)

    def describe(self) -> Description:
        assert self._respondent
        model = ModelRecord(
            built_in=self.architecture.built_in_name,
            options=self.options,
            presentation="scene",
            identity=self._respondent.identity,
        )
        return Description(model, recipe={}, unrecorded=[OPTION + option for option in DELIVERY])

    def close(self) -> None:
        if self._respondent:
            self._respondent.close()
