"""Results folders whose findings are known beforehand."""

import re
from functools import cache
from html import unescape

import numpy as np
import pandas as pd
from written_runs import hits, write_run

import cogrel
from cogrel.results.responses import write_responses
from cogrel.stimuli.stream import open_stream

FAMILIES = ["lines", "arrows", "open", "wider", "filled", "regular"]
HOSTILE = "<b>=1+1</b><script>document.title='x'</script> $a_$ `"


def plant(folder, model, held_out, *, trained=0.99, seeds=1, **about):
    """Write runs that score `trained` on Original, and `held_out` on the first few families.

    A list for `trained` gives each seed its own, and a seed that did not learn is at chance elsewhere.
    """
    for seed, own in enumerate(trained if isinstance(trained, list) else [trained] * seeds):
        shift = 0.005 * ((seed + len(model)) % 3 - 1) * (seeds > 1)
        scores = {
            name: value + shift if own > 0.8 else 0.5 for name, value in zip(FAMILIES, held_out, strict=False)
        }
        conditions = {name: hits(value, seed=seed) for name, value in {"original": own, **scores}.items()}
        write_run(folder, model, conditions, seed=seed, curve=(0.5, own), **about)


def with_children(root, *, seeds=3):
    """Two models and 20 children on the same trials of two held-out families. One child is far too fast."""
    families, folder = ["lines", "arrows"], root / "study"
    for model, accuracy in (("strong", 0.98), ("weak", 0.55)):
        for seed in range(seeds):
            conditions = {"original": hits(0.99, 60, seed)}
            for name in families:
                own = {"test_stimuli_key": open_stream("sd", name).key}
                conditions[name] = hits(accuracy - 0.02 * seed, 60, seed + len(name)), own
            run = write_run(folder, model, conditions, seed=seed, scale="quick")
            for test in run.glob("tests/*"):
                if (name := pd.read_json(test / "test.json", typ="series")["condition"]) in families:
                    _answer(test / "responses.nc", name, conditions[name][0])
    cogrel.export_experiment("sd", out=root / "e", n=24, practice=0, test_families=families, format="png")
    cogrel.simulate_experiment(root / "e", n=20, accuracy=0.8, group="children", age=5, seed=1)
    cogrel.import_experiment(root / "e", root / "e/simulated", out=folder)
    path = sorted(folder.glob("participants/*/trials.csv"))[0]
    pd.read_csv(path).assign(rt=84).to_csv(path, index=False)
    return folder


@cache
def _trials(family, n):
    return list(cogrel.trials("sd", family, n=n))


def _answer(path, family, correct):
    trials = _trials(family, len(correct))
    labels = np.array([trial.label for trial in trials])
    write_responses(
        path,
        ids=[trial.id for trial in trials],
        answers=["same", "different"],
        labels=labels,
        responses=labels ^ ~correct,
        probabilities=np.full((len(trials), 2), 0.5, np.float32),
    )


def text_of(page, section=None):
    """Return the words of a page, or of one of its sections."""
    html = page.read_text(encoding="utf-8").partition("<body>")[2]
    if section:
        html = re.search(rf'<section id="{section}">(.*?)</section>', html, re.S)[1]
    return " ".join(unescape(re.sub("<[^>]*>", " ", re.sub("</?(span|code)[^>]*>", "", html))).split())
