"""Which objects the names in a relation stand for."""

from collections.abc import Sequence

from cogrel.specs.source import Location
from cogrel.specs.task import ALL, ODD, REST
from cogrel.stimuli.relations.statements import Group
from cogrel.stimuli.scenes.layout import Layout


def applications(
    names: Sequence[str], layout: Layout, label: int, images: Sequence[int], location: Location
) -> list[list[Group]]:
    """Return the groups that a relation is applied to, once for each time that it is applied.

    In a task with `odd_image`, a plain name applies it in each of `images`. A relation that names both the
    odd one and the rest is applied to each of the rest in turn.
    """
    if not layout.candidates:
        return [[tuple(layout.find(name, location)) for name in names]]
    roles = [role if (role := name.partition(".")[0]) in (ODD, REST, ALL) else "" for name in names]
    everyone = list(range(len(layout.candidates)))
    odd = 0 if layout.odd_image else label
    rest = [k for k in everyone if k != odd]
    turns = [[k] for k in rest] if {ODD, REST} <= set(roles) else [rest]
    found = []
    for image in images if layout.odd_image and "" in roles else [0]:
        for others in turns:
            meant = {ODD: [odd], REST: others, ALL: everyone}
            groups = []
            for name, role in zip(names, roles, strict=True):
                if role:
                    part = name.partition(".")[2]
                    groups += [_part(layout, k, part, location) for k in meant[role]]
                elif layout.odd_image:
                    groups.append(_part(layout, image, name, location))
                else:
                    groups.append(tuple(layout.find(name, location)))
            found.append(groups)
    return found


def _part(layout: Layout, candidate: int, name: str, location: Location) -> Group:
    members = layout.candidates[candidate]
    if not name:
        return tuple(members)
    if layout.odd_image:
        return tuple(members[index] for index in layout.find(name, location))
    if not (name.isdecimal() and 1 <= int(name) <= len(members)):
        raise location.error(
            f"'{layout.places[members[0]].name}' has no member '{name}'. `rest` alone stands for the others, "
            "and a relation between `rest` and `odd` holds for each of them."
        )
    return (members[int(name) - 1],)
