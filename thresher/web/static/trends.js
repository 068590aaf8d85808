// What is rising, and for one query its timeline and tag cloud.

import { get, latestOnly } from "./api.js";
import { chart, legend } from "./charts.js";
import {
  address,
  card,
  choice,
  empty,
  fill,
  filters,
  foreign,
  h,
  heading,
  moment,
  note,
  number,
  table,
  warn,
} from "./dom.js";

const WINDOWS = { "": "1 hour", "10m": "10 minutes", "6h": "6 hours", "1d": "1 day", "7d": "7 days" };
const quoted = (term) => `"${term}"`;
const about = (value, error) => `${error ? "≈" : ""}${number(value)}`;
const sentence = (text) => text && text[0].toUpperCase() + text.slice(1);

export function show(root, values, signal) {
  const results = h("div", { class: "columns" });
  const nextSignal = latestOnly(signal);

  async function load(asked) {
    const { q, window, at, ...both } = asked;
    const wanted = nextSignal();
    const link = (term, attributes) =>
      h("a", { href: address("trends", { ...asked, q: quoted(term) }), ...attributes }, foreign(term));
    const rising = await get("trends", { ...both, window, at, top: 15 }, wanted);
    const query = q.trim() || (rising.trends.length ? quoted(rising.trends[0].term) : "");
    const line = query && (await get("timeline", { ...both, q: query, end: at, top: 40 }, wanted).catch(asNote));
    const cards = line ? [timelineCard(query, line, both.include_spam), cloudCard(line.related, link)] : null;
    fill(results, risingCard(rising, link), cards && h("div", { class: `stack ${q ? "asked" : ""}` }, cards));
    warn();
  }

  const form = filters(
    "trends",
    load,
    h(
      "label",
      { class: "wide" },
      "Query",
      h("input", { type: "search", name: "q", value: values.q, placeholder: "flood AND (river OR rain)" }),
    ),
    choice("kind", "In", { "": "Posts, else pages", user: "Posts", host: "Pages" }, values.kind),
    choice("window", "Rising over", WINDOWS, values.window),
    h("label", {}, "Up to (UTC)", h("input", { type: "datetime-local", name: "at", value: values.at })),
    h(
      "label",
      { class: "check" },
      h("input", { type: "checkbox", name: "include_spam", value: "true", checked: Boolean(values.include_spam) }),
      "With spam",
    ),
  );
  fill(root, heading("Trends"), form, results);
}

// A query that is half typed is no failure.
function asNote(error) {
  if (error.status !== 400) throw error;
  return { points: [], related: [], note: error.message };
}

function risingCard({ trends, kind, start, end, note: remark }, link) {
  if (!trends.length) return card(null, empty("Nothing is rising", sentence(remark) || "Try a longer window."));
  const columns = {
    Term: "term",
    Rise: "figure",
    [kind === "user" ? "Authors" : "Hosts"]: "figure",
    [kind === "user" ? "Posts" : "Pages"]: "figure roomy",
    Spam: "figure",
  };
  const rows = trends.map((trend) => [
    [link(trend.term), trend.example ? h("p", { class: "note", dir: "auto" }, trend.example) : null],
    `${trend.score.toFixed(1)} σ`,
    about(trend.authors, trend.authors_error),
    about(trend.count, trend.count_error),
    h("span", { class: trend.spam > 0.5 ? "badge spam" : null }, `${Math.round(100 * trend.spam)}%`),
  ]);
  return card(
    "Rising",
    note(`${moment(start)} to ${moment(end)} UTC. ${sentence(remark ?? "")}`),
    table(columns, rows),
  );
}

function timelineCard(query, { points, total, kind, note: remark }, withSpam) {
  const title = ["Timeline of ", foreign(query)];
  if (!points.length) return card(title, note(sentence(remark) || "Nothing matches."));
  const unit = kind === "user" ? "posts" : "pages";
  const lines = [
    { values: points.map((point) => point.count), tone: "accent" },
    { values: points.map((point) => point.spam), tone: "spam" },
  ];
  const peak = points.reduce((best, point) => (point.count > best.count ? point : best));
  const tips = points.map(
    (point) => `${moment(point.time)}: ${about(point.count, point.error)} ${unit}; ${number(point.spam)} spam`,
  );
  const summary = `${about(total?.count ?? 0, total?.count_error)} ${unit}, most at ${moment(peak.time)} UTC.`;
  return card(
    title,
    note(`${summary} ${sentence(remark ?? "")}`),
    chart({ title: summary, lines, tips, ticks: [points[0], points.at(-1)].map((point) => moment(point.time)) }),
    legend([
      ["accent", withSpam ? `all ${unit}` : `${unit} without spam`],
      ["spam", withSpam ? "of which spam" : "spam, left out"],
    ]),
  );
}

function cloudCard(related, link) {
  const sizes = related.map((trend) => Math.log1p(trend.authors));
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  const share = (trend) => (Math.log1p(trend.authors) - least) / (most - least || 1);
  const tags = related
    .toSorted((a, b) => a.term.localeCompare(b.term))
    .map((trend) =>
      h("li", {}, link(trend.term, { "--share": share(trend), title: `${number(trend.authors)} authors` })),
    );
  return related.length > 0 && card("Related terms", h("ul", { class: "cloud" }, tags));
}
