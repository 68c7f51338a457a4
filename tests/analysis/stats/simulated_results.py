"""Seeded tables in the shape of results.csv, with known effects."""

import numpy as np
import pandas as pd
from scipy.special import expit


def accuracies(rng, *, means, families=13, seeds=10, trials=11_200, floor=False):
    """Return counts for models x seeds x families, from logit effects of family, model:family, run and cell.

    With `floor` the effects double, accuracy stays above chance and one run in ten never learns.
    With one family, a model:family effect would be a real difference between the models, so there is none.
    """
    models = len(means)
    effects = (
        rng.normal(0, 1.0, (1, 1, families))
        + rng.normal(0, 0.6, (models, 1, families)) * (families > 1)
        + rng.normal(0, 0.3, (models, seeds, 1))
        + rng.normal(0, 0.25, (models, seeds, families))
    )
    p = expit(np.reshape(means, (-1, 1, 1)) + effects * (2 if floor else 1))
    if floor:
        p = np.where(rng.random((models, seeds, 1)) < 0.1, 0.5, 0.5 + p / 2)
    return rng.binomial(trials, p)


def results(counts, *, trials=11_200, task="sd", suite="premack", scale="paper", trained=0):
    """Arrange counts as results. The first `trained` families are the trained ones."""
    model, seed, family = (index.ravel() for index in np.indices(counts.shape))
    names = [f"f{number:02}" for number in family]
    return pd.DataFrame(
        {
            "subject": [f"m{number}" for number in model],
            "kind": "network",
            "suite": suite,
            "task": task,
            "seed": seed,
            "scale": scale,
            "settings": "",
            "condition": names,
            "condition_task": task,
            "family": names,
            "trained": family < trained,
            "chance": 0.5,
            "n_trials": trials,
            "n_correct": counts.ravel(),
            "n_nonresponses": 0,
            "accuracy": counts.ravel() / trials,
            "run": [f"{suite}-{task}-{m}-{s}" for m, s in zip(model, seed, strict=True)],
        }
    )


def study(seed=0, *, means=(1, 2), families=6, seeds=5, **labels):
    """Return results for one task, whose first family is the trained one unless told otherwise."""
    counts = accuracies(np.random.default_rng(seed), means=means, families=families, seeds=seeds)
    return results(counts, **{"trained": 1, **labels})


def together(*tables):
    return pd.concat(tables, ignore_index=True)
