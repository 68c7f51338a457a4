// Erases withdrawn sessions from this browser. Pages of every release load this first, so it needs no other script.

// A number that stands for a name in any letter case, as `mark` in withdrawals.py computes it.
function codeMark(name) {
  const bytes = new TextEncoder().encode(name.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase().toUpperCase());
  return String(bytes.reduce((sum, byte) => BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n));
}

const subjectMark = ({ code, simulated }) => codeMark(simulated ? `${code} (simulated)` : code);
const isWithdrawn = (start) => WITHDRAWN.sessions.includes(start.session) || WITHDRAWN.marks.includes(subjectMark(start));

try {
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(`cogrel/${WITHDRAWN.experiment}/`))) {
    if (isWithdrawn(JSON.parse(localStorage.getItem(key)).start)) localStorage.removeItem(key);
  }
} catch {
  // A browser that forbids storage holds no session.
}
