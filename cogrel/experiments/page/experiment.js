// The order of events: admission, each task's practice and test, and the end.
"use strict";

const SCREEN = document.getElementById("screen");
const FINISHED = "finished";
const MOST_MISSES = 3;
const LOADING_MS = 20000;
const HOLD_MS = 2000;
// The last screen's buttons wait until it has been left alone for so long.
const END_MS = CHILD ? 1800 : 1000;

class MessagePlugin {
  static info = { name: "cogrel-message", version: "1", parameters: {}, data: {} };

  async trial(place, { step }) {
    await message(place, step);
    return {};
  }
}

function timeline(session) {
  const list = DESIGN.lists[session.start.list];
  const { break_every: every, time_limit: limit, discover } = DESIGN.procedure;
  const showProgress = () => (document.getElementById("progress").style.width = `${100 * session.progress}%`);
  const when = (condition, ...nodes) => ({ timeline: nodes, conditional_function: condition });
  const aside = limit ? TEXT.time_limit.replaceAll("{seconds}", limit) : "";
  const hasLeft = () => session.misses > 0 && session.misses % MOST_MISSES === 0;
  showProgress();

  return list.parts.flatMap((index) => {
    const part = DESIGN.parts[index];
    const unmet = (trial) => () => !session.responseTo(index, trial);
    const before = (trial, step) => when(unmet(trial), { type: MessagePlugin, step });
    const give = (trial, phase) => {
      const record = (result) => (session.record(index, trial, result), showProgress());
      const step = { trial, phase, rotation: list.rotation, record };
      const pause = when(() => hasLeft() && !session.finished, { type: MessagePlugin, step: { text: TEXT.missed, aside, sign: "rest" } });
      return when(unmet(trial), { type: TrialPlugin, step, data: { id: trial.id, phase } }, pause);
    };
    const blocks = list.practice[index].map((order) => order.map((k) => part.practice[k]));
    const test = list.test[index].map((k) => part.test[k]);
    const isRight = (trial) => session.responseTo(index, trial)?.response === trial.label;
    const passed = (block) => block.filter(isRight).length >= DESIGN.needed;
    const text = [TEXT.instructions, discover && TEXT.discover, blocks.length && TEXT.practice].filter(Boolean).join("\n\n");
    return [
      before([...part.demonstration, ...blocks.flat(), ...test][0], { title: TEXT.questions[part.task], text, aside }),
      ...part.demonstration.map((trial) => give(trial, "demonstration")),
      ...blocks.map((block, k) => when(() => !blocks.slice(0, k).some(passed), ...block.map((t) => give(t, "practice")))),
      ...test.flatMap((trial, k) => [
        ...(k === 0 && blocks.length ? [before(trial, { text: TEXT.test, sign: "star" })] : []),
        ...(k > 0 && k % every === 0 ? [before(trial, { text: TEXT.rest, sign: "rest" })] : []),
        give(trial, "test"),
      ]),
    ];
  });
}

// Escape, or holding the top left corner, pauses the session and lets the experimenter save or leave it.
function installMenu(session, leave) {
  const menu = element("div", { id: "menu", hidden: true });
  const toggle = (open) => {
    [menu.hidden, SCREEN.inert] = [!open, open];
    ACTIVITY.dispatchEvent(new Event("pausing"));
    if (!open) return document.getElementById("go")?.focus();
    // An inert button keeps the focus until the next frame, and a quick key would press it.
    document.activeElement?.blur();
    const actions = [
      button("close-menu", "Carry on", () => toggle(false)),
      button("download-now", TEXT.download, () => download([session])),
      leave && button("leave", "Leave this session", leave),
    ];
    show(menu, element("p", {}, `Paused. ${session.name}: ${session.responses.length} responses.`), row(...actions));
  };
  document.body.append(menu);
  document.addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && toggle(menu.hidden));
  const corner = document.getElementById("corner");
  let timer;
  const release = () => clearTimeout(timer);
  corner.onpointerdown = () => (release(), (timer = setTimeout(() => toggle(true), HOLD_MS)));
  corner.onpointerup = corner.onpointercancel = corner.onpointerleave = release;
  corner.oncontextmenu = (event) => event.preventDefault();
}

function showCode(name) {
  document.getElementById("who").textContent = `${TEXT.code}: ${name}`;
}

