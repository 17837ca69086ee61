// The calls, grouped by run.

import { takesCalls } from "./status.js";
import { compact, html, Json, Lazy, millis, plural, useMemo, useState } from "./ui.js";

const OUTCOMES = {
  "All calls": () => true,
  Changes: (entry) => entry.changes.length,
  Errors: (entry) => !entry.ok,
  Faults: (entry) => entry.fault,
};

/** Changed records, field by field, under the names that the API gives the two sides. */
export const Changes = ({ changes, sides: [left, right] = ["before", "after"], titles = ["Before", "After"] }) => html`<div class="scroll">
  <table class="changes">
    <thead><tr><th>Record</th><th>Field</th>${titles.map((title) => html`<th>${title}</th>`)}</tr></thead>
    <tbody>
      ${changes.map((change) => {
        const whole = { path: "whole record", [left]: change[left] ?? undefined, [right]: change[right] ?? undefined };
        return (change.fields.length ? change.fields : [whole]).map((field, index) => html`<tr>
          <td>${index === 0 && html`${change.collection} <strong>${compact(change.id).replace(/^"|"$/g, "")}</strong>`}</td>
          <td><code>${field.path}</code></td>
          <td>${field[left] !== undefined && html`<del>${compact(field[left])}</del>`}</td>
          <td>${field[right] !== undefined && html`<ins>${compact(field[right])}</ins>`}</td>
        </tr>`);
      })}
    </tbody>
  </table>
</div>`;

const faultName = (fault) => [fault.error && "error", fault.lose_result && "lost result", fault.delay_ms && "delay"].filter(Boolean).join(", ");

/** `gist` takes the place of the arguments in its summary. */
export function Call({ entry, number, gist }) {
  const summary = html`
    <span class="muted number">${number}</span>
    <strong>${entry.tool}</strong>
    ${gist ?? html`<code class="muted arguments">${compact(entry.arguments).slice(0, 300)}</code>`}
    ${entry.fault && html`<span class="badge fault">fault: ${faultName(entry.fault)}</span>`}
    ${entry.mode === "canned" && html`<span class="badge" title="A fixed answer, whatever the data holds">canned</span>`}
    ${!entry.ok && html`<span class="badge error">${entry.error.code}</span>`}
    ${entry.changes.length > 0 && html`<span class="badge active">${entry.changes.length} changed</span>`}
    <span class="muted duration">${millis(entry.duration_ms)}</span>`;
  const content = () => html`<div class="inside">
    ${!entry.ok && html`<p class="problem">${entry.error.message}</p>`}
    ${entry.changes.length > 0 && html`<${Changes} changes=${entry.changes} />`}
    <div class="pair">
      <div><h3>Arguments</h3><${Json} value=${entry.arguments} /></div>
      ${(entry.ok || entry.result !== null) && html`<div><h3>${entry.ok ? "Result" : "Result that was lost"}</h3><${Json} value=${entry.result} /></div>`}
    </div>
  </div>`;
  return html`<${Lazy} class="call" summary=${summary} content=${content} />`;
}

export function runsOf(entries) {
  const runs = [{ run: 1, calls: [] }];
  for (const entry of entries) {
    if (entry.kind === "reset") runs.push({ run: entry.run, label: entry.label, calls: [] });
    if (entry.kind === "call") runs.at(-1).calls.push(entry);
  }
  return runs.map((run) => ({ ...run, name: `Run ${run.run}${run.label ? `: ${run.label}` : ""}` }));
}

export function Trace({ status, entries }) {
  const [text, setText] = useState("");
  const [outcome, setOutcome] = useState("All calls");
  const runs = useMemo(() => runsOf(entries).reverse(), [entries]);
  const searched = (entry) => compact([entry.tool, entry.arguments, entry.result, entry.error]).toLowerCase();
  const passes = (entry) => OUTCOMES[outcome](entry) && (!text || searched(entry).includes(text.toLowerCase()));

  return html`
    <div class="row">
      <input type="search" class="grow" aria-label="Filter the calls" placeholder="Filter the calls" onInput=${(event) => setText(event.target.value)} />
      <select aria-label="Show" onChange=${(event) => setOutcome(event.target.value)}>${Object.keys(OUTCOMES).map((name) => html`<option>${name}</option>`)}</select>
    </div>
    ${runs.map(({ run, name, calls }) => html`<section key=${run} class="run">
      <h2>${name} <span class="muted">${plural(calls.length, "call")}</span></h2>
      ${calls.map((entry, index) => passes(entry) && html`<${Call} key=${entry.seq} entry=${entry} number=${index + 1} />`)}
      ${!calls.some(passes) && html`<p class="empty">${calls.length ? "No call matches the filter." : `No calls in this run.${run === status.run && takesCalls(status) ? " They appear here as they happen." : ""}`}</p>`}
    </section>`)}
  `;
}
