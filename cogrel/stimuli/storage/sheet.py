"""A labelled sheet of example trials."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cogrel._support.errors import CogrelError
from cogrel.specs.factors import split_name
from cogrel.stimuli.storage.vector import draw_scene, page
from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import Trial

_MARGIN, _GUTTER, _GROUP_GUTTER, _BLOCK_GUTTER, _TEXT = 14, 4, 16, 32, 22
_ROWS_IN_ONE_BLOCK = 7
_MAX_SIDE = 32_000


def write_sheet(
    streams: Sequence[TrialStream], path: Path, examples: int, captions: Sequence[str] = ()
) -> None:
    """Show the first trials of each answer, a row for each family. A trial with choices fills a row."""
    task, labels = streams[0].task, max((stream.labels for stream in streams), key=len)
    canvases = [stream.canvas for stream in streams]
    canvas = replace(
        canvases[0], width=max(c.width for c in canvases), height=max(c.height for c in canvases)
    )
    names = captions or [stream.family.name for stream in streams]
    rows = [row for stream, name in zip(streams, names, strict=True) for row in _rows(stream, name, examples)]
    across = 1 if streams[0].image_per_choice else examples
    group = across * (canvas.width + _GUTTER) - _GUTTER
    block = len(labels) * (group + _GROUP_GUTTER) - _GROUP_GUTTER
    n_blocks = 1 if len(rows) <= _ROWS_IN_ONE_BLOCK else 2
    n_rows, row_height = math.ceil(len(rows) / n_blocks), canvas.height + _TEXT + _GUTTER
    width = 2 * _MARGIN + n_blocks * (block + _BLOCK_GUTTER) - _BLOCK_GUTTER
    height = 2 * _MARGIN + 2 * _TEXT + n_rows * row_height
    if max(width, height) > _MAX_SIDE:
        raise CogrelError(
            f"The sheet would be {width:,} x {height:,} pixels. Ask for fewer families or examples."
        )

    with page(path, width, height) as context:
        context.set_source_rgb(0.9, 0.9, 0.9)
        context.paint()
        context.select_font_face("sans-serif")
        name = split_name(task.name)[0] if captions else task.name
        title = f"{name}. {task.spec.description}" if task.spec.description else name
        _write(context, title, _MARGIN, _MARGIN, width - 2 * _MARGIN)
        for index, (caption, pictures) in enumerate(rows):
            left = _MARGIN + index // n_rows * (block + _BLOCK_GUTTER)
            top = _MARGIN + 2 * _TEXT + index % n_rows * row_height
            _write(context, caption, left, top + _GUTTER, block)
            for position, (trial, image, heading) in enumerate(pictures):
                x = left + position // across * (group + _GROUP_GUTTER)
                if index % n_rows == 0 and position % across == 0:
                    _write(context, heading, x, top - _TEXT, group, heading=True)
                with context:
                    context.translate(x + position % across * (canvas.width + _GUTTER), top + _TEXT)
                    draw_scene(context, trial, image)


def _rows(stream: TrialStream, family: str, examples: int) -> list[tuple[str, list[tuple[Trial, int, str]]]]:
    """Return each row's caption, and a (trial, image index, heading) for each of its pictures."""
    choices = stream.task.spec.preference
    if stream.image_per_choice:
        verdict = choices[0] if choices else "odd" if stream.layout.odd_image else "right"
        rows = []
        for trial in stream.trials(range(examples)):
            subject = f"{family}, {trial.case}" if trial.case else family
            pictures = [(trial, label, f"label {label}: {name}") for label, name in enumerate(stream.answers)]
            rows.append((f"{subject}: the {trial.answer} is {verdict}", pictures))
        return rows
    trials = sorted(stream.trials(range(examples * len(stream.labels))), key=lambda trial: trial.label)
    meanings = (f"the {choices[0]} choice is" if choices else f"label {trial.label}" for trial in trials)
    return [(family, [(t, 0, f"{meaning}: {t.answer}") for t, meaning in zip(trials, meanings, strict=True)])]


def _write(context: Any, text: str, x: float, y: float, room: float, heading: bool = False) -> None:
    text = " ".join(text.replace("\0", "").split())
    context.set_font_size(13)
    length = context.text_extents(text)[4]
    if length > room:
        context.set_font_size(13 * room / length)
    context.set_source_rgb(*((0, 0.3, 0.6) if heading else (0, 0, 0)))
    context.move_to(x + (max(0, room - length) / 2 if heading else 0), y + 13)
    context.show_text(text)
    context.new_path()
