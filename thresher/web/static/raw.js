// The API's description and the metrics. They are fetched, since a plain link could not bear the token.

import { call } from "./api.js";
import { card, fill, h, heading, note, stack } from "./dom.js";
import { loader } from "./loading.js";

const indented = (json) => JSON.stringify(JSON.parse(json), null, 2);

export const showApi = (root, signal) => show(root, signal, "API", "api/openapi.json", indented);
export const showMetrics = (root, signal) => show(root, signal, "Metrics", "metrics", String);

function show(root, viewSignal, title, path, format) {
  const content = stack();
  fill(root, heading(title, note(new URL(path, location).href)), content);
  loader(content, viewSignal)(async (signal) => card(null, h("pre", {}, format(await call(path, { signal })))));
}
