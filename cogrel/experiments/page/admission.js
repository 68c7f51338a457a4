// Who takes part: the experimenter's form, the code, and consent.
"use strict";

// The session that this tab is running. It outlasts a reload, but opening the page anew may be for someone else.
const CURRENT = `${PREFIX}current`;
const OPENED_ANEW = performance.getEntriesByType("navigation")[0]?.type === "navigate";
const current = () => tryStorage(() => sessionStorage.getItem(CURRENT));
const setCurrent = (value) => tryStorage(() => sessionStorage.setItem(CURRENT, value));
// The marks of codes whose sessions were erased from this browser.
const ERASED = `cogrel-erased/${DESIGN.key}`;
const erasedCodes = () => tryStorage(() => JSON.parse(localStorage.getItem(ERASED))) ?? [];

const oneLine = (text) => text.normalize("NFC").replace(/[\p{Cc}\s]+/gu, " ").trim();
const linkValue = (query, name) => Object.entries(query).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
const PLACEHOLDER = /\{(\w{1,64})\}/g;

// The identifiers in the link: those of the usual platforms, and any that the completion link needs.
function recruitmentOf(query) {
  const needed = [...TEXT.completion_link.matchAll(PLACEHOLDER)].map(([, name]) => name);
  const names = [...DESIGN.recruitment.person, ...DESIGN.recruitment.study, ...needed];
  const pairs = names.map((name) => [name, oneLine(linkValue(query, name) ?? "").slice(0, 256)]);
  // A preview link still has the platform's own placeholder, such as {{%PROLIFIC_PID%}}.
  return Object.fromEntries(pairs.filter(([, value]) => value && !/^[{%].*[}%]$/.test(value)));
}

// Someone who was recruited online has no experimenter. Their code is made from their identifier.
function recruitedCode(query) {
  const identifier = DESIGN.recruitment.person.map((name) => recruitmentOf(query)[name]).find(Boolean);
  return identifier && `online-${codeMark(identifier).slice(0, 12)}`;
}

// Turns what was typed, or given in the address, into a session's details.
function details(given) {
  const { list = "", simulated = "" } = given;
  const [code, group, age] = [given.code, given.group, given.age].map((text) => oneLine(text ?? ""));
  if (!code || code.length > 64 || group.length > 64) throw new Refusal("A code and a group have 1 to 64 characters.");
  const years = age ? Number(age.replace(",", ".")) : null;
  if (!(years >= 0 && years <= 150)) throw new Refusal("Give the age as a number of years, such as 4.5.");
  if (list && !(/^\d+$/.test(list) && Number(list) < DESIGN.lists.length)) {
    throw new Refusal(`There is no list ${list}. Lists run from 0 to ${DESIGN.lists.length - 1}.`);
  }
  // The lab's server takes the list that is least used. Without it, lists go by number, so P1, P2, ... take turns.
  const digits = window.jatos && !SERVER ? String(jatos.studyResultId) : code.match(/\d{1,9}$/)?.[0];
  const number = digits ? Number(digits) : [...code].reduce((sum, c) => (31 * sum + c.codePointAt(0)) % 1000003, 0);
  const recruitment = recruitmentOf(given);
  return {
    code,
    group,
    age: years,
    list: list ? Number(list) : SERVER ? null : number % DESIGN.lists.length,
    simulated: Boolean(navigator.webdriver) || !["", "0", "false"].includes(simulated),
    ...(Object.keys(recruitment).length ? { recruitment } : {}),
  };
}

// Resolves to a new or resumed session, or to null if consent is declined. A link's `code` skips the form.
async function admit(query) {
  let [given, problem, session] = [query, "", Session.stored(current())];
  if (session && query.code && codeMark(query.code) !== codeMark(session.start.code)) session = null;
  for (;;) {
    try {
      if (!session) {
        if (problem || !given.code) given = { ...query, ...(await setUp(SCREEN, given, problem)) };
        const wanted = details(given);
        session = (await earlierSession(wanted)) ?? ((await consents()) ? Session.begin(wanted) : null);
        if (!session) return null;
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
      dropCodeFromLink(query);
    }
  }
}

// Once a link's code is refused, the form decides who takes part, after a reload too.
function dropCodeFromLink(query) {
  const address = new URL(location.href);
  for (const name of [...address.searchParams.keys()]) {
    const personal = ["code", "group", "age", ...DESIGN.recruitment.person].some((own) => own.toLowerCase() === name.toLowerCase());
    if (personal) address.searchParams.delete(name), delete query[name];
  }
  delete query.code;
  if (deliver !== toJatos) history.replaceState(null, "", address);
}

// Resolves to the session to carry on with, or to null if the code is free. Any other code is refused.
async function earlierSession(wanted) {
  if (isWithdrawn(wanted)) throw new Refusal("This code has been withdrawn. Give a new code.");
  const session = Session.all().find(({ start }) => subjectMark(start) === subjectMark(wanted));
  if (!session) {
    if (SERVER) {
      show(SCREEN, ...paragraphs("Waiting for the server…"));
      await persist(() => post("codes", { code: wanted.code, simulated: wanted.simulated }));
    }
    if (erasedCodes().includes(subjectMark(wanted))) {
      await confirmCode("This code has been used in this browser, and its data were erased. Use it again?", "Use it again");
    }
    return null;
  }
  if (session.finished) throw new Refusal("This code has been used, and its session is finished. Give a new code.");
  if (["group", "age"].some((key) => wanted[key] && String(wanted[key]).toLowerCase() !== String(session.start[key]).toLowerCase())) {
    throw new Refusal("This code has been used with another group or age. Give a new code.");
  }
  const n = session.responses.length;
  await confirmCode(`This code has ${n} answer${n === 1 ? "" : "s"}. The same person?`, "Yes, carry on");
  return session;
}

async function confirmCode(question, yes) {
  const choice = await ask(SCREEN, paragraphs(question), { "same-code": yes, "new-code": "No, give a new code" });
  if (choice === "new-code") throw new Refusal("That code has been used. Give a new code.");
}

async function consents() {
  if (!TEXT.consent.trim()) return true;
  const choices = { agree: TEXT.agree, decline: TEXT.decline };
  return (await ask(SCREEN, [heading(TEXT.title), ...paragraphs(TEXT.consent)], choices)) === "agree";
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
    const marks = [...erasedCodes(), ...sessions.map(({ start }) => subjectMark(start))];
    sessions.forEach((session) => session.forget());
    tryStorage(() => localStorage.setItem(ERASED, JSON.stringify(marks)));
    location.reload();
  };
  const codes = sessions.map((session) => `${session.name}, ${session.finished ? "finished" : "unfinished"}`).join("; ");
  return element(
    "div",
    { className: "small" },
    element("p", {}, `This browser holds: ${codes}. Enter an unfinished code to carry on with it.`),
    row(button("download-all", "Download all", () => download(sessions)), button("erase", "Erase", erase)),
  );
}
