"""The lab's server: it hands out the site's files, and appends each response to its session's file."""

import ipaddress
import os
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import flask
import waitress
from werkzeug.exceptions import BadRequest, Conflict, HTTPException, NotFound, TooManyRequests

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic
from cogrel._support.locks import locked
from cogrel.experiments.folder import DATA, SITE, Experiment
from cogrel.experiments.sessions import (
    Response,
    Session,
    Start,
    checked_response,
    checked_start,
    read_sessions,
)

MOST_BYTES, MOST_SESSIONS = 64 * 1024, 2000
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}


class Recorder:
    """Keeps the sessions' files. A response is on the disk before it is acknowledged, and is written once."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._folder = experiment, experiment.folder / DATA
        self._lock = threading.Lock()
        self._sessions = read_sessions(sorted(self._folder.glob("[!.]*.jsonl")), experiment)
        self._whole: set[str] = set()
        """The sessions whose files are known to end in a whole line."""

    def save(self, start: Start, responses: list[Response]) -> Session:
        with self._lock:
            session = self._sessions.get(start.session) or Session(self._admitted(start))
            if session.start != start.model_copy(update={"list": session.start.list}):
                raise Conflict("This session was started with other details.")
            grown = Session(session.start, dict(session.responses))
            grown.add(responses)
            self._write(grown, list(grown.responses.values())[len(session.responses) :])
            if start.session not in self._sessions:
                say(f"{start.subject} has started, on list {grown.start.list}.")
            self._sessions[start.session] = grown
            return grown

    def _admitted(self, start: Start) -> Start:
        others = [session.start for session in self._sessions.values()]
        if len(others) >= MOST_SESSIONS:
            raise TooManyRequests(f"This server holds {MOST_SESSIONS:,} sessions, and takes no more.")
        if any(other.subject.casefold() == start.subject.casefold() for other in others):
            raise Conflict(
                "This code has been used. Carry on in the browser where it began, or give a new code."
            )
        if start.list is not None:
            return start
        used = Counter(
            other.list
            for other in others
            if (other.group.casefold(), other.simulated) == (start.group.casefold(), start.simulated)
        )
        least_used = min(range(len(self._experiment.lists)), key=lambda k: used[k])
        return start.model_copy(update={"list": least_used})

    def _write(self, session: Session, new: list[Response]) -> None:
        path, name = self._folder / session.file_name, session.start.session
        if name in self._whole and path.exists():
            self._whole.remove(name)
            with path.open("ab") as file:
                file.write("".join(response.text() for response in new).encode())
                file.flush()
                os.fsync(file.fileno())
        else:
            with atomic(path) as partial:
                partial.write_bytes(session.text().encode())
        self._whole.add(name)


def create_app(experiment: Experiment, *, trusted_hosts: list[str] | None) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=MOST_BYTES, TRUSTED_HOSTS=trusted_hosts)
    recorder, site = Recorder(experiment), (experiment.folder / SITE).resolve()
    # A fixed list, so that no path and no link can lead to the answers or the data.
    plain = [path for path in site.glob("[!.]*") if path.is_file() and not path.is_symlink()]
    files = {path.name: path for path in plain if path.suffix in _TYPES}

    @app.get("/")
    @app.get("/<name>")
    def page(name: str = "index.html") -> flask.Response:
        if name == "server.js":
            return flask.Response('const SERVER = "responses";\n', mimetype=_TYPES[".js"])
        if name not in files:
            raise NotFound("This experiment has no such file.")
        return flask.send_file(files[name], mimetype=_TYPES[files[name].suffix])

    @app.post("/responses")
    def save() -> dict[str, Any]:
        try:
            # Only JSON is taken, which a browser does not send from another site without asking first.
            body = flask.request.get_json()
            if not (isinstance(body, dict) and body.keys() == {"start", "responses"}):
                raise CogrelError("Send 'start' and 'responses', and nothing else.")
            if not isinstance(body["responses"], list):
                raise CogrelError("'responses' must be a list.")
            start = checked_start(body["start"], experiment)
            responses = [checked_response(data, experiment) for data in body["responses"]]
            if any(response.session != start.session for response in responses):
                raise CogrelError("A response belongs to another session.")
        except (CogrelError, RecursionError) as error:
            raise BadRequest(str(error)) from None
        try:
            return {"list": recorder.save(start, responses).start.list}
        except OSError as error:
            say(f"Warning: a response could not be saved ({error.strerror}). The page will send it again.")
            flask.abort(503, "The server could not write to its disk.")

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers["Cache-Control"] = "no-cache"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "no-referrer"
        return response

    return app


@contextmanager
def listening(experiment: Experiment, host: str, port: int) -> Iterator[tuple[Any, str]]:
    """Yield a server that is bound but not yet running, and its address."""
    with locked(experiment.folder / DATA / ".lock", wait=False) as ours:
        if not ours:
            raise CogrelError(f"{experiment.folder}: is being served already. Use that server, or stop it.")
        with _bound(host, port) as listener:
            address, port = listener.getsockname()[:2]
            local, name = ipaddress.ip_address(address).is_loopback, f"[{host}]" if ":" in host else host
            # On loopback, a request under any other name comes from a web page that has rebound its own.
            app = create_app(experiment, trusted_hosts=[name, "localhost", "127.0.0.1"] if local else None)
            if not local:
                say("Warning: anyone on this network can take part, and responses travel unencrypted.")
            if ipaddress.ip_address(address).is_unspecified:
                name = socket.gethostname()
            server = waitress.create_server(
                app, sockets=[listener], max_request_body_size=MOST_BYTES, ident=None
            )
            try:
                yield server, f"http://{name}:{port}/"
            finally:
                server.task_dispatcher.shutdown()
                server.close()


def _bound(host: str, port: int) -> socket.socket:
    if not host.strip():
        raise CogrelError("The host is empty. Give 127.0.0.1 for this machine, or 0.0.0.0 for its network.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CogrelError(
            f"Cannot listen on {host}, port {port}: {error}. Give another --port or --host."
        ) from None
