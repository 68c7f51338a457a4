"""Which tasks are pooled, that is, analysed together as a sample of problems."""

from functools import cache
from pathlib import Path

from cogrel.analysis.reading.table import Source
from cogrel.analysis.stats.source import is_results_folder
from cogrel.results.participants import all_participants
from cogrel.results.records import Tested
from cogrel.results.runs import all_runs
from cogrel.specs.library import built_in, load
from cogrel.specs.suite import PooledTasks, SuiteSpec


def stored_pools(source: Source) -> dict[str, PooledTasks]:
    """Return the `pooled` key of each suite that has one, as stored with the suite's newest run.

    A key that is added to a finished study therefore applies only once another seed has been run.
    """
    if not is_results_folder(source):
        return {}
    folder = Path(source)
    records: list[Tested] = [*all_participants(folder), *all_runs(folder)]
    newest = {record.suite: record.specs.suite.get("pooled") for record in records}
    return {suite: PooledTasks.model_validate(pooled) for suite, pooled in newest.items() if pooled}


@cache
def built_in_pools() -> list[PooledTasks]:
    """Return what the built-in suites pool. It holds for any table, and for a suite with no `pooled` key."""
    suites = [load(SuiteSpec, name).spec for name in built_in("suite")]
    return list(dict.fromkeys(suite.pooled for suite in suites if suite.pooled))
