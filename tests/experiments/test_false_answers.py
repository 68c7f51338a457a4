"""Only a deliberate touch on a card, after the trial was seen, is an answer."""

from contextlib import ExitStack
from pathlib import Path
from random import Random

import pytest
from browsing import PHONE, TABLET, Hand, imported, port_of, quick_server

import cogrel
from cogrel.experiments.folder import Experiment

pytestmark = pytest.mark.slow


@pytest.fixture
def begin(export, open_page):
    def begin(*spec, viewport=TABLET, **options):
        return Hand(open_page(viewport, clock=True)).begin(export(*spec, **options) + "?code=c1")

    return begin


def summary(hand, *keys):
    return [tuple(response[key] for key in keys) for response in hand.responses]


@pytest.mark.parametrize(
    ("child", "gap", "taps"),
    [(True, 250, 12), (True, 700, 1), (True, 950, 6), (False, 250, 12), (False, 700, 1)],
)
def test_drumming_answers_only_the_trial_that_was_seen(begin, child, gap, taps):
    hand = begin("rmts", child=child)
    hand.wait_for(".shown")
    hand.wait(1234)
    card = hand.card(0)
    hand.tap(card)
    for _ in range(taps):
        hand.wait(gap)
        hand.tap(card)
    assert summary(hand, "response", "rt", "ignored") == [(0, 1234, 0)]
    hand.wait(3000)
    hand.tap(hand.card(1))
    assert summary(hand, "response", "ignored") == [(0, 0), (1, taps)]


def test_a_touch_restarts_the_blank_and_an_answer_takes_the_least_time(begin):
    hand = begin("sd", least_time=0.15)
    hand.wait(450)
    hand.tap((500, 300))
    hand.wait(499)
    assert not hand.page.query_selector(".shown")
    hand.wait(1 + 149)
    assert hand.page.query_selector(".shown")
    hand.tap(hand.card(0))
    hand.wait(400)
    hand.page.keyboard.press("1")
    assert summary(hand, "rt", "input", "ignored") == [(549, "key", 2)]


def test_the_sign_that_a_touch_was_taken_is_the_same_for_right_and_wrong(begin):
    hand, signs = begin("rmts", child=True), []
    for wrong in (0, 1):
        name = hand.wait_for(".open").get_attribute("data-id")
        chosen = Experiment.open(Path("e")).trials[0, name]["label"] ^ wrong
        hand.tap(hand.card(chosen))
        sign = hand.wait_for(".taken")
        assert sign.get_attribute("data-answer") == str(chosen)
        signs.append(sign.evaluate("n => [getComputedStyle(n).outline, n.closest('.trial').className]"))
    assert signs[0] == signs[1] and "6px" in signs[0][0]


def edge_thumb(hand):
    hand.tap((4, hand.card(0)[1]))


def above_the_picture(hand):
    hand.tap(hand.place(".verdict"))


def two_fingers(hand):
    hand.down(hand.card(0))
    hand.wait(120)
    hand.down(hand.card(1), finger=1)
    hand.up(0)
    hand.up(1)


def swipe(hand):
    hand.down(hand.card(0))
    hand.move(hand.card(1))
    hand.up()


def resting_palm(hand):
    hand.down(hand.card(1))
    hand.wait(3500)
    hand.up()


# With the number of touches that each makes.
ACCIDENTS = {edge_thumb: 1, above_the_picture: 1, two_fingers: 2, swipe: 1, resting_palm: 1}


@pytest.mark.parametrize(("task", "viewport"), [("rmts", PHONE), ("mts", TABLET), ("sd", PHONE)])
def test_accidents_are_counted_and_are_no_answers(begin, task, viewport):
    hand = begin(task, child=True, viewport=viewport)
    hand.wait_for(".open")
    for accident in ACCIDENTS:
        accident(hand)
        assert hand.responses == [], accident.__name__
    # A thumb that holds the tablet does not keep a finger from answering, even if that slips a little.
    x, y = hand.card(1)
    hand.down((4, y))
    hand.down((x, y), finger=1)
    hand.move((x + 10, y - 10), finger=1)
    hand.up(1)
    assert summary(hand, "response", "ignored") == [(1, sum(ACCIDENTS.values()) + 1)]


