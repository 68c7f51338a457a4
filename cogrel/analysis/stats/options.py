"""The options of an analysis, checked against each other before any table is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list
from cogrel.analysis.chance import proportion
from cogrel.analysis.stats.formula import Formula, parse_formula

_DISTRIBUTIONS = ("gaussian", "binomial", "poisson")


@dataclass(frozen=True)
class Options:
    """What `stats` was asked for. A `distribution` of None is chosen from the response."""

    formula: Formula | None
    against: Formula | None
    reference: Mapping[str, object]
    distribution: str | None
    chance: float | None
    reml: bool | None
    by: Sequence[str]

    @property
    def formulas(self) -> list[Formula]:
        """The formula, and then its rival if there is one."""
        return [formula for formula in (self.formula, self.against) if formula]


def read_options(
    *,
    formula: str | None,
    against: str | None,
    reference: Mapping[str, object] | None,
    distribution: str | None,
    chance: str | float | None,
    reml: bool | None,
    by: str | Sequence[str],
) -> Options:
    """Parse the arguments of `stats`, and refuse any that would have no effect."""
    if formula is None:
        if reml is not None or (as_list(by) and chance is None):
            raise CogrelError("--by, --reml and --ml apply to a formula. Give --formula, or leave them out.")
        for name, value in {"against": against, "reference": reference, "distribution": distribution}.items():
            if value:
                raise CogrelError(f"--{name} applies to a formula. Give --formula, or leave it out.")
    if reference is not None and not isinstance(reference, Mapping):
        raise CogrelError("reference needs a level for each column, as in reference={'group': 'control'}.")
    if distribution is not None:
        distribution = distribution.strip().casefold()
        if distribution == "normal":
            distribution = "gaussian"
        if distribution not in _DISTRIBUTIONS:
            raise CogrelError(
                f"There is no distribution '{distribution}'. {suggest(distribution, _DISTRIBUTIONS)}"
            )
    return Options(
        formula=None if formula is None else parse_formula(formula),
        against=None if against is None else parse_formula(against),
        reference=reference or {},
        distribution=distribution,
        chance=None if chance is None else proportion(chance),
        reml=reml,
        by=as_list(by),
    )
