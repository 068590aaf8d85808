// What is rising, and for one query its timeline and tag cloud.

import { get } from "./api.js";
import { chart, legend, timeTicks, valuesTable } from "./charts.js";
import {
  card,
  count,
  empty,
  fill,
  foreign,
  h,
  heading,
  list,
  moment,
  note,
  number,
  sentence,
  stack,
  table,
} from "./dom.js";
import { checkbox, choice, field, filters, isOn, searchField, timeField } from "./forms.js";
import { loader } from "./loading.js";
import { address, here } from "./place.js";

const RENEW_SECONDS = 10;
const UNITS = { day: 86400, hour: 3600, minute: 60 };
const LEFT_OUT = { user: "spam or automated", host: "spam" };

const quoted = (term) => `"${term}"`;
const about = (value, error) => `${error ? "≈" : ""}${number(value)}`;

export function show(root, viewSignal) {
  const results = h("div", { class: "columns trends" });
  const present = loader(results, viewSignal);
  const form = filters(
    () => present(load, { every: RENEW_SECONDS }),
    searchField("Query", "flood AND (river OR rain)"),
    choice("kind", "In", { "": "Posts, else pages", user: "Posts", host: "Pages" }),
    field("window", "Window", "length", { placeholder: "1h" }),
    timeField("from", "From (UTC)"),
    timeField("at", "Up to (UTC)"),
    checkbox("include_spam", "With spam and automated"),
  );
  fill(root, heading("Trends"), form, results);
}

async function load(signal) {
  const { q = "", kind, window, from, at, include_spam } = here().values;
  const both = { kind, include_spam: isOn(include_spam) };
  const rising = await get("trends", { ...both, ...(from ? { start: from } : { window }), at, top: 15 }, signal);
  const query = q.trim() || (rising.trends.length ? quoted(rising.trends[0].term) : "");
  if (!query) return risingCard(rising);
  // A window starts where that of the rising terms does, though sparse posts may follow its end.
  const start = from || (window && rising.start);
  const line = await get("timeline", { ...both, q: query, start, end: at, fit: true, top: 40 }, signal).catch(asNote);
  const cards = stack(timelineCard(query, line, both.include_spam), cloudCard(line.related));
  cards.classList.toggle("asked", Boolean(q));
  return [risingCard(rising), cards];
}

// A query that is half typed is no failure.
function asNote(error) {
  if (error.status !== 400) throw error;
  return { points: [], related: [], note: error.message };
}

function termLink(term, attributes) {
  return h("a", { href: address("trends", { ...here().values, q: quoted(term) }), ...attributes }, foreign(term));
}

function accountsLink(q, { start, end }, text, attributes) {
  return h("a", { href: address("accounts", { q, from: start, at: end }), ...attributes }, text);
}

function risingCard(rising) {
  const { trends, kind, start, end, note: remark } = rising;
  if (!trends.length) return empty("Nothing is rising", sentence(remark) || "Try a longer window.");
  const columns = {
    Term: "term",
    Rise: "figure",
    [kind === "user" ? "Accounts" : "Hosts"]: "figure",
    [kind === "user" ? "Posts" : "Pages"]: "figure roomy",
    [sentence(LEFT_OUT[kind])]: "figure",
  };
  const authors = (trend) => {
    const text = about(trend.authors, trend.authors_error);
    const name = { "aria-label": `${text} accounts behind ${trend.term}` };
    return kind === "user" ? accountsLink(quoted(trend.term), rising, text, name) : text;
  };
  const rows = trends.map((trend) => [
    [termLink(trend.term), trend.example ? h("p", { class: "note", dir: "auto" }, trend.example) : null],
    `${trend.score.toFixed(1)} σ`,
    authors(trend),
    about(trend.count, trend.count_error),
    h("span", { class: trend.spam > 0.5 ? "badge spam" : null }, `${Math.round(100 * trend.spam)}%`),
  ]);
  const span = `${moment(start)} to ${moment(end)} UTC. `;
  return card("Rising", note(span, ageOfData(end), sentence(remark)), table(columns, rows));
}

// Without a time in the address, the window ends where the data does, which need not be now.
function ageOfData(end) {
  const age = (Date.now() - Date.parse(end)) / 1000;
  if (here().values.at || age < UNITS.hour) return null;
  const unit = age < UNITS.day ? "hour" : "day";
  return h("strong", {}, `The latest data is ${count(Math.floor(age / UNITS[unit]), unit)} old. `);
}

function timelineCard(query, line, withSpam) {
  const { points, total, kind, step, note: remark } = line;
  const title = ["Timeline of ", foreign(query)];
  const matched = points.filter((point) => point.count || point.spam);
  if (!matched.length) return card(title, note(sentence(remark) || "Nothing matches."));
  const unit = kind === "user" ? "posts" : "pages";
  const leftOut = LEFT_OUT[kind];
  const lines = [
    { values: points.map((point) => point.count), tone: "accent" },
    { values: points.map((point) => point.spam), tone: "spam" },
  ];
  const cells = (point) => [moment(point.time), about(point.count, point.error), number(point.spam)];
  const tips = points.map(cells).map(([time, all, spam]) => `${time}: ${all} ${unit}; ${spam} ${leftOut}`);
  const peak = points.reduce((best, point) => (point.count >= best.count ? point : best));
  const most = peak.count ? `, most in the ${lengthOf(step)} from ${moment(peak.time)} UTC` : "";
  const summary = `${about(total.count, total.count_error)} ${unit}${most}.`;
  return card(
    title,
    note(`${summary} ${sentence(remark)} `, kind === "user" && accountsLink(query, line, "Show the accounts")),
    chart({ title: summary, lines, tips, ticks: timeTicks(points.map((point) => point.time)) }),
    legend([
      ["accent", `${withSpam ? `all ${unit}` : `${unit} that are not ${leftOut}`}, per ${lengthOf(step)}`],
      ["spam", withSpam ? `of which ${leftOut}` : `${leftOut}, left out`],
    ]),
    valuesTable({ "From (UTC)": "", [sentence(unit)]: "figure", [sentence(leftOut)]: "figure" }, matched.map(cells)),
  );
}

function lengthOf(step) {
  const [unit, seconds] = Object.entries(UNITS).find(([, seconds]) => step % seconds === 0);
  return step === seconds ? unit : count(step / seconds, unit);
}

function cloudCard(related) {
  const sizes = related.map((trend) => Math.log1p(trend.authors));
  const least = Math.min(...sizes);
  const share = (trend) => (Math.log1p(trend.authors) - least) / (Math.max(...sizes) - least || 1);
  const tags = related
    .toSorted((a, b) => a.term.localeCompare(b.term))
    .map((trend) => termLink(trend.term, { "--share": share(trend), title: `${number(trend.authors)} authors` }));
  return related.length > 0 && card("Related terms", list("cloud", tags));
}
