// One sandbox, live: its state, its trace, its data, and its runs side by side.

import { ask, now, pause, ROOT, send } from "./api.js";
import { Compare } from "./compare.js";
import { Connect } from "./connect.js";
import { Data } from "./data.js";
import { Badge, Caps, Erasure, isFull, Phase, Refusals, takesCalls } from "./status.js";
import { disown, enter, ownership } from "./storage.js";
import { Trace } from "./trace.js";
import { Twin } from "./twin.js";
import { Choices, Copyable, html, Problem, useAction, useEffect, useMemo, usePolling, useRef, useState } from "./ui.js";
import { Files } from "./upload.js";

const DOUBLE_CLICK = 700;

/** `{status, entries, problem}`, kept up to date until the sandbox is gone. It looks at once when `nudge` changes. */
function useWatching(api, nudge) {
  const seen = useRef({ entries: [] });
  const [, redraw] = useState();
  usePolling(async () => {
    try {
      const status = await api("");
      let { entries } = seen.current;
      for (let more = entries.length < status.calls + status.usage.resets; more; ) {
        const page = await api(`/trace?limit=1000&after=${entries.length}`);
        [entries, more] = [[...entries, ...page.entries], page.next];
      }
      seen.current = { status, entries };
    } catch (problem) {
      seen.current = { ...seen.current, problem };
    }
    redraw({});
    const { status, problem } = seen.current;
    if (problem) return problem.code !== "not_found";
    // All that can still happen to a finished sandbox is that it is erased.
    return status.state !== "finished" || Math.min(Math.max(Date.parse(status.deletes_at) - now(), 1000), 60_000);
  }, 1000, [nudge]);
  return seen.current;
}

async function download(id, token) {
  const parts = [];
  for (let next = "trace.jsonl?after=0"; next; ) {
    const response = await send(`v1/sandboxes/${id}/${next}`, { token });
    parts.push(await response.blob());
    next = response.headers.get("link")?.match(/<(.*)>/)[1];
  }
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob(parts)), download: `${id}.jsonl` }).click();
}

const Absent = ({ title, children }) => html`<header class="hero">
  <h1>${title}</h1>
  <p>${children}</p>
  <p><a class="button primary" href=${ROOT}>Make a new sandbox</a></p>
</header>`;

const Unkept = ({ made }) => html`<div class="notice">
  <p><strong>This browser's storage is blocked or full.</strong> Only this tab knows that you own the sandbox. To manage it later, keep the owner's token:</p>
  <${Copyable} name="the owner's token" text=${made.token} />
</div>`;

export function Viewer({ id }) {
  const [made, isKept] = useMemo(() => ownership(id), []);
  const token = made?.token ?? location.hash.slice(1);
  if (token) return html`<${Sandbox} id=${id} token=${token} made=${made} isKept=${isKept} />`;
  return html`<${Absent} title="This link is not complete.">It has lost the part after the #, which is its key. Paste the whole link.<//>`;
}

function Sandbox({ id, token, made, isKept }) {
  const api = (rest, options) => ask(`v1/sandboxes/${id}${rest}`, { token, ...options });
  const [tab, setTab] = useState("trace");
  const [act, busy, failure] = useAction({ alone: true });
  const { status, entries, problem } = useWatching(api, busy);
  const isGone = problem?.code === "not_found";
  useEffect(() => void (isGone && made && disown(id)), [isGone]);

  if (isGone) return html`<${Absent} title="This sandbox is gone.">It was deleted, or its time ran out and its data and trace were erased.${!made && " A link with a damaged key looks the same."}<//>`;
  if (!status) return problem ? html`<${Problem} problem=${problem} />` : html`<p class="muted">Loading…</p>`;

  const button = (name, action) => html`<button disabled=${busy} onClick=${() => act(action)}>${name}</button>`;
  const discard = async () => (await api("", { method: "DELETE" }), disown(id));
  // The key names the run that is on screen, so neither a second click nor a second tab ends the next one too.
  const reset = () => Promise.all([api("/reset", { body: {}, key: `end-run-${status.run}` }), pause(DOUBLE_CLICK)]).catch((failure) => {
    throw { ...failure, endsRun: status.run };
  });
  const wasApplied = failure?.endsRun < status.run; // Only its answer was lost.
  const [name, isNew] = [status.label ?? status.scenario ?? "Your data", status.state === "new"];
  const View = { trace: Trace, data: Data, compare: Compare }[tab];
  document.title = `${name} · Sojourn`;
  return html`
    <header class="head">
      <h1>${name} <${Badge} status=${status} /></h1>
      <div class="row">
        ${status.is_owner && takesCalls(status) && !isFull(status, "resets") && button("Reset", reset)}
        ${status.is_owner && button("Clone", async () => enter({ ...(await api("/clone", { body: {} })), options: made?.options }))}
        ${button("Export", () => download(id, token))}
        ${status.is_owner && status.calls === 0 && button("Delete", () => confirm("Delete this sandbox and its data?") && discard())}
      </div>
    </header>
    <p class="phase"><${Phase} status=${status} /> ${status.is_owner && status.calls > 0 && html`<small><${Erasure} status=${status} /></small>`}</p>
    <${Problem} problem=${(!wasApplied && failure) || problem} />
    <${Refusals} status=${status} />
    ${made && !isKept && html`<${Unkept} made=${made} />`}
    <${Caps} status=${status} />
    ${made?.files.length > 0 && html`<${Files} api=${api} made=${made} isNew=${isNew} discard=${discard} />`}
    ${made?.operations?.length > 0 && takesCalls(status) && html`<${Twin} api=${api} made=${made} isNew=${isNew} />`}
    ${made && takesCalls(status) && html`<${Connect} made=${made} api=${api} isNew=${isNew} />`}
    <div class="tabs"><${Choices} name="View" chosen=${tab} choose=${setTab} options=${[["trace", "Trace"], ["data", "Data"], ["compare", "Compare runs"]]} /></div>
    <${View} status=${status} entries=${entries} api=${api} />
  `;
}
