// Calls to the JSON API. The token is kept for this tab alone and never in a cookie, which other ports would be sent.

import { query } from "./dom.js";

export class Unauthorised extends Error {}

export const keepToken = (token) => sessionStorage.setItem("token", token);
export const hasToken = () => Boolean(sessionStorage.getItem("token"));

export const get = (path, values = {}, signal = null) => call(path + query(values), { signal });

// Undefined for a key that has no verdict.
export const explanation = ({ kind, id }, signal) =>
  get("explain", { kind, id }, signal).catch((error) => {
    if (error.status !== 404) throw error;
  });

export function setLabel({ kind, id }, label, more = {}) {
  return call("labels", { method: "POST", body: JSON.stringify({ kind, id, label, ...more }) });
}

async function call(path, options) {
  const headers = { "content-type": "application/json" };
  if (hasToken()) headers.authorization = `Bearer ${sessionStorage.getItem("token")}`;
  const response = await fetch(`api/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.status === 401) throw new Unauthorised();
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.detail), { status: response.status });
  return body;
}

// Gives a new signal at each call and aborts the one before, so that a late answer never replaces a newer one.
export function latestOnly(outer) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return AbortSignal.any([outer, controller.signal]);
  };
}
