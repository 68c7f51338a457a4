"""A compute node with no Cairo, no network and read-only caches.

It reads one JSON request a line. Each command has a process of its own, and shares only the imports.
"""

import errno
import importlib
import json
import os
import shlex
import sys
import traceback
from pathlib import Path

LACKS = ("cairocffi", "captum", "flask", "glmm", "mitsuba", "openpyxl", "resvg_py", "submitit")
SLOW_TO_IMPORT = (
    "cogrel._evaluate",
    "cogrel.reports.findings.terminal",
    "h5netcdf",
    "timm",
    "torch._dynamo",
    "transformers.modeling_utils",
    "transformers.models.auto.processing_auto",
)
CHANGES = ("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.truncate", "os.utime")
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


def refusing(folders):
    """Permissions would not stop root."""

    def hook(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo"):
            print("TRIED THE NETWORK", flush=True)
            raise OSError(errno.ENETUNREACH, "Network is unreachable")
        writes = event in CHANGES or (event == "open" and arguments[2] & WRITING)
        if writes and isinstance(arguments[0], str | os.PathLike):
            path = Path(arguments[0]).absolute()
            if any(map(path.is_relative_to, folders)) and not (event == "os.mkdir" and path.exists()):
                raise OSError(errno.EROFS, "Read-only file system", str(path))

    return hook


def run(main, folder, command, cache):
    os.chdir(folder)
    log = os.open("node.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.environ["COGREL_CACHE"] = cache
    sys.addaudithook(refusing([cache, os.environ["HF_HOME"], os.environ["TORCH_HOME"]]))
    try:
        main(shlex.split(command))
    except SystemExit as stop:
        return stop.code
    except BaseException:
        traceback.print_exc()
    return 1


def serve():
    sys.modules.update(dict.fromkeys(LACKS))
    for name in SLOW_TO_IMPORT:
        importlib.import_module(name)
    from cogrel.cli import main
    from cogrel.studies.execution import coordinator
    from cogrel.training import cost

    # These would take longer than all the training.
    coordinator.write_accuracy_figure, cost._ENOUGH_SECONDS = lambda *arguments: None, 0.02
    for line in sys.stdin:
        if not (child := os.fork()):
            status = run(main, **json.loads(line))
            sys.stdout.flush()
            os._exit(status)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
