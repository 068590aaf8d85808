// One campaign: its posts, links, growth and accounts. One key labels them all.

import { accountTable } from "./accounts.js";
import { get } from "./api.js";
import { chart, timeTicks, valuesTable } from "./charts.js";
import { card, count, fill, foreign, h, list, moment, note, number, quotes, stack } from "./dom.js";
import { headline } from "./explain.js";
import { rowsAsked, showMore } from "./forms.js";
import { labelCard } from "./labels.js";
import { loader } from "./loading.js";
import { address, here } from "./place.js";

const RENEW_SECONDS = 3;

export function show(root, viewSignal) {
  const { id } = here().values;
  const content = stack();
  const present = loader(content, viewSignal);
  const reload = (options) => present(load, { every: RENEW_SECONDS, ...options });
  const cardFor = labelCard(reload, viewSignal, { withKeys: true });

  async function load(signal) {
    let found;
    const members = await rowsAsked(async (limit, offset) => {
      found = await get("campaign", { id, limit, offset }, signal);
      return found.members;
    });
    const labels = await get("labels", { id: `campaign:${found.id}` }, signal);
    const name = `Campaign ${found.id}`;
    const posts = card("Posts", found.samples.length ? quotes(found.samples) : note("No text is held."));
    return [
      headline("h1", name, found, about(found)),
      cardFor(labels, name),
      h("div", { class: "columns" }, stack(posts), stack(growthCard(found.growth), linksCard(found.links))),
      card("Accounts", accountTable(members), members.length < found.accounts && showMore(reload)),
    ];
  }

  fill(root, content);
  reload();
}

function about({ accounts, posts, alike, first, last }) {
  return [
    count(accounts, "account"),
    count(posts, "post"),
    alike.length > 0 && `alike in ${alike.join(", ")}`,
    first && `${moment(first)} to ${moment(last)} UTC`,
  ];
}

function growthCard(growth) {
  if (!growth.length) return card("Growth", note("Its posts have no times."));
  const title = `${count(growth.at(-1).accounts, "account")} by ${moment(growth.at(-1).time)} UTC`;
  const lines = [{ values: growth.map((point) => point.accounts), tone: "accent" }];
  const rows = growth.map((point) => [point.time.replace("T", " ").slice(0, 19), number(point.accounts)]);
  return card(
    "Growth in accounts",
    chart({ title, lines, ticks: timeTicks(growth.map((point) => point.time)) }),
    valuesTable({ "By (UTC)": "", Accounts: "figure" }, rows),
  );
}

// A link leads to the accounts that posted it, and never to the site.
function linksCard(links) {
  const rows = links.map((link) => h("a", { href: address("accounts", { q: link }) }, foreign(link)));
  return card(
    "Links",
    rows.length ? [note("Each opens on the accounts that posted it."), list("links", rows)] : note("None."),
  );
}
