"""Codes, withdrawal and recruitment, in a browser."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from browsing import Player, enter, imported, kept, labels_of, port_of, quick_server
from hypothesis import example, given
from hypothesis import strategies as st

import cogrel
from cogrel.experiments.folder import Experiment
from cogrel.experiments.jspsych import URL, local_copy
from cogrel.results.withdrawals import mark

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parents[1] / "data/releases/8bc8fd9/samples/experiment"


def take_part(page, code=None, test_trials=None, family="original"):
    if code:
        enter(page, code)
    page.click("#agree")
    (player := Player(page, labels_of(["sd"], [family]))).play(test_trials)
    return player


def refusal(page):
    text = page.inner_text("#problem")
    assert not page.query_selector("#agree")
    return text


def leave(page):
    page.keyboard.press("Escape")
    page.click("#leave")
    page.wait_for_selector("form")


def mentions(code, *folders):
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    return [path for path in files if code.encode() in path.read_bytes().lower() or code in path.name.lower()]


def test_a_withdrawal_erases_one_person_from_the_browser_the_server_and_the_results(export, open_page, shell):
    export("sd")
    page = open_page()
    with quick_server() as address:
        page.goto(address)
        for code in ("stays", "Zoë Leaves"):
            take_part(page, code, test_trials=2)
            leave(page)
        shell("experiment import e --out r")
        assert len(kept(page)) == 2 and mentions("leaves", "e") and mentions("leaves", "r")
        shell("experiment withdraw e 'ZOË leaves' --results r")
        page.reload()
        enter(page, "zoë leaves")
        assert "withdrawn" in refusal(page)
        assert [session["start"]["code"] for session in kept(page)] == ["stays"]

        # Someone whose page is still open is erased as soon as they answer.
        player = take_part(page, "playing", test_trials=1)
        shell("experiment withdraw e playing")
        player.play(test_trials=2)
        page.wait_for_selector("form")
        assert len(kept(page)) == 1
    trials, _ = imported(cogrel.import_experiment("e", out="r"))
    assert set(trials["participant"]) == {"stays (simulated)"}
    assert mentions("leaves", "e", "r") == mentions("playing", "e", "r") == []


def test_from_a_disk_a_code_is_used_once_and_the_data_must_be_downloaded(export, open_page, shell):
    page = open_page()
    page.goto(address := export("sd", n=6))
    player = take_part(page, "Straße 1", test_trials=4)
    assert "Straße 1" in page.inner_text("#who")
    # The page is opened again for the next person, who is not given the unfinished session.
    page.goto("about:blank")
    page.goto(address)
    enter(page, " STRASSE  1")
    page.wait_for_selector("text=This code has 4 answers. The same person?")
    page.click("#new-code")
    assert "new code" in refusal(page)
    enter(page, "strasse 1")
    page.click("#same-code")
    player.play()
    assert "must still be downloaded" in page.inner_text("#status") and "Straße 1" in page.inner_text("#who")
    with page.expect_download() as download:
        page.click("#download")
    assert "have been downloaded" in page.inner_text("#status")
    assert imported(cogrel.import_experiment("e", download.value.path(), out="r"))[1] == player.given

    page.click("#next-participant")
    enter(page, "STRAßE 1")
    assert "finished" in refusal(page)
    page.goto(address + "?code=strasse 1")
    assert "finished" in refusal(page)
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_navigation():
        page.click("#erase")
    enter(page, "strasse 1")
    page.wait_for_selector("text=its data were erased")
    page.click("#new-code")

    take_part(page, "p2", test_trials=1)
    shell("experiment withdraw e p2 --unseen")
    page.reload()
    page.wait_for_selector("form")
    assert kept(page) == []


def test_a_server_refuses_a_used_code_before_consent_and_the_next_session_goes_on(export, open_page):
    export("sd")
    first, second = open_page(), open_page()
    with quick_server() as address:
        first.goto(address + "?code=p1")
        take_part(first, test_trials=1)
        second.goto(address + "?code=P1&age=30&list=1")
        assert "has been used" in refusal(second)
        second.fill("[name=age]", "")
        player = take_part(second, "p2", test_trials=2)
        second.reload()
        player.play()
        second.wait_for_selector("[data-saved]")
        with quick_server() as moved:
            assert port_of(moved) != port_of(address)
            first.goto(moved + "?code=p1")
            assert "at the same address" in refusal(first)
    trials, _ = imported(cogrel.import_experiment("e", out="r"))
    own = trials[trials["participant"] == "p2 (simulated)"]
    assert (len(own), set(own["list"]), own["age"].isna().all()) == (4, {1}, True)


def test_recruitment_identifiers_are_kept_and_fill_the_completion_link(export, open_page, shell):
    export("sd")
    page, pid = open_page(), "5f3c0a1b2c3d4e5f6a7b8c9d"
    with quick_server() as address:
        Path("e/text.yaml").write_text(f"completion_link: {address}done?cc=C1&p={{PROLIFIC_PID}}&t={{token}}")
        Experiment.open(Path("e")).publish_wording()
        page.goto(f"{address}?prolific_pid={pid}&STUDY_ID==s1&token=a%26b&utm_source=mail")
        take_part(page)
        page.wait_for_selector("[data-saved]")
        page.reload()
        page.click("#complete")
        page.wait_for_url(f"{address}done?cc=C1&p={pid}&t=a%26b")
        page.goto(f"{address}?PROLIFIC_PID={pid}")
        assert "has been used" in refusal(page)
    shell("experiment import e --out r")
    (row,) = pd.read_csv("r/participants/recruitment.csv").to_dict("records")
    assert (row["PROLIFIC_PID"], row["STUDY_ID"], row["token"], row["test_trials"]) == (pid, "'=s1", "a&b", 4)
    assert not mentions("utm_source", "e/data") and pid not in Path("r/participants/trials.csv").read_text()
    shell(f"experiment withdraw e {pid} --results r")
    assert mentions(pid, "e", "r") == []


def test_the_page_and_python_mark_names_alike(export, open_page):
    page = open_page()
    page.goto(export("sd"))
    # The published FNV-1a value of "A".
    assert mark("a") == str(0xAF63FC4C860222EC)

    @given(st.text(st.characters(categories=["L", "M", "N", "P", "Zs"], max_codepoint=0x52F), max_size=12))
    @example("ΟΔΟΣ ẞ İı 被试🙂")
    def alike(name):
        assert page.evaluate("name => codeMark(name)", name) == mark(name)

    alike()


@pytest.mark.parametrize("renewed", [False, True])
def test_an_experiment_of_the_first_release_runs_imports_and_forgets(
    write, shell, open_page, package, renewed
):
    shutil.copytree(RELEASED, "e")
    if renewed:
        commands = json.loads((RELEASED.parents[1] / "expected.json").read_text())["commands"]["after"]
        (command,) = [own for own in commands if own.startswith("experiment export")]
        shell(command.replace("--out experiment", "--out e"))
    page, cors = open_page(), {"Access-Control-Allow-Origin": "*"}
    script = local_copy(package)
    page.route(URL, lambda route: route.fulfill(body=script, content_type="text/javascript", headers=cors))
    with quick_server() as address:
        page.goto(address)
        player = take_part(page, "p1", family="lines")
        page.click("#next-participant")
        take_part(page, "p2", test_trials=1, family="lines")
        leave(page)
        shell("experiment withdraw e p2")
        page.reload()
        page.wait_for_selector("form")
        assert kept(page) == []
    trials, responses = imported(cogrel.import_experiment("e", out="r"))
    assert responses == player.given and trials["ignored"].notna().all() == renewed
