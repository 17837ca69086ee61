// A twin of an API: its address, a request to try, and which operations keep state.

import { Choices, Copyable, html, useAnswer, useState } from "./ui.js";

const MODES = {
  stateful: ["stateful", "These read and change the records."],
  canned: ["canned", "These give the same answer every time, and change nothing."],
  left_out: ["left out", "These are not served."],
};

const isServed = ({ mode, path }) => mode !== "left_out" && path;

// Paths come from the document, so in a command they must stay text.
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** A read that needs no id, if there is one. `required` gives the arguments that an operation must have. */
function exampleOf({ api_url, operations }, required) {
  const served = operations.filter(isServed);
  const cost = ({ name, method, path, mode }) => 8 * (method !== "GET") + 4 * path.includes("{") + 2 * (required(name).length > 0) + (mode !== "stateful");
  const [{ method, path }] = served.sort((a, b) => cost(a) - cost(b));
  const sending = method === "GET" ? "" : `-X ${quoted(method)} -H 'Content-Type: application/json' -d '{}' `;
  return `curl -g ${sending}${quoted(api_url + path)}`;
}

function Operations({ operations }) {
  const of = (mode) => operations.filter((operation) => operation.mode === mode);
  const options = Object.entries(MODES).filter(([mode]) => of(mode).length).map(([mode, [name]]) => [mode, `${of(mode).length} ${name}`]);
  const [chosen, choose] = useState(options[0][0]);
  return html`
    <${Choices} name="Operations" options=${options} chosen=${chosen} choose=${choose} />
    <p class="muted">${MODES[chosen][1]}</p>
    <ul class="plain operations" tabindex="0" aria-label=${`Operations that are ${MODES[chosen][0]}`}>
      ${of(chosen).map(({ name, method, path, reason }) => html`<li>
        <strong>${name}</strong> ${path && html`<code>${method} ${path}</code>`} ${reason && html`<small class="muted">${reason}</small>`}
      </li>`)}
    </ul>`;
}

export function Twin({ made, api, isNew }) {
  const [listing] = useAnswer(() => api("/tools"), []);
  const required = (name) => listing?.tools.find((tool) => tool.name === name)?.inputSchema.required ?? [];
  return html`<details class="card twin" open=${isNew}>
    <summary><h2>The twin's API</h2></summary>
    ${made.api_url && made.operations.some(isServed) && listing && html`
      <h3>Use this in place of the API's base address. Any credentials are accepted.</h3>
      <${Copyable} name="the base address" text=${made.api_url} />
      <h3>Try it</h3>
      <${Copyable} name="the request" text=${exampleOf(made, required)} />`}
    <${Operations} operations=${made.operations} />
  </details>`;
}
