"""The software that a result came from."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from cogrel import __version__

_FOR_MODELS = ("torch", "torchvision", "timm", "open_clip_torch", "transformers", "numpy", "scipy")
_FOR_STIMULI = ("shapely", "cairocffi", "pillow")


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of all that can change a result, without importing any of it."""
    versions = {"cogrel": __version__, "python": platform.python_version(), "system": platform.platform()}
    for name in (*_FOR_MODELS, *_FOR_STIMULI, "xarray"):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