@pytest.mark.parametrize("task", ["mts", "rmts"])
def test_a_touch_must_be_on_a_card_or_just_beside_it(begin, task):
    hand = begin(task, child=True)
    hand.wait_for(".open")
    box = hand.page.query_selector('[data-answer="0"]').bounding_box()
    for distance, expected in ((70, []), (30, []), (10, [(0,)])):
        hand.tap((box["x"] - distance, box["y"] + box["height"] / 2))
        assert summary(hand, "response") == expected


def test_the_play_button_takes_a_childs_touch_and_nothing_zooms(export, open_page):
    hand = Hand(page := open_page(clock=True))
    page.goto(export("rmts", child=True, break_every=1) + "?code=c1")
    hand.press("#agree")
    hand.wait_for("#go:enabled")
    for x, y in [(200, 300), hand.place("#go")]:
        hand.down((x - 20, y))
        hand.down((x + 20, y), finger=1)
        for step in (60, 110, 160):
            hand.move((x - step, y))
            hand.move((x + step, y), finger=1)
        hand.up(0)
        hand.up(1)
        assert page.evaluate("visualViewport.scale") == 1

    hand.down((30, 700), finger=1)
    hand.tap(hand.place("#go"))
    hand.up(1)
    hand.wait(1500)
    hand.tap(hand.card(0))
    hand.wait_for("#go:enabled")
    x, y = hand.place("#go")
    hand.down((x, y))
    hand.move((x, y + 30))
    hand.up()
    hand.wait(1500)
    assert page.query_selector(".open") and len(hand.responses) == 1


def test_the_reward_stays_while_the_child_taps_on(begin):
    hand = begin("rmts", child=True, n=2)
    hand.page.goto(hand.page.url.partition("?")[0])
    hand.page.fill("[name=code]", "c2")
    hand.press("#start")
    hand.press("#agree")
    hand.press("#go")
    for _ in range(2):
        hand.wait_for(".open")
        hand.tap(hand.card(0))
    hand.wait_for("#next-participant")
    for _ in range(6):
        hand.tap(hand.place("#next-participant"))
        hand.wait(700)
    assert hand.page.query_selector(".picture.large") and hand.page.is_disabled("#next-participant")
    hand.press("#next-participant")
    hand.page.wait_for_selector("form")


@pytest.mark.parametrize("child", [False, True])
def test_a_time_limit_is_announced_and_walking_away_pauses(export, open_page, shell, child):
    hand = Hand(page := open_page(clock=True))
    page.goto(export("sd", n=8, time_limit=2.5, child=child) + "?code=p1")
    hand.press("#agree")
    hand.wait_for("#go")
    assert "You have 2.5 seconds for each picture." in page.inner_text("#screen")
    hand.press("#go")
    hand.wait(3_600_000)
    assert summary(hand, "response") == [(None,)] * 3 and page.query_selector("#go")
    hand.press("#go")
    # A finger that lands in time answers, though it lifts after the limit.
    hand.wait_for(".shown")
    hand.wait(2400)
    hand.down(hand.card(1))
    hand.wait(300)
    hand.up()
    assert summary(hand, "response", "rt")[3:] == [(1, 2400)]


def test_the_menu_stops_the_clock_and_keeps_keys_from_the_page(export, open_page):
    hand = Hand(page := open_page(clock=True))
    page.goto(export("sd", n=8, time_limit=2.5, child=False) + "?code=p1")
    hand.press("#agree")

    def visit_the_menu(*keys):
        for key in ("Escape", *keys):
            page.keyboard.press(key)
        hand.wait(60_000)
        assert not page.query_selector(".shown")
        hand.press("#close-menu")

    hand.wait_for("#go:enabled")
    escape = (
        "document.dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'})), document.activeElement.id"
    )
    assert [page.evaluate(escape), page.evaluate(escape)] == ["", "go"]
    visit_the_menu("Enter", "Space")
    assert page.query_selector("#go")
    page.keyboard.press("Enter")
    hand.wait(200)
    visit_the_menu()
    for answered in (True, False):
        hand.wait_for(".shown")
        hand.wait(1000)
        visit_the_menu("1")
        hand.wait_for(".shown")
        hand.wait(1400 if answered else 1501)
        page.keyboard.press("1")
        hand.wait(400)
    assert summary(hand, "rt", "interrupted") == [(2400, True), (None, True)]


