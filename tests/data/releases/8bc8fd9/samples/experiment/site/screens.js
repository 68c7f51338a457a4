// Everything but the trials. Text is only ever set as text.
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

function answerPicture(name, label, oneGroup) {
  if (oneGroup && ["same", "different"].includes(name)) return picture(PICTURES[name]);
  const colour = SIGN_COLOURS[label % SIGN_COLOURS.length];
  return picture(`<g fill="${colour}">${SIGN_SHAPES[label % SIGN_SHAPES.length]}</g>`);
}

const paragraphs = (text) => text.split(/\n\s*\n/).map((part) => element("p", { dir: "auto" }, part));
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
    buttons.forEach((node) => (node.disabled = true));
    show(place, ...content, row(...buttons));
    setTimeout(() => {
      buttons.forEach((node) => (node.disabled = false));
      if (buttons.length === 1) buttons[0].focus({ preventScroll: true });
    }, SETTLE_MS);
  });
}

function message(place, { title, text, sign }) {
  if (CHILD) return ask(place, [sign && picture(PICTURES[sign], "large")], { go: picture(PICTURES.go, "large") });
  return ask(place, [title && heading(title), ...paragraphs(text)], { go: TEXT.next });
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

// The experimenter's form. Resolves to a code, a group and an age, as they were typed.
function setUp(place, given, problem) {
  return new Promise((resolve) => {
    const field = (name, label, more) =>
      element("label", {}, label, element("input", { name, value: given[name] ?? "", maxLength: 64, ...more }));
    const form = element(
      "form",
      { autocomplete: "off" },
      field("code", "Participant code (never a name)", { required: true, autocapitalize: "off" }),
      field("group", "Group (optional)", { autocapitalize: "off" }),
      field("age", "Age in years, such as 4.5 (optional)", { inputMode: "decimal" }),
      problem && element("p", { id: "problem", role: "alert" }, problem),
      row(element("button", { id: "start" }, "Start")),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(Object.fromEntries(new FormData(form)));
    };
    show(place, heading("For the experimenter"), form, storedSessions());
  });
}

function storedSessions() {
  const sessions = Session.all();
  if (!sessions.length) return null;
  const erase = () => {
    if (!confirm("Erase these sessions from this browser? Download them first.")) return;
    sessions.forEach((session) => session.forget());
    location.reload();
  };
  const codes = sessions.map(({ start }) => start.code + (start.simulated ? " (simulated)" : "")).join(", ");
  return element(
    "div",
    { className: "small" },
    element("p", {}, `This browser holds: ${codes}. Enter one of these codes to carry on with it.`),
    row(button("download-all", "Download all", () => download(sessions)), button("erase", "Erase", erase)),
  );
}

// Escape, or holding the top left corner for two seconds, lets the experimenter save or leave a session.
function installMenu(session, leave) {
  const menu = element("div", { id: "menu", hidden: true });
  const close = () => (menu.hidden = true);
  const open = () => {
    const actions = [
      button("close-menu", "Carry on", close),
      button("download-now", TEXT.download, () => download([session])),
      leave && button("leave", "Leave this session", leave),
    ];
    show(menu, element("p", {}, `${session.start.code}: ${session.responses.length} responses.`), row(...actions));
    menu.hidden = false;
    document.dispatchEvent(new Event("interruption"));
  };
  document.body.append(menu);
  document.addEventListener("keydown", (event) => event.key === "Escape" && (menu.hidden ? open() : close()));
  const corner = document.getElementById("corner");
  let timer;
  corner.onpointerdown = () => (timer = setTimeout(open, 2000));
  corner.onpointerup = corner.onpointercancel = corner.onpointerleave = () => clearTimeout(timer);
  corner.oncontextmenu = (event) => event.preventDefault();
}
