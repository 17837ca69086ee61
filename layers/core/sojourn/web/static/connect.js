// What the owner needs to put an agent to work: a snippet for their client, and something to ask it.

import { Choices, Copyable, html, plural, useAnswer, useState } from "./ui.js";

const CLIENTS = {
  claude_code: ["Claude Code", "Run this in a terminal."],
  claude_desktop: ["Claude Desktop", "Add this to claude_desktop_config.json, and restart."],
  cursor: ["Cursor", "Add this to .cursor/mcp.json."],
  vscode: ["VS Code", "Add this to .vscode/mcp.json."],
  codex: ["Codex", "Add this to ~/.codex/config.toml."],
  gemini: ["Gemini CLI", "Add this to ~/.gemini/settings.json."],
  other: ["Other", "This is the MCP address (Streamable HTTP). It can only list and call tools."],
};

const MOST_NAMED = 6;

export function Connect({ made, api, isNew }) {
  const [client, setClient] = useState("claude_code");
  const [turn, setTurn] = useState(0);
  const [{ tasks } = { tasks: [] }] = useAnswer(() => api("/tasks"), []);
  const collections = Object.entries(made.collections);
  const general = collections.length ? `Look through ${collections[0][0]}, tell me what stands out, and correct one record that seems wrong.` : "Tell me what you can do with them.";
  const described = collections.slice(0, MOST_NAMED).map(([name, { count, key }]) => `${name} (${plural(count, "record")}, by ${key ?? "number"})`);

  return html`<details class="card connect" open=${isNew}>
    <summary><h2>Connect your agent</h2></summary>
    <${Choices} name="Client" chosen=${client} choose=${setClient} options=${Object.entries(CLIENTS).map(([key, [name]]) => [key, name])} />
    <p class="muted">${CLIENTS[client][1]}</p>
    <${Copyable} name="the snippet" text=${made.config[client] ?? made.mcp_url} />
    <div class="head">
      <h3>Then ask it</h3>
      ${tasks.length > 1 && html`<button class="quiet" onClick=${() => setTurn(turn + 1)}>Another task</button>`}
    </div>
    <${Copyable} name="the task" text=${`Use the sojourn tools. ${tasks[turn % tasks.length]?.prompt ?? general}`} />
    ${described.length > 0 && html`<p class="muted">It will find ${described.join(", ")}${collections.length > MOST_NAMED && ` and ${collections.length - MOST_NAMED} more`}.</p>`}
    <details><summary class="muted">Owner's token, for the CLI and the API</summary><${Copyable} name="the token" text=${made.token} /></details>
  </details>`;
}
