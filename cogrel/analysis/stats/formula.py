"""lme4's formula syntax, parsed into data. No part of a formula is ever evaluated as code."""

import re
from dataclasses import dataclass
from typing import NoReturn

from cogrel._support.errors import CogrelError, suggest

FUNCTIONS = ("factor", "as.factor", "log", "log2", "log10", "sqrt", "scale", "I")
EXAMPLE = "correct ~ condition + (1|subject)"
_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_TOKEN = re.compile(rf"{_NAME}|\d+(?:\.\d+)?|\|\||\S")
_MAX_TERMS = 200
_MAX_BRACKETS = 100


@dataclass(frozen=True)
class Variable:
    """A column, perhaps inside one of `FUNCTIONS`. `power` belongs to I(x^2)."""

    column: str
    function: str = ""
    power: int = 1

    def __str__(self) -> str:
        inner = f"{self.column}^{self.power}" if self.function == "I" else self.column
        return f"{self.function}({inner})" if self.function else inner


Term = tuple[Variable, ...]


@dataclass(frozen=True)
class Effects:
    """An intercept or none, and terms in R's order: main effects, then interactions."""

    intercept: bool
    terms: tuple[Term, ...]

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary, with correlations, over the combinations of the `group` columns."""

    effects: Effects
    group: tuple[str, ...]


@dataclass(frozen=True)
class Formula:
    """A model. For counts, the failures are the column `second`, less the response if `second_is_total`."""

    text: str
    response: Variable
    second: str | None
    second_is_total: bool
    fixed: Effects
    random: tuple[RandomTerm, ...]


def parse_formula(text: str) -> Formula:
    """Parse a formula, or explain what is wrong with it."""
    return _Parser(" ".join(text.split())).formula()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = _TOKEN.findall(text.replace("\N{MINUS SIGN}", "-"))
        self.position = 0
        self.seen: list[Variable] = []

    def formula(self) -> Formula:
        if self.tokens.count("~") != 1 or self.peek() == "~":
            self.fail(f"it needs a response, one ~ and the predictors, as in '{EXAMPLE}'.")
        if self.tokens.count("(") != self.tokens.count(")"):
            self.fail("its brackets do not match. Close each one that is opened.")
        if self.tokens.count("(") > _MAX_BRACKETS:
            self.fail(f"it has over {_MAX_BRACKETS} brackets. Simplify it.")
        second, total = None, False
        if self.take("cbind"):
            self.expect("(")
            response = Variable(self.name())
            self.expect(",")
            second = self.name()
            if total := self.take("-"):
                self.expect(response.column, f"`{response.column}`")
            self.expect(")")
        else:
            response = self.variable()
        self.expect("~")
        random: list[RandomTerm] = []
        fixed = self.effects(random)
        self.expect("")
        if not fixed.intercept and not fixed.terms:
            self.fail("it has no fixed effect. Write 1 for an intercept alone.")
        return Formula(self.text, response, second, total, fixed, tuple(dict.fromkeys(random)))

    def effects(self, random: list[RandomTerm] | None = None) -> Effects:
        """Parse a sum. Random terms may stand only at the top level, which passes a list for them."""
        intercept = True
        terms: list[Term] = []
        adding = not self.take("-")
        while True:
            if self.peek() in ("0", "1"):
                intercept = (self.advance() == "1") == adding
            elif random is not None and adding and self.at_random_term():
                random += self.random_terms()
            elif adding:
                terms = self.unique(terms + self.product())
            else:
                removed = self.product()
                terms = [term for term in terms if term not in removed]
            if self.peek() not in ("+", "-"):
                return Effects(intercept, tuple(sorted(terms, key=len)))
            adding = self.advance() == "+"

    def at_random_term(self) -> bool:
        depth = 0
        for token in self.tokens[self.position :]:
            depth += (token == "(") - (token == ")")
            if depth == 0 or token in ("|", "||"):
                return depth == 1
        return False

    def random_terms(self) -> list[RandomTerm]:
        self.expect("(")
        effects = self.effects()
        if not effects.intercept and not effects.terms:
            self.fail("a random-effects term is empty. Write (1|group) for a random intercept.")
        parts = [effects]
        if self.take("||"):
            parts = [Effects(True, ())] if effects.intercept else []
            parts += [Effects(False, (term,)) for term in effects.terms]
        else:
            self.expect("|")
        groups: list[tuple[str, ...]] = [(self.name(),)]
        while self.peek() in (":", "/"):
            outer = groups.pop() if self.advance() == ":" else groups[-1]
            groups.append((*outer, self.name()))
        self.expect(")")
        return [RandomTerm(part, group) for group in groups for part in parts]

    def product(self) -> list[Term]:
        terms = self.interaction()
        while self.peek() in ("*", "/"):
            crossed = self.advance() == "*"
            right = self.interaction()
            if crossed:
                terms = self.unique(terms + right + self.cross(terms, right))
            else:
                terms = self.unique(terms + self.cross([sum(terms, ())], right))
        return terms

    def interaction(self) -> list[Term]:
        terms = self.atom()
        while self.take(":"):
            terms = self.cross(terms, self.atom())
        return terms

    def atom(self) -> list[Term]:
        if not self.take("("):
            self.seen.append(self.variable())
            if self.peek() == "^":
                self.fail(f"^ crosses terms. For a power, write I({self.seen[-1].column}^2).")
            return [(self.seen[-1],)]
        start = self.position
        base = terms = list(self.effects().terms)
        if {"0", "1"} & set(self.tokens[start : self.position]) and self.peek() == ")":
            self.fail("0 and 1 belong outside brackets, or before a bar, as in (1|subject).")
        self.expect(")")
        if self.take("^"):
            for _ in range(self.integer() - 1):
                terms = self.cross(terms, base)
        return terms

    def variable(self) -> Variable:
        name = self.name()
        if not self.take("("):
            return Variable(name)
        if name not in FUNCTIONS:
            self.fail(
                f"{name}() is not available. {suggest(name, FUNCTIONS)} "
                "Anything else can be added to the table as a column."
            )
        column, power = self.name(), 1
        if name == "I":
            self.expect("^")
            power = self.integer()
        self.expect(")")
        return Variable(column, name, power)

    def cross(self, left: list[Term], right: list[Term]) -> list[Term]:
        return self.unique([a + b for a in left for b in right])

    def unique(self, terms: list[Term]) -> list[Term]:
        found = list(dict.fromkeys(tuple(sorted(set(term), key=self.seen.index)) for term in terms))
        if len(found) > _MAX_TERMS:
            self.fail(f"it expands to over {_MAX_TERMS} terms. Use fewer interactions.")
        return found

    def name(self) -> str:
        if not re.fullmatch(_NAME, self.peek()):
            self.unexpected("a column name")
        return self.advance().strip("`")

    def integer(self) -> int:
        if not re.fullmatch("[1-9]", self.peek()):
            self.unexpected("a whole number from 1 to 9")
        return int(self.advance())

    def peek(self) -> str:
        return self.tokens[self.position] if self.position < len(self.tokens) else ""

    def advance(self) -> str:
        token = self.peek()
        self.position += 1
        return token

    def take(self, token: str) -> bool:
        found = self.peek() == token
        self.position += found
        return found

    def expect(self, *tokens: str) -> None:
        if not any(self.take(token) for token in tokens):
            self.unexpected(f"'{tokens[0]}'" if tokens[0] else "+ or the end")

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
