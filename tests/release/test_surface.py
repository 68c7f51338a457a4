"""Whatever a release offered is still there, and is called in the same way."""

import pkgutil
import re
import subprocess
import sys

import pytest

from release.surface import breaks, signature, surface

MODULE_PATH = re.compile(r"(?<![\w./-])cogrel(?:\.\w+)+(?::\w+)?")


def test_the_released_surface_is_part_of_todays(release):
    assert list(breaks(release.surface, surface())) == []


@pytest.mark.parametrize(
    ("later", "broken"),
    [
        (lambda a, b=1, new=0, *, newer=0, c=2: 0, []),
        (lambda a, new=0, b=1, *, c=2: 0, ["/b"]),
        (lambda a, *, b=1, c=2: 0, ["/b"]),
        (lambda a, b=1, *, c=3: 0, ["/c"]),
        (lambda a, b=1: 0, ["/c"]),
        (lambda a, b=1, *, c=2, new: 0, ["/(required)"]),
    ],
)
def test_only_additions_are_no_break(later, broken):
    released = signature(lambda a, b=1, *, c=2: 0)
    assert [line.split()[0] for line in breaks(released, signature(later))] == broken


def test_module_paths_in_stored_files_and_installed_scripts_resolve(release):
    """No sample compresses its text, so this sees into checkpoints, weights and netCDF attributes."""
    files = [path for path in release.samples.rglob("*") if path.is_file()]
    texts = [*release.surface["console scripts"], *(path.read_text("latin-1") for path in files)]
    names = {name for text in texts if "cogrel." in text for name in MODULE_PATH.findall(text)}
    assert "cogrel.cli:main" in names
    assert all(callable(pkgutil.resolve_name(name)) for name in names)


def test_installed_packages_add_models_and_shapes(write):
    write("lab-1.dist-info/METADATA", "Name: lab\nVersion: 1\n")
    write(
        "lab-1.dist-info/entry_points.txt",
        "[cogrel.models]\nlab-net = lab:Net\n[cogrel.plugins]\nshapes = lab\n",
    )
    write(
        "lab.py",
        """
        import cogrel, shapely
        cogrel.register_shape("wedge")(lambda: shapely.Polygon([(0, 0), (20, 0), (0, 30)]))
        """,
    )
    write("wedge.yaml", "kind: family\nshape: wedge\ndifferent: {set: {mirror: true}}\n")

    def printed(command):
        line = [sys.executable, "-m", "cogrel", *command.split()]
        return subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout

    assert "a valid family" in printed("validate wedge.yaml")
    assert "lab-net" in printed("list models")
