// The screens between trials. Text is only ever set as text.
"use strict";

const CHILD = DESIGN.procedure.child;
// A second tap, meant for the screen before, must not press a button that has just appeared.
const SETTLE_MS = 400;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child));
  return node;
}

const pair = (second) => `<rect x="10" y="34" width="32" height="32" fill="#0072b2"/>${second}`;
const PICTURES = {
  go: '<circle cx="50" cy="50" r="48" fill="#009e73"/><path d="M39 28v44l36-22z" fill="#fff"/>',
  star: '<path d="M50 4l14 30 33 4-24 23 6 33-29-16-29 16 6-33L3 38l33-4z" fill="#f5b800"/>',
  rest: '<path d="M62 6a45 45 0 1 0 32 62A38 38 0 0 1 62 6z" fill="#56b4e9"/>',
  // Answers with these names have a picture of their own. Others get a sign, whose meaning practice teaches.
  same: pair('<rect x="58" y="34" width="32" height="32" fill="#0072b2"/>'),
  different: pair('<circle cx="74" cy="50" r="17" fill="#e69f00"/>'),
};
const SIGN_SHAPES = [
  '<circle cx="50" cy="50" r="34"/>',
  '<path d="M50 14l38 68H12z"/>',
  '<rect x="20" y="20" width="60" height="60"/>',
  '<path d="M38 14h24v24h24v24H62v24H38V62H14V38h24z"/>',
  '<path d="M50 10l30 40-30 40-30-40z"/>',
];
const SIGN_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000"];

function picture(drawing, className = "") {
  const node = element("span", { className: `picture ${className}` });
  node.innerHTML = `<svg viewBox="0 0 100 100" aria-hidden="true">${drawing}</svg>`;
  return node;
}

function answerPicture(name, sign, depicted) {
  if (depicted && ["same", "different"].includes(name)) return picture(PICTURES[name]);
  const colour = SIGN_COLOURS[sign % SIGN_COLOURS.length];
  return picture(`<g fill="${colour}">${SIGN_SHAPES[sign % SIGN_SHAPES.length]}</g>`);
}

const paragraphs = (text) => text.trim().split(/\n\s*\n/).map((part) => element("p", { dir: "auto" }, part));
const heading = (text) => element("h1", { dir: "auto" }, text);
const button = (id, label, onclick) => element("button", { id, type: "button", onclick }, label);
const row = (...buttons) => element("div", { className: "row" }, ...buttons);

function show(place, ...children) {
  place.replaceChildren(element("div", { className: "page" }, ...children));
}

// Resolves to the id of the button that was pressed.
function ask(place, content, choices) {
  return new Promise((resolve) => {
    const buttons = Object.entries(choices).map(([id, label]) => button(id, label, () => resolve(id)));
    if (choices.go) onPress(buttons[0], () => resolve("go"));
    buttons.forEach((node) => (node.disabled = true));
    show(place, ...content, row(...buttons));
    setTimeout(() => {
      buttons.forEach((node) => (node.disabled = false));
      if (buttons.length === 1) buttons[0].focus({ preventScroll: true });
    }, SETTLE_MS);
  });
}

// In child mode, only the `aside` is written, for the adult to pass on.
function message(place, { title, text, sign, aside = "" }) {
  if (!CHILD) return ask(place, [title && heading(title), ...paragraphs(`${text}\n\n${aside}`)], { go: TEXT.next });
  const content = [aside && element("p", { className: "small", dir: "auto" }, aside), sign && picture(PICTURES[sign], "large")];
  return ask(place, content, { go: picture(PICTURES.go, "large") });
}

let audio = null;

function chime(pitches) {
  audio ??= new (window.AudioContext || window.webkitAudioContext)();
  audio.resume();
  pitches.forEach((frequency, index) => {
    const [tone, volume, at] = [audio.createOscillator(), audio.createGain(), audio.currentTime + 0.12 * index];
    tone.frequency.value = frequency;
    volume.gain.setValueAtTime(0.2, at);
    volume.gain.exponentialRampToValueAtTime(0.001, at + 0.35);
    tone.connect(volume).connect(audio.destination);
    tone.start(at);
    tone.stop(at + 0.35);
  });
}
