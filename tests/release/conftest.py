import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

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
