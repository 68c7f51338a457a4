"""Loading the Cairo library late, and explaining how to get it when it is missing."""

import ctypes.util
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from cogrel._support.errors import MissingLibrary

INSTALL_HELP = """\
The Cairo graphics library was not found. Install it, then run `cogrel doctor`:
  Debian, Ubuntu   sudo apt-get install libcairo2
  Fedora, RHEL     sudo dnf install cairo
  macOS            brew install cairo
  conda, any OS    conda install -c conda-forge cairo   (needs no administrator)
  Windows          use conda as above; or, in MSYS2, pacman -S mingw-w64-ucrt-x86_64-cairo,
                   and set CAIROCFFI_DLL_DIRECTORIES to C:\\msys64\\ucrt64\\bin"""


@cache
def cairo() -> Any:
    """Return the `cairocffi` module."""
    if sys.platform == "darwin" and not ctypes.util.find_library("cairo"):
        # Python does not look in Homebrew's or conda's folders, but ctypes reads this variable.
        folders = [f"{sys.prefix}/lib", "/opt/homebrew/lib", "/usr/local/lib"]
        found = [folder for folder in folders if Path(folder, "libcairo.2.dylib").exists()]
        os.environ.setdefault("DYLD_FALLBACK_LIBRARY_PATH", ":".join([*found, "/usr/lib"]))
    try:
        import cairocffi
    except (OSError, ImportError):
        raise MissingLibrary(INSTALL_HELP) from None
    return cairocffi


@cache
def has_cairo() -> bool:
    """Remembered, since a search for the library that fails is slow."""
    try:
        cairo()
    except MissingLibrary:
        return False
    return True
