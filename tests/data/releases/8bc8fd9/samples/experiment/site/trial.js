// The jsPsych plugin that shows one trial, and times the response.
"use strict";

const PAUSE_MS = 500;
const RIGHT_MS = 800;
const WRONG_MS = 1800;
// How far from an object a touch may land, as a share of the picture's side.
const REACH = 0.1;
const GAP_PX = 12;
const NO_ANSWER = -1;

function placed(className, [left, top, right, bottom]) {
  const node = element("div", { className });
  const edges = [left, top, 1 - right, 1 - bottom].map((share) => `${100 * share}%`);
  [node.style.left, node.style.top, node.style.right, node.style.bottom] = edges;
  return node;
}

function nearest(targets, x, y) {
  const distance = ([, l, t, r, b]) => Math.hypot(Math.max(l - x, 0, x - r), Math.max(t - y, 0, y - b));
  const area = ([, l, t, r, b]) => (r - l) * (b - t);
  const [best] = [...targets].sort((a, b) => distance(a) - distance(b) || area(a) - area(b));
  return distance(best) <= REACH ? best[0] : NO_ANSWER;
}

// A trial's elements. `choices` holds the elements of each label, and `order` the labels from left to right.
class Display {
  constructor(trial, rotation) {
    this.trial = trial;
    this.shared = DESIGN.displays[trial.task];
    const { kind, answers, frames, pixelated } = this.shared;
    this.images = trial.images.map((src) => element("img", { src, alt: "", draggable: false }));
    this.panels = this.images.map((image) =>
      element("div", { className: pixelated ? "panel pixelated" : "panel" }, image, ...frames.map((box) => placed("frame", box))),
    );
    this.grid = element("div", { className: "panels" }, ...this.panels);
    this.stage = element("div", { className: "stage" }, this.grid);
    this.verdict = element("div", { className: "verdict", dir: "auto" });
    const question = !CHILD && element("p", { className: "question", dir: "auto" }, TEXT.questions[trial.task]);
    this.root = element("div", { className: `trial ${kind}` }, question, this.verdict, this.stage);
    this.order = answers.map((_, label) => label);
    if (kind === "images") this.choices = this.panels.map((panel) => [panel]);
    else if (kind === "objects") this.addTargets();
    else this.addButtons(rotation);
    this.choices.forEach((nodes, label) => nodes.forEach((node) => (node.dataset.answer = label)));
  }

  addTargets() {
    const boxes = this.order.map((label) => this.trial.targets.filter(([own]) => own === label));
    this.choices = boxes.map((own) => own.map(([, ...box]) => placed("target", box)));
    this.panels[0].append(...this.choices.flat());
    const middle = (label, k) => boxes[label].reduce((sum, box) => sum + box[k] + box[k + 2], 0) / boxes[label].length;
    this.order.sort((a, b) => middle(a, 1) - middle(b, 1) || middle(a, 2) - middle(b, 2));
  }

  addButtons(rotation) {
    const { answers } = this.shared;
    this.order = this.order.map((place) => (place + rotation) % answers.length);
    const face = (name, label) => (CHILD ? answerPicture(name, label, this.shared.one_group) : TEXT.answers[name]);
    this.choices = answers.map((name, label) => [element("div", { className: "answer", role: "button" }, face(name, label))]);
    this.root.append(element("div", { className: "answers" }, ...this.order.map((label) => this.choices[label][0])));
    this.root.classList.toggle("two", answers.length === 2);
  }

  // Takes the number of columns that makes the pictures largest.
  fit() {
    const [n, { clientWidth, clientHeight }] = [this.panels.length, this.stage];
    const layouts = this.panels.map((_, index) => {
      const [columns, rows] = [index + 1, Math.ceil(n / (index + 1))];
      const across = (clientWidth - GAP_PX * (columns - 1)) / columns;
      const down = ((clientHeight - GAP_PX * (rows - 1)) / rows) * this.shared.aspect;
      return { columns, width: Math.max(1, Math.floor(Math.min(across, down))) };
    });
    const { columns, width } = layouts.sort((a, b) => b.width - a.width)[0];
    this.width = width;
    this.grid.style.gap = `${GAP_PX}px`;
    this.grid.style.gridTemplateColumns = `repeat(${columns}, ${width}px)`;
    this.grid.style.gridAutoRows = `${width / this.shared.aspect}px`;
  }

  touched(event) {
    if (this.shared.kind !== "objects") return Number(event.target.closest("[data-answer]")?.dataset.answer ?? NO_ANSWER);
    const { left, top, width, height } = this.panels[0].getBoundingClientRect();
    return nearest(this.trial.targets, (event.clientX - left) / width, (event.clientY - top) / height);
  }

  typed({ key }) {
    const sides = this.order.length === 2 ? { f: 0, arrowleft: 0, j: 1, arrowright: 1 } : {};
    return this.order[sides[key.toLowerCase()] ?? Number(key) - 1] ?? NO_ANSWER;
  }

  mark(label, className) {
    this.choices[label]?.forEach((node) => node.classList.add(className));
  }
}

class TrialPlugin {
  static info = { name: "cogrel-trial", version: "1", parameters: {}, data: {} };
  // The first trial after a reload may have been seen before it.
  static resumed = false;

  async trial(place, { step }) {
    const { trial, phase, rotation, record } = step;
    const display = new Display(trial, rotation);
    const listening = new AbortController();
    const listen = (target, type, action) => target.addEventListener(type, action, { signal: listening.signal });
    let interrupted = TrialPlugin.resumed;
    TrialPlugin.resumed = false;
    listen(document, "interruption", () => (interrupted = true));
    listen(document, "visibilitychange", () => (interrupted = true));
    listen(window, "resize", () => display.fit());
    listen(display.root, "contextmenu", (event) => event.preventDefault());
    place.replaceChildren(display.root);
    display.fit();
    if (phase === "demonstration") display.mark(trial.label, "hint");
    // The pause hides the decoding, so that the picture appears whole in the frame that starts the clock.
    await Promise.allSettled([sleep(PAUSE_MS), ...display.images.map((image) => image.decode())]);
    await new Promise(requestAnimationFrame);
    Object.assign(display.root.dataset, { id: trial.id, phase });
    display.root.classList.add("shown", "open");
    const onset = performance.now();

    const paused = () => document.hidden || !document.getElementById("menu").hidden;
    let timer;
    const answer = await new Promise((resolve) => {
      const take = (response, event, input) => {
        const allowed = phase === "demonstration" ? response === trial.label : response !== NO_ANSWER;
        const rt = Math.round(10 * (event.timeStamp - onset)) / 10;
        if (allowed && rt >= 0 && !paused()) resolve({ response, rt, input });
      };
      const kind = ({ pointerType }) => (["touch", "pen"].includes(pointerType) ? pointerType : "mouse");
      listen(display.root, "pointerdown", (event) => event.button || take(display.touched(event), event, kind(event)));
      listen(document, "keydown", (event) => {
        if (!(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) take(display.typed(event), event, "key");
      });
      const limit = 1000 * DESIGN.procedure.time_limit;
      const expire = () => (paused() ? (timer = setTimeout(expire, limit)) : resolve({ response: null, rt: null, input: "" }));
      if (limit && phase !== "demonstration") timer = setTimeout(expire, limit);
    });
    clearTimeout(timer);
    display.root.classList.remove("open");
    const result = { ...answer, width: display.width, interrupted };
    record(result);
    if (phase !== "test") await this.giveFeedback(display, answer.response);
    listening.abort();
    return result;
  }

  giveFeedback(display, response) {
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
