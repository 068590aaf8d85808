// The card that sets a label, and says which label holds, who gave it, and what came before.

import { badge, button, card, foreign, h, list, moment, note, renew } from "./dom.js";
import { keyButton } from "./keys.js";
import { send, unsent } from "./outbox.js";

const PENDING = "Saved. The verdict follows once a processor has read it; `thresher process` runs one.";

export const labelInForce = (state) => state.targets.find((target) => target.label)?.label;

const pathOf = (section) => section.id.slice(section.id.indexOf("/"));
const allTargets = (state) => [...state.targets, ...state.sections];

// A request names its subject, and may narrow that to a section or widen it to the domain.
const subjectFields = ({ scope, id }) => (scope === "campaign" ? { id: `campaign:${id}` } : { kind: scope, id });
const partFields = (target) => ({
  domain: target.scope === "domain",
  section: target.scope === "section" ? pathOf(target) : "",
});
const partKey = ({ domain, section }) => section || (domain ? "domain" : "own");

// Gives `cardFor(state, name, verdict)`. It is always the same card, so a renewal loses nothing that was typed.
export function labelCard(reload, signal, { withKeys = false } = {}) {
  const why = h("input", { maxlength: 500, placeholder: "Optional", oninput: () => (isTyping = true) });
  const domain = h("input", { type: "checkbox" });
  const wholeDomain = h("label", { class: "check" }, domain, "Whole domain");
  const section = h("select", { onchange: () => (domain.disabled = Boolean(section.value)) });
  const onlySection = h("label", {}, "For", section);
  const labels = h("div", { class: "stack" });
  const control = (key, text, tone, action) =>
    withKeys ? keyButton(key, text, tone, action, signal) : button(text, action, tone);
  const form = h(
    "fieldset",
    { class: "filters", "aria-label": "Set a label" },
    h("label", { class: "wide" }, "Note", why),
    onlySection,
    wholeDomain,
    control("S", "Label spam", "spam", () => give("spam")),
    control("N", "Label normal", "normal", () => give("normal")),
  );
  const element = card(null, form, labels);
  element.tabIndex = -1; // it takes the focus from a row that goes
  let shown; // {state, name, verdict}
  let saved = []; // the requests that the server has carried out since `shown.state` was read
  let seen = []; // the changes that were here when the person came, and their own; others are not overruled unasked
  let startsAnew = true; // at first, and after each outcome that the person has been told
  let isTyping = false;

  function order(request) {
    const subject = subjectFields(shown.state.targets[0]);
    return send(shown.name, { ...subject, ...request, needs_verdict: Boolean(shown.verdict) });
  }

  // The latest label for a part, whether it is in force or still on its way.
  function latestFor(part) {
    const { kind, id } = subjectFields(shown.state.targets[0]);
    const requests = [...saved, ...unsent().map((entry) => entry.request)];
    const own = requests.filter((request) => request.kind === kind && request.id === id);
    const inForce = allTargets(shown.state).map((target) => ({ ...target.label, ...partFields(target) }));
    return [...inForce, ...own].findLast((each) => partKey(each) === partKey(part));
  }

  function give(label) {
    if (!element.isConnected) return;
    const part = { section: section.value, domain: domain.checked && !section.value };
    const typed = isTyping ? why.value : undefined; // an untouched note belongs to the label in force
    const latest = latestFor(part);
    const isRepeat = latest?.label === label && [undefined, latest.note].includes(typed);
    isTyping = false;
    if (!isRepeat) seen.push(order({ ...part, label, note: typed, seen }));
  }

  function startFrom(state) {
    saved = [];
    seen = allTargets(state).flatMap((target) => target.label?.change ?? []);
    startsAnew = false;
    if (isTyping) return;
    why.value = state.targets[0].label?.note ?? "";
    domain.checked = false;
  }

  const onlabelled = ({ detail: { request, answer } }) => {
    if (answer) saved.push(request);
    startsAnew = true;
    reload({ extends: true });
  };
  addEventListener("labelled", onlabelled, { signal });

  function offer(sections) {
    const chosen = section.value;
    const paths = [...new Set([chosen, ...sections.map((each) => each.path)])].filter(Boolean).sort();
    const options = ["", ...paths].map((value) => h("option", { value }, value || "The host"));
    renew(section, options).value = chosen;
    onlySection.hidden = !paths.length;
  }

  return (state, name, verdict) => {
    offer(verdict?.sections ?? []);
    shown = { state, name, verdict };
    if (startsAnew) startFrom(state);
    if (state.targets[0].scope !== "host") wholeDomain.remove();
    const rows = allTargets(state).map((target) => targetRow(target, labelInForce(state), order));
    renew(labels, [rows, state.pending && note(PENDING), history(state)]);
    return element;
  };
}

function targetRow(target, inForce, order) {
  const { scope, label, history } = target;
  const last = history.at(-1);
  const given = last?.is_undo ? last.restored : last;
  if (!given) return null;
  const part = partFields(target);
  const whose = part.domain || part.section ? ` of the ${scope}` : "";
  const clear = () => order({ ...part, label: "clear", seen: [given.change] });
  const undo = () => order({ ...part, label: "undo", undoes: given.change });
  const isOutranked = part.domain && label && label !== inForce;
  return h(
    "div",
    { class: "given", "data-key": partKey(part), "data-change": given.change },
    h("p", {}, subjectOf(target), described(given), isOutranked && note("The host's own label outranks this one.")),
    label && button(`Clear label${whose}`, clear),
    button("Undo", undo),
  );
}

function subjectOf(target) {
  if (target.scope === "domain") return ["The whole domain ", foreign(target.id), " was "];
  return target.scope === "section" ? ["The section ", foreign(pathOf(target)), " was "] : "It was ";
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

function history(state) {
  const changes = allTargets(state).flatMap((target) => target.history.map((change) => ({ ...change, target })));
  const latestFirst = changes.toSorted((a, b) => (a.time ?? "").localeCompare(b.time ?? "")).reverse();
  const line = (change) => [
    subjectOf(change.target),
    described(change),
    change.replaced && note(change.is_undo ? "This undid: " : "This replaced: ", described(change.replaced)),
  ];
  if (changes.length < 2) return null;
  return h("div", {}, h("details", {}, h("summary", {}, "Label history"), list("history", latestFirst.map(line))));
}
