"""Scripted participants, for trying an analysis before anyone is tested."""

import json
from random import Random

from cogrel._support.files import digest
from cogrel.experiments.folder import Experiment
from cogrel.experiments.sessions import FORMAT, FORMAT_VERSION, Response, Session, checked_start


def simulated_session(
    experiment: Experiment, number: int, *, accuracy: float, group: str, age: float | None, seed: int
) -> Session:
    """Play one list as the page would, getting each trial right with the same probability."""
    recipe = [number, accuracy, group, age, seed]
    rng, name = Random(json.dumps(recipe)), digest([experiment.key, *recipe])[:32]
    details = {"code": f"{name[:6]}-{number + 1}", "group": group, "age": age, "simulated": True}
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "experiment": experiment.key}
    chosen = number % len(experiment.lists)
    session = Session(checked_start(header | details | {"session": name, "list": chosen}, experiment))
    plan = experiment.lists[chosen]

    def answer(part: int, trial: dict, accuracy: float) -> bool:
        n_answers, right = len(experiment.parts[part]["answers"]), rng.random() < accuracy
        shift = 0 if right else 1 + int(rng.random() * (n_answers - 1))
        place = {"session": name, "order": len(session.responses), "part": part, "id": trial["id"]}
        given = (trial["label"] + shift) % n_answers
        session.add([Response(**place, response=given, rt=None, input="", width=0, interrupted=False)])
        return right

    for index in plan["parts"]:
        part = experiment.parts[index]
        for trial in part["demonstration"]:
            answer(index, trial, 1)
        for block in plan["practice"][index]:
            n_right = sum(answer(index, part["practice"][k], accuracy) for k in block)
            if n_right >= experiment.record["needed"]:
                break
        for k in plan["test"][index]:
            answer(index, part["test"][k], accuracy)
    return session
