"""Making the samples of a release, and reading them. The tool that pins one and the tests do both alike."""

import contextlib
import json
import os
import shlex
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

from click.testing import CliRunner
from PIL import Image
from torch.optim.optimizer import register_optimizer_step_post_hook

import cogrel
from cogrel.cli import main
from release import internals


def run(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, f"{command}\n{result.output}"
    return result


class Endpoint(BaseHTTPRequestHandler):
    """Its reply depends on the wording alone, and is at times no answer."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        question = body["messages"][-1]["content"][-1]["text"]
        self.server.questions.append(question)
        text = "Same." if "same or different" in question else "It is hard to say."
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"model": "mock-1", "choices": [choice]}).encode())

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def working_in(folder):
    """Work in a folder, with its own cache, and yield the questions that a mock endpoint is asked.

    An endpoint's address is part of its keys, so it cannot hold a port that changes. The mock is therefore
    the proxy of an address that does not exist. Figures are left blank: they would take most of the time.
    """
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.questions = []
        variables = {"http_proxy": f"http://127.0.0.1:{server.server_port}", "no_proxy": ""}
        variables |= {"COGREL_CACHE": str(folder / "cache"), "COGREL_API_KEY": "", "NO_PROXY": ""}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with (
            contextlib.chdir(folder),
            mock.patch.dict(os.environ, variables),
            mock.patch("socket.gethostname", return_value="node1"),
            mock.patch("matplotlib.figure.Figure.savefig", save_blank),
        ):
            try:
                yield server.questions
            finally:
                server.shutdown()


def save_blank(figure, target, **options):
    Image.new("RGB", (8, 8), "white").save(target, options.get("format"))


@contextlib.contextmanager
def stopped_in_training():
    """Press Ctrl-C in the first step after a checkpoint."""

    def stop(*arguments):
        if any(Path().glob("stopped/unfinished/*/checkpoint-0.pt")):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with register_optimizer_step_post_hook(stop):
            yield
    finally:
        signal.signal(signal.SIGINT, before)


def stopped_in_drawing():
    """Press Ctrl-C at the third trial of a set."""
    images = cogrel.Trial.images

    def stop(trial, *arguments):
        if trial.index == 2 and any(Path().glob("cache/trials/*.drawing")):
            raise KeyboardInterrupt
        return images(trial, *arguments)

    return mock.patch.object(cogrel.Trial, "images", stop)


def make(commands):
    """Run the commands of a release. Those of `unfinished` are stopped, or fail."""
    for command in (*commands["before"], *commands["studies"].values(), *commands["after"]):
        run(command)
    run(commands["unfinished"]["failed"], 2)
    with stopped_in_training():
        run(commands["unfinished"]["stopped"], 1)
    with stopped_in_drawing():
        run(commands["unfinished"]["drawing"], 1)


def table(frame):
    return {name: json.loads(column.to_json(orient="values")) for name, column in frame.items()}


def responses(folder):
    return table(cogrel.load_responses(folder))


def status(folder):
    """Logs are not among the samples, since a traceback has the paths of its machine."""
    return table(cogrel.status(folder).drop(columns="log"))


def planned(study):
    """Return the names of the folders that a study would make. Its runs share most names of tests."""
    return sorted({f"{folder.parent.name}/{folder.name}" for folder in internals.planned_folders(study)})


def stimulus_key(pair):
    """Return the start of the key of `TASK` or `TASK FAMILY`, which names cached sets, and a trial's id."""
    return next(cogrel.trials(*pair.split(), n=1)).id
