// One verdict: its reasons, sample text, score over time, terms and neighbours.

import { explanation, setLabel } from "./api.js";
import { chart } from "./charts.js";
import { badge, bar, card, count, empty, facts, fill, foreign, h, moment, note, number, warn } from "./dom.js";
import { linkTo, nameOf, unitOf } from "./verdicts.js";

const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const pairs = (values) => Object.entries(values).map(([name, value]) => [name.replaceAll("_", " "), precise(value)]);

export async function show(root, key, signal) {
  const found = await explanation(key, signal);
  if (found) {
    const form = labelForm(found, () => show(root, key, signal));
    fill(root, summary(found, "h1", form), details(found));
  } else {
    const nothing = empty("No verdict", "It has not been seen, or too little of it has.");
    fill(root, h("h1", {}, foreign(key.id)), card(null, nothing));
  }
}

function labelForm(verdict, reload) {
  const why = h("input", { name: "note", maxlength: 500, placeholder: "Optional" });
  const domain = h("input", { type: "checkbox" });
  const button = (label, text) => h("button", { type: "button", class: label, onclick: () => send(label) }, text);
  const form = h(
    "fieldset",
    { class: "filters", "aria-label": "Set a label" },
    h("label", { class: "wide" }, "Note", why),
    verdict.kind === "host" && h("label", { class: "check" }, domain, "Whole domain"),
    button("spam", "Label spam"),
    button("normal", "Label normal"),
    verdict.stage === "manual" && button("clear", "Clear label"),
  );

  async function send(label) {
    form.disabled = true;
    const answer = await setLabel(verdict, label, { note: why.value, domain: domain.checked }).finally(
      () => (form.disabled = false),
    );
    await reload();
    document.querySelector("main").focus();
    warn(
      answer.verdict?.version === verdict.version ? "The label was sent, but this verdict has not changed yet." : "",
    );
  }

  return form;
}

export function summary(verdict, level, ...below) {
  const about = [
    verdict.kind,
    verdict.handle && foreign(verdict.id),
    verdict.stage,
    count(verdict.evidence, unitOf(verdict)),
    verdict.genre && foreign(verdict.genre),
    verdict.topic && foreign(verdict.topic),
    verdict.quality === undefined ? null : `quality ${precise(verdict.quality)}`,
    verdict.automated === undefined ? null : `automated ${precise(verdict.automated)}`,
    `${moment(verdict.time)} UTC`,
  ];
  return card(
    null,
    h(
      "div",
      { class: "summary" },
      h(
        "div",
        {},
        h(level, { class: "subject" }, foreign(nameOf(verdict)), " ", badge(verdict.label)),
        h(
          "ul",
          { class: "about" },
          about.filter(Boolean).map((fact) => h("li", {}, fact)),
        ),
      ),
      h("p", { class: `odds ${verdict.label}` }, h("strong", {}, verdict.score.toFixed(2)), "spam score"),
    ),
    h(
      "ul",
      { class: "reasons", "aria-label": "Reasons" },
      verdict.reasons.map((reason) => h("li", {}, foreign(reason))),
    ),
    below,
  );
}

export function details(found) {
  const samples = found.samples.map((text) => h("blockquote", { dir: "auto" }, text));
  const left = [card("Sample text", samples.length ? samples : note("No text is held.")), terms(found.terms)];
  const right = [scores(found), found.kind === "host" && neighbours(found), features(found)];
  return h("div", { class: "columns" }, h("div", { class: "stack" }, left), h("div", { class: "stack" }, right));
}

function scores(found) {
  const steps = found.history;
  const tips = steps.map(
    (step) =>
      `${step.score.toFixed(2)} at ${count(step.evidence, unitOf(found))}, ${step.stage} ${step.label ?? "and no new verdict"}`,
  );
  const lines = [{ values: steps.map((step) => step.score), tone: "accent" }];
  const ticks = steps.map((step, i) => (steps.length <= 8 || i % 2 === 0 ? number(step.evidence) : ""));
  const dots = steps.map((step) => step.label ?? "unsure");
  return (
    steps.length > 0 &&
    card(`Score by ${unitOf(found)}s seen`, chart({ title: tips.join("; "), lines, ticks, tips, dots, top: 1 }))
  );
}

function terms(weights) {
  const entries = Object.entries(weights).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const side = (tone, sign) => {
    const rows = entries
      .filter(([, weight]) => weight * sign > 0)
      .map(([term, weight]) => h("li", {}, foreign(term), bar(Math.abs(weight / entries[0][1]), tone)));
    return h(
      "div",
      {},
      h("h3", {}, `Toward ${tone}`),
      rows.length ? h("ul", { class: "weights" }, rows) : note("None."),
    );
  };
  return (
    entries.length > 0 && card("Weightiest terms", h("div", { class: "pair" }, side("spam", 1), side("normal", -1)))
  );
}

function neighbours(found) {
  const labels = new Map(Object.entries(found.neighbour_labels));
  const row = (id) =>
    h("li", {}, labels.has(id) ? [linkTo({ kind: "host", id }, id), badge(labels.get(id))] : foreign(id));
  const side = (title, hosts) =>
    h("div", {}, h("h3", {}, title), hosts.length ? h("ul", { class: "hosts" }, hosts.map(row)) : note("None known."));
  return card(
    "Neighbours",
    h("div", { class: "pair" }, side("Linked from", found.linked_from), side("Links to", found.links_to)),
  );
}

function features(found) {
  const rows = [
    ...pairs(found.features),
    ...pairs(found.link_scores),
    ...pairs(found.classes ?? {}),
    ["model", found.model],
  ];
  return card(null, h("details", {}, h("summary", {}, "Features and link scores"), facts(rows)));
}