@pytest.mark.parametrize("child", [False, True])
def test_a_participant_keeps_one_mapping_of_buttons(export, open_page, write, child):
    write("a.yaml", "kind: suite\ntasks: [svrt/1]\ntrain: [svrt]\ntest: [svrt]")
    write("b.yaml", "kind: suite\ntasks: [sd]\ntrain: [original]\ntest: [original]")
    address, sides = export(suites=["a.yaml", "b.yaml"], n=1, test_families=(), child=child), []
    experiment = Experiment.open(Path("e"))
    assert [part["answers"] for part in experiment.parts] == [["different", "same"], ["same", "different"]]
    hand = Hand(open_page(clock=True))
    for number in (0, 1):
        hand.begin(f"{address}?code=p{number}")
        for part in experiment.lists[number]["parts"]:
            hand.wait_for(".open")
            same = experiment.parts[part]["answers"].index("same")
            sides.append(hand.card(same)[0] < hand.card(1 - same)[0])
            hand.tap(hand.card(same))
            if len(sides) % 2:
                hand.press("#go")
    assert sides in ([True, True, False, False], [False, False, True, True])


@pytest.mark.parametrize(("seed", "task", "child"), [(0, "rmts", True), (1, "sd", False), (2, "mts", True)])
def test_whole_sessions_store_every_answer_that_was_meant_and_no_other(export, open_page, seed, task, child):
    """Accidents, drumming, the menu, reloads and restarts of the server come at random among the answers."""
    export(task, child=child, n=10, practice=2, practice_blocks=2, break_every=4)
    rng, hand, meant = Random(seed), Hand(page := open_page(clock=True)), []
    with ExitStack() as server:
        address = server.enter_context(quick_server())
        hand.begin(address + "?code=p1")
        stray, serving = 0, True
        while (found := hand.wait_for(".open, #go:enabled, #status")).get_attribute("id") != "status":
            if found.get_attribute("id") == "go":
                hand.tap(hand.place("#go"))
                continue
            event = rng.choice(["answer"] * 5 + ["accident"] * 3 + ["menu", "reload", "server", "server"])
            if event == "accident":
                accident = rng.choice(list(ACCIDENTS))
                accident(hand)
                stray += ACCIDENTS[accident]
            elif event == "menu":
                page.keyboard.press("Escape")
                page.keyboard.press("1")
                hand.press("#close-menu")
            elif event == "reload" and serving:
                page.reload()
                stray = 0
            elif event == "server":
                server.close() if serving else server.enter_context(quick_server(port=port_of(address)))
                serving = not serving
            elif event == "answer":
                hint = page.query_selector(".hint")
                label = int(hint.get_attribute("data-answer")) if hint else rng.randrange(2)
                meant.append((found.get_attribute("data-id"), label, stray))
                hand.wait(rng.randrange(2000))
                hand.tap(card := hand.card(label))
                stray = 0
                for _ in range(rng.choice([0, 0, 1, 5])):
                    hand.wait(rng.randrange(30, 900 if child else 450))
                    if page.query_selector(".trial"):
                        hand.tap(card)
                        stray += 1
        if not serving:
            server.enter_context(quick_server(port=port_of(address)))
        hand.wait_for("[data-saved]")
    trials, _ = imported(cogrel.import_experiment("e", out="r"))
    assert list(trials[["id", "response", "ignored"]].itertuples(index=False, name=None)) == meant
    assert (trials["phase"] == "test").sum() == 10 and trials["rt"].min() >= (400 if child else 200)
    assert trials["ignored"].sum() > 5 and trials["interrupted"].any()
