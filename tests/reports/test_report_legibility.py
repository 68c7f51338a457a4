"""One report on two models and 20 children, read as text and measured in Chromium."""

import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from planted_studies import HOSTILE, text_of, with_children
from scipy import stats
from written_runs import hits, write_run

import cogrel
from cogrel.analysis.comparative.participants import Participants, score_of_trials
from cogrel.analysis.figures import figure
from cogrel.reports.findings.people import group_differences

pytestmark = pytest.mark.slow
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
A4_PRINTED_WIDTH = 687


class Drawn(NamedTuple):
    inches: float
    smallest_points: float
    cut: list[str]
    lines_alike_in_grey: bool
    single_dots: bool


def measured(canvas):
    """Describe a figure as it was saved."""
    frame = canvas.bbox.padded(1)
    ticks = [
        (axis, tick) for axes in canvas.axes for axis in (axes.xaxis, axes.yaxis) for tick in axis.majorTicks
    ]
    # A tick that is beyond its axis has a label that is never drawn.
    unused = {t.label1 for axis, t in ticks if not axis.axes.axison or t not in axis._update_ticks()}
    texts = [t for t in canvas.findobj(Text) if t.get_visible() and t.get_text().strip() and t not in unused]
    cut = [
        t.get_text()
        for t in texts
        if not all(frame.contains(*xy) for xy in t.get_window_extent().get_points())
    ]
    legends = [*canvas.legends, *filter(None, (axes.get_legend() for axes in canvas.axes))]
    series = [
        [
            (line.get_marker(), line.get_linestyle())
            for line in legend.get_lines()
            if line.get_marker() not in ("_", "|")
        ]
        for legend in legends
    ]
    panels = [axes for axes in canvas.axes if axes.get_xlabel() == "Training trials"]
    return Drawn(
        canvas.get_figwidth(),
        min(t.get_fontsize() for t in texts),
        cut + [t.get_text() for t in texts if "…" in t.get_text()],
        any(len(set(own)) < len(own) for own in series),
        any(len(line.get_xdata()) == 1 for axes in panels for line in axes.lines),
    )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The page, and what was measured of each figure."""
    folder, drawn, real = with_children(tmp_path_factory.mktemp("children")), {}, Figure.savefig
    write_run(
        folder, HOSTILE[:18], {"original": hits(0.9, 60), "pictures": hits(0.7)}, curve=(0.9,), scale="quick"
    )

    def savefig(canvas, path, **options):
        if str(path).endswith(".pdf"):
            return Path(path).touch()
        canvas.set_dpi(options["dpi"])
        real(canvas, path, **options)
        drawn[Path(path).read_bytes()] = measured(canvas)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", savefig)
        page = cogrel.report(folder, audit="none")
    files = {f"figures/{path.name}": path.read_bytes() for path in folder.glob("figures/*.png")}
    return page, {name: drawn[content] for name, content in files.items() if content in drawn}


@pytest.fixture(scope="module")
def tab(report, tmp_path_factory):
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("needs Chromium: see tools/install-chromium.sh")
    # Alone in a folder, as when it is mailed.
    alone = Path(shutil.copy(report[0], tmp_path_factory.mktemp("mailed")))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        tab = browser.new_page()
        tab.goto(alone.as_uri())
        tab.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        yield tab
        browser.close()


def show(tab, width, media="screen"):
    tab.emulate_media(media=media)
    tab.set_viewport_size({"width": width, "height": 800})


def each(tab, selector, expression):
    """Evaluate an expression of `e` and its `box` for every element that is shown."""
    script = "all => all.filter(e => e.checkVisibility()).map(e => (box => %s)(e.getBoundingClientRect()))"
    return tab.eval_on_selector_all(selector, script % f"({expression})")


def figure_text(tab, drawn):
    """Return the size of the smallest text of each figure that is shown, in CSS pixels."""
    shown = each(tab, "img", "[e.closest('figure').textContent, box.width, e.naturalWidth]")
    sizes = {}
    for caption, width, pixels in shown:
        name = re.search(r"figures/\S+\.png", caption)[0]
        own = drawn.get(name)
        # A sheet of stimuli is drawn by Cairo, with text of 13 pixels.
        sizes[name] = own.smallest_points / 72 * width / own.inches if own else 13 * width / pixels
    return sizes


def test_the_findings_and_the_main_figure_are_on_the_first_screen(tab):
    show(tab, 1280)
    assert each(tab, "h2", "e.textContent")[0] == "Findings"
    assert each(tab, ".finding", "box.top + scrollY")[0] < 200
    assert each(tab, "#findings img", "box.bottom + scrollY < 800") == [True]
    assert each(tab, "#findings .warning, header .warning", "1") == []


def test_the_literature_is_last_and_its_long_table_is_not_printed(tab):
    show(tab, A4_PRINTED_WIDTH, "print")
    assert each(tab, "h2", "e.textContent")[-2:] == ["Animals and children", "Citations"]
    page_height = 1016
    assert sum(each(tab, "#animals-and-children, #citations", "box.height")) < 3 * page_height


def test_children_get_an_interval_for_the_conditions_that_were_tested():
    rng = np.random.default_rng(0)
    right = rng.random((20, 48)) < np.repeat([0.92, 0.7], 24)
    trials = pd.DataFrame({"subject": np.repeat(np.arange(20), 48), "id": np.tile(np.arange(48), 20)})
    trials = trials.assign(value=1.0 * right.ravel(), condition=trials["id"] // 24)
    score = score_of_trials(trials.assign(condition_task="sd", measure="accuracy", chance=0.5), "", "")
    low, high = stats.ttest_1samp(right.mean(axis=1), 0).confidence_interval()
    assert low - 0.03 < score.low <= low and high <= score.high < high + 0.03


def test_the_verdict_on_children_and_the_inattentive_child_are_in_the_findings(report):
    found = text_of(report[0], "findings")
    mean = cogrel.load_participants(report[0].parent)["accuracy"].mean().item()
    assert f"20 simulated participants (children) scored {mean:.1%} [" in found
    assert re.search(
        r"weak scored [\d.]+ points \[.*?\] below children \(simulated\), which is reliable", found
    )
    assert "median response time of 84 ms" in found


def test_a_mean_has_one_interval(report):
    """No other quantity has the value of one of these."""
    intervals = defaultdict(set)
    for mean, interval in re.findall(r"([\d.]+%) (\[.*?\])", text_of(report[0])):
        intervals[mean].add(interval)
    children = re.search(r"\(children\) scored (\S+)", text_of(report[0]))[1]
    for mean in ("98.3%", "90.0%", "70.0%", children):
        assert len(intervals[mean]) == 1
    assert "[0.0, 100.0]" not in text_of(report[0]) and "No interval or test is given for" not in text_of(
        report[0]
    )


def test_groups_are_compared_by_welchs_test_over_their_members(tmp_path):
    cogrel.export_experiment("sd", out=tmp_path / "e", n=24, practice=0, test_families="lines", format="png")
    for seed, (group, accuracy) in enumerate((("children", 0.6), ("adults", 0.9))):
        cogrel.simulate_experiment(tmp_path / "e", n=5, accuracy=accuracy, group=group, seed=seed)
    cogrel.import_experiment(tmp_path / "e", tmp_path / "e/simulated", out=tmp_path / "r")
    scores = cogrel.load_participants(tmp_path / "r")["accuracy"].squeeze().groupby("group")
    welch = stats.ttest_ind(scores["adults"], scores["children"], equal_var=False)
    (row,) = group_differences(Participants(tmp_path / "r"))
    assert "adults" in row["a"] and row["difference"] == pytest.approx(np.mean(welch.confidence_interval()))
    # The error of a mean is never less than that of its trials, so the test may be the more cautious.
    assert welch.pvalue <= row["p"] + 1e-12 < 0.05


def test_one_condition_has_one_interval_in_every_command(tmp_path):
    for seed in range(2):
        write_run(tmp_path, "net", {"original": hits(0.9, seed=seed)}, seed=seed)
    row = cogrel.compare(tmp_path).tables["models"].iloc[0]
    assert [row["low"], row["high"]] == pytest.approx(stats.binomtest(180, 200).proportion_ci())


def test_numbers_are_written_one_way(report):
    for section in ("findings", "accuracy", "participants", "statistics", "learning"):
        text = text_of(report[0], section)
        assert not re.search(r"\d\.\d{4}|\.\d\d+%|\[0\.\d{3}", text)
        assert set(re.findall(r"\d+\.\d(%| points|) \[", text)) <= {"%", " points"}


def test_children_are_not_models_with_runs(report, tab):
    show(tab, 1280)
    cells = each(tab, "td", "[e.dataset.heading, e.textContent]")
    headings = {heading for heading, text in cells if "simulated" in text}
    assert headings and headings <= {"group", "participant", "participants", "who"}
    assert "counts as a model" not in text_of(report[0]) and "children" not in text_of(
        report[0], "statistics"
    )


def test_nothing_is_empty_or_repeated(report, tab):
    show(tab, 1280)
    sections = each(tab, "section", "[e.id, e.querySelectorAll('table, img').length]")
    assert [name for name, n in sections if not n] == ["methods"]
    assert not {"audit", "probes", "profiles", "published-figures"} & dict(sections).keys()
    text = text_of(report[0])
    for notice in ("Quick scale", "published protocol", "are simulated", "One seed", "Only 3 seeds", "84 ms"):
        assert text.replace(text_of(report[0], "methods"), "").count(notice) == 1, notice
    assert max(Counter(each(tab, ".warning", "e.textContent")).values()) == 1


def test_no_label_is_cut_no_curve_is_a_dot_and_no_series_needs_colour(report):
    page, drawn = report
    for name, own in drawn.items():
        assert (own.cut, own.single_dots, own.lines_alike_in_grey) == ([], False, False), name
    assert len(drawn) == 6 and "Trained for one epoch only" in text_of(page, "learning")


def test_the_measures_of_a_figure_notice_its_faults(tmp_path):
    with figure(tmp_path / "bad.png", 4, 3) as canvas:
        canvas.set_dpi(150)
        axes = canvas.subplots()
        for colour in "rg":
            axes.plot([1], [1], "o", color=colour, label=colour)
        axes.set_xlabel("Training trials")
        axes.legend()
        canvas.text(0.9, 0.5, "far too long")
    assert measured(canvas)[2:] == (["far too long"], True, True)


@pytest.mark.parametrize("width", [390, 1280])
def test_on_a_screen(report, tab, width):
    show(tab, width)
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    sizes = figure_text(tab, report[1])
    assert len(sizes) == 7 and min(sizes.values()) > 10.9
    assert all(each(tab, "#findings img, #accuracy img", "box.right <= innerWidth"))
    assert each(tab, "td, th", "box.right > innerWidth - 15 ? e.textContent : null").count(None) == len(
        each(tab, "td, th", "1")
    )
    assert min(each(tab, "td, .interval", "parseFloat(getComputedStyle(e).fontSize)")) >= 11
    assert "weak" in each(tab, "#accuracy .beside td", "e.dataset.heading")
    assert each(tab, "b, script", "1") == [] and all(each(tab, "a", "!!document.querySelector(e.hash)"))


def test_in_print(report, tab):
    show(tab, A4_PRINTED_WIDTH, "print")
    assert min(each(tab, "td, th, p, .interval", "parseFloat(getComputedStyle(e).fontSize)")) * 0.75 > 7.99
    # Chromium would shrink the whole page to fit anything wider.
    assert max(each(tab, "td, th, img", "box.right")) <= A4_PRINTED_WIDTH + 1
    assert min(each(tab, "td", "parseFloat(getComputedStyle(e).paddingLeft)")) * 0.75 > 3.9
    assert min(figure_text(tab, report[1]).values()) * 0.75 >= 5.75
    assert tab.pdf(format="A4").startswith(b"%PDF")
