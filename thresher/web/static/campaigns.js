// The list of campaigns: groups of accounts that post alike.

import { command, get } from "./api.js";
import { badge, card, count, empty, fill, foreign, h, heading, moment, note, number, stack, table } from "./dom.js";
import { choice, filters, rowsAsked, showMore } from "./forms.js";
import { loader } from "./loading.js";
import { address, here } from "./place.js";
import { LABEL_CHOICES, scoreCell } from "./verdicts.js";

const RENEW_SECONDS = 5;
const EXAMPLE_LENGTH = 140;

export function show(root, viewSignal) {
  const results = stack();
  const present = loader(results, viewSignal);
  const reload = (options) => present(load, { every: RENEW_SECONDS, ...options });

  async function load(signal) {
    const { label } = here().values;
    let counts;
    const campaigns = await rowsAsked(async (limit, offset) => {
      const page = await get("campaigns", { label, limit, offset }, signal);
      counts = page.counts;
      return page.campaigns;
    });
    if (!campaigns.length) return label ? empty("No campaign matches", "Try another label.") : noneYet(signal);
    const total = label ? counts[label] : counts.spam + counts.unsure + counts.normal;
    const tally = note(`${count(total, "campaign")}, the largest first.`);
    return card(null, tally, campaignTable(campaigns), campaigns.length < total && showMore(reload));
  }

  const form = filters(() => reload(), choice("label", "Label", LABEL_CHOICES));
  fill(root, heading("Campaigns", form), results);
}

async function noneYet(signal) {
  const example = h("code", {}, await command("ingest posts.jsonl", signal));
  return empty("No campaigns yet", "Accounts that post the same text or link show here as a group.", example);
}

// A brief table has the first three columns.
export function campaignTable(campaigns, { brief = false } = {}) {
  const columns = {
    Campaign: "name text",
    Label: "",
    Accounts: "figure",
    Posts: "roomy figure",
    Score: "roomy score",
    "Latest (UTC)": "roomiest",
  };
  const rows = campaigns.map((campaign) => [
    h("a", { href: address("campaign", { id: campaign.id }) }, foreign(titleOf(campaign))),
    badge(campaign.label),
    number(campaign.accounts),
    number(campaign.posts),
    scoreCell(campaign),
    campaign.last && moment(campaign.last),
  ]);
  const kept = (cells) => cells.slice(0, brief ? 3 : undefined);
  return table(Object.fromEntries(kept(Object.entries(columns))), rows.map(kept));
}

function titleOf({ id, example }) {
  const letters = [...example];
  if (!letters.length) return `Campaign ${id}`;
  return letters.length > EXAMPLE_LENGTH ? `${letters.slice(0, EXAMPLE_LENGTH).join("")}…` : example;
}
