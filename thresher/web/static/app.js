// The address after # names a view and its values. A view is show(root, signal); leaving it aborts the signal.

import { show as accounts } from "./accounts.js";
import { Unauthorised, hasToken, keepToken } from "./api.js";
import { show as campaign } from "./campaign.js";
import { show as campaigns } from "./campaigns.js";
import { card, fill, h, heading, note, sentence, warn } from "./dom.js";
import { show as explain } from "./explain.js";
import { show as live } from "./live.js";
import { askForName, flush } from "./outbox.js";
import { here, keepPlace } from "./place.js";
import { showApi as api, showMetrics as metrics } from "./raw.js";
import { show as review } from "./review.js";
import { show as trends } from "./trends.js";
import { show as verdicts } from "./verdicts.js";

const VIEWS = { live, verdicts, explain, review, campaigns, campaign, trends, accounts, api, metrics };
const TABS = { explain: "verdicts", campaign: "campaigns", accounts: "trends" }; // of the views that have none
const main = document.querySelector("main");
let shown = new AbortController();

function route() {
  const name = Object.hasOwn(VIEWS, here().view) ? here().view : "live";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${TABS[name] ?? name}` ? "page" : null;
  }
  document.title = `${sentence(name)} · thresher`;
  shown.abort();
  shown = new AbortController();
  warn("fault");
  keepPlace(main, shown.signal);
  VIEWS[name](fill(main), shown.signal);
  flush();
}

function askForToken() {
  if (shown.signal.aborted) return; // it is being asked for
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
  else if (error.name !== "AbortError") warn("fault", error.message);
  if (error instanceof Unauthorised || error.name === "AbortError") event.preventDefault();
});

addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
});

askForName(document.getElementById("moderator"));
route();