function showEnd(status, ...buttons) {
  const thanks = CHILD ? [picture(PICTURES.star, "large")] : paragraphs(TEXT.end);
  const note = element("p", { id: "status", dir: "auto" }, status);
  show(SCREEN, ...thanks, element("div", { className: CHILD ? "small" : "" }, note, row(...buttons)));
  const enable = (enabled) => buttons.filter(Boolean).forEach((node) => (node.disabled = !enabled));
  enable(false);
  quiet(END_MS).then(() => enable(true));
}

const completionLink = ({ recruitment = {} }) =>
  TEXT.completion_link.replace(PLACEHOLDER, (_, name) => encodeURIComponent(linkValue(recruitment, name) ?? ""));

function showSaved(status, link, leave, save) {
  const complete = link && button("complete", TEXT.complete, () => location.assign(link));
  showEnd(status, save, complete, leave && button("next-participant", "Next participant", leave));
}

async function finish(session, leave) {
  const link = completionLink(session.start);
  const save = (after) => button("download", TEXT.download, () => (download([session]), after?.()));
  if (!deliver) return showSaved(TEXT.unsaved, "", leave, save(() => showSaved(TEXT.downloaded, link, leave, save())));
  showEnd(TEXT.saving, save());
  try {
    await session.send();
  } catch (error) {
    if (error instanceof Withdrawal) return;
    return showEnd(`The server refused the data, so download them. ${error.message}`, save());
  }
  session.forget();
  setCurrent(FINISHED + JSON.stringify({ run: runName(), name: session.name, link }));
  showSaved(TEXT.saved, deliver === toJatos ? "" : link, leave);
  SCREEN.dataset.saved = "yes";
  if (deliver === toJatos) link ? jatos.endStudyAndRedirect(link) : jatos.endStudy();
}

// Tells one link's participant from the next one's, in the same tab.
const runName = () => (deliver === toJatos ? jatos.studyResultId : location.search);

// What the last screen needs after a reload, once the session has left the browser.
function finishedHere() {
  const found = current()?.startsWith(FINISHED) && tryStorage(() => JSON.parse(current().slice(FINISHED.length)));
  return found && found.run === runName() && !WITHDRAWN.marks.includes(codeMark(found.name)) ? found : null;
}

// Sessions that were left while the connection was down are saved now.
function sendLeftSessions() {
  for (const other of Session.all().filter((own) => own.responses.length && Session.key(own.start) !== current())) {
    other.send().then(() => other.finished && other.forget(), () => {});
  }
}

async function main() {
  document.title = TEXT.title;
  // jsPsych may come from another site, which may be slow or never answer.
  const loaded = new Promise((resolve) => addEventListener("load", resolve));
  if (!window.initJsPsych && document.readyState !== "complete") await Promise.race([loaded, sleep(LOADING_MS)]);
  if (!window.initJsPsych) {
    const text = "jsPsych could not be loaded. Check the connection and reload, or export with --jspsych to bundle it.";
    return show(SCREEN, element("p", { id: "problem" }, text));
  }
  let query = Object.fromEntries(new URLSearchParams(location.search));
  if (deliver === toJatos) {
    await new Promise((resolve) => jatos.onLoad(resolve));
    query = { code: `jatos-${jatos.studyResultId}`, ...jatos.urlQueryParameters };
  }
  query.code ||= recruitedCode(query);
  if (OPENED_ANEW && deliver !== toJatos) setCurrent("");
  // A link that names its participant has nobody to go on to.
  const leaving = () => (query.code ? null : () => (setCurrent(""), location.reload()));
  const finished = finishedHere();
  if (finished) return showCode(finished.name), showSaved(TEXT.saved, finished.link, leaving());
  if (SERVER) sendLeftSessions();

  const session = await admit(query);
  if (!session) {
    show(SCREEN, ...paragraphs(TEXT.declined));
    return deliver === toJatos && jatos.abortStudy();
  }
  session.onWithdrawal = () => (setCurrent(""), location.reload());
  showCode(session.name);
  installMenu(session, leaving());
  const nodes = timeline(session);
  if (session.responses.length && !session.finished) {
    if (SERVER) session.send().catch(() => {});
    TrialPlugin.resumed = true;
    await message(SCREEN, { text: TEXT.resume });
  }
  SCREEN.replaceChildren();
  await initJsPsych({ display_element: SCREEN }).run(nodes);
  await finish(session, leaving());
}

document.body.classList.toggle("child", CHILD);
watchActivity();
main().catch((error) => {
  show(SCREEN, element("p", { id: "problem" }, `The experiment has stopped (${error}). Reload to carry on.`));
  throw error;
});
