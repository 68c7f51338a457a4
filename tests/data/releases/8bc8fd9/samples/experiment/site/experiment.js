// The order of events: who takes part, consent, each task's practice and test, and the end.
"use strict";

const SCREEN = document.getElementById("screen");
// These belong to one tab, and outlast a reload.
const CURRENT = `${PREFIX}current`;
const FINISHED = "finished";
const current = () => tryStorage(() => sessionStorage.getItem(CURRENT));
const setCurrent = (value) => tryStorage(() => sessionStorage.setItem(CURRENT, value));

class MessagePlugin {
  static info = { name: "cogrel-message", version: "1", parameters: {}, data: {} };

  async trial(place, { step }) {
    await message(place, step);
    return {};
  }
}

function timeline(session) {
  const list = DESIGN.lists[session.start.list];
  const every = DESIGN.procedure.break_every;
  const total = DESIGN.parts.reduce((sum, part) => sum + part.test.length, 0);
  const showProgress = () => {
    const done = session.responses.filter(({ id }) => id.startsWith("test-")).length;
    document.getElementById("progress").style.width = `${(100 * done) / total}%`;
  };
  const when = (condition, ...nodes) => ({ timeline: nodes, conditional_function: condition });
  showProgress();

  return list.parts.flatMap((index) => {
    const part = DESIGN.parts[index];
    const unmet = (trial) => () => !session.responseTo(index, trial);
    const before = (trial, step) => when(unmet(trial), { type: MessagePlugin, step });
    const give = (trial, phase) => {
      const record = (result) => (session.record(index, trial, result), showProgress());
      const step = { trial, phase, rotation: list.rotation, record };
      return when(unmet(trial), { type: TrialPlugin, step, data: { id: trial.id, phase } });
    };
    const blocks = list.practice[index].map((order) => order.map((k) => part.practice[k]));
    const test = list.test[index].map((k) => part.test[k]);
    const isRight = (trial) => session.responseTo(index, trial)?.response === trial.label;
    const passed = (block) => block.filter(isRight).length >= DESIGN.needed;
    const text = blocks.length ? `${TEXT.instructions}\n\n${TEXT.practice}` : TEXT.instructions;
    return [
      before([...part.demonstration, ...blocks.flat(), ...test][0], { title: TEXT.questions[part.task], text }),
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

// Turns what was typed, or given in the address, into a session's details.
function details({ code = "", group = "", age = "", list = "", simulated = "" }) {
  const label = (text) => text.normalize("NFC").replace(/\p{Cc}|\p{Zl}|\p{Zp}/gu, " ").trim();
  [code, group, age] = [code, group, age].map(label);
  if (!code || code.length > 64 || group.length > 64) throw new Refusal("A code and a group have 1 to 64 characters.");
  const years = age ? Number(age.replace(",", ".")) : null;
  if (!(years >= 0 && years <= 150)) throw new Refusal("Give the age as a number of years, such as 4.5.");
  if (list && !(/^\d+$/.test(list) && Number(list) < DESIGN.lists.length)) {
    throw new Refusal(`There is no list ${list}. Lists run from 0 to ${DESIGN.lists.length - 1}.`);
  }
  // The lab's server takes the list that is least used. Without it, lists go by number, so P1, P2, ... take turns.
  const digits = window.jatos && !SERVER ? String(jatos.studyResultId) : code.match(/\d{1,9}$/)?.[0];
  const number = digits ? Number(digits) : [...code].reduce((sum, c) => (31 * sum + c.codePointAt(0)) % 1000003, 0);
  return {
    code,
    group,
    age: years,
    list: list ? Number(list) : SERVER ? null : number % DESIGN.lists.length,
    simulated: Boolean(navigator.webdriver) || !["", "0", "false"].includes(simulated),
  };
}

// Resolves to a new or resumed session, or to null if consent is declined.
async function admit(query) {
  let [given, problem, session] = [query, "", Session.stored(current())];
  for (;;) {
    try {
      if (!session) {
        if (problem || !given.code) given = { ...query, ...(await setUp(SCREEN, given, problem)) };
        const wanted = details(given);
        session = Session.stored(Session.key(wanted));
        if (session && ["group", "age"].some((key) => wanted[key] && wanted[key] !== session.start[key])) {
          throw new Refusal("This code has been used with another group or age. Give a new code.");
        }
        if (!session && TEXT.consent.trim()) {
          const choices = { agree: TEXT.agree, decline: TEXT.decline };
          if ((await ask(SCREEN, [heading(TEXT.title), ...paragraphs(TEXT.consent)], choices)) !== "agree") return null;
        }
        session ??= Session.begin(wanted);
        session.keep();
      }
      if (SERVER && !session.responses.length) {
        show(SCREEN, ...paragraphs("Waiting for the server…"));
        await session.send().catch((error) => (session.forget(), Promise.reject(error)));
        session.keep();
      }
      setCurrent(Session.key(session.start));
      return session;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      document.body.classList.remove("unsent");
      [problem, session] = [error.message, null];
    }
  }
}

function showEnd(status, ...buttons) {
  const thanks = CHILD ? [picture(PICTURES.star, "large")] : paragraphs(TEXT.end);
  const note = status && element("p", { id: "status", dir: "auto" }, status);
  show(SCREEN, ...thanks, element("div", { className: CHILD ? "small" : "" }, note, row(...buttons)));
}

async function finish(session, leave) {
  const save = button("download", TEXT.download, () => download([session]));
  const next = leave && button("next-participant", "Next participant", leave);
  if (!deliver) return showEnd("", save, next);
  showEnd(TEXT.saving, save);
  try {
    await session.send();
  } catch (error) {
    return showEnd(`The server refused the data, so download them. ${error.message}`, save);
  }
  session.forget();
  setCurrent(FINISHED + runName());
  showEnd(TEXT.saved, next);
  SCREEN.dataset.saved = "yes";
  if (deliver === toJatos) jatos.endStudy();
}

// Tells one link's participant from the next one's, in the same tab.
const runName = () => (deliver === toJatos ? jatos.studyResultId : location.search);

async function main() {
  document.title = TEXT.title;
  if (!window.initJsPsych) {
    const text = "jsPsych could not be loaded. Check the connection, or export with --jspsych to bundle it.";
    return show(SCREEN, element("p", { id: "problem" }, text));
  }
  let query = Object.fromEntries(new URLSearchParams(location.search));
  if (deliver === toJatos) {
    await new Promise((resolve) => jatos.onLoad(resolve));
    query = { code: `jatos-${jatos.studyResultId}`, ...jatos.urlQueryParameters };
  }
  const leave = query.code ? null : () => (setCurrent(""), location.reload());
  if (current() === FINISHED + runName()) {
    return showEnd(TEXT.saved, leave && button("next-participant", "Next participant", leave));
  }
  if (query.code) setCurrent("");
  // Sessions that were left while the connection was down are saved now.
  if (SERVER) Session.all().forEach((other) => other.responses.length && other.send().catch(() => {}));

  const session = await admit(query);
  if (!session) {
    show(SCREEN, ...paragraphs(TEXT.declined));
    return deliver === toJatos && jatos.abortStudy();
  }
  document.body.classList.toggle("simulated", session.start.simulated);
  installMenu(session, leave);
  const nodes = timeline(session);
  if (session.responses.length) {
    TrialPlugin.resumed = true;
    await message(SCREEN, { text: TEXT.resume });
  }
  SCREEN.replaceChildren();
  await initJsPsych({ display_element: SCREEN }).run(nodes);
  await finish(session, leave);
}

document.body.classList.toggle("child", CHILD);
main().catch((error) => {
  show(SCREEN, element("p", { id: "problem" }, `The experiment has stopped (${error}). Reload to carry on.`));
  throw error;
});
