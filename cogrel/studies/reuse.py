"""Finding the stored runs that a design may count as its own."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cogrel._support.files import digest
from cogrel.identity.fingerprints import Fingerprint, differences, repeatable
from cogrel.results import runs
from cogrel.results.records import Json, RunRecord
from cogrel.subjects.interface import Identity, Subject


class Keyed(NamedTuple):
    key: str
    model: Json
    """For a model with a fingerprint: that `model`, and the `digest` by which it is in the key."""
    from_first_release: bool = False


class StoredRuns:
    def __init__(self, results: Path) -> None:
        self._folder = results / "runs"

    @cached_property
    def _folders(self) -> dict[str, dict[str, Path]]:
        """For each start of a name, as in "esbn_premack_sd": one folder with each key."""
        found: dict[str, dict[str, Path]] = defaultdict(dict)
        for folder in sorted(self._folder.glob("[!.]*_seed*_*")):
            start, _, key = folder.name.rsplit("_", 2)
            if key not in found[start] and (folder / runs.RUN).is_file():
                found[start][key] = folder
        return found

    def _records(self, start: str) -> Iterator[RunRecord]:
        records = map(runs.read_run, self._folders[start].values())
        return iter(sorted(records, key=lambda record: -record.created_ns))

    def key_for(
        self,
        start: str,
        subject: Subject,
        identity: Identity,
        key_with: Callable[[str | None, int | None], str],
        identify_again: Callable[[], Identity],
    ) -> Keyed:
        """Return the key of stored runs that are the same, or else a new key.

        `key_with` makes the design's key from a digest of its model and a `micro_batch`. The first release
        had that setting in its keys, and another digest.
        """
        now = identity.fingerprint
        if not now and (key := key_with(None, None))[:10] in self._folders[start]:
            return Keyed(key, {})
        for record in self._records(start):
            stored = runs.read_fingerprint(record)
            model = stored.get("digest") if stored else subject.architecture.first_release_digest
            if record.design_key not in {
                key_with(model, n) for n in (None, record.recipe.get("micro_batch"))
            }:
                continue
            if not now and not model:
                return Keyed(record.design_key, {})
            if now and "model" in stored and not differences(stored["model"], now):
                return Keyed(record.design_key, {"model": stored["model"], "digest": model})
            # The first release knew nothing of parents, so it called their families held out.
            if not stored and not identity.parents and subject.reproduces(record):
                return Keyed(
                    record.design_key, {"model": _steady(now, identify_again), "digest": model}, True
                )
        if not now:
            return Keyed(key_with(None, None), {})
        steady = _steady(now, identify_again)
        model = digest(steady)
        return Keyed(key_with(model, None), {"model": steady, "digest": model})


def _steady(fingerprint: Fingerprint, identify_again: Callable[[], Identity]) -> Fingerprint:
    return repeatable(fingerprint, identify_again().fingerprint)
