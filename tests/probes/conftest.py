import pytest


@pytest.fixture(autouse=True)
def empty_figures(request, empty_pdfs):
    """Laying figures out takes most of a small probe's time, so the quick tests build but do not render."""
    if not request.node.get_closest_marker("slow"):
        request.getfixturevalue("no_figures")
