// One verdict: its labels, reasons, sample text, score over time, terms, and its sections, neighbours or campaigns.

import { find, get } from "./api.js";
import { campaignTable } from "./campaigns.js";
import {
  badge,
  bar,
  button,
  card,
  count,
  empty,
  facts,
  fill,
  foreign,
  h,
  list,
  moment,
  note,
  quotes,
  stack,
  table,
} from "./dom.js";
import { labelCard } from "./labels.js";
import { loader } from "./loading.js";
import { address, here, setValues } from "./place.js";
import { scoreCard } from "./scores.js";
import { linkTo, nameOf, unitOf } from "./verdicts.js";

const RENEW_SECONDS = 3;
const NEIGHBOURS = 20;
const MOST_NEIGHBOURS = 500;

const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const pairs = (values) => Object.entries(values).map(([name, value]) => [name.replaceAll("_", " "), precise(value)]);
const neighbourCount = () =>
  Math.min(MOST_NEIGHBOURS, Math.max(NEIGHBOURS, Number.parseInt(here().values.neighbours) || 0));

export function show(root, viewSignal) {
  const { kind, id } = here().values;
  const content = stack();
  const present = loader(content, viewSignal);
  const reload = (options) => present(load, { every: RENEW_SECONDS, ...options });
  const cardFor = labelCard(reload, viewSignal);

  function moreNeighbours() {
    setValues({ ...here().values, neighbours: Math.min(MOST_NEIGHBOURS, 5 * neighbourCount()) });
    reload({ extends: true });
  }

  async function load(signal) {
    const [found, labels] = await Promise.all([lookUp({ kind, id }, signal), get("labels", { kind, id }, signal)]);
    if (found) return [summary(found, "h1"), cardFor(labels, nameOf(found), found), details(found, moreNeighbours)];
    const nothing = empty("No verdict", "It has not been seen, or too little of it has.");
    return [h("h1", {}, foreign(id)), cardFor(labels, id), nothing];
  }

  fill(root, content);
  reload();
}

// Undefined for a key that has no verdict. It asks for one neighbour more than is shown, to know if there are more.
export async function lookUp({ kind, id }, signal) {
  const found = await find("explain", { kind, id, neighbours: neighbourCount() + 1 }, signal);
  if (found?.kind === "user") found.inCampaigns = (await get("campaigns", { account: found.id }, signal)).campaigns;
  return found;
}

export function summary(verdict, level) {
  return headline(level, nameOf(verdict), verdict, [
    verdict.kind,
    nameOf(verdict) !== verdict.id && foreign(verdict.id),
    verdict.stage,
    count(verdict.evidence, unitOf(verdict)),
    verdict.automated !== undefined && automation(verdict.automated),
    verdict.genre && foreign(verdict.genre),
    verdict.topic && foreign(verdict.topic),
    verdict.quality !== undefined && `quality ${precise(verdict.quality)}`,
    `${moment(verdict.time)} UTC`,
  ]);
}

const automation = (share) => `${share >= 0.5 ? "automated" : "not automated"} (${share.toFixed(2)})`;

// The head of a verdict's or a campaign's page.
export function headline(level, name, { label, score, reasons, stage, manual }, about) {
  const meaning = manual || stage === "manual" ? "by a label" : "spam score";
  return card(
    null,
    h(
      "div",
      { class: "summary" },
      h("div", {}, h(level, { class: "subject" }, foreign(name), " ", badge(label)), list("about", about)),
      h("p", { class: `odds ${label}` }, h("strong", {}, score.toFixed(2)), meaning),
    ),
    list("reasons", reasons.map(foreign)),
  );
}

// Without `moreNeighbours`, a link leads to the rest.
export function details(found, moreNeighbours) {
  const samples = card("Sample text", found.samples.length ? quotes(found.samples) : note("No text is held."));
  const campaigns =
    found.inCampaigns?.length > 0 && card("Campaigns", campaignTable(found.inCampaigns, { brief: true }));
  const left = stack(sections(found), campaigns, samples, terms(found.terms));
  const right = stack(scoreCard(found), found.kind === "host" && neighbours(found, moreNeighbours), features(found));
  return h("div", { class: "columns" }, left, right);
}

function sections({ sections }) {
  if (!sections?.length) return null;
  const row = (each) => [foreign(each.path), badge(each.label), each.score.toFixed(2), count(each.evidence, "page")];
  return card(
    "Sections",
    note("These folders are judged apart from the host."),
    table({ Folder: "name text", Label: "", Score: "figure", Evidence: "figure" }, sections.map(row)),
  );
}

function terms(weights) {
  const entries = Object.entries(weights).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const side = (tone, sign) => {
    const rows = entries
      .filter(([, weight]) => weight * sign > 0)
      .map(([term, weight]) => [foreign(term), bar(Math.abs(weight / entries[0][1]), tone)]);
    return h("div", {}, h("h3", {}, `Toward ${tone}`), rows.length ? list("weights", rows) : note("None."));
  };
  if (!entries.length) return null;
  return card("Weightiest terms", h("div", { class: "pair" }, side("spam", 1), side("normal", -1)));
}

function neighbours(found, moreNeighbours) {
  const labels = new Map(Object.entries(found.neighbour_labels));
  const names = new Map(Object.entries(found.neighbour_names ?? {}));
  const most = neighbourCount();
  const row = (id) => {
    const name = names.get(id) ?? id;
    return labels.has(id) ? [linkTo({ kind: "host", id }, name), badge(labels.get(id))] : foreign(name);
  };
  const side = (title, hosts) =>
    h(
      "div",
      {},
      h("h3", {}, title),
      hosts.length ? list("hosts", hosts.slice(0, most).map(row)) : note("None known."),
      hosts.length > most && note(`Only ${most} are shown; there are more.`),
    );
  const hasMore = most < MOST_NEIGHBOURS && Math.max(found.linked_from.length, found.links_to.length) > most;
  const onItsPage = address("explain", { kind: "host", id: found.id, neighbours: 5 * most });
  return card(
    "Neighbours",
    h("div", { class: "pair" }, side("Linked from", found.linked_from), side("Links to", found.links_to)),
    hasMore &&
      (moreNeighbours ? button("Show more", moreNeighbours, "more") : h("a", { href: onItsPage }, "Show more")),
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
