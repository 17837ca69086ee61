// What all pages share. Values reach a page through Preact, as text and never as markup.

import { h, render } from "preact";
import { now } from "./api.js";
import { useEffect, useRef, useState } from "./hooks.js";
import htm from "./htm.js";

export * from "./hooks.js";
export const html = htm.bind(h);

export const mount = (Page) => render(html`<${Page} />`, document.querySelector("main"));

export const compact = (value) => JSON.stringify(value);
export const when = (at) => new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const millis = (ms) => (ms < 1000 ? `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

export const Json = ({ value }) => html`<pre tabindex="0">${JSON.stringify(value, null, 2)}</pre>`;

const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;

/** With `reveal`, it scrolls into sight. `children` take the place of the remedy, which is written for programs. */
export function Problem({ problem, reveal, children }) {
  const box = useRef();
  useEffect(() => void (reveal && box.current?.scrollIntoView({ block: "nearest" })), [problem]);
  if (!problem) return null;
  const detail = problem.detail ?? problem.message;
  return html`<div class=${children ? "question" : "problem"} role="alert" ref=${box}>
    <strong>${problem.code === "invalid_data" ? detail : detail.replace(TIME, when)}</strong> ${children ?? problem.remedy}
  </div>`;
}

export function Countdown({ until }) {
  const [, redraw] = useState();
  useEffect(() => {
    const timer = setInterval(() => redraw({}), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(0, Math.ceil((Date.parse(until) - now()) / 1000));
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const text = hours ? `${hours} h ${minutes} min` : `${minutes} min ${seconds % 60} s`;
  return html`<time datetime=${until} title=${when(until)}>${text}</time>`;
}

export function Copyable({ text, name }) {
  const [said, say] = useState("");
  useEffect(() => say(""), [text]);
  const copy = () => (navigator.clipboard?.writeText(text) ?? Promise.reject()).then(() => say("Copied"), () => say("Select it to copy"));
  return html`<div class="copyable">
    <pre tabindex="0">${text}</pre>
    <button type="button" aria-label=${`Copy ${name}`} onClick=${copy}><span aria-live="polite">${said || "Copy"}</span></button>
  </div>`;
}

export const Choices = ({ name, options, chosen, choose }) => html`<div class="choices" role="group" aria-label=${name}>
  ${options.map(([key, label]) => html`<button type="button" aria-pressed=${key === chosen} onClick=${() => choose(key)}>${label}</button>`)}
</div>`;

/** A disclosure that draws its content only once it is open: a trace holds megabytes. */
export function Lazy({ summary, content, ...attributes }) {
  const [open, setOpen] = useState(false);
  return html`<details ...${attributes} onToggle=${(event) => setOpen(event.target.open)}>
    <summary>${summary}</summary>
    ${open && content()}
  </details>`;
}

/** Runs `step` now and after each pause, while the tab is visible, until it returns false. It may return its own pause. */
export function usePolling(step, pause, dependencies) {
  useEffect(() => {
    let timer, busy, over;
    async function run() {
      clearTimeout(timer);
      if (document.hidden || busy || over) return;
      busy = true;
      let outcome;
      try {
        outcome = await step();
      } finally {
        busy = false;
        over ||= outcome === false;
        timer = setTimeout(run, typeof outcome === "number" ? outcome : pause);
      }
    }
    run();
    document.addEventListener("visibilitychange", run);
    return () => {
      over = true;
      document.removeEventListener("visibilitychange", run);
    };
  }, dependencies);
}

const RETRY_PAUSE = 2000;

/** `[value, problem]` of a request, made again when the dependencies change or after an outage. An overtaken answer is dropped. */
export function useAnswer(request, dependencies) {
  const [outcome, setOutcome] = useState([]);
  useEffect(() => {
    let current = true;
    function fail(problem) {
      setOutcome([undefined, problem]);
      if (problem.code === "unreachable" || problem.status >= 500 || problem.status === 429) setTimeout(run, RETRY_PAUSE);
    }
    const run = () => current && request().then((value) => current && setOutcome([value]), (problem) => current && fail(problem));
    run();
    return () => (current = false);
  }, dependencies);
  return outcome;
}

/** `[act, busy, problem]`: `act` runs something that the user asked for; if `alone`, not while another runs. */
export function useAction({ alone = false } = {}) {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState();
  const running = useRef(0);
  async function act(action) {
    if (alone && running.current) return;
    setBusy(++running.current > 0);
    setProblem();
    try {
      await action();
    } catch (failure) {
      setProblem(failure);
    }
    setBusy(--running.current > 0);
  }
  return [act, busy, problem];
}
