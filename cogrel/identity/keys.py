"""The keys of trials, cached sets and runs. The package's docstring says what each depends on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from cogrel._support.console import say
from cogrel._support.files import digest
from cogrel.identity.fingerprints import Parts, changed_parts
from cogrel.identity.inventory import Inventory


@dataclass
class PluginCode:
    """A user's shape or relation. Its `name` goes into a trial's seed, and its code into a set's key."""

    name: str
    function: Callable[..., Any]
    state: set[str] = field(default_factory=set)
    """The parts that it changes itself as it runs, such as a cache of its own."""

    def parts(self) -> Parts:
        inventory = Inventory(self.function.__module__.partition(".")[0])
        inventory.describe(self.function)
        return {name: part for name, part in inventory.parts.items() if name not in self.state}


def set_key(key: str, plugins: Sequence[PluginCode], draw: Callable[[], str]) -> str:
    """Add a user's code to the key of some trials. `draw` returns a digest of the first few.

    The code shows a change to a rare branch, and the pixels a change to a file that it reads.
    """
    if not plugins:
        return key
    before = [plugin.parts() for plugin in plugins]
    pixels = draw()
    for plugin, parts in zip(plugins, before, strict=True):
        plugin.state.update(changed_parts(parts, plugin.parts()))
    if pixels != draw():
        pixels = ""
        _warn_once(" or ".join(plugin.name for plugin in plugins))
    return digest([key, [plugin.parts() for plugin in plugins], pixels])


@cache
def _warn_once(names: str) -> None:
    say(f"Warning: {names} gives other trials each time. Take all randomness from its `rng`.")


def design_key(
    *, names: Sequence[str], version: int, model: str | None, stimuli: Sequence[str], settings: Any
) -> str:
    """Key the runs that differ only in seed. Testing is keyed apart, so a new condition needs no training.

    `model` is the digest of a fingerprint, or None if the `version` of a card says all. The first of
    `stimuli` is the key of the suite's training, and the others are those of any shaping.
    """
    return digest([names, version, model, stimuli[0], settings, *stimuli[1:]])
