// One sender's conversation, kept in step with the server. The tab stores only what the server has yet to accept.

import { ask, pause } from "./api.js";
import { recall, remember } from "./storage.js";

// Reading the messages costs the server in proportion to their number, and reading the sessions does not. Every turn
// changes a session, so the sessions are watched, and the messages are read when those have changed, or now and then.
const WATCH_MS = 5_000;
const HIDDEN_WATCH_MS = 30_000;
const REREAD_MS = 60_000;
const RESEND_MS = 2_000;
// How long one request waits for a reply before it brings the progress so far. Longer while nothing moves.
const SHORTEST_WAIT_SECONDS = 0.5;
const LONGEST_WAIT_SECONDS = 2;

const isQueued = (message) => message.status === "queued";
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const fingerprint = (sessions) => sessions.map((session) => [session.id, session.idle_expires_at, session.state === "expired"]).join();

/** Whether asking again would be in vain. */
export const isRefusal = (problem) => problem?.status >= 400 && problem.status < 500 && problem.status !== 429;

export class Conversation {
  agents = null;
  sessions = [];
  /** As the server lists them, or null before the first read. */
  messages = null;
  /** Written here and not yet accepted: `{guid, text, files, inReplyTo, problem}`. */
  unsent;
  /** Why the server could not be read, the last time. */
  problem = null;

  #login;
  #storageKey;
  #onChange;
  #openQuestion = null;
  #followed = new Set();
  /** Counts what has been learnt apart from a full read. A read that began before the latest of it is out of date. */
  #version = 0;
  /** When the messages were last read; null if they must be read again. */
  #readAt = null;
  #isReading = false;
  #isSending = false;
  #isClosed = false;

