"""Loading Python code that the user names: their own shapes, relations and models."""

import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest, file_digest

USERS = "_cogrel_user_"
_neighbours: dict[str, tuple[Path, str]] = {}
"""The file and digest of each module that a user's file has imported from its own folder."""
_folders: list[str] = []


def module_name(path: Path) -> str:
    """Return a module name for a user's file, which changes with its path and its content."""
    return f"{USERS}{digest([str(path.resolve()), file_digest(path)])[:12]}"


def import_file(path: Path) -> ModuleType:
    """Import a Python file, once for each version of its content and of the neighbours that it imports."""
    if not path.is_file():
        raise CogrelError(f"{path}: no such file. Check the path.")
    folder = path.resolve().parent
    _forget_outdated(folder)
    name, known = module_name(path), set(sys.modules)
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    if spec is None:
        raise CogrelError(f"{path}: is not a Python file. Its name must end in .py.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # As when Python runs a script, the file may import its neighbours.
    if str(folder) not in sys.path:
        # Ahead of the folders of earlier files, but behind the libraries.
        sys.path.insert(
            min((sys.path.index(f) for f in _folders if f in sys.path), default=len(sys.path)), str(folder)
        )
        _folders.append(str(folder))
    try:
        # Compiled afresh: cached bytecode can miss an edit made within the same second.
        exec(compile(path.read_bytes(), str(path.resolve()), "exec"), module.__dict__)
    except Exception as error:
        del sys.modules[name]
        raise CogrelError(f"{path}: cannot be imported: {describe_failure(error)}") from error
    finally:
        for new in sys.modules.keys() - known - {name}:
            top = Path(folder, new.partition(".")[0])
            file = Path(getattr(sys.modules[new], "__dict__", {}).get("__file__") or "")
            if file == top.with_suffix(".py") or top in file.parents:
                _neighbours[new] = file, file_digest(file)
    return module


def _forget_outdated(folder: Path) -> None:
    """Python would go on using a neighbour that has been edited, or another folder's of the same name."""
    edited = [file for file, was in _neighbours.values() if not file.is_file() or file_digest(file) != was]
    for file in edited:
        Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)
    if edited or any(
        (folder / f"{name}.py").is_file() and file.parent != folder for name, (file, _) in _neighbours.items()
    ):
        for name in [*_neighbours, *(name for name in sys.modules if name.startswith(USERS))]:
            sys.modules.pop(name, None)
        sys.path[:] = [entry for entry in sys.path if entry != str(folder) or entry not in _folders]
        _neighbours.clear()


def describe_failure(error: BaseException) -> str:
    """Describe an exception from a user's code, with the last line of theirs that ran."""
    ours = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((ours, "<")) and "site-packages" not in frame.filename
    ]
    where = f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


def load_plugin(path: Path) -> None:
    """Run a file that registers shapes or relations."""
    import cloudpickle

    # Worker processes cannot import the file by name, so its functions are pickled with their code.
    cloudpickle.register_pickle_by_value(import_file(path))
