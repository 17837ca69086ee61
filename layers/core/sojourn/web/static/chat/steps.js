// What an agent does on the way to its reply: while it works, and afterwards from the trace.

import { Icon } from "./icons.js";
import { compact, html, millis, Problem, useAnswer } from "./ui.js";

const ICONS = { running: "spinner", done: "check", failed: "cross" };

export const LiveSteps = ({ steps }) => steps.length > 0 && html`<ol class="plain live-steps" aria-label="Steps so far">
  ${steps.map(({ agent, tool, state }) => html`<li class=${state}>
    <${Icon} name=${ICONS[state]} />
    <span>@${agent} ${tool.startsWith("@") ? `asks ${tool}` : html`calls <code>${tool}</code>`}<span class="unseen">: ${state}</span></span>
  </li>`)}
</ol>`;

const asCall = (name, values) => `${name} ${compact(values)}`;

/** By an entry's kind: its heading, and its content. */
const TOLD = {
  model_call: (entry) => entry.tool_calls?.length
    ? ["decided to call", entry.tool_calls.map((call) => asCall(call.name, call.arguments)).join("\n")]
    : ["wrote", entry.text],
  tool_call: (entry) => [`${entry.ok ? "had a result" : "had an error"} from ${entry.tool}`, entry.result],
  delegation: (entry) => [`heard back from @${entry.to}`, entry.result],
  question: (entry) => ["asked for approval", asCall(entry.tool, entry.arguments)],
  approval: (entry) => [entry.approved ? "You approved" : "You declined"],
  summary: (entry) => ["summarised the earlier turns", entry.text],
};

function Step({ entry }) {
  const [heading, content] = entry.error ? ["failed", entry.error.message] : (TOLD[entry.kind]?.(entry) ?? [entry.kind, entry.text]);
  return html`<li class=${`depth${entry.depth ?? 0}`}>
    ${entry.agent && html`<strong>@${entry.agent} </strong>`}${heading}
    ${entry.duration_ms !== undefined && html`<span class="muted"> · ${millis(entry.duration_ms)}</span>`}
    ${content && html`<div class="step" tabindex="0">${content}</div>`}
  </li>`;
}

export function Steps({ conversation, reply }) {
  const [entries, problem] = useAnswer(() => conversation.steps(reply), [reply.id]);
  return html`<${Problem} problem=${problem} />
    <ol class="plain steps">${entries?.filter((entry) => entry.kind !== "tool_started").map((entry) => html`<${Step} entry=${entry} />`)}</ol>`;
}
