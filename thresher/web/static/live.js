// The crawl and the processors as they run.

import { command, get } from "./api.js";
import { chart, legend } from "./charts.js";
import { card, empty, facts, fill, h, heading, note, number, short, stack } from "./dom.js";
import { loader } from "./loading.js";
import { verdictTable } from "./verdicts.js";

const SECONDS = 120;
const LABELS = ["spam", "unsure", "normal"];
const bytes = new Intl.NumberFormat("en", { style: "unit", unit: "megabyte", maximumFractionDigits: 1 }).format;
const sum = (values) => values.reduce((total, value) => total + value, 0);

export function show(root, viewSignal) {
  const content = stack();
  const rates = [];

  async function load(signal) {
    const [status, recent] = await Promise.all([get("status", {}, signal), get("recent", { limit: 8 }, signal)]);
    const { crawl, hosts, users } = status.counts;
    rates.push(crawl?.rate ?? 0);
    rates.splice(0, rates.length - SECONDS);
    return [
      heading("Live", state(status)),
      crawl || hosts || users || recent.length ? overview(status, rates) : await nothingYet(signal),
      recent.length > 0 && card("Latest verdicts", verdictTable(recent)),
    ];
  }

  fill(root, content);
  loader(content, viewSignal)(load, { every: 1 });
}

async function nothingYet(signal) {
  const advice = "Start a crawl or an ingest on this data, and it will show here as it runs.";
  return empty("Nothing here yet", advice, h("code", {}, await command("crawl https://example.org", signal)));
}

function state({ counts, lag }) {
  if (counts.crawl?.running) return h("span", { class: "state normal" }, "Crawling");
  if (sum(Object.values(lag))) return h("span", { class: "state accent" }, "Records waiting");
  return h("span", { class: "state unsure" }, "No crawl is running");
}

function overview(status, rates) {
  const { crawl } = status.counts;
  const middle = [
    (crawl?.running > 0 || rates.some(Boolean)) && rateCard(rates),
    card("Verdicts", shares("Hosts", status.verdicts.host), shares("Users", status.verdicts.user)),
    system(status),
  ];
  return [crawl && tiles(crawl), h("div", { class: "columns" }, middle)];
}

function tiles(crawl) {
  const tile = (name, value = 0, tone = "") =>
    h("div", { class: `card ${tone}` }, h("dt", {}, name), h("dd", {}, value < 1e6 ? number(value) : short(value)));
  return h(
    "dl",
    { class: "tiles" },
    tile("Pages", crawl.pages),
    tile("Pages a second", crawl.rate),
    tile("URLs queued", crawl.queued),
    tile("Errors", crawl.errors),
    tile("Hosts parked", crawl.parked_hosts, "spam"),
    tile("Fetches saved", crawl.parked_urls, "accent"),
  );
}

function rateCard(rates) {
  const values = [...Array(Math.max(0, 10 - rates.length)).fill(null), ...rates];
  const title = `Pages a second: now ${number(rates.at(-1))}, at most ${number(Math.max(...rates))}`;
  const last = values.length - 1;
  const ticks = [last, Math.round(last / 2), 0].map((ago) => ({ at: last - ago, text: ago ? `${ago} s ago` : "now" }));
  return card("Pages a second", chart({ title, lines: [{ values, tone: "accent" }], ticks }));
}

function shares(title, counts) {
  const total = sum(Object.values(counts));
  const parts = LABELS.filter((label) => counts[label]).map((label) =>
    h("span", { class: label, "--share": counts[label] }),
  );
  return h(
    "div",
    { class: "shares" },
    h("h3", {}, title, h("span", {}, number(total))),
    h("div", { class: "split", "aria-hidden": "true" }, parts),
    total ? legend(LABELS.map((label) => [label, `${number(counts[label])} ${label}`])) : note("None judged yet."),
  );
}

function system({ counts, lag, rejected, disk: { free, ...used } }) {
  return card(
    "Processing",
    facts([
      ["Pages counted", number(counts.hosts?.pages ?? 0)],
      ["Posts counted", number(counts.users?.posts ?? 0)],
      ["Records waiting", number(sum(Object.values(lag)))],
      ["Records set aside", number(rejected)],
      ["Disk used", bytes(sum(Object.values(used)) / 1e6)],
      ["Disk free", `${number(free / 1e9)} GB`],
    ]),
  );
}
