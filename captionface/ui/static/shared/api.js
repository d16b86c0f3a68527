// The routes of docs/http-api.md. The paths are relative, so each starts with the secret in the page's address.

import { sentence } from "./dom.js";

const API = "api/v1";

const given = (fields) => Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);

async function request(route, query, options) {
  const response = await fetch(`${API}/${route}?${new URLSearchParams(given(query))}`, options).catch(() => {
    throw new Error("The server does not answer. Run captionface ui again, and open the address that it prints.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const { error = "Something went wrong. The terminal says what." } = await response.json().catch(() => ({}));
  const namesInput = error.includes(": "); // whose spelling stays
  throw Object.assign(new Error(namesInput ? error : sentence(error)), { status: response.status });
}

export const get = (route, query = {}) => request(route, query, { priority: "high" });

export const post = (route, body = {}) =>
  request(route, {}, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export function postForm(route, fields, query = {}) {
  const body = new FormData();
  for (const [name, value] of given(fields)) body.append(name, value);
  return request(route, query, { method: "POST", body });
}

export const thumbnailOf = (face) => `${API}/faces/${face}/thumbnail`;
