"""Which profiles can be compared, how alike they are, and which of two groups a subject is nearer."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from cogrel.analysis.comparative.profiles import benchmarks
from cogrel.analysis.comparative.profiles.correlations import (
    FEWEST,
    Correlation,
    Difference,
    correlation,
    difference,
    pearson,
)
from cogrel.analysis.comparative.profiles.profile import (
    CONDITIONS,
    MODEL,
    PUBLISHED,
    TASKS,
    Profile,
    above_chance,
    is_flat,
)
from cogrel.analysis.stats.inference import add_holm
from cogrel.analysis.stats.output import Row

FLAT, ONE_CONDITION, EXACT = "flat profile", "rests on one condition", "exactly in line"
NOISY_SUBJECT, NOISY_GROUP = "subject may be noise", "group may be noise"
NO_CEILING = "reliability unknown"
_ALPHA = 0.05


class Shared:
    """A subject's profile and one or two groups', on the conditions that all of them have."""

    def __init__(self, *whole: Profile) -> None:
        self.whole, (self.subject, self.group, *_) = whole, whole
        self.keys = [key for key in self.group.cells.index if all(key in each.cells.index for each in whole)]

    @cached_property
    def parts(self) -> list[Profile]:
        return [profile.on(self.keys) for profile in self.whole]

    @cached_property
    def task(self) -> str:
        if all(profile.over == CONDITIONS for profile in self.whole):
            return next((profile.task for profile in self.whole if profile.task), "")
        folders = {key.rpartition("/")[0] for key in self.keys}
        return f"{folders.pop()}/*" if len(folders) == 1 and "" not in folders else "several tasks"

    @cached_property
    def stretches(self) -> list[np.ndarray]:
        """Each profile's correction for guessing. One whose chance is unknown takes another's."""
        chances = [part.cells["chance"].to_numpy(float) for part in self.parts]
        known = next((each for each in chances if (each < 1).all()), np.zeros(len(self.keys)))
        return [1 / (1 - (each if (each < 1).all() else known)) for each in chances]

    @cached_property
    def values(self) -> list[np.ndarray]:
        return [above_chance(part.means, own) for part, own in zip(self.parts, self.stretches, strict=True)]

    def about(self) -> Row:
        subject = self.subject
        return {"scale": subject.scale, "task": self.task, "measure": subject.measure, "subject": subject.who}


def _comparable(*profiles: Profile) -> bool:
    """Data that name no task go with any profile, since only their conditions' names can tell."""
    designs = {(each.over, each.task) for each in profiles if each.task or each.over == TASKS}
    return len(designs) < 2 and len({each.measure for each in profiles}) == 1


class Resemblance:
    """Each model against every group, and each of the user's groups against the later and shipped ones."""

    def __init__(self, models: Sequence[Profile], own: Sequence[Profile]) -> None:
        groups = [*own, *benchmarks.shipped()]
        wanted = [(model, group) for model in models for group in groups]
        wanted += [(a, b) for a, b in combinations(groups, 2) if a.kind != PUBLISHED and a.who != b.who]
        self.own = own
        self.candidates = [Shared(*pair) for pair in wanted if _comparable(*pair)]
        self.pairs = [pair for pair in self.candidates if len(pair.keys) >= FEWEST]

    @cached_property
    def profiles(self) -> list[Profile]:
        """Those that were compared with any other."""
        return list(dict.fromkeys(profile for pair in self.pairs for profile in pair.whole))

    @cached_property
    def rows(self) -> list[Row]:
        """A row for each of `pairs`."""
        rows = [_resemblance_row(pair) for pair in self.pairs]
        add_holm(rows)
        return rows

    @cached_property
    def nearer_rows(self) -> list[Row]:
        met: dict[Profile, list[Profile]] = {}
        for pair in self.pairs:
            # Among a user's own groups, which is the subject would depend only on their order.
            if pair.subject.kind == MODEL or pair.group.kind == PUBLISHED:
                met.setdefault(pair.subject, []).append(pair.group)
        trios = [(subject, *two) for subject, groups in met.items() for two in combinations(groups, 2)]
        rows = [_nearer_row(Shared(*trio)) for trio in trios if _comparable(*trio)]
        add_holm(rows)
        for row in rows:
            if not row["p_holm"] < _ALPHA:
                row["verdict"] = "undecided" if math.isfinite(row["p"]) else ""
        return rows

    def profile_rows(self) -> list[Row]:
        return [
            {
                "task": cell.name if profile.over == TASKS else profile.task,
                "kind": profile.kind,
                "who": profile.who,
                "condition": "" if profile.over == TASKS else cell.name,
                "measure": profile.measure,
                "n": int(cell.n),
                "mean": cell.mean,
                "chance": cell.chance,
            }
            for profile in self.profiles
            for cell in profile.cells.itertuples()
        ]


def _resemblance_row(pair: Shared) -> Row:
    own, ceiling = (part.ceiling(stretch) for part, stretch in zip(pair.parts, pair.stretches, strict=True))
    flat = any(map(is_flat, pair.values))
    found = Correlation() if flat else correlation(*pair.values)
    cautions = {
        FLAT: flat,
        ONE_CONDITION: (found.low, found.high) == (-1, 1),
        EXACT: not flat and math.isnan(found.low),
        NOISY_SUBJECT: own.low == 0,
        NOISY_GROUP: ceiling.low == 0,
        NO_CEILING: math.isnan(ceiling.value) and not flat,
    }
    return pair.about() | {
        "group": pair.group.who,
        "conditions": len(pair.keys),
        "ours": float(pair.parts[0].means.mean()),
        "theirs": float(pair.parts[1].means.mean()),
        **found._asdict(),
        "p_holm": math.nan,
        "ceiling": ceiling.value,
        "ceiling_low": ceiling.low,
        "ceiling_high": ceiling.high,
        "caution": "; ".join(text for text, holds in cautions.items() if holds),
    }


def _nearer_row(trio: Shared) -> Row:
    """Test one subject against two groups. Its verdict stands only if its p survives correction."""
    _, first, second = trio.parts
    row = trio.about() | {"a": first.who, "b": second.who, "conditions": len(trio.keys)}
    row |= dict.fromkeys(("r_a", "r_b", "r_ab", *Difference._fields, "p_holm"), math.nan) | {"verdict": ""}
    if len(trio.keys) < FEWEST:
        return row | {"basis": "none: too few conditions"}
    if any(map(is_flat, trio.values)):
        return row | {"basis": f"none: {FLAT}"}
    x, a, b = trio.values
    row |= {"r_a": pearson(x, a), "r_b": pearson(x, b), "r_ab": pearson(a, b)}
    if any(math.isnan(correlation(x, each).p) for each in (a, b)):
        return row | {"basis": f"none: {EXACT}"}
    ceilings = []
    for group, stretch in zip((first, second), trio.stretches[1:], strict=True):
        ceiling = group.ceiling(stretch)
        if not ceiling.low > 0:
            return row | {"basis": f"none: {group.who} not shown to be reliable"}
        ceilings.append([ceiling.value] if group.spread_known else [ceiling.value, 1])
    # A ceiling that is only a lower bound is tried at both ends, and the weaker result is kept.
    tests = [difference(x, a, b, one / other) for one in ceilings[0] for other in ceilings[1]]
    found = max(tests, key=lambda test: test.p)
    nearer, values = (first, a) if found.difference > 0 else (second, b)
    verdict = f"nearer {nearer.who}" + (
        "" if correlation(x, values).low > 0 else ", but not shown to be alike"
    )
    return row | found._asdict() | {"verdict": verdict, "basis": "Williams"}
