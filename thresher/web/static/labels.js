// The card that sets a label, and says which label holds, who gave it, and what came before.

import { badge, button, card, foreign, h, list, moment, note, renew } from "./dom.js";
import { keyButton } from "./keys.js";
import { send } from "./outbox.js";

const PENDING = "Saved. The verdict follows once a processor has read it; `thresher process` runs one.";

export const labelInForce = (state) => state.targets.find((target) => target.label)?.label;

// Gives `cardFor(state, name)`. It is always the same card, so that a renewal loses nothing that was typed.
export function labelCard(reload, signal, { withKeys = false } = {}) {
  const why = h("input", { maxlength: 500, placeholder: "Optional", oninput: () => (isTyping = true) });
  const domain = h("input", { type: "checkbox" });
  const wholeDomain = h("label", { class: "check" }, domain, "Whole domain");
  const labels = h("div", { class: "stack" });
  const control = (key, text, tone, action) =>
    withKeys ? keyButton(key, text, tone, action, signal) : button(text, action, tone);
  const form = h(
    "fieldset",
    { class: "filters", "aria-label": "Set a label" },
    h("label", { class: "wide" }, "Note", why),
    wholeDomain,
    control("S", "Label spam", "spam", () => give("spam")),
    control("N", "Label normal", "normal", () => give("normal")),
  );
  const element = card(null, form, labels);
  let shown; // {state, name}
  let seen = []; // the changes that were here when the person came, and their own; others are not overruled unasked
  let startsAnew = true; // at first, and after each outcome that the person has been told
  let isTyping = false;

  function order(request) {
    const { scope, id } = shown.state.targets[0];
    const subject = scope === "campaign" ? { id: `campaign:${id}` } : { kind: scope, id };
    return send(shown.name, { ...subject, ...request });
  }

  function give(label) {
    if (!element.isConnected) return;
    isTyping = false;
    seen.push(order({ label, note: why.value, domain: domain.checked, seen }));
  }

  function startFrom(state) {
    const holding = state.targets.find((target) => target.label);
    seen = state.targets.flatMap((target) => target.label?.change ?? []);
    startsAnew = false;
    if (isTyping) return;
    why.value = holding?.label.note ?? "";
    domain.checked = holding?.scope === "domain";
  }

  const onlabelled = () => {
    startsAnew = true;
    reload({ extends: true });
  };
  addEventListener("labelled", onlabelled, { signal });

  return (state, name) => {
    shown = { state, name };
    if (startsAnew) startFrom(state);
    if (state.targets[0].scope !== "host") wholeDomain.remove();
    const rows = state.targets.map((target) => targetRow(target, labelInForce(state), order));
    renew(labels, [rows, state.pending && note(PENDING), history(state)]);
    return element;
  };
}

function targetRow({ scope, id, label, history }, inForce, order) {
  const last = history.at(-1);
  const given = last?.is_undo ? last.restored : last;
  if (!given) return null;
  const domain = scope === "domain";
  const whose = domain ? " of the domain" : "";
  const clear = () => order({ label: "clear", domain, seen: [given.change] });
  const undo = () => order({ label: "undo", domain, undoes: given.change });
  return h(
    "div",
    { class: "given", "data-change": given.change },
    h(
      "p",
      {},
      domain ? ["The whole domain ", foreign(id), " was "] : "It was ",
      described(given),
      label && label !== inForce && note("The host's own label outranks this one."),
    ),
    label && button(`Clear label${whose}`, clear),
    button("Undo", undo),
  );
}

export function described({ label, by, time, note: why }) {
  return h(
    "span",
    {},
    label === "clear" ? "cleared" : ["labelled ", badge(label)],
    by && [" by ", foreign(by)],
    time && ` at ${moment(time)} UTC`,
    why ? [": ", foreign(why)] : null,
  );
}

function history({ targets }) {
  const changes = targets.flatMap(({ scope, history }) => history.map((change) => ({ ...change, scope })));
  const latestFirst = changes.toSorted((a, b) => (a.time ?? "").localeCompare(b.time ?? "")).reverse();
  const line = (change) => [
    change.scope === "domain" ? "The domain was " : "It was ",
    described(change),
    change.replaced && note(change.is_undo ? "This undid: " : "This replaced: ", described(change.replaced)),
  ];
  if (changes.length < 2) return null;
  return h("div", {}, h("details", {}, h("summary", {}, "Label history"), list("history", latestFirst.map(line))));
}
