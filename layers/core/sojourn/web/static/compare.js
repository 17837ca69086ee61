// Two runs side by side.

import { Call, Changes, runsOf } from "./trace.js";
import { compact, html, Problem, useAnswer, useState } from "./ui.js";

const [CONTEXT, LONGEST, MOST_PATHS] = [20, 100, 6];

const hasMembers = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON?.(value);

/** `[path, mine, theirs]` wherever two values differ, with both as JSON. */
function differences(mine, theirs, path = []) {
  if (compact(mine) === compact(theirs)) return [];
  if (!hasMembers(mine) || !hasMembers(theirs) || Array.isArray(mine) !== Array.isArray(theirs)) return [[path.join("."), compact(mine), compact(theirs)]];
  return Object.keys({ ...mine, ...theirs }).sort().flatMap((name) => differences(mine[name], theirs[name], [...path, name]));
}

/** A text from just before the place where it parts from the other. */
function around(text, other = "") {
  let parting = 0;
  while (parting < text.length && text[parting] === other[parting]) parting++;
  const start = parting > 2 * CONTEXT ? parting - CONTEXT : 0;
  return `${start ? "…" : ""}${text.slice(start, start + LONGEST)}${text.length > start + LONGEST ? "…" : ""}`;
}

/** Where two calls of one tool differ, each shows just the arguments that do. */
function Side({ call, other, number }) {
  if (!call) return html`<p class="muted none">no call</p>`;
  const found = call.tool === other?.tool ? differences(call.arguments, other.arguments) : [];
  const lines = found.slice(0, MOST_PATHS).map(([path, mine, theirs]) => html`<div>${path}: ${mine ? html`<mark>${around(mine, theirs)}</mark>` : "not given"}</div>`);
  const gist = found.length ? html`<code class="differing">${lines}${found.length > MOST_PATHS && `and ${found.length - MOST_PATHS} more`}</code>` : undefined;
  return html`<${Call} key=${call.seq} entry=${call} number=${number} gist=${gist} />`;
}

function Verdict({ api, a, b, version }) {
  const [found, problem] = useAnswer(() => api(`/compare?a=${a.run}&b=${b.run}`), [a.run, b.run, version]);
  if (!found) return html`<${Problem} problem=${problem} />`;
  const parting = found.first_difference?.index;
  const rows = Array.from({ length: Math.max(a.calls.length, b.calls.length) }, (_, index) => index);
  return html`
    <p role="status">
      ${found.same_calls ? "Both runs made the same calls" : `The runs part at call ${parting + 1}`}, and they end with${" "}
      <strong>${found.same_data ? "the same data" : "different data"}</strong>.
    </p>
    ${rows.map((index) => html`
      ${index === parting && html`<p class="parting">First divergence</p>`}
      <div class=${`sides ${index === parting ? "marked" : ""}`}>
        ${[[a, b], [b, a]].map(([own, other]) => html`<div><${Side} call=${own.calls[index]} other=${other.calls[index]} number=${index + 1} /></div>`)}
      </div>`)}
    ${!found.same_data && html`<h2>Where the data differs${found.next && " (the first records)"}</h2>
      <${Changes} changes=${found.differences} sides=${["a", "b"]} titles=${[a.name, b.name]} />`}`;
}

export function Compare({ api, entries }) {
  const runs = runsOf(entries);
  const [chosen, choose] = useState({});
  if (runs.length < 2) return html`<p class="empty">Reset the sandbox and let your agent try again. Then you can compare the two runs here.</p>`;
  const sides = { a: runs[chosen.a ?? runs.length - 2], b: runs[chosen.b ?? runs.length - 1] };
  return html`
    <div class="sides">
      ${Object.entries(sides).map(([side, { run }]) => html`<select aria-label=${`Run ${side.toUpperCase()}`} value=${run - 1} onChange=${(event) => choose({ ...chosen, [side]: event.target.value })}>
        ${runs.map(({ name }, index) => html`<option value=${index}>${name}</option>`)}
      </select>`)}
    </div>
    <${Verdict} api=${api} ...${sides} version=${entries.length} />`;
}
