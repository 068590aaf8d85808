// One chart. Its lines stretch with the page and its labels are HTML, so they keep their size on a phone.

import { h, short, svg } from "./dom.js";

// Each of `lines` is {values, tone}. `ticks` are spread evenly along the foot. `tips` make each step a dot with a title.
export function chart({ title, lines, ticks, tips, dots, top = ceiling(lines) }) {
  const steps = lines[0].values.length;
  const x = (i) => (steps > 1 ? (100 * i) / (steps - 1) : 50);
  const y = (value) => 100 - (100 * value) / top;
  const drawn = lines.map(({ values, tone }) => {
    const points = values.flatMap((value, i) => (value === null ? [] : [[x(i), y(value)]]));
    const area = [[points[0][0], 100], ...points, [points.at(-1)[0], 100]];
    return svg(
      "g",
      { class: tone },
      svg("polygon", { points: area.join(" ") }),
      svg("polyline", { points: points.join(" ") }),
    );
  });
  const marks = (tips ?? []).map((tip, i) =>
    h("span", { class: `mark ${dots?.[i] ?? "hidden"}`, title: tip, "--x": x(i), "--y": y(lines[0].values[i]) }),
  );
  return h(
    "figure",
    { class: "chart", role: "img", "aria-label": title },
    h(
      "div",
      { class: "scale" },
      [top, top / 2, 0].map((value) => h("span", {}, short(value))),
    ),
    h("div", { class: "plot" }, svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, drawn), marks),
    h(
      "div",
      { class: "ticks" },
      ticks.map((tick) => h("span", {}, tick)),
    ),
  );
}

// A round number at or above every value, whose half is whole too.
function ceiling(lines) {
  const most = Math.max(2, ...lines.flatMap((line) => line.values));
  const unit = 10 ** Math.floor(Math.log10(most));
  return [1, 2, 4, 6, 8, 10].map((times) => times * unit).find((round) => round >= most);
}

export const legend = (entries) =>
  h(
    "ul",
    { class: "legend" },
    entries.map(([tone, text]) => h("li", { class: tone }, text)),
  );
