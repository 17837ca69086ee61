// The start page: one button, or some files, make a sandbox.

import { ask } from "./api.js";
import { apiKey, enter, owned, pageOf, setApiKey } from "./storage.js";
import { html, Lazy, useAction, useAnswer, useEffect, useState, when } from "./ui.js";
import { ChooseFiles, Refusal, upload } from "./upload.js";

const RECENT = 8;

const Links = ({ sandboxes }) => html`<ul class="plain owned">
  ${sandboxes.map((made) => html`<li><a href=${pageOf(made)}>${made.label ?? made.scenario ?? made.id}</a> <span class="muted">${when(made.created_at)}</span></li>`)}
</ul>`;

const ApiKey = ({ open }) => html`<details class="key" open=${open}>
  <summary>Use an API key</summary>
  <label class="row">API key <input type="password" autocomplete="off" defaultValue=${apiKey} onInput=${(event) => setApiKey(event.target.value)} /></label>
  <p class="muted">Whoever runs this service has the keys. Yours stays in this tab.</p>
</details>`;

function Owned() {
  const all = owned();
  const older = all.slice(RECENT);
  return all.length > 0 && html`<h2>Made in this browser</h2>
    <${Links} sandboxes=${all.slice(0, RECENT)} />
    ${older.length > 0 && html`<${Lazy} summary=${`${older.length} more`} content=${() => html`<${Links} sandboxes=${older} />`} />`}`;
}

/** Whether files are being dragged over the page. */
function useDrop(take) {
  const [hovering, setHovering] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const listen = (name, handle) => addEventListener(name, (event) => (event.preventDefault(), handle(event)), { signal: listening.signal });
    listen("dragover", () => setHovering(true));
    listen("dragleave", () => setHovering(false));
    listen("drop", (event) => (setHovering(false), take([...event.dataTransfer.files])));
    return () => listening.abort();
  });
  return hovering;
}

export function Start() {
  const [act, busy, problem] = useAction({ alone: true });
  const [listing] = useAnswer(() => ask("v1/scenarios", { token: apiKey }), []);
  const [scenario, setScenario] = useState("shop");
  const [sent, setSent] = useState({});

  const create = () => act(async () => enter(await ask("v1/sandboxes", { body: { scenario }, token: apiKey })));
  function send(files, options = {}) {
    if (!files.length || busy) return;
    setSent({ files, options });
    act(async () => enter(await upload(files, options)));
  }
  const hovering = useDrop(send);

  document.title = "Sojourn";
  return html`
    <header class="hero">
      <h1>Give your agent a world it can break.</h1>
      <p>A private set of records and tools over MCP. Watch every call, see what it changed, reset, and try again. ${listing?.needs_api_key ? "This service needs an API key." : "No account needed."}</p>
    </header>
    <div class="pair ways">
      <section class="card">
        <h2>Start with a ready-made world</h2>
        <p class="muted">An online shop with customers, orders and tickets, real rules, and the traps that real data has.</p>
        <div class="row">
          <button class="primary" disabled=${busy} onClick=${create}>Create a sandbox</button>
          ${listing?.scenarios.length > 1 &&
          html`<select aria-label="Scenario" value=${scenario} onChange=${(event) => setScenario(event.target.value)}>
            ${listing.scenarios.map(({ id }) => html`<option>${id}</option>`)}
          </select>`}
        </div>
      </section>
      <section class=${`card drop ${hovering ? "hovering" : ""}`}>
        <h2>Or drop your own data or API here</h2>
        <p class="muted">CSV, Excel or JSON becomes records that your agent can search and change. An OpenAPI document becomes a twin of that API, which keeps state.</p>
        <div class="row"><${ChooseFiles} label="Choose files" disabled=${busy} choose=${send} /></div>
      </section>
    </div>
    <p class="muted" role="status">${busy && "Making your sandbox…"}</p>
    <${Refusal} problem=${problem} options=${sent.options} retry=${(options) => send(sent.files, options)} />
    <${ApiKey} open=${listing?.needs_api_key || ["unauthorized", "rate_limit", "budget_limit"].includes(problem?.code)} />
    <${Owned} />
  `;
}
