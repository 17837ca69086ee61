// Talking to the stack.

export const ROOT = new URL("../", import.meta.url);

const RETRY_PAUSES = [300, 1500];
const READ_TIMEOUT = 35_000; // The gateway gives up after 30 seconds.

let skew = 0;

/** The server's time: deadlines are its, and this computer's clock may be off. */
export const now = () => Date.now() + skew;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Not randomUUID, which a page served over plain HTTP does not have.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// JavaScript would round 9007199254740993, so such a number keeps its text.
const exactly = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON ? JSON.rawJSON(context.source) : value;

/** Keys of the writes whose outcome never came back. The same write again is then a retry, not a second one. */
const unsettled = new Map();

/**
 * The response. Throws a problem document: the server's, or one of the same shape.
 * Every write carries an idempotency key, `key` or a fresh one, and is repeated under it while its outcome is unknown.
 */
export async function send(path, { token, body, method = body ? "POST" : "GET", key } = {}) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  if (method === "GET") return attempt(path, { headers, signal: AbortSignal.timeout(READ_TIMEOUT) });

  const isForm = body instanceof FormData;
  const content = isForm ? [...body.values()].map((part) => (part.name ? [part.name, part.size] : part)) : body;
  const write = JSON.stringify([method, path, token, content]);
  headers["idempotency-key"] = key ?? unsettled.get(write) ?? newKey();
  unsettled.delete(write);
  for (const wait of [...RETRY_PAUSES, null]) {
    try {
      return await attempt(path, { method, headers, body: isForm ? body : JSON.stringify(body) });
    } catch (problem) {
      if (problem.status < 500) throw problem;
      if (wait === null) {
        unsettled.set(write, headers["idempotency-key"]);
        throw problem.code === "unreachable" ? { ...problem, remedy: "This may have been done. Try again: it is never done twice." } : problem;
      }
    }
    await pause(wait);
  }
}

async function attempt(path, request) {
  let response;
  try {
    response = await fetch(new URL(path, ROOT), request);
    await response.clone().arrayBuffer(); // A connection can also break in the middle of the body.
  } catch {
    throw { code: "unreachable", detail: "The service cannot be reached.", remedy: "Check the connection." };
  }
  const offset = Date.parse(response.headers.get("date")) - Date.now();
  skew = Math.abs(offset) > 5000 ? offset : 0;
  if (response.ok) return response;
  const { status } = response;
  const problem = await response.json().catch(() => ({}));
  if (problem.code) throw problem;
  if (status === 413) throw { status, code: "too_large", detail: "The request is larger than 6 MB.", remedy: "Send less." };
  throw { status, code: "failed", detail: `The service answered ${status}.`, remedy: "Try again." };
}

export const ask = async (path, options) => JSON.parse((await (await send(path, options)).text()) || "null", exactly);
