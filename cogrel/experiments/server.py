"""The lab's server: it hands out the site's files, and appends each response to its session's file."""

import ipaddress
import logging
import os
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import flask
import waitress
from werkzeug.exceptions import BadRequest, Conflict, Gone, HTTPException, NotFound, TooManyRequests

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic
from cogrel._support.locks import locked
from cogrel.experiments.folder import DATA, SERVER_SCRIPT, SITE, Experiment
from cogrel.experiments.sessions import (
    Response,
    Session,
    Start,
    checked_response,
    checked_start,
    checked_subject,
    holds_sessions,
    read_sessions,
)
from cogrel.results.withdrawals import Withdrawals

MOST_BYTES, MOST_SESSIONS = 64 * 1024, 2000
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}


class Recorder:
    """Keeps the sessions' files. A response is on the disk before it is acknowledged, and is written once."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._folder = experiment, experiment.folder / DATA
        self._lock = threading.Lock()
        files = sorted(self._folder.glob("[!.]*.jsonl"))
        self._sessions = read_sessions(filter(holds_sessions, files), experiment)
        self._withdrawn = Withdrawals()
        self._whole: set[str] = set()
        """The sessions whose files are known to end in a whole line."""

    def check(self, subject: str) -> None:
        """Refuse a code that cannot begin a session."""
        with self._lock:
            self._refuse_withdrawn(subject)
            self._refuse_used(subject)

    def save(self, start: Start, responses: list[Response]) -> Session:
        with self._lock:
            self._refuse_withdrawn(start.subject, start.session)
            session = self._sessions.get(start.session) or Session(self._admitted(start))
            if session.start != start.model_copy(update={"list": session.start.list}):
                raise Conflict("This session was started with other details.")
            grown = Session(session.start, dict(session.responses))
            grown.add(responses)
            self._write(grown, list(grown.responses.values())[len(session.responses) :])
            if start.session not in self._sessions:
                say(f"{start.subject} has started, on list {grown.start.list}.")
            self._sessions[start.session] = grown
            # The person may have been withdrawn while their file was being written.
            self._refuse_withdrawn(start.subject, start.session)
            return grown

    def _refuse_withdrawn(self, subject: str, session: str = "") -> None:
        if (withdrawn := self._experiment.withdrawals()) != self._withdrawn:
            for name, own in list(self._sessions.items()):
                if withdrawn.covers(own.start.subject, name):
                    (self._folder / own.file_name).unlink(missing_ok=True)
                    del self._sessions[name]
            self._withdrawn = withdrawn
        if withdrawn.covers(subject, session):
            raise Gone("This code has been withdrawn. Give a new code.")

    def _refuse_used(self, subject: str) -> None:
        if len(self._sessions) >= MOST_SESSIONS:
            raise TooManyRequests(f"This server holds {MOST_SESSIONS:,} sessions, and takes no more.")
        if any(other.start.subject.casefold() == subject.casefold() for other in self._sessions.values()):
            raise Conflict(
                "This code has been used. Give a new code. To carry on with it, use the browser where it "
                "began, at the same address: the server's name and port must be as they were then."
            )

    def _admitted(self, start: Start) -> Start:
        self._refuse_used(start.subject)
        others = [session.start for session in self._sessions.values()]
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


@contextmanager
def _bad_requests() -> Iterator[None]:
    try:
        yield
    except (CogrelError, RecursionError) as error:
        raise BadRequest(str(error)) from None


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
        if name == SERVER_SCRIPT:
            return flask.Response(experiment.server_script("responses"), mimetype=_TYPES[".js"])
        if name not in files:
            raise NotFound("This experiment has no such file.")
        return flask.send_file(files[name], mimetype=_TYPES[files[name].suffix])

    @app.post("/codes")
    def check() -> dict[str, Any]:
        with _bad_requests():
            subject = checked_subject(flask.request.get_json())
        recorder.check(subject)
        return {}

    @app.post("/responses")
    def save() -> dict[str, Any]:
        with _bad_requests():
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
            # On a busy computer Waitress warns of each request that waits, which does no harm.
            logging.getLogger("waitress.queue").setLevel(logging.ERROR)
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
