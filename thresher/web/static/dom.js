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

// Like `fill`, but it leaves alone each child that has not changed and, with `gently`, each that a person is using.
export function renew(element, children, { gently = false } = {}) {
  const focused = document.activeElement;
  const hadFocus = element.contains(focused);
  replaceChanged(element, [children].flat(3).filter(given), gently);
  if (hadFocus && focused !== document.activeElement) successorOf(focused, element).focus({ preventScroll: true });
  return element;
}

// The same control in the new content, or else what surrounds it. `data-key` tells apart rows with like controls.
function successorOf(control, element) {
  const keyOf = (each) => each.closest("[data-key]")?.dataset.key;
  const isSame = (each) => each.isEqualNode(control) && keyOf(each) === keyOf(control);
  const same = [...element.querySelectorAll(control.localName)].find(isSame);
  return same ?? element.closest("[tabindex]") ?? document.querySelector("main");
}

function replaceChanged(element, fresh, gently) {
  if (fresh.length !== element.children.length) return fill(element, fresh);
  [...element.children].forEach((old, i) => {
    const opened = [...old.querySelectorAll("details")].map((details) => details.open);
    fresh[i].querySelectorAll("details").forEach((details, n) => (details.open = opened[n] ?? false));
    if (!old.isEqualNode(fresh[i]) && !(gently && isInUse(old))) old.replaceWith(fresh[i]);
  });
}

function isInUse(element) {
  const selection = getSelection();
  const holdsSelection = !selection.isCollapsed && element.contains(selection.anchorNode);
  return holdsSelection || element.querySelector("a:hover, a:focus-visible, details[open]:hover");
}

const given = (value) => value !== null && value !== undefined && value !== false;

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const count = (n, thing) => `${number(n)} ${thing}${n === 1 ? "" : "s"}`;
export const moment = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");
export const sentence = (text = "") => text && text[0].toUpperCase() + text.slice(1);

// Crawled or posted text. <bdi> keeps a right-to-left override from reordering what stands around it.
export const foreign = (text) => h("bdi", {}, text);

export const card = (title, ...content) => h("section", { class: "card" }, title && h("h2", {}, title), content);
export const heading = (title, ...beside) => h("div", { class: "heading" }, h("h1", {}, title), beside);
export const note = (...content) => h("p", { class: "note" }, content);
export const badge = (label) => h("span", { class: `badge ${label}` }, label);
export const bar = (share, tone) => h("span", { class: `bar ${tone}`, "--share": share, "aria-hidden": "true" });
export const stack = (...cards) => h("div", { class: "stack" }, cards);
export const quotes = (texts) => texts.map((text) => h("blockquote", { dir: "auto" }, text));
export const list = (name, items) =>
  h(
    "ul",
    { class: name },
    items.filter(given).map((item) => h("li", {}, item)),
  );

// A double click or tap, or an Enter that is held, acts once: by then the button may stand for something else.
export function button(content, action, tone) {
  const onclick = (event) => event.detail > 1 || action();
  const onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
  return h("button", { type: "button", class: tone, onclick, onkeydown }, content);
}

export function empty(title, advice, ...more) {
  return card(null, h("div", { class: "empty" }, h("h2", {}, title), note(advice), more));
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

// The one place where failures are told. Each owner has one line there, and takes it away by giving no content.
const warnings = new Map();
export function warn(owner, ...content) {
  if (content.length) warnings.set(owner, content);
  else warnings.delete(owner);
  const lines = [...warnings.values()].flat().map((line) => (line instanceof Node ? line : h("p", {}, line)));
  renew(document.getElementById("alert"), lines);
}
