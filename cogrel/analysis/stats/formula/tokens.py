"""Reading a formula word by word, and saying where it goes wrong."""

import re
from typing import NoReturn

from cogrel._support.errors import CogrelError

NAME = r"`[^`]+`|[^\W\d][\w.]*"
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
TEXT = "\"[^\"]*\"|'[^']*'"
_TOKEN = re.compile(rf"{NAME}|{NUMBER}|{TEXT}|\|\||[<>=!]=|\S")


class Tokens:
    """A formula's names, numbers and signs, with a position among them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = _TOKEN.findall(text.replace("\N{MINUS SIGN}", "-"))
        self.position = 0

    def name(self) -> str:
        if not re.fullmatch(NAME, self.peek()):
            self.unexpected("a column name")
        return self.advance().strip("`")

    def peek(self, ahead: int = 0) -> str:
        position = self.position + ahead
        return self.tokens[position] if position < len(self.tokens) else ""

    def advance(self) -> str:
        token = self.peek()
        self.position += 1
        return token

    def take(self, token: str) -> bool:
        found = self.peek() == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.unexpected(f"'{token}'" if token else "+ or the end")

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.peek()
        if token in ("|", "||"):
            self.fail("a random-effects term needs its own brackets and a + before it, as in + (1|subject).")
        found = f"'{token}'" if token else "nothing"
        self.fail(
            f"after '{' '.join(self.tokens[max(0, self.position - 3) : self.position])}' comes {found}, "
            f"where {wanted} is needed. Put `backticks` around a name with spaces or symbols."
        )

    def fail(self, why: str) -> NoReturn:
        raise CogrelError(f"The formula '{self.text[:200]}' cannot be used: {why}")
