import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from vlm_subjects import completion, observer

from cogrel.subjects.vlm import endpoint


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        server.headers = self.headers
        step = server.script.pop(0) if server.script else server.subject(body)
        if step is None:
            return
        status, content, headers = (200, completion(step), {}) if isinstance(step, str) else step
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(data)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def no_earlier_replies(tmp_path, monkeypatch):
    monkeypatch.setenv("COGREL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("COGREL_API_KEY", raising=False)


@pytest.fixture
def server(monkeypatch):
    """An endpoint that first plays its `script` (a text, a whole response, or None to hang up)."""
    monkeypatch.setattr(endpoint, "_FIRST_WAIT", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.requests, server.subject = [], [], observer
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def ask(server, shell, monkeypatch):
    """Run `cogrel evaluate` on the endpoint, without the figure, which takes most of the time."""
    monkeypatch.setattr("cogrel.studies.execution.coordinator.write_accuracy_figure", lambda *arguments: None)

    def ask(options="", status=0, on="--task mts --test-family original"):
        start = f"evaluate --model vlm:lab/Mock-1 --set model.url={server.url} --test-size 8 --out out"
        return shell(f"{start} {on} {options}", status)

    return ask
