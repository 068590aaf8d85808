// One chart. Its lines stretch with the page and its labels are HTML, so they keep their size on a phone.

import { h, short, svg, table } from "./dom.js";

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const PERIODS = [1, 5, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE))
  .concat([1, 2, 3, 6, 12].map((hours) => hours * HOUR))
  .concat([1, 2, 3, 7, 14, 30, 60, 120, 365, 3650].map((days) => days * DAY));
const MOST_TICKS = 5;

// Places along the foot are counted in steps.
//   lines:  [{values, tone}]; a value may be null
//   ticks:  [{at, text}]
//   marks:  [{at, text, tone}], dots on the first line that show their value; by default its peak
//   flags:  [{at, tone}], upright lines
//   tips:   for each step, what hovering over it says
export function chart({ title, lines, ticks, marks = peak(lines[0]), flags = [], tips = [], top = ceiling(lines) }) {
  const { values } = lines[0];
  const x = (at) => (values.length > 1 ? (100 * at) / (values.length - 1) : 50);
  const y = (value) => 100 - (100 * value) / top;
  const onLine = (at) => ({ "--x": x(at), "--y": y(values[at]) });
  const drawn = lines.map((line) =>
    curve(
      line.tone,
      line.values.flatMap((v, at) => (v === null ? [] : [[x(at), y(v)]])),
    ),
  );
  return h(
    "figure",
    { class: "chart", role: "img", "aria-label": title },
    h(
      "div",
      { class: "scale" },
      [4, 3, 2, 1, 0].map((quarters) => h("span", {}, short((top * quarters) / 4))),
    ),
    h(
      "div",
      { class: "plot" },
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, drawn),
      flags.map(({ at, tone }) => h("span", { class: `flag ${tone}`, "--x": x(at) })),
      marks.map(({ at, tone }) => h("span", { class: `mark ${tone}`, ...onLine(at) })),
      marks.map(({ at, text }) => h("span", { class: "value", ...onLine(at) }, text)),
      tips.map((tip, at) => h("span", { class: "mark hidden", title: tip, ...onLine(at) })),
    ),
    h(
      "div",
      { class: "ticks" },
      ticks.map(({ at, text }) => h("span", { "--x": x(at) }, text)),
    ),
  );
}

function curve(tone, points) {
  if (!points.length) return null;
  const area = [[points[0][0], 100], ...points, [points.at(-1)[0], 100]];
  const shapes = [svg("polygon", { points: area.join(" ") }), svg("polyline", { points: points.join(" ") })];
  return svg("g", { class: tone }, shapes);
}

function peak({ values, tone }) {
  const most = Math.max(...values);
  return most > 0 ? [{ at: values.lastIndexOf(most), text: short(most), tone }] : [];
}

// A round number at or above every value, whose quarter is round too.
function ceiling(lines) {
  const most = Math.max(4, ...lines.flatMap((line) => line.values));
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  return [1, 1.5, 2, 3, 5, 10].map((times) => 4 * times * unit).find((round) => round >= most && round % 4 === 0);
}

// Ticks at round times in UTC, for steps that are evenly spaced.
export function timeTicks(times) {
  const first = Date.parse(times[0]) / 1000;
  const span = Date.parse(times.at(-1)) / 1000 - first;
  if (!span) return [{ at: 0, text: tickText(first, MINUTE) }];
  const period = PERIODS.find((each) => span / each < MOST_TICKS) ?? PERIODS.at(-1);
  const ticks = [];
  for (let time = Math.ceil(first / period) * period; time <= first + span; time += period) {
    ticks.push({ at: ((time - first) / span) * (times.length - 1), text: tickText(time, period) });
  }
  return ticks;
}

function tickText(time, period) {
  const date = new Date(1000 * time);
  if (time % DAY) return date.toISOString().slice(11, period < MINUTE ? 19 : 16);
  const parts = period < 60 * DAY ? { day: "numeric" } : { year: "2-digit" };
  return date.toLocaleDateString("en", { timeZone: "UTC", month: "short", ...parts });
}

export function legend(entries) {
  return h(
    "ul",
    { class: "legend" },
    entries.map(([tone, text]) => h("li", { class: tone }, text)),
  );
}

// A chart's numbers, for those who cannot hover. It takes what `table` does.
export function valuesTable(columns, rows) {
  return h("details", { class: "values" }, h("summary", {}, "Values"), h("div", { tabindex: 0 }, table(columns, rows)));
}
