// What the participant's hands do, and which of their touches are meant.
"use strict";

// A hand that holds a tablet touches this much of its screen.
const EDGE_PX = 24;
// A finger that stays down for longer is resting.
const RESTING_MS = 3000;
const SLIDE_PX = 60;
const NO_ANSWER = -1;

// Adds listeners that can be removed together.
class Listeners {
  controller = new AbortController();

  on(target, types, action) {
    for (const type of types.split(" ")) target.addEventListener(type, action, { signal: this.controller.signal });
  }

  remove() {
    this.controller.abort();
  }
}

// The events "input" (a new touch or key) and "pausing" (the menu or the tab has opened or closed).
const ACTIVITY = new EventTarget();
const isPaused = () => document.hidden || document.getElementById("screen").inert;
const isTyping = (event) =>
  !(event.repeat || event.ctrlKey || event.metaKey || event.altKey) && /^(.|Enter|Arrow.*)$/u.test(event.key);

function watchActivity() {
  const noteInput = () => isPaused() || ACTIVITY.dispatchEvent(new Event("input"));
  document.addEventListener("pointerdown", noteInput, { capture: true });
  document.addEventListener("keydown", (event) => isTyping(event) && noteInput(), { capture: true });
  document.addEventListener("visibilitychange", () => ACTIVITY.dispatchEvent(new Event("pausing")));
  // Safari zooms whatever the style sheet says.
  document.addEventListener("gesturestart", (event) => event.preventDefault());
}

// Resolves once the page has been in view, and left alone, for so long. A touch starts the wait again.
function quiet(ms, afterTouch = ms) {
  return new Promise((resolve) => {
    const listeners = new Listeners();
    let timer;
    const restart = (wait) => {
      clearTimeout(timer);
      if (!isPaused()) timer = setTimeout(() => (listeners.remove(), resolve()), wait);
    };
    listeners.on(ACTIVITY, "input", () => restart(afterTouch));
    listeners.on(ACTIVITY, "pausing", () => restart(ms));
    restart(ms);
  });
}

// A browser makes no click of a touch that slides, or that comes while another finger is down. A child's often do.
function onPress(node, action) {
  const presses = new Map();
  node.onclick = action;
  node.onpointerdown = (event) => node.disabled || event.pointerType === "mouse" || presses.set(event.pointerId, event);
  node.onpointerup = ({ pointerId, clientX, clientY }) => {
    const down = presses.get(pointerId);
    presses.delete(pointerId);
    if (down && !isPaused() && Math.hypot(clientX - down.clientX, clientY - down.clientY) <= SLIDE_PX) action();
  };
}

// Follows each finger from landing to lifting. A press answers if it began on a choice while answers were
// taken, and ended on or near it, with no finger on another choice meanwhile.
class Presses {
  down = new Map();

  constructor(choiceAt) {
    this.choiceAt = choiceAt;
  }

  begin(event, isOpen) {
    const { clientX: x, clientY: y, timeStamp: at } = event;
    const atEdge = event.pointerType === "touch" && Math.min(x, y, innerWidth - x, innerHeight - y) < EDGE_PX;
    const choice = event.button || atEdge ? NO_ANSWER : this.choiceAt(x, y);
    if (choice === NO_ANSWER) return;
    const input = ["touch", "pen"].includes(event.pointerType) ? event.pointerType : "mouse";
    const rivals = this.active(at).filter((other) => other.choice !== choice);
    rivals.forEach((other) => (other.meant = false));
    this.down.set(event.pointerId, { choice, x, y, at, input, meant: isOpen && !rivals.length });
  }

  // Returns the press, if it is an answer.
  end(event) {
    const press = this.down.get(event.pointerId);
    this.down.delete(event.pointerId);
    if (!press?.meant || event.type === "pointercancel" || event.timeStamp - press.at > RESTING_MS) return null;
    const last = this.choiceAt(event.clientX, event.clientY);
    const slipped = last === NO_ANSWER && Math.hypot(event.clientX - press.x, event.clientY - press.y) <= SLIDE_PX;
    return last === press.choice || slipped ? press : null;
  }

  active(now) {
    return [...this.down.values()].filter(({ at }) => now - at <= RESTING_MS);
  }
}
