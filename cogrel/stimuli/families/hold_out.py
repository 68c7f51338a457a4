"""A suite's `hold_out`: from a fixed set of items, each run keeps some items or combinations for testing."""

import hashlib
import math
from dataclasses import dataclass

from cogrel._support.files import digest
from cogrel.specs.source import Location
from cogrel.specs.suite import SuiteSpec
from cogrel.stimuli.families.family import Drawn, Family
from cogrel.stimuli.families.pool import Items, Pool

_ROUNDS = 6


@dataclass(frozen=True, kw_only=True)
class Share:
    """The training or the withheld part of a suite's `hold_out`, for one run."""

    of: int
    items: int
    problems: float
    withheld: bool
    run_seed: int

    @classmethod
    def of_suite(cls, suite: SuiteSpec, *, withheld: bool, run_seed: int) -> "Share | None":
        return cls(**dict(suite.hold_out), withheld=withheld, run_seed=run_seed) if suite.hold_out else None


class Problems:
    """Supplies problems (ordered combinations of a share's items), using each once before any repeats."""

    def __init__(self, family: Family, share: Share, seed: int, location: Location) -> None:
        self._share, self._location = share, location
        self._pool = Pool(family, Items(share.of), (seed, share.run_seed))
        self._key = digest([family.content, seed, share.run_seed])

    def items(self) -> list[Drawn]:
        share, items = self._share, self._pool.items
        if not share.items:
            return items
        return items[: share.items] if share.withheld else items[share.items :]

    def deal(self, size: int, number: int, deck: int) -> list[Drawn]:
        """Return problem `number`, as `size` distinct items. Each `deck` shuffles the problems anew."""
        share, items = self._share, self.items()
        total = math.perm(len(items), size)
        withheld = round(total * share.problems)
        start, count = (0, withheld) if share.withheld and share.problems else (withheld, total - withheld)
        if not count:
            raise self._location.error(
                f"A trial needs {size} distinct items, and the suite's `hold_out` leaves too few "
                f"for {'testing' if share.withheld else 'training'}. Change its numbers."
            )
        code = _shuffled(start + number % count, total, f"{self._key} {size} {deck}".encode())
        left, dealt = list(items), []
        for _ in range(size):
            code, place = divmod(code, len(left))
            dealt.append(left.pop(place))
        return dealt


def _shuffled(number: int, total: int, key: bytes) -> int:
    """Permute [0, total) with a Feistel network, since the combinations are too many to list and shuffle."""
    bits = (total.bit_length() + 1) // 2
    while True:
        high, low = divmod(number, 1 << bits)
        for step in range(_ROUNDS):
            noise = hashlib.shake_128(b"%s %d %d" % (key, step, low)).digest(bits // 8 + 1)
            high, low = low, high ^ int.from_bytes(noise) % (1 << bits)
        if (number := high << bits | low) < total:
            return number
