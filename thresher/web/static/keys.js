// Buttons that one key presses.

import { button, h } from "./dom.js";

export function keyButton(key, text, tone, action, signal) {
  const onkey = (event) => {
    const isTyped = event.target.matches("select, input:not([type=checkbox])");
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || isTyped) return;
    if (event.key.toUpperCase() === key) action();
  };
  addEventListener("keydown", onkey, { signal });
  const element = button([h("kbd", { "aria-hidden": "true" }, key), text], action, tone);
  element.ariaKeyShortcuts = key;
  return element;
}
