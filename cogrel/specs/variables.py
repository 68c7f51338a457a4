"""A spec's `variables`: named values for which `$NAME` stands."""

import re
from typing import Any

from cogrel._support.errors import suggest
from cogrel.specs.source import MAX_VALUES, Location, Map, Seq, standard_key

REFERENCE = r"^\$[A-Za-z][\w-]*$"


def filled_in(data: Map) -> Map:
    """Return a spec with each variable's value in place of its name. Without `variables`, `$` is text."""
    variables = data.get("variables")
    if not isinstance(variables, Map):
        return data
    filler = _Filler(variables)
    result = filler.fill(data.without("variables"), data.location)
    for name, location in variables.locations.items():
        # An inherited variable may have lost its uses along with the keys that were replaced.
        if name not in filler.used and location.path == data.location.path:
            raise location.error(f"The variable '{name}' is never used. Write ${name} where it belongs.")
    return result


class _Filler:
    def __init__(self, variables: Map) -> None:
        self._variables, self._count = variables, 0
        self.used: set[str] = set()

    def fill(self, value: Any, location: Location, *, in_variable: bool = False) -> Any:
        self._count += 1
        if self._count > MAX_VALUES:
            raise location.error(f"expands to over {MAX_VALUES:,} values. Use its variables less often.")
        if isinstance(value, Map):
            mapping = value.without()
            for key, item in value.items():
                mapping[key] = self.fill(item, value.locations[key], in_variable=in_variable)
            return mapping
        if isinstance(value, list):
            known = getattr(value, "locations", {})
            items = Seq()
            for index, item in enumerate(value):
                items.locations[index] = known.get(index, location)
                items.append(self.fill(item, items.locations[index], in_variable=in_variable))
            return items
        if not (isinstance(value, str) and re.match(REFERENCE, value)):
            return value
        if in_variable:
            raise location.error(f"A variable cannot hold another, such as {value}. Write its value.")
        if (name := standard_key(value[1:])) not in self._variables:
            raise location.error(f"There is no variable '{name}'. {suggest(name, self._variables)}")
        self.used.add(name)
        return self.fill(self._variables[name], self._variables.locations[name], in_variable=True)
