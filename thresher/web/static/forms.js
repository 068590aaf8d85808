// Filters and the length of a list. Both live in the address, so Back, a reload and a bookmark keep them.

import { button, h } from "./dom.js";
import { here, setValues } from "./place.js";

const PAGE = 50;
const MOST_IN_A_CALL = 1000;

// `onchange` is given the address's values at once, and again at each change.
export function filters(onchange, ...fields) {
  const form = h("form", { class: "filters", role: "search" }, fields);
  let timer;
  const apply = () => {
    if (!form.isConnected) return;
    setValues(Object.fromEntries(new FormData(form)));
    onchange(here().values);
  };
  const applyAfter = (delay) => {
    clearTimeout(timer);
    timer = setTimeout(apply, delay);
  };
  form.addEventListener("input", ({ target }) => applyAfter({ search: 200, text: 500 }[target.type] ?? 0));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    applyAfter(0);
  });
  onchange(here().values);
  return form;
}

export function field(name, title, tone, attributes) {
  return h("label", { class: tone }, title, h("input", { name, value: here().values[name], ...attributes }));
}

export const searchField = (title, placeholder) => field("q", title, "wide", { type: "search", placeholder });

// Plain text, so that it takes all that the command line does.
export const timeField = (name, title) => field(name, title, "time", { placeholder: "YYYY-MM-DD" });

// A value in the address that is no option is shown too, and the server says what is wrong with it.
export function choice(name, title, options) {
  const chosen = here().values[name] ?? "";
  const all = Object.entries(Object.hasOwn(options, chosen) ? options : { ...options, [chosen]: chosen });
  const items = all.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("label", {}, title, h("select", { name }, items));
}

export const isOn = (value = "") => /^(true|1|yes|on)$/i.test(value);

export function checkbox(name, title) {
  const box = h("input", { type: "checkbox", name, value: "true", checked: isOn(here().values[name]) });
  return h("label", { class: "check" }, box, title);
}

// As many rows as the address asks for. `getPage(limit, offset)` gives the next ones.
export async function rowsAsked(getPage) {
  const rows = [];
  for (let left = rowCount(); left > 0; left -= MOST_IN_A_CALL) {
    const page = await getPage(Math.min(left, MOST_IN_A_CALL), rows.length);
    rows.push(...page);
    if (page.length < MOST_IN_A_CALL) break;
  }
  return rows;
}

const rowCount = () => Math.max(PAGE, Number.parseInt(here().values.rows) || 0);

// `reload` is given the options for a loader. The focus goes to the first new row.
export function showMore(reload) {
  const onclick = () => {
    const shown = rowCount();
    setValues({ ...here().values, rows: shown + PAGE });
    const onshown = () => document.querySelector(`tbody tr:nth-child(${shown + 1}) a`)?.focus({ preventScroll: true });
    reload({ extends: true, onshown });
  };
  return button("Show more", onclick, "more");
}
