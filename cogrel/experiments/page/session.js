// A session's data. Each response is kept in the browser at once, and sent on until it is acknowledged.
"use strict";

const PREFIX = `cogrel/${DESIGN.key}/`;
const BATCH = 100;
const RETRY_MS = 1000;
const REQUEST_MS = 15000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const asLines = (records) => records.map((record) => JSON.stringify(record) + "\n").join("");

// Storage may be full or forbidden. The session then goes on in memory.
function tryStorage(action, otherwise = null) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

// An answer of the server's that sending again would not change.
class Refusal extends Error {}
class Withdrawal extends Refusal {}

async function post(route, data) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), REQUEST_MS);
  const reply = await fetch(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(data),
    signal: controller.signal,
  });
  const body = await reply.json();
  if (reply.ok) return body;
  throw new (reply.status === 410 ? Withdrawal : reply.status < 500 ? Refusal : Error)(body.error);
}

// Repeats a request until it is acknowledged or refused.
async function persist(request) {
  for (;;) {
    try {
      const result = await request();
      document.body.classList.remove("unsent");
      return result;
    } catch (error) {
      document.body.classList.toggle("unsent", !(error instanceof Withdrawal));
      if (error instanceof Refusal) throw error;
      await sleep(RETRY_MS);
    }
  }
}

async function toServer(start, responses) {
  return (await post(SERVER, { start, responses })).list;
}

async function toJatos(start, responses, isFirst) {
  await jatos.appendResultData(asLines(isFirst ? [start, ...responses] : responses));
  return start.list;
}

const deliver = SERVER ? toServer : window.jatos ? toJatos : null;

class Session {
  constructor({ start, responses }) {
    this.start = start;
    this.responses = responses;
    this.given = new Map(responses.map((r) => [`${r.part}/${r.id}`, r]));
    // After a reload everything is sent again. The server and the import count each trial once.
    this.sent = 0;
    this.announced = false;
    this.sending = null;
  }

  static key({ code, simulated }) {
    return `${PREFIX}${simulated ? "simulated" : "real"}/${code.toLowerCase()}`;
  }

  static stored(key) {
    return tryStorage(() => new Session(JSON.parse(localStorage.getItem(key))));
  }

  static all() {
    const keys = tryStorage(() => Object.keys(localStorage), []).filter((key) => key.startsWith(PREFIX));
    return keys.map(Session.stored).filter(Boolean);
  }

  static begin(details) {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const session = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    const start = { session, format: "cogrel-session", format_version: 1, experiment: DESIGN.key, ...details };
    return new Session({ start, responses: [] });
  }

  get name() {
    return this.start.code + (this.start.simulated ? " (simulated)" : "");
  }

  get progress() {
    const tested = this.responses.filter(({ id }) => id.startsWith("test-")).length;
    return tested / DESIGN.parts.reduce((sum, part) => sum + part.test.length, 0);
  }

  get finished() {
    return this.progress >= 1;
  }

  // How many of the latest trials, one after another, ran out of time.
  get misses() {
    return this.responses.reduce((run, { response }) => (response === null ? run + 1 : 0), 0);
  }

  keep() {
    if (this.withdrawn) return;
    const text = JSON.stringify({ start: this.start, responses: this.responses });
    const kept = tryStorage(() => (localStorage.setItem(Session.key(this.start), text), true), false);
    document.body.classList.toggle("unkept", !kept);
  }

  forget() {
    tryStorage(() => localStorage.removeItem(Session.key(this.start)));
  }

  responseTo(part, trial) {
    return this.given.get(`${part}/${trial.id}`);
  }

  record(part, trial, result) {
    const response = { session: this.start.session, order: this.responses.length, part, id: trial.id, ...result };
    this.responses.push(response);
    this.given.set(`${part}/${trial.id}`, response);
    this.keep();
    if (deliver) this.send().catch(() => {});
  }

  // Resolves once all has been acknowledged, and rejects if it is refused.
  send() {
    this.sending ??= this.drain().finally(() => (this.sending = null));
    return this.sending;
  }

  async drain() {
    while (!this.announced || this.sent < this.responses.length) {
      const batch = this.responses.slice(this.sent, this.sent + BATCH);
      try {
        this.start.list = await persist(() => deliver(this.start, batch, !this.announced));
      } catch (error) {
        if (error instanceof Withdrawal) this.withdraw();
        throw error;
      }
      this.announced = true;
      this.sent += batch.length;
    }
  }

  withdraw() {
    this.withdrawn = true;
    this.forget();
    this.onWithdrawal?.();
  }
}

function download(sessions) {
  const text = sessions.map((session) => asLines([session.start, ...session.responses])).join("");
  const { code, session, simulated } = sessions[0].start;
  const name = sessions.length > 1 ? "sessions" : code.replace(/[^\w-]+/g, "-") + (simulated ? "-simulated" : "");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  link.download = `cogrel_${name}_${session.slice(0, 12)}.jsonl`;
  link.click();
}
