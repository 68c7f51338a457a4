"""The error of the experiment page's response times, against a robot that shares no clock with the browser.

The robot watches a virtual screen's pixels for each trial, waits, and presses the X server's mouse button.
It needs Linux with Xvfb and libXtst, and the jsPsych that tools/install-jspsych.sh fetches.

    python benchmarks/response_times.py chromium firefox-esr
"""

import ctypes
import mmap
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import cogrel
from cogrel.experiments.jspsych import VERSION

SIDE, TRIALS = 900, 100
JSPSYCH = Path(__file__).parents[1] / f"build/jspsych-{VERSION}.tgz"
# In RMTS: a place that is white only while a trial is shown, the lower left card, and the play button.
WATCHED, CARD, PLAY = (170, 250), (300, 700), (450, 450)
CHROMIUM = [
    *("--kiosk", "--no-first-run", "--disable-gpu", "--disable-quic", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", f"--window-size={SIDE},{SIDE}"),
    *(["--no-sandbox", "--test-type"] if os.geteuid() == 0 else []),
]


class Robot:
    """Reads the screen that Xvfb keeps in a file, and works its mouse."""

    def __init__(self, display: str, screen: Path) -> None:
        with screen.open("rb") as file:
            self._screen = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        header = struct.unpack_from(">25I", self._screen)
        self._pixel = header[0] + 12 * header[19] + WATCHED[1] * header[12] + 4 * WATCHED[0]
        self._x11, self._test = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
        self._x11.XOpenDisplay.restype = ctypes.c_void_p
        self._display = ctypes.c_void_p(self._x11.XOpenDisplay(display.encode()))

    def wait_for(self, *, white: bool, seconds: float = 60) -> float | None:
        """Return when the watched pixel became white, or the page's grey."""
        end = time.perf_counter() + seconds
        while (now := time.perf_counter()) < end:
            if self._screen[self._pixel] == (0xFF if white else 0xE8):
                return now
            time.sleep(0.0002)
        return None

    def click(self, place: tuple[int, int]) -> float:
        """Return when the button went down."""
        self._test.XTestFakeMotionEvent(self._display, -1, *place, 0)
        self._test.XTestFakeButtonEvent(self._display, 1, True, 0)
        self._x11.XFlush(self._display)
        pressed = time.perf_counter()
        time.sleep(0.08)
        self._test.XTestFakeButtonEvent(self._display, 1, False, 0)
        self._x11.XFlush(self._display)
        return pressed


@contextmanager
def started(command: Sequence[str | Path], display: str = "") -> Iterator[subprocess.Popen[str]]:
    environment = os.environ | {"DISPLAY": display}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def play(robot: Robot) -> list[float]:
    """Answer every trial after a random wait, and return the true times in milliseconds."""
    rng, times = random.Random(0), []
    robot.wait_for(white=False)
    time.sleep(10)
    robot.click(PLAY)
    for _ in range(TRIALS):
        if (onset := robot.wait_for(white=True)) is None:
            sys.exit(f"The page stopped after {len(times)} trials.")
        time.sleep(rng.uniform(0.3, 0.7))
        times.append(1000 * (robot.click(CARD) - onset))
        robot.wait_for(white=False)
    return times


def errors(browser: str, folder: Path) -> np.ndarray:
    (folder / "text.yaml").write_text('consent: ""')
    procedure = {"n": TRIALS, "child": True, "practice": 0, "break_every": 0, "least_time": 0.2}
    experiment, profile = folder / "experiment", folder / "profile"
    cogrel.export_experiment(
        "rmts",
        test_families="original",
        text=folder / "text.yaml",
        jspsych=JSPSYCH,
        out=experiment,
        **procedure,
    )
    profile.mkdir()
    screen = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-fbdir",
        folder,
        "-screen",
        "0",
        f"{SIDE}x{SIDE}x24",
    ]
    serve = [sys.executable, "-m", "cogrel", "experiment", "serve", experiment, "--port", "0"]
    with started(screen) as xvfb, started(serve) as server:
        display, address = f":{xvfb.stdout.readline().strip()}", server.stdout.readline().strip()
        robot = Robot(display, folder / "Xvfb_screen0")
        options = [f"--user-data-dir={profile}", "--window-position=0,0", *CHROMIUM]
        if "firefox" in browser:
            # Marionette's settings keep Firefox's welcome pages and its own requests away.
            options = [
                "--profile",
                profile,
                "--marionette",
                "--kiosk",
                "--width",
                str(SIDE),
                "--height",
                str(SIDE),
            ]
        with started([browser, *options, f"{address}?code=robot"], display):
            true = play(robot)
            time.sleep(2)
    return pd.read_csv(cogrel.import_experiment(experiment, out=folder / "results"))["rt"].to_numpy() - true


def main() -> None:
    for browser in sys.argv[1:] or ["chromium"]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            found = errors(browser, Path(folder))
        print(
            f"{browser}: recorded minus true, in {len(found)} trials: mean {found.mean():+.1f} ms, "
            f"SD {found.std(ddof=1):.1f}, from {found.min():+.1f} to {found.max():+.1f}"
        )


if __name__ == "__main__":
    main()
