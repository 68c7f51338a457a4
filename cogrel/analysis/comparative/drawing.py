"""Choosing and saving a comparison's figures."""

from pathlib import Path

import pandas as pd

from cogrel.analysis.comparative import charts
from cogrel.analysis.comparative.comparison import Comparison
from cogrel.analysis.comparative.participant_chart import draw_participants
from cogrel.analysis.comparative.profiles.chart import draw_profiles
from cogrel.analysis.comparative.profiles.remarks import credits
from cogrel.analysis.comparative.remarks import pass_rule, scale_notes, transfer_rule
from cogrel.results.figure_folder import claimed


def draw(comparison: Comparison, folder: Path) -> dict[str, Path]:
    """Save each figure that has something to show, and return its PNG by the name of its table."""
    frames = {name: pd.DataFrame(rows) for name, rows in comparison.rows.items() if rows}
    notes, paths = scale_notes(comparison), {}
    with claimed(folder, "ladder") as paths["ladder"]:
        rule = []
        if comparison.models or comparison.all_groups:
            rule.append(f"Held-out: conditions not trained on. {pass_rule(comparison)}")
        charts.draw_ladder(paths["ladder"], comparison.entries, comparison.evidence, [*rule, *notes])
    if comparison.people.scores:
        with claimed(folder, "participants") as paths["participants"]:
            warnings = [*comparison.people.notes(), *(notes if comparison.matches else [])]
            draw_participants(paths["participants"], comparison.people, comparison.matches, warnings)
    if "resemblance" in frames:
        with claimed(folder, "profiles") as paths["resemblance"]:
            about = [*credits(comparison.resemblance), *comparison.people.notes(), *notes]
            draw_profiles(paths["resemblance"], comparison.resemblance, about)
    if "set_size" in frames:
        with claimed(folder, "set-size") as paths["set_size"]:
            curves, about = (frames["set_size"], frames["full_transfer"]), [transfer_rule(comparison), *notes]
            charts.draw_set_size(paths["set_size"], *curves, comparison.evidence, about)
    if "learning" in frames:
        with claimed(folder, "trials-to-criterion") as paths["learning"]:
            first = (
                f"For models: {100 * comparison.criterion:g}% on validation trials, checked once an epoch, "
                "so each count is an upper bound. Pretraining is not counted."
            )
            charts.draw_learning(paths["learning"], frames["learning"], [first, *notes])
    if "replication" in frames:
        with claimed(folder, "published") as paths["replication"]:
            charts.draw_replication(paths["replication"], frames["replication"], notes)
    return paths
