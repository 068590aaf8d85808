// Buttons that one key presses.

import { h } from "./dom.js";

// The second click of a double click or tap is dropped: by then the button may stand for something else.
export function keyButton(key, text, tone, action, signal) {
  const onclick = (event) => event.detail > 1 || action();
  const onkey = (event) => {
    const isTyped = event.target.matches("select, input:not([type=checkbox])");
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || isTyped) return;
    if (event.key.toUpperCase() === key) action();
  };
  addEventListener("keydown", onkey, { signal });
  const attributes = { type: "button", class: tone, onclick, "aria-keyshortcuts": key };
  return h("button", attributes, h("kbd", { "aria-hidden": "true" }, key), text);
}
