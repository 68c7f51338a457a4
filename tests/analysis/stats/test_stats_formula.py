import contextlib

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats.design import Coding
from cogrel.analysis.stats.formula import parse_formula


def words(effects):
    return " ".join(["1"] * effects.intercept + [":".join(map(str, term)) for term in effects.terms])


@pytest.mark.parametrize(
    ("text", "fixed", "random"),
    [
        ("a*b", "1 a b a:b", []),
        ("b:a + a + a:b", "1 a b:a", []),
        ("(a + b + c)^2 - a:b - 1", "a b c a:c b:c", []),
        ("0 + a/b/c", "a a:b a:b:c", []),
        ("`age (years)` + log(x) + I(x^2)", "1 age (years) log(x) I(x^2)", []),
        ("(1|a) + (x | a:b)", "1", ["1|a", "1 x|a:b"]),
        ("x + (1|a/b/c)", "1 x", ["1|a", "1|a:b", "1|a:b:c"]),
        ("(a + b) + (1 + x*z || g)", "1 a b", ["1|g", "x|g", "z|g", "x:z|g"]),
        ("1|g", "1", ["1|g"]),
        ("(a + I(1-b))^2 + offset(log(n))", "1 a I(1 - b) a:I(1 - b)", []),
        ("-1 + x + (0 + x|g)", "x", ["x|g"]),
    ],
)
def test_terms_expand_as_in_r(text, fixed, random):
    formula = parse_formula(f"y ~ {text}")
    assert words(formula.fixed) == fixed
    assert [f"{words(term.effects)}|{':'.join(term.group)}" for term in formula.random] == random


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ x + 1|item", "own brackets"),
        ("y ~ x:(1|item)", "own brackets"),
        ("y ~ x * (z|item)", "own brackets"),
        ("y ~ x + ((1|item))", "own brackets"),
        ("y ~ x - (1|item)", "own brackets"),
        ("y ~ (1|item):x", "comes ':'"),
        ("y ~ x + (1|item", "brackets do not match"),
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ lg(x)", "Did you mean 'log'"),
        ("y ~ open('made', 'w')", r"open\(\) is not available"),
        ("y ~ I(__import__('os'))", r"__import__\(\) is not available"),
        ("y ~ 1|item + x", "own brackets"),
        ("y ~ x|item", "own brackets"),
        ("y ~ x:offset(n)", "term of its own"),
        ("y ~ (offset(n)|g)", "term of its own"),
        ("y ~ I(2 * factor(x))", "term of its own"),
        ("y ~ scale(x, centre = TRUE)", "takes center and scale"),
        ("y ~ log(x, 2)", "too many arguments"),
        ("y ~ relevel(g, ref = 'b')", "--reference"),
        ("y ~ I(x = 2)", "write =="),
        ("y ~ I(2)", "names no column"),
        ("1 ~ x", "names no column"),
        ("y ~ I(" + "-" * 2000 + "x)", "too long"),
        ("y ~ I(x" + " + x" * 2000 + ")", "too long"),
        ("y ~ my column", "backticks"),
        ("y ~ x +", "comes nothing"),
        ("y ~ 0 + (1|g)", "no fixed effect"),
        ("y = x", "one ~"),
        ("y ~ " + "*".join("abcdefghijklmnopqrstuvwxyz"), "over 200 terms"),
        ("y ~ " + "(" * 2000 + "x" + ")" * 2000, "over 100 brackets"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(CogrelError, match=message):
        parse_formula(text)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"ab01+-*:/^()|,`", "||", "(1|g)", "(a|g)", "log(", "2"]), max_size=8))
def test_a_bar_always_gives_a_random_term_or_an_error(tokens):
    with contextlib.suppress(CogrelError):
        formula = parse_formula("y ~ " + " ".join(tokens))
        if "`" not in tokens:
            assert bool(formula.random) == any("|" in token for token in tokens)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("f*g", "(Intercept) fb fc gv fb:gv fc:gv"),
        ("0 + f + g", "fa fb fc gv"),
        ("g/f", "(Intercept) gv gu:fb gv:fb gu:fc gv:fc"),
        ("x:g", "(Intercept) x:gu x:gv"),
        ("x*g", "(Intercept) x gv x:gv"),
        ("0 + f:g", "fa:gu fb:gu fc:gu fa:gv fb:gv fc:gv"),
    ],
)
def test_columns_are_named_and_ordered_as_in_r(text, names):
    table = pd.DataFrame({"f": list("abcabc"), "g": list("uuuvvv")}, dtype="category").assign(x=range(6))
    effects = parse_formula(f"y ~ {text}").fixed
    coding = Coding(effects, {variable: table[variable.column] for variable in effects.variables})
    assert coding.names == names.split()
    dummies = pd.get_dummies(table, prefix_sep="").assign(**{"(Intercept)": 1})
    for name, column in zip(coding.names, coding.matrix().T, strict=True):
        assert list(column) == list(dummies[name.split(":")].prod(axis=1))
