// Elements and the small parts that every view uses. Text only ever enters the page as a text node.

export function h(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// `on…` adds a listener and `--…` sets a CSS variable. An attribute or child that is null or false is left out.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes).filter(([, value]) => given(value))) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(given));
  return element;
}

const given = (value) => value !== null && value !== undefined && value !== false;

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const count = (n, thing) => `${number(n)} ${thing}${n === 1 ? "" : "s"}`;
export const moment = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");

export function query(values) {
  const text = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return text && `?${text}`;
}

export const address = (view, values = {}) => `#/${view}${query(values)}`;

// Crawled or posted text. <bdi> keeps a right-to-left override from reordering what stands around it.
export const foreign = (text) => h("bdi", {}, text);

export const card = (title, ...content) => h("section", { class: "card" }, title && h("h2", {}, title), content);
export const heading = (title, ...beside) => h("div", { class: "heading" }, h("h1", {}, title), beside);
export const note = (...content) => h("p", { class: "note" }, content);
export const badge = (label) => h("span", { class: `badge ${label}` }, label);
export const bar = (share, tone) => h("span", { class: `bar ${tone}`, "--share": share, "aria-hidden": "true" });

export function empty(title, advice, command) {
  return h("div", { class: "empty" }, h("h2", {}, title), note(advice), command && h("code", {}, command));
}

// `columns` maps each title to its class, and `rows` holds the cells in that order.
export function table(columns, rows) {
  const classes = Object.values(columns);
  const titles = Object.keys(columns).map((title, i) => h("th", { scope: "col", class: classes[i] }, title));
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, i) => h("td", { class: classes[i] }, cell)),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, body));
}

export function facts(pairs) {
  return h(
    "dl",
    { class: "facts" },
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

export function choice(name, title, options, chosen) {
  const items = Object.entries(options).map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("label", {}, title, h("select", { name }, items));
}

// A form that is kept in the address. `onchange` is given its values at once, and again at each change.
export function filters(view, onchange, ...fields) {
  const form = h("form", { class: "filters", role: "search" }, fields);
  const values = () => Object.fromEntries(new FormData(form));
  let timer;
  const apply = () => {
    if (!form.isConnected) return;
    history.replaceState(null, "", address(view, values()));
    onchange(values());
  };
  const applyAfter = (delay) => {
    clearTimeout(timer);
    timer = setTimeout(apply, delay);
  };
  form.addEventListener("input", ({ target }) => applyAfter(target.type === "search" ? 200 : 0));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    applyAfter(0);
  });
  onchange(values());
  return form;
}

// The one place where failures are told. No message clears it.
export function warn(message = "") {
  const alert = document.getElementById("alert");
  if (alert.textContent !== message) alert.textContent = message;
}
