// What this browser remembers. Its storage may be blocked or full, so nothing here throws.

import { now, ROOT } from "./api.js";

/** `area` is "localStorage" or "sessionStorage": where it is blocked, even naming the object throws. */
export function recall(area, name) {
  try {
    return JSON.parse(window[area].getItem(name));
  } catch {
    return null;
  }
}

/** Whether it was kept. */
export function remember(area, name, value) {
  try {
    window[area].setItem(name, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// An API key lasts as long as the tab. It can make any number of sandboxes, so it stays out of local storage.
const API_KEY = "sojourn.api_key";

export let apiKey = recall("sessionStorage", API_KEY) ?? "";

export const setApiKey = (text) => remember("sessionStorage", API_KEY, (apiKey = text.trim()));

const SANDBOXES = "sojourn.sandboxes";

/** The answers that made this browser's sandboxes, newest first. Each holds secrets that are given only once. */
export function owned() {
  const all = recall("localStorage", SANDBOXES);
  return Array.isArray(all) ? all.filter((made) => Date.parse(made?.deletes_at) > now()) : [];
}

export const disown = (id) => remember("localStorage", SANDBOXES, owned().filter((made) => made.id !== id));

export const pageOf = (made) => new URL(`view/${made.id}${new URL(made.viewer_url).hash}`, ROOT).href;

/** Keep a new sandbox's secrets, and go to its page. Failing storage, the tab's history keeps them over a reload. */
export function enter(made, { replace = false } = {}) {
  const isKept = remember("localStorage", SANDBOXES, [made, ...owned()]);
  history[replace ? "replaceState" : "pushState"](isKept ? null : { made }, "", pageOf(made));
  dispatchEvent(new PopStateEvent("popstate"));
  scrollTo(0, 0);
}

/** `[made, isKept]` for the sandbox on this page; `made` only if this browser made it. */
export function ownership(id) {
  const kept = owned().find((made) => made.id === id);
  return [kept ?? (history.state?.made?.id === id ? history.state.made : undefined), Boolean(kept)];
}
