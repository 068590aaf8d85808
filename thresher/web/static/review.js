// The review queue: one key press labels what is on the screen and brings the next.

import { get, post } from "./api.js";
import { button, card, count, empty, fill, foreign, h, heading, stack } from "./dom.js";
import { details, lookUp, summary } from "./explain.js";
import { choice, filters } from "./forms.js";
import { keyButton } from "./keys.js";
import { described, labelInForce } from "./labels.js";
import { loader, sleep } from "./loading.js";
import { randomId, send, unsent } from "./outbox.js";
import { here } from "./place.js";
import { nameOf } from "./verdicts.js";

const RENEW_SECONDS = 3;
const PAUSE_SECONDS = 0.25; // before the next item appears, so that a key that is pressed twice labels one
const MOST_PASSED = 999;
const OUTCOMES = { spam: "is labelled spam", normal: "is labelled normal", clear: "is left to the model" };
const WHO_APPEARS = "Hosts and users appear here once they have three pages or posts, until they are labelled.";

const keyOf = ({ kind, id }) => `${kind}:${id}`;
const isSkip = (item) => !item.change;
const isAsked = (item) => [undefined, "", item.kind].includes(here().values.kind);

// The tab keeps its place through a reload or a visit to another view. An item is {kind, id, name}.
//   ahead:   the item on screen, and after it those that an undo has put back
//   passed:  those that were skipped or, with the id of the `change`, labelled
const session = JSON.parse(sessionStorage.getItem("review")) ?? { reviewer: randomId(), ahead: [], passed: [] };
const save = () => sessionStorage.setItem("review", JSON.stringify(session));

export function show(root, viewSignal) {
  const stage = stack();
  const last = h("p", { class: "note", role: "status" }, "The least certain come first.");
  const present = loader(stage, viewSignal);
  const reload = (options) => present(load, { every: RENEW_SECONDS, ...options });
  let paused;
  let current = null; // null while the next is on its way, so that no key press labels what was never shown

  function advance(pause = 0) {
    paused = sleep(pause);
    if (pause) scrollTo(0, 0);
    setCurrent(null);
    reload();
  }

  async function load(signal) {
    const { item, found, label } = await nextItem(current, signal);
    await paused;
    signal.throwIfAborted();
    setCurrent(item);
    if (!item) return nothingLeft(advance);
    const told = label && card(null, h("p", {}, "Meanwhile it was ", described(label)));
    return [summary(found, "h2"), told, details(found)];
  }

  function setCurrent(item) {
    current = item;
    for (const each of [buttons.spam, buttons.normal, buttons.skip]) each.ariaDisabled = !item;
    buttons.undo.ariaDisabled = !session.passed.length;
    save();
  }

  function decide(label) {
    if (!current) return;
    const { kind, id, name } = current;
    const change = label && send(name, { kind, id, label, seen: [], needs_verdict: true });
    session.ahead = session.ahead.filter((item) => item !== current);
    session.passed = [...session.passed, { kind, id, name, change }].slice(-MOST_PASSED);
    advance(PAUSE_SECONDS);
  }

  function undo() {
    if (!session.passed.length) return;
    const { kind, id, name, change } = session.passed.pop();
    if (change) send(name, { kind, id, label: "undo", undoes: change });
    session.ahead.unshift({ kind, id, name, isBack: true });
    advance(PAUSE_SECONDS);
  }

  function onlabelled({ detail: { name, request, answer } }) {
    fill(last, foreign(name), ` ${OUTCOMES[answer?.change?.label] ?? "is unchanged"}.`);
    if (session.ahead.length && keyOf(session.ahead[0]) === keyOf(request)) reload({ extends: Boolean(current) });
  }

  const buttons = {
    spam: keyButton("S", "Spam", "spam", () => decide("spam"), viewSignal),
    normal: keyButton("N", "Normal", "normal", () => decide("normal"), viewSignal),
    skip: keyButton("K", "Skip", null, () => decide(null), viewSignal),
    undo: keyButton("U", "Undo", null, undo, viewSignal),
  };
  addEventListener("labelled", onlabelled, { signal: viewSignal });

  // A pointer's choice hands the keys back. Typing changes the list at each key, and the next key must not label.
  let isByPointer = false;
  const onchange = () => {
    session.ahead = session.ahead.filter(isAsked);
    if (isByPointer) root.focus({ preventScroll: true });
    advance();
  };
  const form = filters(onchange, choice("kind", "Kind", { "": "Hosts and users", host: "Hosts", user: "Users" }));
  form.addEventListener("pointerdown", () => (isByPointer = true));
  form.addEventListener("keydown", () => (isByPointer = false));
  fill(root, heading("Review", form), h("div", { class: "keys" }, Object.values(buttons), last), stage);
}

// An item that someone has labelled meanwhile is passed over, unless it is on screen or an undo has brought it back.
async function nextItem(onScreen, signal) {
  const gone = new Set();
  for (;;) {
    const item = session.ahead[0] ?? (await fromQueue(gone, signal));
    if (!item) return {};
    const key = { kind: item.kind, id: item.id };
    const [found, labels] = await Promise.all([
      lookUp(key, signal),
      get("labels", key, signal),
      post("review", { ...key, reviewer: session.reviewer }, signal),
    ]);
    signal.throwIfAborted();
    const label = labelInForce(labels);
    if (found && (!label || item === onScreen || item.isBack)) {
      if (!session.ahead.length) session.ahead.push(item);
      return { item, found, label };
    }
    session.ahead.shift();
    gone.add(keyOf(item));
  }
}

// The server leaves out what is labelled, but knows nothing of skips or of labels that are still on their way.
async function fromQueue(gone, signal) {
  const passed = [...session.passed.filter(isSkip), ...unsent().map((entry) => entry.request)];
  const left = new Set([...gone, ...passed.map(keyOf)]);
  const asked = { kind: here().values.kind, reviewer: session.reviewer, limit: Math.min(left.size, MOST_PASSED) + 1 };
  const next = (await get("review", asked, signal)).find((verdict) => !left.has(keyOf(verdict)));
  return next && { kind: next.kind, id: next.id, name: nameOf(next) };
}

function nothingLeft(advance) {
  const isSkipped = (item) => isSkip(item) && isAsked(item);
  const skipped = session.passed.filter(isSkipped);
  if (!skipped.length) return empty("Nothing to review", WHO_APPEARS);
  const again = () => {
    session.passed = session.passed.filter((item) => !isSkipped(item));
    advance();
  };
  const title = `You skipped ${count(skipped.length, "item")}`;
  return empty(title, "No others are waiting for a label.", button("Review the skipped", again));
}
