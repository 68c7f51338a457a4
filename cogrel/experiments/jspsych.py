"""The one release of jsPsych that pages load: from its CDN, or from a copy that is checked and bundled."""

import base64
import hashlib
import tarfile
from pathlib import Path

from cogrel._support.errors import CogrelError

VERSION = "8.3.0"
_SCRIPT = "dist/index.browser.min.js"
URL = f"https://unpkg.com/jspsych@{VERSION}/{_SCRIPT}"
INTEGRITY = "sha384-PPMNzYQfqrWFhrOxhpwxXmKK+LDH//fBCLsvA/JIRHOfiuOcZ2j8wJhqo87V4R4B"
_MOST_BYTES = 1 << 20
_FIX = f"Run `npm pack jspsych@{VERSION}` and give the .tgz file, or save {URL} and give that."


def local_copy(path: Path) -> bytes:
    """Return the script from npm's archive, from an installed package or from the file itself."""
    places = [path, path / _SCRIPT, path / "jspsych" / _SCRIPT, path / "node_modules" / "jspsych" / _SCRIPT]
    if (found := next(filter(Path.is_file, places), None)) is None:
        raise CogrelError(f"{path}: holds no jsPsych. {_FIX}")
    try:
        with tarfile.open(found) as archive:
            member = archive.extractfile(f"package/{_SCRIPT}")
            script = member.read(_MOST_BYTES) if member else b""
    except (tarfile.TarError, KeyError, EOFError):
        with found.open("rb") as file:
            script = file.read(_MOST_BYTES)
    if f"sha384-{base64.b64encode(hashlib.sha384(script).digest()).decode()}" != INTEGRITY:
        raise CogrelError(
            f"{found}: is not jsPsych {VERSION}, the release that cogrel is tested with. {_FIX}"
        )
    return script
