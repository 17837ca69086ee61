// Where a sandbox stands: how long it has, and how much of each cap is used.

import { ROOT } from "./api.js";
import { Countdown, html, when } from "./ui.js";

const bytes = (count) => (count < 2 ** 20 ? `${Math.ceil(count / 1024)} KiB` : `${+(count / 2 ** 20).toFixed(1)} MiB`);
const number = (count) => count.toLocaleString();
const CAPS = [["calls", "Calls", number], ["resets", "Resets", number], ["records", "Records", number], ["data_bytes", "Data", bytes], ["trace_bytes", "Trace", bytes]];
const NEARLY = 0.9;

const share = (status, cap) => (status.limits[`max_${cap}`] ? status.usage[cap] / status.limits[`max_${cap}`] : 1);

export const isFull = (status, cap) => share(status, cap) >= 1;
export const takesCalls = (status) => status.state !== "finished" && !isFull(status, "calls");

const WayOn = ({ status }) => html`To go on, ${status.is_owner && "clone it and give your agent the new address, or "}<a href=${ROOT}>make a new sandbox</a>.`;

export function Badge({ status }) {
  const [kind, text] = status.state !== "finished" && !takesCalls(status) ? ["error", "out of calls"] : [status.state, status.state];
  return html`<span class=${`badge ${kind}`}>${text}</span>`;
}

export function Phase({ status }) {
  if (status.state === "finished") {
    const why = status.finish_reason === "idle" ? "its tools had not been called for a while" : "it had reached its longest life";
    return html`It finished on ${when(status.finished_at)}, because ${why}. It can be read for another <${Countdown} until=${status.deletes_at} />.${" "}
      <${WayOn} status=${status} />`;
  }
  const [idle, hard] = [status.idle_expires_at, status.hard_expires_at].map((until) => html`<${Countdown} until=${until} />`);
  if (status.state === "new") return html`Waiting for the first tool call. It ends in ${hard} at the latest.`;
  if (status.hard_expires_at <= status.idle_expires_at) return html`It ends in ${hard}.`;
  return takesCalls(status) ? html`Without another call it ends in ${idle}, and in ${hard} at the latest.` : html`It ends in ${idle}.`;
}

export const Erasure = ({ status }) => html`Its tools have been called, so it cannot be deleted. It will be erased on${" "}
  <time datetime=${status.deletes_at}>${when(status.deletes_at)}</time>${takesCalls(status) && ", or later if calls go on"}.`;

/** A call that would pass a cap on size is refused and leaves no mark, so those are told from when they are near. */
export function Refusals({ status }) {
  if (status.state === "finished") return null;
  const { limits } = status;
  const wayOn = html`<${WayOn} status=${status} />`;
  if (isFull(status, "calls")) {
    return html`<p class="problem" role="status"><strong>Tool calls are refused.</strong> All ${number(limits.max_calls)} are used, and a reset refills none. ${wayOn}</p>`;
  }
  const notice = (title, ...rest) => html`<p class="notice" role="status"><strong>${title}</strong> ${rest}</p>`;
  const room = (cap) => bytes(Math.max(0, limits[`max_${cap}`] - status.usage[cap]));
  return [
    share(status, "trace_bytes") >= NEARLY && notice("The trace is nearly full.", `A call that needs more than the last ${room("trace_bytes")} is refused, and a reset frees nothing. `, wayOn),
    isFull(status, "records") && notice("Calls that add a record are refused.", `It holds its limit of ${number(limits.max_records)}. Delete some, or start from less data.`),
    share(status, "data_bytes") >= NEARLY && notice("The data is nearly full.", `A call that adds more than ${room("data_bytes")} is refused. Delete some records, or start from less data.`),
    isFull(status, "resets") && notice("This is the last run.", `All ${number(limits.max_resets)} resets are used. `, wayOn),
  ];
}

export const Caps = ({ status }) => html`<div class="caps">
  ${CAPS.map(([cap, name, shown]) => html`<label>
    <span>${name}</span> <span class="muted">${shown(status.usage[cap])} of ${shown(status.limits[`max_${cap}`])}</span>
    <progress class=${share(status, cap) >= NEARLY ? "full" : ""} value=${share(status, cap)}></progress>
  </label>`)}
</div>`;
