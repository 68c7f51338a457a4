"""Runs a block of the manual, and fails with what it printed if the block fails.

Most commands take less time than their imports. So each runs in a fork of a process that has imported the
large libraries, but nothing of cogrel.
"""

import gc
import multiprocessing
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

LIBRARIES = [
    "cairocffi",
    "captum.attr",
    "click",
    "filelock",
    "h5netcdf",
    "loky",
    "matplotlib.backends.backend_pdf",
    "fontTools.subset",
    "pydantic.main",
    "ruamel.yaml",
    "scipy.stats",
    "shapely",
    "sklearn.ensemble",
    "timm",
    "torch._dynamo",  # The first optimiser imports it.
    "xarray",
]
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(LIBRARIES)
# One cogrel command, with nothing in it that a shell would expand or redirect.
PLAIN_COMMAND = re.compile(r"""cogrel( +([\w.,/:=-]+|'[^']*'|"[^"$`\\]*"))*""")


def run_shell(script, folder):
    lines = script.replace("\\\n", "").splitlines()
    if all(map(PLAIN_COMMAND.fullmatch, lines)):
        for line in lines:
            in_a_fork(cogrel_command, line, folder)
        return
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ended = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 0, f"{script}\n{ended.stderr}"


def run_python(script, folder):
    in_a_fork(python_script, script, folder)


def cogrel_command(line):
    sys.argv = shlex.split(line)
    runpy.run_module("cogrel", run_name="__main__")


def python_script(script):
    sys.path.insert(0, "")
    exec(script, {"__name__": "__main__"})


def in_a_fork(function, text, folder):
    with NamedTemporaryFile("r", encoding="utf-8") as log:
        process = FORKS.Process(target=logged, args=(function, text, folder, log.name))
        process.start()
        process.join()
        assert process.exitcode == 0, f"{text}\n{log.read()}"


def logged(function, text, folder, log):
    # A collection would otherwise write to, and so copy, every object of the libraries.
    gc.freeze()
    os.chdir(folder)
    descriptor = os.open(log, os.O_WRONLY)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    function(text)
