// The address after # names a view and its values. A view is show(root, values, signal); leaving it aborts the signal.

import { Unauthorised, hasToken, keepToken } from "./api.js";
import { card, fill, h, heading, note, warn } from "./dom.js";
import { show as explain } from "./explain.js";
import { show as live } from "./live.js";
import { show as review } from "./review.js";
import { show as trends } from "./trends.js";
import { show as verdicts } from "./verdicts.js";

const views = new Map(Object.entries({ live, verdicts, explain, review, trends }));
const main = document.querySelector("main");
let shown = new AbortController();

function route() {
  const [path, search] = location.hash.slice(2).split("?");
  const name = views.has(path) ? path : "live";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name === "explain" ? "verdicts" : name}` ? "page" : null;
  }
  document.title = `${name[0].toUpperCase()}${name.slice(1)} · thresher`;
  shown.abort();
  shown = new AbortController();
  warn();
  views.get(name)(fill(main), Object.fromEntries(new URLSearchParams(search)), shown.signal);
}

function askForToken() {
  shown.abort();
  const input = h("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value);
    route();
  };
  const form = h(
    "form",
    { class: "filters", onsubmit },
    h("label", { class: "wide" }, "Token", input),
    h("button", {}, "Open"),
  );
  const advice = hasToken() ? "That token was refused." : "Give the token that this server was started with.";
  fill(main, heading("This server needs a token"), card(null, note(advice), form));
  input.focus();
}

addEventListener("unhandledrejection", (event) => {
  const error = event.reason;
  if (error instanceof Unauthorised) askForToken();
  else if (error.name !== "AbortError") warn(error.message);
  if (error instanceof Unauthorised || error.name === "AbortError") event.preventDefault();
});

addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});

route();
