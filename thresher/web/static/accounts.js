// The accounts behind a trend or a link.

import { get } from "./api.js";
import { badge, card, count, empty, fill, foreign, heading, moment, note, number, stack, table } from "./dom.js";
import { filters, rowsAsked, searchField, showMore, timeField } from "./forms.js";
import { loader } from "./loading.js";
import { here } from "./place.js";
import { linkTo, nameOf } from "./verdicts.js";

export function show(root, viewSignal) {
  const results = stack();
  const present = loader(results, viewSignal);
  const reload = (options) => present(load, options);

  async function load(signal) {
    const { q, from, at } = here().values;
    if (!q?.trim()) return empty("Whose accounts?", "Give the terms of a trend, a link or a host.");
    let page;
    const accounts = await rowsAsked(async (limit, offset) => {
      page = await get("accounts", { q, start: from, end: at, limit, offset }, signal);
      return page.accounts;
    });
    if (!accounts.length) {
      return empty("No account matches", `None of the posts that are held matches in this range. ${page.note}`);
    }
    const bots = page.bots ? `, and ${number(page.bots)} more automated` : "";
    const judged = `${number(page.spam)} of them judged spam${bots}`;
    const tally = note(`${count(page.total, "account")}, ${judged}. ${page.note}`);
    return card(null, tally, accountTable(accounts), accounts.length < page.total && showMore(reload));
  }

  const form = filters(
    () => reload(),
    searchField("Terms or link", "#flood, or example.org/offer"),
    timeField("from", "From (UTC)"),
    timeField("at", "Up to (UTC)"),
  );
  fill(root, heading("Accounts"), form, results);
}

export function accountTable(accounts) {
  return table(
    { Account: "name", Label: "", Posts: "figure", "First (UTC)": "roomy", Example: "roomiest reason" },
    accounts.map((account) => [
      linkTo({ kind: "user", id: account.id }, nameOf(account)),
      account.label ? [badge(account.label), account.bot && " bot"] : note("none yet"),
      number(account.posts),
      account.first && moment(account.first),
      foreign(account.example),
    ]),
  );
}
