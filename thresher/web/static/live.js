// The crawl and the processors as they run.

import { Unauthorised, get } from "./api.js";
import { chart, legend } from "./charts.js";
import { card, empty, facts, fill, h, heading, note, number, short, warn } from "./dom.js";
import { verdictTable } from "./verdicts.js";

const SECONDS = 120;
const LABELS = ["spam", "unsure", "normal"];
const bytes = new Intl.NumberFormat("en", { style: "unit", unit: "megabyte", maximumFractionDigits: 1 }).format;
const sum = (values) => values.reduce((total, value) => total + value, 0);

export async function show(root, _, signal) {
  const [top, figures, latest] = [h("div"), h("div", { class: "stack" }), h("div")];
  const rates = [];
  let failed = false;
  fill(root, top, figures, latest);
  while (!signal.aborted) {
    try {
      const [status, recent] = await Promise.all([get("status", {}, signal), get("recent", { limit: 8 }, signal)]);
      rates.push(status.counts.crawl?.rate ?? 0);
      rates.splice(0, rates.length - SECONDS);
      renew(top, heading("Live", state(status)));
      renew(figures, ...overview(status, rates));
      renew(latest, recent.length > 0 && card("Latest verdicts", verdictTable(recent)));
      if (failed) warn();
      failed = false;
    } catch (error) {
      if (signal.aborted || error instanceof Unauthorised) throw error;
      warn(`${error.message} Trying again.`);
      failed = true;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

// Leave alone what has not changed, and a link that is under the pointer or has the focus.
function renew(element, ...content) {
  const fresh = fill(element.cloneNode(), ...content);
  if (!fresh.isEqualNode(element) && !element.querySelector("a:hover, a:focus")) fill(element, ...fresh.childNodes);
}

function state({ counts, lag }) {
  if (counts.crawl?.running) return h("span", { class: "state normal" }, "Crawling");
  if (sum(Object.values(lag))) return h("span", { class: "state accent" }, "Records waiting");
  return h("span", { class: "state unsure" }, "No crawl is running");
}

function overview(status, rates) {
  const { crawl, hosts, users } = status.counts;
  if (!crawl && !hosts && !users) {
    return [
      card(
        null,
        empty(
          "Nothing here yet",
          "Start a crawl or an ingest on this data directory, and it will show here as it runs.",
          "thresher crawl https://example.org",
        ),
      ),
    ];
  }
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
  return card(
    "Pages a second",
    chart({ title, lines: [{ values, tone: "accent" }], ticks: [`${values.length} s ago`, "now"] }),
  );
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
