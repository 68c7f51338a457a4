"""Showing in a notebook what the terminal would print, for results that stay plain tables and datasets."""

import html
import sys
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_texts: dict[int, Callable[[], str]] = {}


def displayed_as(result: T, text: Callable[[], str]) -> T:
    """Have a notebook show a text in place of this very object. What is made from it displays as usual."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None:
        _texts[id(result)] = text
        weakref.finalize(result, _texts.pop, id(result), None)
        shell.display_formatter.formatters["text/html"].for_type(type(result), _html)
    return result


def _html(result: Any) -> str | None:
    usual = result._repr_html_()
    if id(result) not in _texts:
        return usual
    kind = type(result).__name__
    text = html.escape(_texts[id(result)]())
    return f"<pre>{text}</pre><details><summary>The {kind}</summary>{usual or ''}</details>"
