// The review queue: one key press labels what is on the screen and brings the next.

import { explanation, get, latestOnly, setLabel } from "./api.js";
import { card, choice, empty, fill, filters, foreign, h, heading, warn } from "./dom.js";
import { details, summary } from "./explain.js";
import { nameOf } from "./verdicts.js";

const LOT = 30;
const WHO_APPEARS = "Hosts and users appear here once they have three pages or posts, until they are labelled.";
const keyOf = ({ kind, id }) => `${kind}:${id}`;

export function show(root, values, signal) {
  const stage = h("div", { class: "stack" });
  const last = h("p", { class: "note", role: "status" }, "The least certain come first.");
  const nextSignal = latestOnly(signal);
  const passed = new Set(); // labelled or skipped here
  const done = []; // {verdict, label}, for undo
  let queue = [];
  let current = null; // null while the next is on its way, so that no key press labels what was never shown
  let kind;
  let sending = Promise.resolve();

  async function advance() {
    const wanted = nextSignal();
    present(null);
    if (!queue.length) {
      const lot = await get("review", { kind, limit: Math.min(1000, passed.size + LOT) }, wanted);
      queue = lot.filter((verdict) => !passed.has(keyOf(verdict)));
    }
    if (!queue.length) return fill(stage, card(null, empty("Nothing to review", WHO_APPEARS)));
    const found = await explanation(queue.shift(), wanted);
    if (!found) return advance(); // it was forgotten meanwhile
    fill(stage, summary(found, "h2"), details(found));
    present(found);
    scrollTo(0, 0);
  }

  function present(verdict) {
    current = verdict;
    for (const key of "sn") buttons[key].ariaDisabled = !verdict;
    buttons.u.ariaDisabled = !done.length;
  }

  // Labels go out in order while the reviewer moves on. One that fails comes round again.
  function send(verdict, label, outcome) {
    sending = sending
      .then(() => setLabel(verdict, label))
      .then(() => fill(last, foreign(nameOf(verdict)), ` ${outcome}.`))
      .catch((error) => {
        passed.delete(keyOf(verdict));
        if (label !== "clear") queue.unshift(verdict);
        warn(`The label of ${nameOf(verdict)} was not saved. ${error.message}`);
      });
  }

  function decide(label) {
    if (!current && !label) advance(); // after a failure, Skip tries again
    if (!current) return;
    passed.add(keyOf(current));
    done.push({ verdict: current, label });
    if (label) send(current, label, `is labelled ${label}`);
    advance();
  }

  function undo() {
    if (!done.length) return;
    const { verdict, label } = done.pop();
    if (label) send(verdict, "clear", "is left to the model");
    queue.unshift(...[verdict, current].filter(Boolean));
    present(null);
    sending.then(advance);
  }

  const button = (key, text, tone, onclick) =>
    h("button", { class: tone, onclick, "aria-keyshortcuts": key }, h("kbd", { "aria-hidden": "true" }, key), text);
  const buttons = {
    s: button("S", "Spam", "spam", () => decide("spam")),
    n: button("N", "Normal", "normal", () => decide("normal")),
    k: button("K", "Skip", null, () => decide(null)),
    u: button("U", "Undo", null, undo),
  };
  const onkey = (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
    buttons[event.key.toLowerCase()]?.click();
  };
  addEventListener("keydown", onkey, { signal });

  const onchange = (asked) => {
    [kind, queue] = [asked.kind, []];
    root.focus({ preventScroll: true });
    advance();
  };
  const form = filters(
    "review",
    onchange,
    choice("kind", "Kind", { "": "Hosts and users", host: "Hosts", user: "Users" }, values.kind),
  );
  fill(root, heading("Review", form), h("div", { class: "keys" }, Object.values(buttons), last), stage);
}
