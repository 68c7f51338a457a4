"""What accuracy hides: a bias toward one answer or toward the one offered first, and non-responses."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogrel.analysis.intervals import exact_interval
from cogrel.results.responses import NO_RESPONSE
from cogrel.subjects.vlm.messages import Reply, wording
from cogrel.subjects.vlm.prompts import Prompts


def describe_responses(
    prompts: Prompts, replies: Sequence[Reply], responses: NDArray[np.int64]
) -> tuple[dict[str, Any], str]:
    """Return the `details` of a test's `test.json`, and a summary for the user.

    The details are:

    - `prompt`: the wording, with the answers in the order of their labels.
    - `chose_ANSWER`: each answer's share of the responses. For "left" and "right", this is side bias.
    - `chose_first_offered`: the share of the responses that were the answer offered first.
    - `as_labelled_when_responding`: accuracy without the non-responses.
    - `probability_on_answers`: a local model's mean probability of giving any of the answers.
    - `served_by`: the model's name, as the endpoint gives it.
    - `n_filtered`: how many of the non-responses were trials that the server filtered.
    - `commonest_nonresponse`: the commonest reply that could not be read as an answer.
    """
    answers, given = prompts.answers, responses != NO_RESPONSE
    first = np.array([answers.index(order[0]) for order in prompts.offered])
    details: dict[str, Any] = {"prompt": wording(prompts.question, answers)}
    notes = []
    if n := int(given.sum()):
        counts = np.bincount(responses[given], minlength=len(answers))
        details |= {f"chose_{answer}": int(count) / n for answer, count in zip(answers, counts, strict=True)}
        details["chose_first_offered"] = float((responses == first)[given].mean())
        details["as_labelled_when_responding"] = float((responses == prompts.labels)[given].mean())
        due = np.bincount(prompts.labels[given], minlength=len(answers))
        favourite = int((counts - due).argmax())
        side = _share(counts[favourite] / n, n)
        notes.append(
            f"chose '{answers[favourite]}' in {side} of {n} response(s), where it was the label of "
            f"{due[favourite] / n:.0%}, and the answer offered first in "
            f"{_share(details['chose_first_offered'], n)}."
        )
        if n > 1 and counts.max() == n:
            notes.append("It never gave another answer.")
    if masses := [sum(reply.probabilities) for reply in replies if reply.probabilities]:
        details["probability_on_answers"] = mass = float(np.mean(masses))
        if mass < 0.5:
            notes.append(
                f"The answers had only {mass:.0%} of its probability: it would rather say something else."
            )
    if served := sorted({reply.served_by for reply in replies} - {""}):
        details["served_by"] = ", ".join(served)
        if len(served) > 1:
            notes.append(f"The replies came from several models: {served}.")
    if not masses:
        details["n_filtered"] = n_filtered = sum(reply.filtered for reply in replies)
        if n_filtered:
            notes.append(
                f"The server filtered {n_filtered} of {len(given)} trial(s), which count as non-responses."
            )
        if prompts.has_examples and not any(reply.prompt_tokens for reply in replies):
            notes.append("The server counts no tokens, so it may have dropped some examples unnoticed.")
    answered = [(reply, read) for reply, read in zip(replies, given, strict=True) if not reply.filtered]
    if unread := Counter(reply.text for reply, read in answered if not read):
        details["commonest_nonresponse"] = text = unread.most_common(1)[0][0][:100]
        notes.append(f"{unread.total()} of {len(given)} trial(s) got no response, most often {text!r}.")
    return details, " ".join(notes)


def _share(share: float, n: int) -> str:
    low, high = exact_interval(share, n)
    return f"{share:.0%} [{100 * low:.0f}, {100 * high:.0f}]"