  constructor(login, onChange) {
    this.#login = login;
    this.#onChange = onChange;
    this.#storageKey = `sojourn.unsent ${JSON.stringify([login.pipe, login.sender])}`;
    this.unsent = (recall("sessionStorage", this.#storageKey) ?? []).map((draft) => ({ ...draft, problem: null }));
  }

  /** Begins to watch, and returns the function that ends it. */
  open() {
    const timers = [
      setInterval(() => document.hidden || this.#watch(), WATCH_MS),
      setInterval(() => document.hidden && this.#watch(), HIDDEN_WATCH_MS),
    ];
    const onReturn = () => document.hidden || this.#reread();
    document.addEventListener("visibilitychange", onReturn);
    this.#sendUnsent();
    this.#watch();
    return () => {
      this.#isClosed = true;
      timers.forEach(clearInterval);
      document.removeEventListener("visibilitychange", onReturn);
    };
  }

  get isBusy() {
    return this.messages?.some(isQueued) ?? false;
  }

  /** The id of the question that waits for an answer, unless one is on its way. */
  get question() {
    const isAsked = this.messages?.some((message) => message.id === this.#openQuestion && message.awaits);
    return isAsked && !this.isBusy && !this.#nextUnsent ? this.#openQuestion : null;
  }

  /** What a message written now replies to. Each names something, so a yes never approves what has not been shown. */
  get lastShown() {
    const replies = this.messages?.filter((message) => !isQueued(message)) ?? [];
    return (replies.find((reply) => reply.id === this.#openQuestion) ?? replies.at(-1))?.id ?? "nothing";
  }

  say({ text, files = [], inReplyTo }) {
    this.#setUnsent([...this.unsent, { guid: randomId(), text, files, inReplyTo }]);
    this.#sendUnsent();
  }

  withdraw(draft) {
    this.#setUnsent(this.unsent.filter((other) => other !== draft));
  }

  /** The trace's entries for one reply. */
  async steps(reply) {
    const pages = await this.#pages(`sessions/${reply.session_id}/trace`, {});
    return pages.flatMap((page) => page.entries).filter((entry) => entry.message_id === reply.id && entry.kind !== "message");
  }

  get #nextUnsent() {
    return this.unsent.find((draft) => !isRefusal(draft.problem));
  }

  #setUnsent(drafts) {
    this.unsent = drafts;
    // Large files may not fit. The message is still sent, but a reload must not bring back an older list.
    if (!remember("sessionStorage", this.#storageKey, drafts)) remember("sessionStorage", this.#storageKey, []);
    this.#onChange();
  }

  /** In order, and each until the server has answered. Its guid makes a second delivery harmless. */
  async #sendUnsent() {
    if (this.#isSending) return;
    this.#isSending = true;
    while (this.#nextUnsent && !this.#isClosed) await this.#send(this.#nextUnsent);
    this.#isSending = false;
  }

  async #send(draft) {
    const { guid, text, files, inReplyTo } = draft;
    const metadata = { message_guid: guid, in_reply_to: inReplyTo, attachments: files.length ? files : undefined };
    try {
      const accepted = await this.#ask("messages", {}, { sender_ref: this.#login.sender, text, metadata });
      this.withdraw(draft);
      this.#learn({ ...accepted, at: new Date().toISOString(), sender_text: text, file_names: files.map((file) => file.name) });
    } catch (problem) {
      draft.problem = problem;
      if (problem.code === "not_found" && this.agents) this.withdraw(draft); // It had arrived, and is forgotten by now.
      this.#onChange();
      if (isRefusal(problem)) this.#reread();
      else await pause(RESEND_MS);
    }
  }

  /** Takes in news of one message. */
  #learn(news) {
    if (this.messages) {
      const isKnown = this.messages.some((message) => message.id === news.id);
      this.messages = isKnown ? this.messages.map((known) => (known.id === news.id ? { ...known, ...news } : known)) : [...this.messages, news];
    }
    if (news.awaits) this.#openQuestion = news.id;
    else if (news.session_id) this.#openQuestion = null;
    this.#version++;
    this.#followQueued();
    // A reply can change more than itself: /forget erases the others.
    if (!isQueued(news) || !this.messages) this.#reread();
    this.#onChange();
  }

  /** The oldest is the turn that runs. The newest may be a command, which does not wait for it. */
  #followQueued() {
    const queued = this.messages?.filter(isQueued) ?? [];
    for (const message of [queued.at(0), queued.at(-1)]) if (message) this.#follow(message.id);
  }

  async #follow(id) {
    if (this.#followed.has(id)) return;
    this.#followed.add(id);
    const queued = () => this.messages.find((message) => message.id === id && isQueued(message));
    for (let wait = SHORTEST_WAIT_SECONDS; queued() && !this.#isClosed; ) {
      try {
        const news = await this.#ask(`messages/${id}`, { wait });
        const known = queued();
        if (known && !isQueued(news)) this.#learn(news);
        else if (known && JSON.stringify(known.progress) !== JSON.stringify(news.progress)) {
          known.progress = news.progress;
          wait = SHORTEST_WAIT_SECONDS;
          this.#onChange();
        } else wait = Math.min(wait + SHORTEST_WAIT_SECONDS, LONGEST_WAIT_SECONDS);
      } catch {
        this.#reread(); // That tells whether the message is gone or the service is.
        await pause(WATCH_MS);
      }
    }
    this.#followed.delete(id);
  }

  #reread() {
    this.#readAt = null;
    this.#watch();
  }

  async #watch() {
    if (this.#isReading || this.#isClosed) return;
    this.#isReading = true;
    try {
      while (!(await this.#read()));
      this.problem = null;
    } catch (problem) {
      this.problem = problem;
    }
    this.#isReading = false;
    this.#onChange();
  }

  /** False if it was overtaken, and has to be made again. */
  async #read() {
    const version = this.#version;
    const mine = { sender_ref: this.#login.sender };
    this.agents ??= (await this.#ask("agents", mine)).agents;
    const { sessions } = await this.#ask("sessions", mine);
    const isDue = !this.#readAt || (!document.hidden && Date.now() > this.#readAt + REREAD_MS);
    if (isDue || fingerprint(sessions) !== fingerprint(this.sessions)) {
      const pages = await this.#pages("messages", mine);
      if (version !== this.#version) return false;
      // The list may hold a message whose acceptance has not reached us, which would then be shown twice.
      if (this.#nextUnsent) return true;
      this.messages = pages.flatMap((page) => page.messages);
      this.#openQuestion = pages.at(-1).open_question;
      this.#readAt = Date.now();
      this.#followQueued();
    }
    this.sessions = sessions;
    return version === this.#version;
  }

  async #pages(path, query) {
    const pages = [await this.#ask(path, { ...query, limit: 1000 })];
    while (pages.at(-1).next !== null) pages.push(await this.#ask(path, { ...query, limit: 1000, after: pages.at(-1).next }));
    return pages;
  }

  #ask(path, query, body) {
    const { pipe, token } = this.#login;
    return ask(`v1/pipes/${encodeURIComponent(pipe)}/${path}?${new URLSearchParams(query)}`, { token, body });
  }
}
