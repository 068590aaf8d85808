// Labels on their way to the server. Each stays in the browser's storage until it is saved or a person gives it up,
// so neither a reload nor an outage loses one. The server knows one that is sent twice by its `change`.

import { Failure, post } from "./api.js";
import { button, foreign, h, warn } from "./dom.js";
import { persist } from "./loading.js";

const NEVER = new AbortController().signal;
const NOT_FOUND = 404;
const CONFLICT = 409;
const SERVER_FAULT = 500;

let isSending = false;
let trouble = ""; // why the labels are not getting through

// Each entry is {name, request}, and has a `refusal` once the server has refused it.
const read = () => JSON.parse(localStorage.getItem("outbox") ?? "[]");

function write(entries) {
  localStorage.setItem("outbox", JSON.stringify(entries));
  report();
}

// `crypto.randomUUID` is missing from a page that came over plain HTTP.
export const randomId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export const unsent = () => read().filter((entry) => !entry.refusal);

// Gives the id of the change. A `labelled` event on the window tells the outcome.
export function send(name, request) {
  const change = randomId();
  write([...read(), { name, request: { ...request, change, by: localStorage.getItem("moderator") } }]);
  flush();
  return change;
}

export async function flush() {
  report();
  if (isSending) return;
  isSending = true;
  try {
    while (unsent().length) await deliver(unsent()[0]);
  } finally {
    isSending = false;
  }
}

async function deliver(entry) {
  const { change, undoes } = entry.request;
  const ontrouble = (message) => {
    trouble = message;
    report();
  };
  const answer = await persist((signal) => postLabel(entry.request, signal), NEVER, ontrouble).catch((error) => {
    if (!(error instanceof Failure)) throw error;
    entry.refusal = { message: error.message, status: error.status };
  });
  trouble = "";
  replace(change, entry.refusal ? [entry] : []);
  if (undoes) replace(undoes, []); // a refused label that has been taken back
  dispatchEvent(new CustomEvent("labelled", { detail: { ...entry, answer } }));
}

// A label that makes the server fail is set aside like a refused one, or it would hold up all that follow.
function postLabel(request, signal) {
  return post("labels", request, signal).catch((error) => {
    if (error.status === SERVER_FAULT) error.mayPass = false;
    throw error;
  });
}

function replace(change, entries) {
  write(read().flatMap((each) => (each.request.change === change ? entries : each)));
}

function report() {
  const names = [...new Set(unsent().map((entry) => entry.name))];
  const promise = `${trouble} It is kept in this browser, and sent again.`;
  const waiting = h("p", {}, "The label of ", foreign(names.join(", ")), ` was not saved yet. ${promise}`);
  const refused = read().filter((entry) => entry.refusal);
  warn("outbox", ...(trouble && names.length ? [waiting] : []), ...refused.map(refusalLine));
}

function refusalLine({ name, request, refusal }) {
  const sendAgain = (changed) => {
    replace(request.change, [{ name, request: { ...request, ...changed } }]);
    flush();
  };
  const isUndo = request.label === "undo";
  return h(
    "p",
    { "data-key": request.change },
    [`Your ${isUndo ? "undo" : "label"} of `, foreign(name), " was not saved: ", foreign(refusal.message)],
    refusal.status === CONFLICT && !isUndo && button(`Overrule with ${request.label}`, () => sendAgain({ seen: null })),
    ![NOT_FOUND, CONFLICT].includes(refusal.status) && button("Try again", sendAgain),
    button("Leave it", () => replace(request.change, [])),
  );
}

addEventListener("storage", report); // another tab has changed it

// The name that labels are given under. It is made up until the person types one.
export function askForName(input) {
  const keep = (name) => localStorage.setItem("moderator", name?.trim() || `guest-${randomId().slice(-4)}`);
  keep(localStorage.getItem("moderator"));
  input.value = localStorage.getItem("moderator");
  input.addEventListener("input", () => keep(input.value));
}
