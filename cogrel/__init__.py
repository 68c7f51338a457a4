"""cogrel tests whether a mind, artificial or not, has learned a visual relation or a shortcut.

The names in `__all__` are the whole public interface. Every submodule is private and may change.
"""

import lazy_loader as _lazy_loader

from cogrel._support.errors import file_errors_explained as _file_errors_explained

__version__ = "0.2.0"

# The names are listed in __init__.pyi and imported on first use, so that `import cogrel` loads no torch.
_load, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    found = _load(name)
    if not isinstance(found, type):
        found = _file_errors_explained()(found)
        # Pickle finds a function by its module and name.
        found.__module__ = __name__
    globals()[name] = found
    return found
