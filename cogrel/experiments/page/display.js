// How one trial is laid out, and which answer a place or a key stands for.
"use strict";

// How far from an object a touch may land.
const REACH_PX = 20;
const GAP_PX = 12;
const NUMBER_PX = 28;

function placed(className, [left, top, right, bottom]) {
  const node = element("div", { className });
  const edges = [left, top, 1 - right, 1 - bottom].map((share) => `${100 * share}%`);
  [node.style.left, node.style.top, node.style.right, node.style.bottom] = edges;
  return node;
}

// Takes [label, left, top, right, bottom]. A touch that is on no box takes one within reach, if only one is.
function choiceNear(targets, x, y) {
  const distance = ([, l, t, r, b]) => Math.hypot(Math.max(l - x, 0, x - r), Math.max(t - y, 0, y - b));
  const area = ([, l, t, r, b]) => (r - l) * (b - t);
  const near = targets.filter((box) => distance(box) <= REACH_PX);
  const [best] = near.sort((a, b) => distance(a) - distance(b) || area(a) - area(b));
  return best && (distance(best) === 0 || near.every(([label]) => label === best[0])) ? best[0] : NO_ANSWER;
}

// Orders boxes as a page is read. Two choices go from left to right, as the keys F and J do.
function readingOrder(boxes) {
  const middle = (label, k) => (boxes[label][k] + boxes[label][k + 2]) / 2;
  const rows = [];
  for (const label of [...boxes.keys()].sort((a, b) => middle(a, 1) - middle(b, 1))) {
    const row = rows[rows.length - 1];
    if (row && (boxes.length === 2 || row.some((other) => boxes[label][1] < boxes[other][3]))) row.push(label);
    else rows.push([label]);
  }
  return rows.flatMap((row) => row.sort((a, b) => middle(a, 0) - middle(b, 0)));
}

// A trial's elements. `choices` holds the elements of each label, and `order` the labels in the keys' order.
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
    this.numbered = !CHILD && (kind === "images" || answers.length > 2);
    if (this.numbered) this.addNumbers();
  }

  addNumbers() {
    this.root.classList.add("numbered");
    this.order.slice(0, 9).forEach((label, place) => {
      this.choices[label][0].prepend(element("span", { className: "number" }, String(place + 1)));
    });
  }

  addTargets() {
    const boxes = this.order.map((label) => this.trial.targets.filter(([own]) => own === label));
    this.choices = boxes.map((own) => own.map(([, ...box]) => placed("target", box)));
    this.panels[0].append(...this.choices.flat());
    const around = (own) => [Math.min, Math.min, Math.max, Math.max].map((end, k) => end(...own.map((box) => box[k + 1])));
    this.order = readingOrder(boxes.map(around));
  }

  addButtons(rotation) {
    const { answers, buttons, one_group } = this.shared;
    const { discover } = DESIGN.procedure;
    this.order = buttons.map((_, place) => buttons[(place + rotation) % buttons.length]);
    const face = (name, label) => {
      if (CHILD) return answerPicture(name, buttons.indexOf(label), one_group && !discover);
      return discover ? TEXT.group.replaceAll("{number}", this.order.indexOf(label) + 1) : TEXT.answers[name];
    };
    this.choices = answers.map((name, label) => [element("div", { className: "answer", role: "button" }, face(name, label))]);
    this.root.append(element("div", { className: "answers" }, ...this.order.map((label) => this.choices[label][0])));
    this.root.classList.toggle("two", answers.length === 2);
  }

  // Takes the number of columns that makes the pictures largest.
  fit() {
    const [n, { clientWidth, clientHeight }] = [this.panels.length, this.stage];
    const above = this.numbered && this.shared.kind === "images" ? NUMBER_PX : 0;
    const layouts = this.panels.map((_, index) => {
      const [columns, rows] = [index + 1, Math.ceil(n / (index + 1))];
      const across = (clientWidth - GAP_PX * (columns - 1)) / columns;
      const down = ((clientHeight - GAP_PX * (rows - 1)) / rows - above) * this.shared.aspect;
      return { columns, width: Math.max(1, Math.floor(Math.min(across, down))) };
    });
    const { columns, width } = layouts.sort((a, b) => b.width - a.width)[0];
    this.width = width;
    this.grid.style.gap = `${GAP_PX + above}px ${GAP_PX}px`;
    this.grid.style.top = `${above}px`;
    this.grid.style.gridTemplateColumns = `repeat(${columns}, ${width}px)`;
    this.grid.style.gridAutoRows = `${width / this.shared.aspect}px`;
  }

  choiceAt(x, y) {
    if (this.shared.kind !== "objects") {
      return Number(document.elementFromPoint(x, y)?.closest("[data-answer]")?.dataset.answer ?? NO_ANSWER);
    }
    const { left, top, width, height } = this.panels[0].getBoundingClientRect();
    const inPixels = ([label, l, t, r, b]) => [label, l * width, t * height, r * width, b * height];
    return choiceNear(this.trial.targets.map(inPixels), x - left, y - top);
  }

  typed({ key }) {
    const sides = this.order.length === 2 ? { f: 0, arrowleft: 0, j: 1, arrowright: 1 } : {};
    return this.order[sides[key.toLowerCase()] ?? Number(key) - 1] ?? NO_ANSWER;
  }

  mark(label, className) {
    this.choices[label]?.forEach((node) => node.classList.add(className));
  }
}
