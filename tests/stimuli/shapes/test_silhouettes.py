"""An SVG file gives the silhouette that a browser shows."""

import hashlib
import math

import pytest

import cogrel

SQUARE, DISC = '<rect width="100" height="100" {}/>', '<circle cx="50" cy="50" r="50" {}/>'
PLAIN, ROUND = DISC.format(""), math.pi / 4
RING = '<circle cx="50" cy="50" r="37.5" fill="none" stroke="black" stroke-width="{}"/>'


@pytest.fixture
def trial(write):
    def draw(body, page='viewBox="0 0 100 100"', style="line_width: 0"):
        write("icon.svg", f'<svg xmlns="http://www.w3.org/2000/svg" {page}>{body}</svg>')
        write(
            "f.yaml", f"{{kind: family, shape: {{svg: {{source: icon.svg, size: 60}}}}, style: {{{style}}}}}"
        )
        write(
            "t.yaml", "{kind: task, objects: {a: , b: }, answers: {x: {above: [a, b]}, y: {above: [b, a]}}}"
        )
        return next(cogrel.trials("t.yaml", "f.yaml", n=1))

    return draw


@pytest.mark.parametrize(
    ("body", "share"),
    [
        (f'<clipPath id="c">{PLAIN}</clipPath>' + SQUARE.format('clip-path="url(#c)"'), ROUND),
        ('<mask id="m">' + DISC.format('fill="white"') + "</mask>" + SQUARE.format('mask="url(#m)"'), ROUND),
        (SQUARE.format('opacity="0"') + PLAIN, ROUND),
        (SQUARE.format('fill="#fefefe"') + PLAIN, ROUND),
        (SQUARE.format('fill="beige"') + '<circle cx="50" cy="50" r="9" fill="yellow"/>', ROUND),
        (SQUARE.format("") + '<circle cx="50" cy="50" r="25" fill="#fefefe"/>', 1 - ROUND / 4),
        (RING.format(25), ROUND * 3 / 4),
        (SQUARE.format("") + '<path d="M0 50H100" stroke="white" stroke-width="20"/>', 0.8),
        ('<circle cx="0" cy="50" r="50"/>', ROUND / 2),
    ],
)
def test_the_ink_is_what_a_browser_shows(trial, body, share):
    assert trial(body).masks()[0].sum() / 60**2 == pytest.approx(share, abs=0.025)


@pytest.mark.parametrize(
    ("body", "page", "released"),
    [
        (PLAIN, 'viewBox="0 0 100 100"', "d282000b0b"),
        (RING.format(2), 'width="210mm" height="297mm" viewBox="0 0 2100 2970"', "e685dd8afb"),
        ('<path d="M50 2A48 48 0 1 0 51 2Z" fill="gold" stroke="black"/>', "", "d5b82bf707"),
    ],
)
def test_files_that_were_read_rightly_keep_their_trials(trial, body, page, released):
    drawn = trial(body, page, "")
    assert hashlib.sha256(drawn.id.encode() + drawn.images().tobytes()).hexdigest()[:10] == released


def test_a_file_that_was_misread_gets_new_trials(trial):
    assert trial(RING.format(25), style="").id != "test-06147f1e0c-0"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (PLAIN + '<text y="50">A</text>', "has text"),
        ('<image href="photo.png" width="9" height="9"/>', "links to another file"),
        (DISC.format('fill="white"'), "shows nothing"),
    ],
)
def test_what_cannot_be_shown_is_refused_by_name(trial, body, cause):
    with pytest.raises(cogrel.CogrelError, match=rf"icon\.svg: .*{cause}"):
        trial(body)
