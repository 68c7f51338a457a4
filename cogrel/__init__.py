"""cogrel tests whether a mind, artificial or not, has learned a visual relation or a shortcut.

The names in `__all__` are the whole public interface. Every submodule is private and may change.
"""

import lazy_loader as _lazy_loader

__version__ = "0.1.0"

# The names are listed in __init__.pyi and imported on first use, so that `import cogrel` loads no torch.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
