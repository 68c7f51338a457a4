"""A formula's response, fixed effects and random effects, expanded as in R."""

import re
from dataclasses import dataclass

from cogrel.analysis.stats.formula.expressions import FACTORS, Expression, ExpressionParser

EXAMPLE = "correct ~ condition + (1|subject)"
_MAX_TERMS = 200
_MAX_BRACKETS = 100

Term = tuple[Expression, ...]


@dataclass(frozen=True)
class Effects:
    """An intercept or none, and terms in R's order: main effects, then interactions."""

    intercept: bool
    terms: tuple[Term, ...]

    @property
    def variables(self) -> list[Expression]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary, with correlations, over the combinations of the `group` columns."""

    effects: Effects
    group: tuple[str, ...]


@dataclass(frozen=True)
class Formula:
    """A model. With `failures`, it is of cbind(response, failures)."""

    text: str
    response: Expression
    failures: Expression | None
    fixed: Effects
    random: tuple[RandomTerm, ...]
    offsets: tuple[Expression, ...]

    @property
    def predictors(self) -> list[Expression]:
        parts = [self.fixed, *(term.effects for term in self.random)]
        return list(dict.fromkeys(variable for part in parts for variable in part.variables))

    @property
    def variables(self) -> list[Expression]:
        return [self.response, *([self.failures] if self.failures else []), *self.predictors, *self.offsets]

    @property
    def group_columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.random for name in term.group))


def parse_formula(text: str) -> Formula:
    """Parse a formula, or explain what is wrong with it."""
    return _Parser(" ".join(text.split())).formula()


class _Parser(ExpressionParser):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.seen: list[Expression] = []
        self.constants = 0
        """How many times a 0 or 1 has stood as a term."""

    def formula(self) -> Formula:
        if self.tokens.count("~") != 1 or self.peek() == "~":
            self.fail(f"it needs a response, one ~ and the predictors, as in '{EXAMPLE}'.")
        if self.tokens.count("(") != self.tokens.count(")"):
            self.fail("its brackets do not match. Close each one that is opened.")
        if self.tokens.count("(") > _MAX_BRACKETS:
            self.fail(f"it has over {_MAX_BRACKETS} brackets. Simplify it.")
        response, failures = self.response()
        self.expect("~")
        if self.peek() == "1" and self.peek(1) == "|":
            # Only here is a bar without brackets clear: to lme4, x + 1|g has no fixed effect of x.
            self.tokens[self.position :] = ["(", *self.tokens[self.position :], ")"]
            if {"+", "-"} & set(self.tokens[self.position :]):
                self.position += 2
                self.unexpected("a bracket")
        random: list[RandomTerm] = []
        written = self.effects(random)
        self.expect("")
        offsets = tuple(term[0] for term in written.terms if len(term) == 1 and term[0].kind == "offset")
        terms = tuple(term for term in written.terms if len(term) > 1 or term[0] not in offsets)
        fixed = Effects(written.intercept, terms)
        if not fixed.intercept and not fixed.terms:
            self.fail("it has no fixed effect. Write 1 for an intercept alone.")
        formula = Formula(self.text, response, failures, fixed, tuple(dict.fromkeys(random)), offsets)
        if any(variable.kind == "offset" for variable in (response, *formula.predictors)):
            self.fail("offset() must be a term of its own, as in errors ~ phase + offset(log(trials)).")
        return formula

    def response(self) -> tuple[Expression, Expression | None]:
        if not self.take("cbind"):
            # Left of the ~, R reads signs as arithmetic with no need of I().
            response, failures = self.arithmetic() if self.peek() not in FACTORS else self.variable(), None
        else:
            self.expect("(")
            response = self.arithmetic()
            self.expect(",")
            failures = self.arithmetic()
            self.expect(")")
        if not response.columns or not (failures or response).columns:
            self.fail(f"its response names no column. Write it as in '{EXAMPLE}'.")
        return response, failures

    def effects(self, random: list[RandomTerm] | None = None) -> Effects:
        """Parse a sum. Random terms may stand only at the top level, which passes a list for them."""
        intercept = True
        terms: list[Term] = []
        adding = not self.take("-")
        while True:
            if self.peek() in ("0", "1"):
                intercept = (self.advance() == "1") == adding
                self.constants += 1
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
                self.fail(f"^ crosses terms. For a power, write I({self.seen[-1]}^2).")
            return [(self.seen[-1],)]
        constants = self.constants
        base = terms = list(self.effects().terms)
        if self.constants > constants and self.peek() == ")":
            self.fail("0 and 1 belong outside brackets, or before a bar, as in (1|subject).")
        self.expect(")")
        if self.take("^"):
            for _ in range(self.integer() - 1):
                terms = self.cross(terms, base)
        return terms

    def cross(self, left: list[Term], right: list[Term]) -> list[Term]:
        return self.unique([a + b for a in left for b in right])

    def unique(self, terms: list[Term]) -> list[Term]:
        found = list(dict.fromkeys(tuple(sorted(set(term), key=self.seen.index)) for term in terms))
        if len(found) > _MAX_TERMS:
            self.fail(f"it expands to over {_MAX_TERMS} terms. Use fewer interactions.")
        return found

    def integer(self) -> int:
        if not re.fullmatch("[1-9]", self.peek()):
            self.unexpected("a whole number from 1 to 9")
        return int(self.advance())
