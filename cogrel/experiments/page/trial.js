// The jsPsych plugin that shows one trial, and times the response.
"use strict";

const PAUSE_MS = 500;
const TAKEN_MS = 300;
const RIGHT_MS = 800;
const WRONG_MS = 1800;
// After a touch that came too early, hands must be still for this long, so that drumming never answers.
const STILL_MS = 2.5 * DESIGN.least_ms;
const LIMIT_MS = 1000 * DESIGN.procedure.time_limit;

class TrialPlugin {
  static info = { name: "cogrel-trial", version: "1", parameters: {}, data: {} };
  // The first trial after a reload may have been seen before it.
  static resumed = false;

  async trial(place, { step }) {
    const { trial, phase, rotation, record } = step;
    this.display = new Display(trial, rotation);
    this.phase = phase;
    const { display } = this;
    const listeners = new Listeners();
    let interrupted = TrialPlugin.resumed;
    TrialPlugin.resumed = false;
    Tally.watch(listeners);
    listeners.on(ACTIVITY, "pausing", () => (interrupted = true));
    listeners.on(window, "resize", () => display.fit());
    listeners.on(display.root, "contextmenu", (event) => event.preventDefault());
    place.replaceChildren(display.root);
    display.fit();
    if (phase === "demonstration") display.mark(trial.label, "hint");
    // Decoded first, so that the picture appears whole in the frame that starts the clock.
    await Promise.allSettled(display.images.map((image) => image.decode()));

    // A pause hides the trial and stops its clock. It is then shown again, for the time that is left.
    let [seen, outcome] = [0, null];
    do {
      await this.blank();
      outcome = await this.present(LIMIT_MS - seen);
      seen += outcome.elapsed;
    } while (outcome.paused);

    const { response = null, input = "" } = outcome;
    const rt = response === null ? null : Math.round(10 * seen) / 10;
    const result = { response, rt, input, width: display.width, interrupted, ignored: Tally.take(response !== null) };
    record(result);
    await (phase === "test" ? this.acknowledge(response) : this.giveFeedback(response));
    listeners.remove();
    return result;
  }

  // Ends at the start of a frame, after a wait that any touch begins again.
  async blank() {
    this.display.root.classList.remove("shown");
    const afterTouch = Math.max(PAUSE_MS, STILL_MS);
    do {
      await quiet(Tally.count ? afterTouch : PAUSE_MS, afterTouch);
      await new Promise(requestAnimationFrame);
    } while (isPaused());
  }

  // Shows the trial until it is answered, runs out of time or is paused.
  present(limit) {
    const { root, trial } = this.display;
    const timed = LIMIT_MS && this.phase !== "demonstration";
    Object.assign(root.dataset, { id: trial.id, phase: this.phase });
    root.style.setProperty("--left", `${limit}ms`);
    root.classList.toggle("timed", Boolean(timed));
    root.classList.add("shown");
    const onset = performance.now();

    return new Promise((resolve) => {
      const listeners = new Listeners();
      const presses = new Presses((x, y) => this.display.choiceAt(x, y));
      let [openedAt, opening, expiry] = [Infinity, null, null];
      const end = (at, outcome) => {
        listeners.remove();
        [opening, expiry].forEach((timer) => clearTimeout(timer));
        root.classList.remove("open");
        resolve({ elapsed: at - onset, ...outcome });
      };
      const open = () => ((openedAt = performance.now()), root.classList.add("open"));
      const take = ({ choice, at, input }) => {
        const allowed = this.phase === "demonstration" ? choice === trial.label : choice !== NO_ANSWER;
        if (allowed && !(timed && at - onset > limit)) end(at, { response: choice, input });
      };
      // A finger that landed in time may still lift.
      const expire = () => {
        const pending = presses.active(performance.now()).some(({ meant, at }) => meant && at - onset <= limit);
        if (pending) expiry = setTimeout(expire, 50);
        else end(performance.now(), {});
      };
      opening = setTimeout(open, DESIGN.least_ms);
      if (timed) expiry = setTimeout(expire, limit);
      listeners.on(ACTIVITY, "input", () => {
        if (openedAt < Infinity) return;
        clearTimeout(opening);
        opening = setTimeout(open, STILL_MS);
      });
      listeners.on(ACTIVITY, "pausing", () => end(performance.now(), { paused: true }));
      listeners.on(root, "pointerdown", (event) => presses.begin(event, event.timeStamp >= openedAt));
      listeners.on(document, "pointerup pointercancel", (event) => {
        const press = presses.end(event);
        if (press) take(press);
      });
      listeners.on(document, "keydown", (event) => {
        if (!isTyping(event) || event.timeStamp < openedAt) return;
        take({ choice: this.display.typed(event), at: event.timeStamp, input: "key" });
      });
    });
  }

  // Shows that the touch was taken, in the same way whether it was right or wrong.
  async acknowledge(response) {
    if (response === null) return;
    this.display.mark(response, "taken");
    if (CHILD) chime([392]);
    await sleep(TAKEN_MS);
  }

  giveFeedback(response) {
    const { display } = this;
    const right = response === display.trial.label;
    display.mark(display.trial.label, "correct");
    if (!right) display.mark(response, "mistaken");
    display.root.classList.add(right ? "right" : "wrong");
    if (CHILD) {
      if (right) display.verdict.append(...[0, 1, 2].map(() => picture(PICTURES.star)));
      chime(right ? [523, 659, 784] : [196]);
    } else {
      display.verdict.append(right ? TEXT.right : response === null ? TEXT.slow : TEXT.wrong);
    }
    return sleep(right ? RIGHT_MS : WRONG_MS);
  }
}

// The touches and keys since the last response. Those during its feedback count toward the next trial.
const Tally = {
  count: 0,
  watch(listeners) {
    listeners.on(ACTIVITY, "input", () => this.count++);
  },
  take(answered) {
    const ignored = Math.max(0, this.count - Number(answered));
    this.count = 0;
    return ignored;
  },
};
