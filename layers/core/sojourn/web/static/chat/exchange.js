// One message and what has become of it.

import { Files } from "./attachments.js";
import { Icon } from "./icons.js";
import { Markdown } from "./markdown.js";
import { LiveSteps, Steps } from "./steps.js";
import { html, Lazy, Problem, when } from "./ui.js";

function Time({ at }) {
  const isToday = new Date(at).toDateString() === new Date().toDateString();
  return html`<time datetime=${at} title=${when(at)}>${isToday ? new Date(at).toLocaleTimeString([], { timeStyle: "short" }) : when(at)}</time>`;
}

const Mine = ({ text, files }) => html`<${Files} files=${files} />${text.trim() && html`<div class="mine">${text}</div>`}`;

const Working = ({ progress, isWaiting }) => html`<div class="reply queued" aria-busy="true">
  <${LiveSteps} steps=${progress.steps} />
  ${progress.text && html`<${Markdown} text=${progress.text} />`}
  <p class="working">${isWaiting ? "Waiting its turn" : "Working"}<span class="dots"><i></i><i></i><i></i></span></p>
</div>`;

function Approval({ message, say }) {
  // The second click of a double click must not land on the question that follows.
  const answer = (text) => (event) => event.detail > 1 || say({ text, inReplyTo: message.id });
  return html`<div class="row approval">
    <button class="primary" onClick=${answer("yes")}>Approve</button>
    <button onClick=${answer("no")}>Decline</button>
  </div>`;
}

function Reply({ conversation, message, say }) {
  const isOpen = conversation.question === message.id;
  return html`<div class=${`reply ${message.status} ${isOpen ? "asking" : ""}`}>
    <p class="who">
      <strong>${message.session_id ? `@${message.agent}` : "Sojourn"}</strong>
      ${message.new_session && html` <span class="badge">new session</span>`}
      ${message.status !== "answered" && html` <span class=${`badge ${message.status}`}>${message.status}</span>`}
      ${isOpen && html` <span class="badge asks">needs your approval</span>`}
      <${Time} at=${message.at} />
    </p>
    ${message.notice && html`<div class="notice"><${Markdown} text=${message.notice} /></div>`}
    <div class="text"><${Markdown} text=${message.text} /></div>
    ${isOpen && html`<${Approval} message=${message} say=${say} />`}
    ${message.session_id && html`<${Lazy} summary="Steps" content=${() => html`<${Steps} conversation=${conversation} reply=${message} />`} />`}
  </div>`;
}

export const Exchange = ({ conversation, message, isWaiting, say }) => html`<article class="exchange">
  ${message.scheduled
    ? html`<p class="scheduled"><${Icon} name="clock" /><span><strong>Scheduled</strong> ${message.sender_text}</span></p>`
    : html`<${Mine} text=${message.sender_text} files=${message.file_names.map((name) => ({ name }))} />`}
  ${message.status === "queued"
    ? html`<${Working} progress=${message.progress} isWaiting=${isWaiting} />`
    : html`<${Reply} conversation=${conversation} message=${message} say=${say} />`}
</article>`;

export const Unsent = ({ draft, isRefused, edit }) => html`<article class="exchange unsent">
  <${Mine} text=${draft.text} files=${draft.files} />
  ${isRefused && html`<${Problem} problem=${draft.problem} />`}
  <p class="delivery">
    ${isRefused ? "Not sent." : draft.problem ? "No answer from the service. Trying again…" : "Sending…"}
    ${isRefused && html`<button class="quiet" onClick=${edit}>Edit</button>`}
  </p>
</article>`;
