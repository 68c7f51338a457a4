"""The main path in Firefox, at the page's own speed."""

import shutil
from pathlib import Path

import pytest
from browsing import imported, labels_of, quick_server

import cogrel

pytestmark = pytest.mark.slow


@pytest.fixture
def firefox(tmp_path):
    from selenium import webdriver

    program = shutil.which("firefox") or shutil.which("firefox-esr")
    driver = shutil.which("geckodriver") or shutil.which(
        "geckodriver", path=Path(__file__).parents[2] / "build/geckodriver/bin"
    )
    if not (program and driver):
        pytest.skip("needs Firefox and geckodriver: see tools/install-firefox.sh")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path / "downloads"))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.implicitly_wait(90)
        yield browser


def play(firefox, pointer, labels, given, most=None):
    from selenium.webdriver.common.actions.action_builder import ActionBuilder
    from selenium.webdriver.common.actions.pointer_input import PointerInput

    def press(node):
        actions = ActionBuilder(firefox, mouse=PointerInput(pointer, pointer), duration=0)
        actions.pointer_action.move_to(node).pointer_down().pointer_up()
        actions.perform()

    while len(given) != most:
        found = firefox.find_element("css selector", ".open, #go:enabled, #download:enabled, [data-saved]")
        if phase := found.get_attribute("data-phase"):
            name = found.get_attribute("data-id")
            # Every other test trial is answered wrongly.
            response = labels[name][0] ^ (phase == "test" and len(given) % 2)
            press(found.find_element("css selector", f'[data-answer="{response}"]'))
            given.append((phase, name, response))
        elif found.get_attribute("id") == "go":
            press(found)
        else:
            return


def test_a_session_by_touch_with_a_server_and_one_by_mouse_from_a_disk(export, firefox):
    from selenium.webdriver import Keys
    from selenium.webdriver.support.wait import WebDriverWait

    on_disk = export("rmts", n=2, practice=2, practice_blocks=1)
    labels, touched, clicked = labels_of(["rmts"]), [], []
    with quick_server() as address:
        firefox.get(address)
        firefox.find_element("name", "code").send_keys("p1", Keys.ENTER)
        firefox.find_element("css selector", "#agree:enabled").click()
        play(firefox, "touch", labels, touched, most=3)
        firefox.refresh()
        play(firefox, "touch", labels, touched)
        firefox.get(address + "?code=P1")
        assert "has been used" in firefox.find_element("id", "problem").text
    firefox.get(on_disk + "?code=p2")
    firefox.find_element("css selector", "#agree:enabled").click()
    play(firefox, "mouse", labels, clicked)
    firefox.find_element("id", "download").click()
    WebDriverWait(firefox, 90).until(
        lambda _: any(own.stat().st_size for own in Path().glob("downloads/*.jsonl"))
    )
    trials, responses = imported(cogrel.import_experiment("e", ["e/data", "downloads"], out="r"))
    assert responses == touched + clicked and len(responses) == 8
    assert trials["input"].tolist() == ["touch"] * 4 + ["mouse"] * 4 and trials["rt"].min() >= 199
