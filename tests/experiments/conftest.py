import shutil
import subprocess
from pathlib import Path

import pytest
from browsing import CLOCK, HURRY, TABLET

import cogrel
from cogrel.experiments import jspsych

ROOT = Path(__file__).parents[2]
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def package():
    if not (archive := ROOT / f"build/jspsych-{jspsych.VERSION}.tgz").exists():
        if not shutil.which("npm"):
            pytest.skip("needs npm, to fetch jsPsych")
        subprocess.run(["sh", ROOT / "tools/install-jspsych.sh"], check=True)
    return archive


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("needs Chromium: see tools/install-chromium.sh")
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=path, args=FLAGS))
        browser.close()


@pytest.fixture
def open_page(browser):
    contexts, errors = [], []

    def open_page(viewport=TABLET, touch=True, clock=False):
        contexts.append(browser.new_context(viewport=viewport, has_touch=touch, is_mobile=touch))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.add_init_script(CLOCK if clock else HURRY)
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture(scope="session")
def exports():
    return {}


@pytest.fixture
def export(exports, package, tmp_path_factory, write):
    """Put an experiment in the folder `e`. Each is drawn only once."""

    def export(*spec, **options):
        options = {"n": 4, "practice": 0, "test_families": "original", "jspsych": package} | options
        if (key := repr((spec, options))) not in exports:
            exports[key] = tmp_path_factory.mktemp("export")
            cogrel.export_experiment(*spec, out=exports[key], **options)
        shutil.copytree(exports[key], "e")
        return Path("e/site/index.html").resolve().as_uri()

    return export
