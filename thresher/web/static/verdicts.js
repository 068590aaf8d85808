// The list of verdicts, to search and filter.

import { get, latestOnly } from "./api.js";
import {
  address,
  badge,
  bar,
  card,
  choice,
  count,
  empty,
  fill,
  filters,
  foreign,
  h,
  heading,
  table,
  warn,
} from "./dom.js";

const PAGE = 50;

export function show(root, values, signal) {
  const results = card(null);
  const tally = h("span", { class: "note", role: "status" });
  const nextSignal = latestOnly(signal);

  async function load(asked, after = null) {
    const page = await get("verdicts", { ...asked, after, limit: PAGE }, nextSignal());
    const fresh = verdictTable(page.verdicts);
    const first = fresh.querySelector("a");
    if (after) results.querySelector("tbody").append(...fresh.tBodies[0].rows);
    const listed = after ? results.querySelector("table") : fresh;
    const total = listed.tBodies[0].rows.length;
    const more = page.next && h("button", { class: "more", onclick: () => load(asked, page.next) }, "Show more");
    fill(results, total ? listed : nothing(asked), more);
    tally.textContent = `${page.next ? "The first " : ""}${count(total, "verdict")}`;
    if (after) first?.focus();
    warn();
  }

  const search = h("input", {
    type: "search",
    name: "q",
    value: values.q,
    placeholder: "Host, URL, user id or @handle",
  });
  const form = filters(
    "verdicts",
    load,
    h("label", { class: "wide" }, "Search", search),
    choice("kind", "Kind", { "": "Any", host: "Hosts", user: "Users" }, values.kind),
    choice("label", "Label", { "": "Any", spam: "Spam", unsure: "Unsure", normal: "Normal" }, values.label),
    choice("stage", "Stage", { "": "Any", early: "Early", final: "Final", manual: "Manual" }, values.stage),
  );
  fill(root, heading("Verdicts", tally), form, results);
}

function nothing(asked) {
  if (Object.values(asked).some(Boolean)) return empty("No verdict matches", "Try part of the name, or fewer filters.");
  return empty(
    "No verdicts yet",
    "A host or user gets one when enough of it has been seen.",
    "thresher crawl https://example.org",
  );
}

export const nameOf = ({ id, handle }) => (handle ? `@${handle}` : id);
export const unitOf = ({ kind }) => (kind === "host" ? "page" : "post");
export const linkTo = ({ kind, id }, text) => h("a", { href: address("explain", { kind, id }) }, foreign(text));

export function verdictTable(verdicts) {
  return table(
    {
      "Host or user": "name",
      Label: "",
      Score: "score",
      Stage: "roomy",
      Evidence: "roomy figure",
      Reason: "roomiest reason",
    },
    verdicts.map((verdict) => [
      linkTo(verdict, nameOf(verdict)),
      badge(verdict.label),
      [bar(verdict.score, verdict.label), verdict.score.toFixed(2)],
      verdict.stage,
      count(verdict.evidence, unitOf(verdict)),
      foreign(verdict.reasons.slice(0, verdict.kind === "user" ? 2 : 1).join("; ")),
    ]),
  );
}
