// The one handling of requests that are pending, stale or failed. Every view gets its content through here.

import { Failure } from "./api.js";
import { empty, fill, renew, sentence, warn } from "./dom.js";

const SLOW_SECONDS = 3;
const FIRST_TIMEOUT_SECONDS = 10;
const RETRY_SECONDS = 1;

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// Try `request(signal)` until it is answered or refused. `ontrouble` is told why it is taking long.
export async function persist(request, signal, ontrouble) {
  let timeout = FIRST_TIMEOUT_SECONDS;
  for (;;) {
    const limit = AbortSignal.timeout(1000 * timeout);
    const slow = setTimeout(() => signal.aborted || ontrouble("The server is not answering."), 1000 * SLOW_SECONDS);
    try {
      const answer = await request(AbortSignal.any([signal, limit]));
      signal.throwIfAborted();
      return answer;
    } catch (error) {
      signal.throwIfAborted();
      if (!error.mayPass && !limit.aborted) throw error;
      ontrouble(error.mayPass ? error.message : "The server is not answering.");
    } finally {
      clearTimeout(slow);
    }
    if (limit.aborted) timeout *= 2; // the answer may just take that long
    await sleep(RETRY_SECONDS);
  }
}

// Gives `show(load, options)`, which fills the element with what `load(signal)` gives, and ends the call before it.
//   every:    seconds between renewals
//   extends:  what is there now is a part of what comes, so it may stay while the server is away
//   onshown:  called when the content first appears
export function loader(element, viewSignal) {
  let controller;
  return async (load, options = {}) => {
    controller?.abort();
    controller = new AbortController();
    const signal = AbortSignal.any([viewSignal, controller.signal]);
    signal.addEventListener("abort", () => warn(signal));
    let shownAt = null;

    function ontrouble(message) {
      const age = shownAt ? ` What is shown is from ${shownAt.toISOString().slice(11, 19)} UTC.` : "";
      warn(signal, `${message} Trying again.${age}`);
      const mayStay = Boolean(shownAt || options.extends);
      if (!mayStay) fill(element, empty("Waiting for the server", "This will appear when it answers."));
      mark(element, { stale: mayStay });
    }

    mark(element, { busy: true });
    while (!signal.aborted) {
      const content = await persist(load, signal, ontrouble).catch(refusal);
      warn(signal);
      mark(element, {});
      renew(element, content, { gently: Boolean(shownAt) });
      if (!shownAt) {
        element.dispatchEvent(new Event("shown", { bubbles: true }));
        options.onshown?.();
      }
      shownAt = new Date();
      if (!options.every) return;
      await sleep(options.every);
    }
  };
}

function mark(element, { busy = false, stale = false }) {
  element.ariaBusy = busy;
  element.classList.toggle("stale", stale);
}

function refusal(error) {
  if (!(error instanceof Failure)) throw error;
  return empty("This cannot be shown", sentence(error.message));
}
