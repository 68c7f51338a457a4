"""Loading Python code that the user names: their own shapes, relations and models."""

import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest, file_digest

USERS = "_cogrel_user_"


def module_name(path: Path) -> str:
    """Return a module name for a user's file, which changes with its path and its content."""
    return f"{USERS}{digest([str(path.resolve()), file_digest(path)])[:12]}"


def import_file(path: Path) -> ModuleType:
    """Import a Python file, once for each version of its content."""
    if not path.is_file():
        raise CogrelError(f"{path}: no such file. Check the path.")
    name = module_name(path)
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    if spec is None:
        raise CogrelError(f"{path}: is not a Python file. Its name must end in .py.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # As when Python runs a script, the file may import its neighbours.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        # Compiled afresh: cached bytecode can miss an edit made within the same second.
        exec(compile(path.read_bytes(), str(path.resolve()), "exec"), module.__dict__)
    except Exception as error:
        del sys.modules[name]
        raise CogrelError(f"{path}: cannot be imported: {describe_failure(error)}") from error
    return module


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
