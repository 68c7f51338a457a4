"""What a study found, in a few plain sentences. The report opens with them, and `evaluate` ends with them."""

from collections.abc import Sequence
from typing import NamedTuple

from cogrel.reports.findings import differences, limits, models, people, resemblance, shortcuts
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.study import Study


class Finding(NamedTuple):
    topic: str
    text: str


def findings(study: Study, outcomes: Sequence[Outcome]) -> list[Finding]:
    """Return a paragraph for each topic on which there is something to say."""
    topics = {
        "Learning": models.learning(outcomes) + differences.pooled_means(study, outcomes),
        "Generalisation": models.generalisation(outcomes),
        "Preference": models.preference(study),
        "Differences": differences.between_models(study, outcomes),
        "Participants": people.scores(study) + people.against_models(study, outcomes),
        "Notes on participants": study.people.notes(),
        "Shortcuts": shortcuts.in_stimuli(study) + shortcuts.in_models(study, outcomes),
        "Resemblance": resemblance.of_profiles(study, outcomes),
        "Limits": limits.of_study(study, outcomes),
    }
    return [Finding(topic, " ".join(sentences)) for topic, sentences in topics.items() if sentences]
