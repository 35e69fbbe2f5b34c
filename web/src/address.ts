// The page's address is its state: which page it is, and each filter.

import { Store, useStore } from "./store";

/** Where the server is, with any prefix that a proxy adds. This script is at assets/app.js under it. */
export const ROOT = new URL("..", import.meta.url).pathname;

export type Parameters = Record<string, string | number | undefined>;

const read = () => ({
  path: location.pathname.slice(ROOT.length).replace(/\/+$/, ""),
  query: new URLSearchParams(location.search),
});
const address = new Store(read());
addEventListener("popstate", () => address.set(read()));

export const useAddress = () => useStore(address);

/** Leaves out what is empty. */
export function withQuery(path: string, parameters: Parameters): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined && value !== "") query.set(name, String(value));
  }
  const text = query.toString();
  return text ? `${path}?${text}` : path;
}

/** `to` is under the root, without a leading slash. */
export function go(to: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", ROOT + to);
  address.set(read());
}

/** Changes some of the query. Going back then leaves the page, and does not undo each key that was typed. */
export function setQuery(changes: Parameters): void {
  const { path, query } = address.value;
  go(withQuery(path, { ...Object.fromEntries(query), ...changes }), { replace: true });
}

export function offsetIn(query: URLSearchParams, name = "offset"): number {
  const offset = Number(query.get(name));
  return Number.isSafeInteger(offset) && offset > 0 ? offset : 0;
}
