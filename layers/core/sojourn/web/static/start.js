// The start page: one button, or some files, make a sandbox.

import { ask, enter, owned, pageOf } from "./api.js";
import { html, mount, Problem, useAction, useAnswer, useEffect, useState, when } from "./ui.js";

/** Compressed, a file may be several times larger than a request can carry. */
async function formOf(files, options) {
  const form = new FormData();
  for (const file of files) {
    if (/\.gz$/i.test(file.name)) form.append("file", file);
    else form.append("file", await new Response(file.stream().pipeThrough(new CompressionStream("gzip"))).blob(), `${file.name}.gz`);
  }
  form.append("options", JSON.stringify({ label: files.map((file) => file.name).join(", ").slice(0, 200), ...options }));
  return form;
}

// A key lasts as long as the tab. It can make any number of sandboxes, so it stays out of local storage.
const KEY = "sojourn.api_key";
const withKey = (options) => ({ token: sessionStorage.getItem(KEY)?.trim(), ...options });

const ApiKey = ({ open }) => html`<details open=${open}>
  <summary>Use an API key</summary>
  <label class="row">API key
    <input type="password" autocomplete="off" defaultValue=${sessionStorage.getItem(KEY) ?? ""}
      onInput=${(event) => sessionStorage.setItem(KEY, event.target.value)} />
  </label>
  <p class="muted">Whoever runs this service has the keys. Yours stays in this tab.</p>
</details>`;

function Start() {
  const [act, busy, problem] = useAction();
  const [listing] = useAnswer(() => ask("v1/scenarios", withKey()), []);
  const [scenario, setScenario] = useState("shop");
  const [files, setFiles] = useState([]);
  const [hovering, setHovering] = useState(false);

  const make = (body) => act(async () => enter(await ask("v1/sandboxes", withKey({ body: await body }))));
  function upload(chosen, options) {
    setFiles(chosen);
    if (chosen.length) make(formOf(chosen, options));
  }

  useEffect(() => {
    const handlers = {
      dragover: () => setHovering(true),
      dragleave: () => setHovering(false),
      drop: (event) => (setHovering(false), upload([...event.dataTransfer.files])),
    };
    for (const [name, handle] of Object.entries(handlers)) addEventListener(name, (event) => (event.preventDefault(), handle(event)));
  }, []);

  return html`
    <header class="hero">
      <h1>Give your agent a world it can break.</h1>
      <p>A private set of records and tools over MCP. Watch every call, see what it changed, reset, and try again. ${listing?.needs_api_key ? "This service needs an API key." : "No account needed."}</p>
    </header>
    <div class="pair">
      <section class="card">
        <h2>Start with a ready-made world</h2>
        <p class="muted">An online shop with customers, orders and tickets, real rules, and the traps that real data has.</p>
        <div class="row">
          <button class="primary" disabled=${busy} onClick=${() => make({ scenario })}>Create a sandbox</button>
          ${listing?.scenarios.length > 1 &&
          html`<select aria-label="Scenario" value=${scenario} onChange=${(event) => setScenario(event.target.value)}>
            ${listing.scenarios.map(({ id }) => html`<option>${id}</option>`)}
          </select>`}
        </div>
      </section>
      <section class=${`card drop ${hovering ? "hovering" : ""}`}>
        <h2>Or drop your own data here</h2>
        <p class="muted">CSV, JSON or JSON Lines. Your agent gets tools to search, read and change the records.</p>
        <label class="button">
          Choose files
          <input class="unseen" type="file" multiple disabled=${busy}
            onChange=${(event) => (upload([...event.target.files]), (event.target.value = ""))} />
        </label>
      </section>
    </div>
    <${ApiKey} open=${listing?.needs_api_key || ["unauthorized", "rate_limit", "budget_limit"].includes(problem?.code)} />
    <p class="muted" role="status">${busy && "Making your sandbox…"}</p>
    <${Problem} problem=${problem} />
    <div class="row">
      ${problem?.remedy?.includes('"decimal"') &&
      [[",", "comma"], [".", "point"]].map(([decimal, name]) => html`<button onClick=${() => upload(files, { decimal })}>Decimals have a ${name}</button>`)}
    </div>
    ${owned().length > 0 &&
    html`<h2>Made in this browser</h2>
      <ul class="plain">
        ${owned().map((made) => html`<li><a href=${pageOf(made)}>${made.label ?? made.scenario ?? made.id}</a> <span class="muted">${when(made.created_at)}</span></li>`)}
      </ul>`}
  `;
}

mount(Start);
