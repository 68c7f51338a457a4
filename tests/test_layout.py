import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["docs/architecture.md", "docs/comparison.md", "docs/models.md"])
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:cogrel|stimuli_specs)/[\w/.-]+)`", (ROOT / page).read_text())
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_architecture_lists_every_package():
    page = (ROOT / "docs/architecture.md").read_text()
    packages = [path.parent.name for path in ROOT.glob("cogrel/*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in page] == []
