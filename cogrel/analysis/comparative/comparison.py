"""The rows of every table of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from cogrel.analysis.comparative import contrasts, ladder, learning, published, same_trials
from cogrel.analysis.comparative.consistency import consistency
from cogrel.analysis.comparative.participants import Participants
from cogrel.analysis.comparative.profiles import benchmarks, from_scores
from cogrel.analysis.comparative.profiles.resemblance import Resemblance
from cogrel.analysis.comparative.replication import replication
from cogrel.analysis.comparative.scores import Score, model_scores
from cogrel.analysis.stats.output import Row


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Models, participants and a lab's groups, any of which may be absent, beside the published findings."""

    folder: Path | None
    results: pd.DataFrame | None
    groups: Sequence[Score] = ()
    people: Participants = field(default_factory=lambda: Participants(None))
    criterion: float = 0.8
    margin: float = 0.1

    @cached_property
    def models(self) -> list[Score]:
        return [] if self.results is None else model_scores(self.results)

    @cached_property
    def all_groups(self) -> list[Score]:
        return [*self.people.scores, *self.groups]

    @cached_property
    def renamed_groups(self) -> list[Score]:
        """The lab's groups, with the names by which their conditions meet the models'."""
        return benchmarks.under_our_names(self.groups)

    @cached_property
    def resemblance(self) -> Resemblance:
        models = [] if self.results is None else from_scores.of_models(self.results)
        own = [*from_scores.of_groups(self.people.scores), *from_scores.of_groups(self.renamed_groups)]
        return Resemblance(models, own)

    @cached_property
    def matches(self) -> list[same_trials.Match]:
        return (
            same_trials.matches(self.folder, self.models, self.people)
            if self.folder and self.people.scores
            else []
        )

    @cached_property
    def paired(self) -> list[contrasts.Paired]:
        return [match.scores() for match in self.matches]

    @cached_property
    def differences(self) -> list[Row]:
        """Models minus subjects. The first rows are those of `paired`, in its order."""
        return contrasts.differences(
            self.models, self.renamed_groups, self.evidence, self.margin, self.paired
        )

    @cached_property
    def evidence(self) -> pd.DataFrame:
        return published.findings()

    @cached_property
    def entries(self) -> list[ladder.LadderLine]:
        return ladder.entries(self.evidence, self.models, self.all_groups, self.criterion)

    @cached_property
    def rows(self) -> dict[str, list[Row]]:
        models, groups, findings, criterion = self.models, self.renamed_groups, self.evidence, self.criterion
        stages = learning.set_size(models, criterion, self.margin)
        agreement, with_people = same_trials.agreement_rows(self.matches)
        rows = {
            "ladder": ladder.ladder_rows(self.entries),
            "models": ladder.model_rows(models, criterion),
            "groups": [group.group_row() | {"chance": group.chance} for group in self.all_groups],
            "against_chance": [group.chance_row() for group in self.groups if group.can_be_tested],
            "ages": self.people.age_rows(),
            "conditions": self.people.condition_rows(),
            "participants": self.people.individual_rows(),
            "agreement": agreement,
            "noise_ceiling": same_trials.ceiling_rows(self.people),
            "resemblance": self.resemblance.rows,
            "nearer": self.resemblance.nearer_rows,
            "profiles": self.resemblance.profile_rows(),
            "benchmarks": benchmarks.benchmark_rows(),
            "differences": self.differences,
            "pass_rates": contrasts.pass_rates(models, groups, findings, criterion, self.paired),
            "set_size": stages,
            "full_transfer": learning.full_transfer(stages, findings),
        }
        if self.folder is not None and self.results is not None:
            rows["learning"] = learning.trials_to_criterion(self.folder, self.results, findings, criterion)
            rows["consistency"] = with_people + consistency(self.folder, models, groups)
            rows["replication"] = replication(self.folder, self.results)
        cited = {row["source"] for row in rows["differences"]}
        used = (findings["rung"] != "") | pd.Series(
            [published.cite(r) in cited for r in findings.itertuples()]
        )
        rows["sources"] = published.source_rows(findings[used])
        rows["evidence"] = published.evidence_rows(findings)
        return rows
