"""Whom each subject resembles in its pattern of easy and hard conditions."""

import math
from collections.abc import Sequence

from cogrel.analysis.comparative.profiles.resemblance import NOISY_GROUP, NOISY_SUBJECT
from cogrel.analysis.stats.output import Row
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.findings.people import group_title
from cogrel.reports.findings.wording import ALPHA, FEW, corrected_p, joined
from cogrel.reports.numbers import coefficient
from cogrel.reports.study import Study


def of_profiles(study: Study, outcomes: Sequence[Outcome]) -> list[str]:
    found = study.comparison.resemblance
    rows = sorted((row for row in found.rows if math.isfinite(row["p_holm"])), key=lambda row: -row["r"])
    if not rows:
        return ["No profile could be tested against a group's."] if found.rows else []
    marks = {each.model: each.mark for each in outcomes if each.mark}

    def pair(row: Row) -> str:
        # A profile's name may end in its suite, or the task that it was trained on.
        mark = marks.get(row["subject"]) or marks.get(row["subject"].rpartition(" (")[0], "")
        who = group_title(row["subject"]) + mark
        r = coefficient(row["r"], row["low"], row["high"])
        return (
            f"{who} with {group_title(row['group'])}{f' on {task}' if (task := row['task']) else ''} "
            f"(r = {r} over {row['conditions']} scores, {corrected_p(row['p_holm'])})"
        )

    alike = [row for row in rows if row["p_holm"] < ALPHA and row["r"] > 0]
    if not alike:
        text = f"No two were shown to find the same conditions hard. The nearest were {pair(rows[0])}"
        noisy = NOISY_GROUP in rows[0]["caution"] or NOISY_SUBJECT in rows[0]["caution"]
        return [f"{text}, and one of these two profiles may be only noise." if noisy else f"{text}."]
    if len(alike) <= FEW:
        sentences = [f"These found the same conditions hard: {joined(map(pair, alike))}."]
    else:
        sentences = [
            f"{len(alike)} of {len(rows)} pairs of a subject and a group found the same conditions hard. "
            f"The nearest were {pair(alike[0])}."
        ]
    return sentences + _nearer(found.nearer_rows)


def _nearer(rows: Sequence[Row]) -> list[str]:
    decided = []
    for row in rows:
        if row["p_holm"] < ALPHA and not row["verdict"].endswith("alike"):
            near, far = ("a", "b") if row["difference"] > 0 else ("b", "a")
            a, b = row[near], row[far]
            both = f"r = {coefficient(row[f'r_{near}'])} against {coefficient(row[f'r_{far}'])}"
            decided.append(
                f"{group_title(row['subject'])} was reliably nearer {group_title(a)} than {group_title(b)} "
                f"({both}, {corrected_p(row['p_holm'])})"
            )
    if decided:
        return [f"{joined(decided, 2)}."]
    return ["None was shown to be nearer one group than another."] if rows else []
