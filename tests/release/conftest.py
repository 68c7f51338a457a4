import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from cogrel.studies.reuse import StoredRuns
from release import samples

RELEASES = sorted((Path(__file__).parents[1] / "data" / "releases").glob("*/"))


@pytest.fixture(scope="session", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """What a release recorded, and the folder of its samples, which no test may write to."""
    read = {path.stem: json.loads(path.read_text()) for path in request.param.glob("*.json")}
    return SimpleNamespace(samples=request.param / "samples", **read.pop("expected"), **read)


@pytest.fixture
def questions(release, tmp_path):
    """Work in a copy of the samples. This lists what the mock endpoint has been asked."""
    shutil.copytree(release.samples, tmp_path, dirs_exist_ok=True)
    with samples.working_in(tmp_path) as asked:
        yield asked


@pytest.fixture
def first_release_digests(monkeypatch):
    """Key a user's model by its text, as the first release did, so that the rest of its key can be compared.

    A new run is keyed by its fingerprint. That a stored one is still found is tested without this fixture.
    """
    real = StoredRuns.key_for

    def key_for(self, start, subject, identity, key_with, again):
        if text := subject.architecture.first_release_digest:
            return real(self, start, subject, identity, lambda _, batch: key_with(text, batch), again)
        return real(self, start, subject, identity, key_with, again)

    monkeypatch.setattr(StoredRuns, "key_for", key_for)
