"""What a task's answers are defined by is declared, and what merely goes with it is flagged."""

from pathlib import Path

import pytest

import cogrel
from cogrel.stimuli.scenes import casting

EXAMPLES = Path(__file__).parents[2] / "examples"
DISC = {"kind": "family", "shape": {"ellipse": {"radius": 4}}, "style": {"fill": True, "line_width": 0}}


def verdicts(task, family=(), n=120):
    table = cogrel.audit(task, family, n=n).query("flagged")
    return set(table.query("declared")["cue"]), set(table.query("not declared")["cue"])


def dots(*always, **own):
    objects = {
        side: {"count": {"integer": [2, 8]}, "region": [64 * k, 0, 64, 64], **own}
        for k, side in enumerate("ab")
    }
    answers = {name: [{name: ["a", "b"]}] for name in ("more", "fewer")}
    task = {"kind": "task", "canvas": [128, 64], "antialias": True, "gap": 2, "objects": objects}
    return task | {"answers": answers, "always": list(always)}


def test_ink_gives_number_away_until_the_areas_are_equal():
    assert "ink-centroid" in verdicts(dots(), DISC)[1]
    assert (
        "ink-centroid" not in verdicts(dots({"same-area": ["a", "b"]}, area={"uniform": [150, 250]}), DISC)[1]
    )


def test_colour_is_declared_where_it_is_the_task_and_flagged_where_it_is_a_confound():
    assert verdicts(EXAMPLES / "mts-by-colour.yaml") == ({"colour"}, set())
    task = {"kind": "task", "extends": "sd", "attributes": {"colour": {"palette": 3}}}
    assert "colour" not in set.union(*verdicts(task))
    recoloured = DISC | {"different": {"set": {"colour": "red"}}}
    assert "colour" in verdicts(task | {"attributes": {"size": {"uniform": [16, 30]}}}, recoloured)[1]


@pytest.mark.parametrize(
    ("task", "cue"),
    [("cvr/position", "ink-centroid"), ("cvr/contact", "blob-count"), ("cvr/count", "blob-count")],
)
def test_the_cue_that_measures_what_makes_an_image_odd_is_declared(task, cue):
    assert cue in verdicts(task)[0]


def test_a_task_may_declare_a_cue_itself():
    assert "ink-centroid" in verdicts(dots() | {"declared_cues": ["ink-centroid"]}, DISC)[0]


def test_labels_are_checked_against_the_pixels_and_not_the_values_drawn(monkeypatch):
    assert "labels" not in verdicts("cvr/size")[1]
    monkeypatch.setattr(casting, "own_scale", lambda sprite, values, task_scale: 1.5)
    assert "labels" in verdicts("cvr/size")[1]
