"""lme4's formula syntax, parsed into data. No part of a formula is ever evaluated as code."""

from cogrel.analysis.stats.formula.expressions import Expression
from cogrel.analysis.stats.formula.parser import Effects, Formula, Term, parse_formula

__all__ = ["Effects", "Expression", "Formula", "Term", "parse_formula"]
