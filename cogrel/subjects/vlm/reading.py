"""Reading a reply as one of the task's answers. A reply that is in any doubt counts as no response."""

import re
from collections.abc import Sequence

from cogrel.subjects.vlm.messages import Reply, spoken

_THINK = r"(?:think|thinking|reasoning)"
_THOUGHTS = re.compile(rf"\A.*[<◁\[]/{_THINK}[>▷\]]|[<◁\[]{_THINK}[>▷\]].*", re.DOTALL | re.IGNORECASE)
# The marks that models put around their final answer, the innermost first.
_MARKS = [
    re.compile(pattern, re.DOTALL | re.IGNORECASE)
    for pattern in (
        r"<\|begin_of_box\|>(.*?)<\|end_of_box\|>",
        r"\\boxed\s*\{((?:[^{}]|\{[^{}]*\})*)\}",
        r"<(?:final[_ ])?answer>(.*?)</(?:final[_ ])?answer>",
    )
]
_DENIAL = re.compile(r"(?:\bnot|n['\N{RIGHT SINGLE QUOTATION MARK}]t)(?: the)?[\s$*(\\]*\Z", re.IGNORECASE)
_MARKUP = re.compile(r"\\(?:text|math)[a-z]*|<\|\w+\|>|<end_of_\w+>|</s>")
_SENTENCE_END = re.compile(r"[.!?][\W_]*\Z")
_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n|,? because\b")
_THINGS = r"(?:one|shape|object|image|group|pair|side)s?"
_BEFORE = (
    r"(?:(?:the |my )?(?:final |correct )?answer(?: is)? )?"
    rf"(?:(?:it|they|(?:the|these) (?:two )?{_THINGS}) (?:is|are|s|re) )?(?:(?:on )?the )?"
)


def read_reply(reply: Reply, answers: Sequence[str], min_probability: float) -> int | None:
    """Return the label of the answer that was given, if one was."""
    if reply.probabilities is None:
        return read_text(reply.text, answers) if reply.finished else None
    shares = list(reply.probabilities)
    # Written so that probabilities which are not numbers fail too.
    if not sum(shares) >= min_probability or shares.count(max(shares)) > 1:
        return None
    return shares.index(max(shares))


def may_be_a_failure(text: str, answers: Sequence[str]) -> bool:
    """Whether a text is no answer and breaks off. Older replies do not record why the server stopped."""
    return read_text(text, answers) is None and not _SENTENCE_END.search(_THOUGHTS.sub("", text))


def read_text(text: str, answers: Sequence[str]) -> int | None:
    """Read what a reply marks as its answer, or else all of it but its thoughts."""
    text = _THOUGHTS.sub("", text)
    for mark in _MARKS:
        if found := list(mark.finditer(text)):
            labels = {
                None if _DENIAL.search(text, 0, each.start()) else read_text(each[1], answers)
                for each in found
            }
            return labels.pop() if len(labels) == 1 else None
    return _read_plain(_MARKUP.sub(" ", text), answers)


def _read_plain(text: str, answers: Sequence[str]) -> int | None:
    """Accept a text that names one answer only, in a sentence that says nothing else.

    To find the word is not enough: "not the same" and "the left one differs" both mean the other answer.
    """
    names = [words(answer) for answer in answers]
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    named = set(re.findall(rf"(?<!\S)(?:{longest_first})(?!\S)", words(text)))
    if len(named) != 1:
        return None
    name = named.pop()
    plain = re.compile(rf"{_BEFORE}{re.escape(name)}(?: {_THINGS})?")
    stated = any(plain.fullmatch(words(part)) for part in _SENTENCES.split(text) if "?" not in part)
    return names.index(name) if stated else None


def words(text: str) -> str:
    """Drop case, punctuation and Markdown."""
    return " ".join(re.findall(r"[^\W_]+", spoken(text).casefold()))
