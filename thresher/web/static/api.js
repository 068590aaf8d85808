// Calls to the JSON API. The token is kept for this tab alone and never in a cookie, which other ports would be sent.

import { query } from "./place.js";

export class Unauthorised extends Error {}

export class Failure extends Error {
  // The status is 0 where no answer came.
  constructor(message, status = 0) {
    super(message);
    this.status = status;
    this.mayPass = status === 0 || status >= 500;
  }
}

export const keepToken = (token) => sessionStorage.setItem("token", token);
export const hasToken = () => Boolean(sessionStorage.getItem("token"));

export const get = (path, values, signal) => call(`api/${path}${query(values)}`, { signal }).then(JSON.parse);

export function post(path, body, signal) {
  return call(`api/${path}`, { method: "POST", body: JSON.stringify(body), signal }).then(JSON.parse);
}

// Undefined where there is no such thing.
export const find = (path, values, signal) =>
  get(path, values, signal).catch((error) => {
    if (error.status !== 404) throw error;
  });

// A command that fills the data that is served.
export const command = async (words, signal) => `thresher ${words} ${(await get("data", {}, signal)).options}`;

export async function call(url, options) {
  const headers = { "content-type": "application/json" };
  if (hasToken()) headers.authorization = `Bearer ${sessionStorage.getItem("token")}`;
  const response = await fetch(url, { ...options, headers }).catch(unanswered);
  if (response.status === 401) throw new Unauthorised();
  const text = await response.text().catch(unanswered);
  if (response.ok) return text;
  const isOurs = response.headers.get("content-type")?.includes("json"); // and not a proxy's
  throw new Failure(isOurs ? JSON.parse(text).detail : `The server answered ${response.status}.`, response.status);
}

function unanswered(error) {
  if (error.name === "AbortError") throw error;
  throw new Failure(error.name === "TimeoutError" ? "The server is not answering." : "The server cannot be reached.");
}
