// The chat page: connecting to a webhook pipe, and the conversation with its agents.

import { now } from "./api.js";
import { Composer } from "./composer.js";
import { Conversation, isRefusal } from "./conversation.js";
import { Exchange, Unsent } from "./exchange.js";
import { recall, remember } from "./storage.js";
import { compact, Countdown, html, mount, Problem, useEffect, useRef, useState } from "./ui.js";

const LOGIN = "sojourn.login";
const TITLE = "Chat · Sojourn";

function Agents({ agents, sessions }) {
  return html`<ul class="plain agents">
    ${agents.map((agent) => {
      const session = sessions.find((found) => found.agent === agent.id);
      const isLive = session && session.state !== "expired" && Date.parse(session.idle_expires_at) > now();
      return html`<li>
        <strong>@${agent.id}</strong> ${agent.is_default && html`<span class="muted">default</span>`}
        <p class="muted">${agent.description || agent.name}</p>
        ${session && html`<span class=${`badge ${session.state}`}>${session.state}</span>`}
        ${isLive && html` <span class="muted"><${Countdown} until=${session.idle_expires_at} /> left</span>`}
      </li>`;
    })}
  </ul>`;
}

const Welcome = ({ agents }) => html`<div class="welcome">
  <h2>Write to @${agents.find((agent) => agent.is_default)?.id ?? "an agent"}</h2>
  <p class="muted">Type <code>@</code> to ask another agent, or <code>/help</code> for the commands.</p>
</div>`;

/** Once the reply before it says that it was stopped, the "Stopping." below it would only confuse. */
const isSpentStop = (message, previous) => message.sender_text === "/stop" && previous?.status === "stopped";

/** Replies that come while the tab is hidden are counted in its title. */
function useUnreadInTitle(messages) {
  const seen = useRef(new Set());
  useEffect(() => {
    function count() {
      const replies = (messages ?? []).filter((message) => message.status !== "queued").map((message) => message.id);
      if (!document.hidden) seen.current = new Set(replies);
      const unread = replies.filter((id) => !seen.current.has(id)).length;
      document.title = unread ? `(${unread}) ${TITLE}` : TITLE;
    }
    count();
    document.addEventListener("visibilitychange", count);
    return () => document.removeEventListener("visibilitychange", count);
  }, [messages]);
}

function Room({ login, leave }) {
  const [, redraw] = useState();
  const [conversation] = useState(() => new Conversation(login, () => redraw({})));
  const [returned, setReturned] = useState();
  const [showsAgents, setShowsAgents] = useState(false);
  const scroller = useRef();
  const { agents, sessions, messages, unsent, problem } = conversation;

  useEffect(() => conversation.open(), []);
  useUnreadInTitle(messages);
  useEffect(() => void (problem && (!agents || isRefusal(problem)) && leave(problem)), [problem]);
  if (!agents) return html`<p class="muted connecting" role="status">Connecting…</p>`;

  function say(draft) {
    conversation.say(draft);
    scroller.current.scrollTop = 0; // Which is its end: see `.scroller` in the style sheet.
  }
  const edit = (draft) => () => (conversation.withdraw(draft), setReturned(draft));
  const shown = messages?.filter((message, at) => !isSpentStop(message, messages[at - 1]));
  const running = messages?.find((message) => message.status === "queued");

  return html`<div class="chat">
    <header class="head">
      <h1>${login.pipe} <span class="muted">as ${login.sender}</span></h1>
      <button class="quiet agents-toggle" aria-expanded=${showsAgents} onClick=${() => setShowsAgents(!showsAgents)}>Agents</button>
      <button class="quiet" onClick=${() => leave()}>Change pipe</button>
    </header>
    <section>
      <div class="scroller" ref=${scroller} tabindex="0" role="log" aria-label="Messages">
        <div class="messages">
          ${messages?.length === 0 && unsent.length === 0 && html`<${Welcome} agents=${agents} />`}
          ${shown?.map((message) => html`<${Exchange} key=${message.id} conversation=${conversation} message=${message} isWaiting=${message !== running} say=${say} />`)}
          ${unsent.map((draft) => html`<${Unsent} key=${draft.guid} draft=${draft} isRefused=${isRefusal(draft.problem)} edit=${edit(draft)} />`)}
        </div>
      </div>
      <${Problem} problem=${problem} />
      <${Composer} conversation=${conversation} say=${say} returned=${returned} />
    </section>
    <aside class=${`card ${showsAgents ? "shown" : ""}`} aria-label="Agents"><h2>Agents</h2><${Agents} agents=${agents} sessions=${sessions} /></aside>
  </div>`;
}

function Login({ login, problem, enter }) {
  function submit(event) {
    event.preventDefault();
    enter(Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()])));
  }
  return html`<form class="card login" onSubmit=${submit}>
    <h1>Talk to a pipe</h1>
    <p class="muted">A pipe is a way in to your agents. <code>sojourn serve</code> prints a link that fills this in.</p>
    <label>Pipe <input name="pipe" required autocapitalize="off" defaultValue=${login.pipe} /></label>
    <label>Its token <input name="token" required type="password" autocomplete="off" defaultValue=${login.token} /></label>
    <label>Your name <input name="sender" required autocapitalize="off" defaultValue=${login.sender} /></label>
    <${Problem} problem=${problem?.code === "unauthorized" ? { ...problem, remedy: "Ask whoever runs this service for it." } : problem} />
    <button class="primary">Connect</button>
    <p class="muted">The token stays in this tab.</p>
  </form>`;
}

/** A link may bring the pipe, its token and a sender along. They then leave the address bar. */
function takeLink() {
  const linked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  history.replaceState(null, "", location.pathname);
  return linked;
}

function Chat() {
  const [login, setLogin] = useState(() => ({ pipe: "demo", sender: "me", token: "", ...recall("sessionStorage", LOGIN), ...takeLink() }));
  const [problem, setProblem] = useState();
  const enter = (given) => (setProblem(undefined), setLogin((known) => ({ ...known, ...given })));
  const leave = (cause) => (cause ? setProblem(cause) : enter({ token: "" }));

  useEffect(() => void remember("sessionStorage", LOGIN, login), [login]);
  useEffect(() => addEventListener("hashchange", () => enter(takeLink())), []);
  return login.token && !problem
    ? html`<${Room} key=${compact(login)} login=${login} leave=${leave} />`
    : html`<${Login} key=${compact(login)} login=${login} problem=${problem} enter=${enter} />`;
}

document.title = TITLE;
mount(Chat);
