"""What may stand as one variable in a formula: a column, or a function of arithmetic on columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from cogrel._support.errors import suggest
from cogrel.analysis.stats.formula.tokens import NUMBER, TEXT, Tokens

FACTORS = ("factor", "as.factor")
FUNCTIONS = (
    *(*FACTORS, "as.numeric", "I", "scale", "offset", "mean", "sd"),
    *("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "asin", "qlogis"),
)
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
SCALE_OPTIONS = ("center", "scale")
_MAX_TOKENS = 100


@dataclass(frozen=True)
class Expression:
    """A "column", "number" or "text" with its `value`, or a function or sign with its `arguments`.

    Brackets are a function with no name. `keyword` is the name under which an argument was given.
    """

    kind: str
    value: str = ""
    arguments: tuple["Expression", ...] = ()
    keyword: str = ""

    def __str__(self) -> str:
        """Write it as R does in the names of coefficients."""
        parts = [f"{each.keyword} = {each}" if each.keyword else str(each) for each in self.arguments]
        if not parts:
            return f'"{self.value}"' if self.kind == "text" else self.value
        if self.kind in (*FUNCTIONS, ""):
            return f"{self.kind}({', '.join(parts)})"
        if len(parts) == 1:
            return self.kind + parts[0]
        return (self.kind if self.kind in ("/", "^") else f" {self.kind} ").join(parts)

    @property
    def columns(self) -> list[str]:
        if self.kind == "column":
            return [self.value]
        return list(dict.fromkeys(name for argument in self.arguments for name in argument.columns))

    @property
    def column(self) -> str:
        """The first column that it names."""
        return self.columns[0]

    @property
    def kinds(self) -> set[str]:
        return {self.kind}.union(*(argument.kinds for argument in self.arguments))

    @property
    def bare(self) -> "Expression":
        """What is inside any I() or brackets."""
        return self.arguments[0].bare if self.kind in ("I", "") else self


class ExpressionParser(Tokens):
    """Parses variables, with R's order of operations."""

    start = 0

    def variable(self) -> Expression:
        """Parse a column, or a function of columns."""
        self.start = self.position
        found = self._column_or_call()
        if not found.columns and found.kind != "offset":
            self.fail(f"{found} names no column. Take it out.")
        return found

    def arithmetic(self) -> Expression:
        self.start = self.position
        return self._comparison()

    def _comparison(self) -> Expression:
        left = self._sum()
        if self.peek() == "=":
            self.fail("= gives an option its value. To compare, write ==.")
        if self.peek() in COMPARISONS:
            return Expression(self.advance(), arguments=(left, self._sum()))
        return left

    def _sum(self) -> Expression:
        return self._chain(("+", "-"), lambda: self._chain(("*", "/"), self._signed))

    def _chain(self, signs: tuple[str, ...], operand: Callable[[], Expression]) -> Expression:
        left = operand()
        while self.peek() in signs:
            left = Expression(self.advance(), arguments=(left, operand()))
        return left

    def _signed(self) -> Expression:
        if self.position - self.start > _MAX_TOKENS:
            self.fail("its arithmetic is too long. Add the result to the table as a column.")
        if self.peek() in ("-", "+"):
            return Expression(self.advance(), arguments=(self._signed(),))
        base = self._operand()
        return Expression("^", arguments=(base, self._signed())) if self.take("^") else base

    def _operand(self) -> Expression:
        if re.fullmatch(NUMBER, self.peek()) or self.peek() in ("TRUE", "FALSE"):
            return Expression("number", self.advance())
        if re.fullmatch(TEXT, self.peek()):
            return Expression("text", self.advance()[1:-1])
        if self.take("("):
            inner = self._comparison()
            self.expect(")")
            return Expression("", arguments=(inner,))
        found = self._column_or_call()
        if found.kind in (*FACTORS, "offset"):
            self.fail(f"{found} cannot be part of a calculation. Write it as a term of its own.")
        return found

    def _column_or_call(self) -> Expression:
        name = self.name()
        if not self.take("("):
            return Expression("column", name)
        if name == "relevel":
            self.fail("relevel() is not available. Name the column alone, and give --reference COLUMN=LEVEL.")
        if name not in FUNCTIONS:
            self.fail(
                f"{name}() is not available. {suggest(name, FUNCTIONS)} "
                "Anything else can be added to the table as a column."
            )
        arguments = [Expression("column", self.name()) if name in FACTORS else self._comparison()]
        if name == "scale":
            arguments += self._scale_options()
        if self.peek() == ",":
            fix = "To choose its first level, give --reference." if name in FACTORS else "Take them out."
            self.fail(f"{name}() has too many arguments. {fix}")
        self.expect(")")
        return Expression(name, arguments=tuple(arguments))

    def _scale_options(self) -> list[Expression]:
        options: list[Expression] = []
        while len(options) < len(SCALE_OPTIONS) and self.take(","):
            keyword = ""
            if self.peek(1) == "=":
                keyword = self.name()
                self.expect("=")
                if keyword not in SCALE_OPTIONS or any(keyword == other.keyword for other in options):
                    self.fail("scale() takes center and scale, once each, as in scale(x, scale = FALSE).")
            value = Expression("number", self.advance()) if self.peek() in ("T", "F") else self._sum()
            options.append(replace(value, keyword=keyword))
        return options
