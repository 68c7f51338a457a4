"""Servers and scripted participants, for the tests that open an experiment in a browser."""

import functools
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
from werkzeug.serving import make_server

import cogrel
from cogrel.experiments.folder import Experiment
from cogrel.experiments.server import create_app

TABLET, PHONE = {"width": 1024, "height": 768}, {"width": 360, "height": 640}
# Only the waits between trials are shortened.
HURRY = """{
  const wait = window.setTimeout;
  const waits = [200, 300, 400, 500, 800, 1000, 1800];
  window.setTimeout = (action, ms) => wait(action, waits.includes(ms) ? 20 : ms);
}"""
# Time passes only in `advance`, so that what a touch meets does not depend on the machine's speed.
CLOCK = """{
  let [now, count] = [0, 0];
  const timers = new Map(), stamps = new WeakMap();
  const settle = () => new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(0);
  });
  window.setTimeout = (action, ms = 0) => (timers.set(++count, { action, at: now + ms }), count);
  window.clearTimeout = (id) => timers.delete(id);
  performance.now = () => now;
  HTMLImageElement.prototype.decode = async () => {};
  // The real one stays for Playwright, whose waits need it.
  const frame = requestAnimationFrame;
  window.requestAnimationFrame = (action) => (window.advancing ? setTimeout(action) : frame(action));
  Object.defineProperty(Event.prototype, "timeStamp", {
    get() { return stamps.get(this) ?? (stamps.set(this, now), now); },
  });
  window.advance = async (ms, until) => {
    window.advancing = true;
    for (const end = now + ms; ; ) {
      await settle();
      if (until && document.querySelector(until)) break;
      const [due] = [...timers].filter(([, { at }]) => at <= end).sort((a, b) => a[1].at - b[1].at);
      if (!due) { now = end; break; }
      timers.delete(due[0]);
      now = due[1].at;
      due[1].action();
    }
    window.advancing = false;
  };
}"""


@contextmanager
def lab_server(folder, port=0):
    command = [sys.executable, "-m", "cogrel", "experiment", "serve", folder]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}/"
    finally:
        server.shutdown()
        server.server_close()


def quick_server(folder="e", port=0):
    """Serve as `serve` does, without the time that it takes to start a process."""
    app = create_app(Experiment.open(Path(folder)), trusted_hosts=["127.0.0.1"])
    return running(make_server("127.0.0.1", port, app, threaded=True))


def port_of(address):
    return int(address.split(":")[2].partition("/")[0])


def web_host(folder, handler=SimpleHTTPRequestHandler):
    return running(ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory=folder)))


class Player:
    """Answers by a rule, and keeps its own record. It takes the labels from the stimulus engine."""

    def __init__(self, page, labels, errs=lambda phase, count: False):
        self.page, self.labels, self.errs = page, labels, errs
        self.given, self.messages = [], 0

    def count(self, phase):
        return sum(own == phase for own, _, _ in self.given)

    def answer(self, label):
        box = self.page.locator(f'.open [data-answer="{label}"]').first.bounding_box()
        self.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def play(self, test_trials=None):
        while self.count("test") != test_trials:
            found = self.page.wait_for_selector(".open, #go:enabled, #download, #status")
            phase, name = found.get_attribute("data-phase"), found.get_attribute("data-id")
            if phase:
                label, n_answers = self.labels[name]
                response = (label + self.errs(phase, self.count(phase))) % n_answers
                self.answer(response)
                self.given.append((phase, name, response))
                self.page.wait_for_selector(f'.open[data-id="{name}"]', state="detached")
            elif found.get_attribute("id") == "go":
                self.messages += 1
                found.click()
                found.wait_for_element_state("hidden")
            else:
                return


def labels_of(tasks, families=("original",), n_answers=2):
    return {
        trial.id: (trial.label, n_answers)
        for task in tasks
        for family in families
        for split in ("train", "test")
        for trial in cogrel.trials(task, family=family, n=24, split=split)
    }


def imported(path):
    trials = pd.read_csv(path)
    return trials, list(trials[["phase", "id", "response"]].itertuples(index=False, name=None))


def kept(page):
    """Return the sessions that the browser holds."""
    texts = page.evaluate("Object.entries(localStorage)")
    return [json.loads(text) for key, text in texts if key.startswith("cogrel/")]


def enter(page, code):
    page.fill("[name=code]", code)
    page.click("#start")


class Hand:
    """Real touches, on a page whose clock moves only when the hand waits."""

    def __init__(self, page):
        self.page, self.screen, self.fingers = page, page.context.new_cdp_session(page), {}

    def wait(self, ms):
        self.page.evaluate("ms => advance(ms)", ms)

    def wait_for(self, selector):
        """Let time pass until something appears, which may also take a server's answer."""
        for _ in range(2000):
            self.page.evaluate("selector => advance(500, selector)", selector)
            if found := self.page.query_selector(selector):
                return found
        raise AssertionError(f"{selector} did not appear in: {self.page.inner_text('body')}")

    def place(self, selector):
        box = self.page.query_selector(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def card(self, label):
        return self.place(f'[data-answer="{label}"]')

    def _send(self, kind, fingers):
        points = [{"id": finger, "x": x, "y": y} for finger, (x, y) in fingers.items()]
        self.screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def down(self, place, finger=0):
        self.fingers[finger] = place
        self._send("touchStart", self.fingers)

    def move(self, place, finger=0):
        self.fingers[finger] = place
        self._send("touchMove", self.fingers)

    def up(self, finger=0):
        self._send("touchEnd", {finger: self.fingers.pop(finger)})

    def tap(self, place, finger=0):
        self.down(place, finger)
        self.up(finger)

    def press(self, button):
        found = self.wait_for(f"{button}:enabled")
        found.evaluate("node => node.click()")

    def begin(self, address):
        """Go as far as the first trial."""
        self.page.goto(address)
        self.press("#agree")
        self.press("#go")
        return self

    @property
    def responses(self):
        (session,) = kept(self.page)
        return session["responses"]
