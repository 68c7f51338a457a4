"""The main figure: each model and group on what it was trained on, and on what was held out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cogrel.analysis.accuracy_figure import UPRIGHT_WIDTH
from cogrel.analysis.comparative.scores import ACCURACY, HELD_OUT, TRAINED
from cogrel.analysis.figures import COLOURS, figure, short, wrapped
from cogrel.analysis.intervals import NOT_LEARNED
from cogrel.reports.findings.models import preferences
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.findings.people import group_scores, members
from cogrel.reports.findings.wording import Measured
from cogrel.reports.study import Study

_MOST_ROWS, _LABEL_WIDTH = 36, 50
_MARK = 0.08
"""The height of a mean in its row, in inches."""
_TRAINED: dict[str, Any] = {"marker": "s", "color": COLOURS[1], "markersize": 4.5}
_HELD_OUT: dict[str, Any] = {"marker": "o", "color": COLOURS[0], "markersize": 5.5}
_EACH: dict[str, Any] = {"marker": "|", "color": "0.4", "markersize": 8, "linestyle": ""}
_CHANCE: dict[str, Any] = {"color": "0.35", "linestyle": "--", "linewidth": 1}


class Line(NamedTuple):
    """One row of the figure. `each` holds the scores that its mean is over."""

    heading: str
    label: str
    chance: float
    trained: Measured | None = None
    held_out: Measured | None = None
    each: Sequence[float] = ()


def lines_of(study: Study, outcomes: Sequence[Outcome]) -> list[Line]:
    lines = [_of_model(each) for each in outcomes] if len(outcomes) <= _MOST_ROWS else _of_many(outcomes)
    for measure, shares in preferences(study).items():
        lines += [Line(f"{measure} choices", each.name, 0.5, held_out=each) for each in shares[:_MOST_ROWS]]
    for own in group_scores(study.people):
        first, means = own[0], {score.items: Measured(score.mean, score.low, score.high) for score in own}
        heading = first.task if first.measure == ACCURACY else f"{first.measure} choices"
        label = members(own) if first.measure == ACCURACY else f"{members(own)} on {first.task}"
        lines.append(Line(heading, label, first.chance, means.get(TRAINED), means.get(HELD_OUT)))
    headings = list(dict.fromkeys(line.heading for line in lines))
    return sorted(lines, key=lambda line: headings.index(line.heading))


def _of_model(outcome: Outcome) -> Line:
    label = outcome.label + outcome.mark
    if outcome.mark and outcome.n_learned:
        label += f" (held out: the {outcome.n_learned} of {len(outcome.runs)} seeds that learned)"
    each = [condition.value for condition in outcome.conditions] if len(outcome.conditions) > 1 else []
    swept = outcome.model.removesuffix(outcome.label).strip()
    heading = f"{swept} on {outcome.task}" if swept else outcome.task
    return Line(heading, label, outcome.chance, outcome.trained, outcome.held_out, each)


def _of_many(outcomes: Sequence[Outcome]) -> list[Line]:
    """Too many for a row each: give each model one row, or else show models at even steps."""
    models = list(dict.fromkeys(each.model for each in outcomes))
    if len(models) > _MOST_ROWS:
        step = -(-len(outcomes) // _MOST_ROWS)
        shown = [_of_model(each) for each in outcomes[::step]]
        return [line._replace(heading=f"{line.heading} (one model in {step})") for line in shown]
    lines = []
    for model in models:
        own = [each for each in outcomes if each.model == model]
        scores = [score.value for each in own if (score := each.held_out or each.trained)]
        label = f"{model}{max(each.mark for each in own)}, {len(own)} tasks"
        chances = {each.chance for each in own}
        chance = chances.pop() if len(chances) == 1 else float("nan")
        lines.append(Line("each task's mean, held out if any was", label, chance, each=scores))
    return lines


def draw(lines: Sequence[Line], path: Path, *, quick_scale: bool) -> None:
    notes = ["Bars are 95% intervals."] if any(line.trained or line.held_out for line in lines) else []
    if any(NOT_LEARNED in line.label for line in lines):
        notes.append(f"{NOT_LEARNED} Some or all seeds did not learn.")
    if quick_scale:
        notes.append("Quick scale: not the published protocol.")
    # Places are in inches from the top, so that every row has the same room whatever their number.
    places, top, last = [], 0.0, None
    for line in lines:
        top += 0.26 * (line.heading != last) + 0.15 * (wrapped(line.label, _LABEL_WIDTH).count("\n") + 1)
        places.append(top)
        top, last = top + 0.04 + _MARK * max(1, bool(line.trained) + bool(line.held_out)), line.heading
    with figure(path, UPRIGHT_WIDTH, top + 1.1 + 0.15 * len(notes)) as canvas:
        axes, last = canvas.subplots(), None
        for line, y in zip(lines, places, strict=True):
            _row(axes, line, y, with_heading=line.heading != last)
            last = line.heading
        is_share = any(line.heading.endswith(" choices") for line in lines)
        axes.set(xlim=(-2, 102), ylim=(top, 0), yticks=[], xticks=range(0, 101, 25))
        axes.set_xlabel("Accuracy or share (%)" if is_share else "Accuracy (%)")
        axes.spines["left"].set_visible(False)
        key = {
            "trained on": (_TRAINED, any(line.trained for line in lines)),
            "held out": (_HELD_OUT, any(line.held_out for line in lines)),
            "single scores": (_EACH, any(line.each for line in lines)),
            "chance": (_CHANCE, True),
        }
        handles = [Line2D([], [], label=name, **style) for name, (style, used) in key.items() if used]
        canvas.legend(handles=handles, loc="outside upper left", ncols=2, frameon=False)
        canvas.supxlabel("\n".join(notes), fontsize=9, x=0.01, ha="left")


def _row(axes: Axes, line: Line, y: float, *, with_heading: bool) -> None:
    """Draw a label that ends at `y`, and under it a band with the marks."""
    label = wrapped(line.label, _LABEL_WIDTH)
    axes.text(-2, y - 0.01, label, va="bottom", in_layout=False)
    if with_heading:
        above = y - 0.15 * (label.count("\n") + 1) - 0.03
        axes.text(-2, above, short(line.heading, 42), va="bottom", fontweight="bold", in_layout=False)
    means = [(mean, style) for mean, style in ((line.trained, _TRAINED), (line.held_out, _HELD_OUT)) if mean]
    bottom = y + 0.02 + _MARK * max(1, len(means))
    axes.axhspan(y, bottom, color="0.94", linewidth=0)
    axes.plot([100 * line.chance] * 2, [y, bottom], **_CHANCE)
    axes.plot([100 * value for value in line.each], [bottom - 0.05] * len(line.each), **_EACH)
    for place, (mean, style) in enumerate(means):
        at = y + 0.05 + _MARK * place
        axes.plot([100 * mean.low, 100 * mean.high], [at, at], color=style["color"], linewidth=1.5)
        axes.plot(100 * mean.value, at, **style)
