// The list of verdicts, to search and filter.

import { command, get } from "./api.js";
import { badge, bar, card, count, empty, fill, foreign, h, heading, note, stack, table } from "./dom.js";
import { choice, filters, rowsAsked, searchField, showMore } from "./forms.js";
import { loader } from "./loading.js";
import { address, here } from "./place.js";

export const LABEL_CHOICES = { "": "Any", spam: "Spam", unsure: "Unsure", normal: "Normal" };

export function show(root, viewSignal) {
  const results = stack();
  const present = loader(results, viewSignal);
  const reload = (options) => present(load, options);

  async function load(signal) {
    const { q, kind, label, stage } = here().values;
    let after; // null once the list has ended
    const verdicts = await rowsAsked(async (limit) => {
      if (after === null) return [];
      const page = await get("verdicts", { q, kind, label, stage, after, limit }, signal);
      after = page.next;
      return page.verdicts;
    });
    if (!verdicts.length) return q || kind || label || stage ? noMatch() : noneYet(signal);
    const tally = `${after ? "The first " : ""}${count(verdicts.length, "verdict")}`;
    return card(
      null,
      h("p", { class: "note", role: "status" }, tally),
      verdictTable(verdicts),
      after && showMore(reload),
    );
  }

  const form = filters(
    () => reload(),
    searchField("Search", "Host, URL, user id or @handle"),
    choice("kind", "Kind", { "": "Any", host: "Hosts", user: "Users" }),
    choice("label", "Label", LABEL_CHOICES),
    choice("stage", "Stage", { "": "Any", early: "Early", final: "Final", manual: "Manual" }),
  );
  fill(root, heading("Verdicts"), form, results);
}

const noMatch = () => empty("No verdict matches", "Try part of the name, or fewer filters.");

async function noneYet(signal) {
  const example = h("code", {}, await command("crawl https://example.org", signal));
  return empty("No verdicts yet", "A host or user gets one when enough of it has been seen.", example);
}

export const nameOf = ({ id, handle, name }) => (handle ? `@${handle}` : (name ?? id));
export const unitOf = ({ kind }) => (kind === "host" ? "page" : "post");
export const linkTo = ({ kind, id }, text) => h("a", { href: address("explain", { kind, id }) }, foreign(text));
export const scoreCell = ({ score, label }) => [bar(score, label), score.toFixed(2)];

// A name in another script can mimic any other, so its Punycode stands under it.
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
      [linkTo(verdict, nameOf(verdict)), verdict.name && note(foreign(verdict.id))],
      badge(verdict.label),
      scoreCell(verdict),
      verdict.stage,
      count(verdict.evidence, unitOf(verdict)),
      foreign(verdict.reasons.slice(0, verdict.kind === "user" ? 2 : 1).join("; ")),
    ]),
  );
}
