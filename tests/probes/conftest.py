import pytest
from matplotlib.figure import Figure


@pytest.fixture(autouse=True)
def empty_figures(request, monkeypatch):
    """Laying figures out takes most of a small probe's time, so the quick tests build but do not render."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(Figure, "savefig", lambda self, path, **options: path.touch())
