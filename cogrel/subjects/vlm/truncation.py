"""Noticing that a server has dropped part of a prompt, as Ollama does when its context is full."""

import threading
from collections.abc import Callable, Sequence

from cogrel._support.errors import CogrelError
from cogrel.subjects.vlm.messages import Prompt, Reply, Turn

# Tokens can merge where two pieces meet, so equal pieces need not cost exactly the same.
_LEAST_SHARE = 0.8


class TruncationCheck:
    """Only the server knows what an image costs in tokens, so three shorter prompts ask it.

    The first example must add as many tokens to the whole prompt as it adds to the trial alone. This is
    measured once for each size of prompt, and later replies are held to the count that was found.
    """

    def __init__(self, url: str, ask: Callable[[Prompt], Reply]) -> None:
        self._url, self._ask = url, ask
        self._least_tokens: dict[object, float] = {}
        self._lock = threading.Lock()

    def require_whole(self, prompt: Prompt, reply: Reply) -> None:
        shapes = [part.shape for turn in prompt.turns for part in turn.parts if not isinstance(part, str)]
        tokens, size = reply.prompt_tokens or 0, (*shapes, _words(prompt.turns))
        # A count below that of the question's words is a placeholder.
        if len(shapes) < 2 or reply.filtered or tokens < _words(prompt.turns[-1:]):
            return
        with self._lock:
            if size not in self._least_tokens and (least := self._measure(prompt, tokens)):
                self._least_tokens[size] = least
        if tokens < self._least_tokens.get(size, 0):
            raise self._error(tokens)

    def _measure(self, prompt: Prompt, whole: int) -> float | None:
        """Return the fewest tokens that a whole prompt of this size can have, if the server tells."""
        turns, parts = prompt.turns, prompt.turns[-1].parts
        if len(turns) > 1:
            piece = turns[:2]
            shorter = [turns[2:], turns[-1:], [*piece, turns[-1]]]
        else:
            # With no examples, the piece is the first choice: its name and its image.
            piece = [Turn("user", parts[:2])]
            shorter = [[Turn("user", each)] for each in (parts[2:], parts[-3:], [*parts[:2], *parts[-3:]])]
        replies = [self._ask(Prompt(each, prompt.answers)) for each in shorter]
        without, alone, with_piece = (reply.prompt_tokens for reply in replies)
        if not (without and alone and with_piece):
            return None
        cost = max(with_piece - alone, _words(piece))
        if whole - without < _LEAST_SHARE * cost:
            raise self._error(whole)
        return whole - cost / 2

    def _error(self, tokens: int) -> CogrelError:
        return CogrelError(
            f"{self._url}: read only {tokens:,} tokens of a prompt, so it has dropped some of the examples "
            "or images. That reply is not scored. Give the server a longer context (OLLAMA_CONTEXT_LENGTH, "
            "for Ollama), or lower model.examples."
        )


def _words(turns: Sequence[Turn]) -> int:
    return sum(len(part.split()) for turn in turns for part in turn.parts if isinstance(part, str))
