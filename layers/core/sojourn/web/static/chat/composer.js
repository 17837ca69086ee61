// The message box, with @-completion and attachments.

import { Files, useFiles } from "./attachments.js";
import { Icon } from "./icons.js";
import { html, Problem, useEffect, useRef, useState } from "./ui.js";

/** The mention that is being typed, which ends at the caret. */
function mentionIn({ value, selectionStart }) {
  const typed = value.slice(0, selectionStart).match(/(?:^|\s)@([\w-]*)$/)?.[1];
  return typed === undefined ? null : { typed, end: selectionStart, chosen: 0 };
}

/** `returned` is a message that was not sent, to be edited. */
export function Composer({ conversation, say, returned }) {
  const box = useRef();
  const inReplyTo = useRef();
  const [mention, setMention] = useState(null);
  const attached = useFiles();
  const offered = mention ? conversation.agents.filter((agent) => agent.id.startsWith(mention.typed.toLowerCase())) : [];

  useEffect(() => box.current.focus(), [returned]);
  useEffect(() => {
    if (!returned) return;
    box.current.value = [returned.text, box.current.value].filter(Boolean).join("\n");
    inReplyTo.current = returned.inReplyTo;
    attached.restore(returned.files);
  }, [returned]);

  // A yes answers what was on screen when it was begun, not a question that has appeared since.
  function noteWhatIsShown() {
    const { selectionStart, selectionEnd, value } = box.current;
    if (selectionEnd - selectionStart === value.length) inReplyTo.current = conversation.lastShown;
  }

  const hasCaretMoved = () => box.current.selectionStart !== mention?.end || box.current.selectionEnd !== mention.end;

  function complete(agent) {
    if (!hasCaretMoved()) box.current.setRangeText(`${agent.id} `, mention.end - mention.typed.length, mention.end, "end");
    setMention(null);
  }

  function submit(event) {
    event.preventDefault();
    const text = box.current.value;
    if (attached.isLoading) return;
    const files = attached.take();
    if (!text.trim() && !files.length) return;
    box.current.value = "";
    setMention(null);
    say({ text, files, inReplyTo: inReplyTo.current ?? "nothing" });
    box.current.focus();
  }

  function onKeyDown(event) {
    const move = (by) => () => setMention({ ...mention, chosen: (mention.chosen + by + offered.length) % offered.length });
    const pick = () => complete(offered[mention.chosen]);
    const action = offered.length && !hasCaretMoved()
      ? { ArrowDown: move(1), ArrowUp: move(-1), Enter: pick, Tab: pick, Escape: () => setMention(null) }[event.key]
      : event.key === "Enter" && !event.shiftKey && submit;
    if (!action || event.isComposing) return;
    event.preventDefault();
    action(event);
  }

  function onPaste(event) {
    // A spreadsheet's cells come as text and as a picture of themselves.
    if (!event.clipboardData.files.length || event.clipboardData.types.includes("text/plain")) return;
    event.preventDefault();
    attached.add(event.clipboardData.files);
  }

  const closeIfMoved = () => hasCaretMoved() && setMention(null);
  const stop = (event) => event.detail > 1 || conversation.unsent.at(-1)?.text === "/stop" || say({ text: "/stop" });

  return html`<form class="composer" onSubmit=${submit}>
    <ul id="mentions" role="listbox" aria-label="Agents to mention" hidden=${!offered.length}>
      ${offered.map((agent, at) => html`<li id=${`mention-${at}`} role="option" aria-selected=${at === mention.chosen} onMouseDown=${(event) => (event.preventDefault(), complete(agent))}>
        <strong>@${agent.id}</strong> <span class="muted">${agent.description}</span>
      </li>`)}
    </ul>
    <${Problem} problem=${attached.problem} />
    <${Files} files=${attached.files} remove=${attached.remove} />
    <div class="writing">
      <label class="button round" title="Attach files">
        <${Icon} name="clip" />
        <input type="file" multiple class="unseen" aria-label="Attach files" onChange=${(event) => (attached.add(event.target.files), (event.target.value = ""))} />
      </label>
      <textarea ref=${box} rows="1" aria-label="Message" placeholder="Write a message" aria-autocomplete="list" aria-controls="mentions"
        aria-activedescendant=${offered.length ? `mention-${mention.chosen}` : null}
        onBeforeInput=${noteWhatIsShown} onInput=${() => setMention(mentionIn(box.current))} onPaste=${onPaste}
        onKeyDown=${onKeyDown} onKeyUp=${closeIfMoved} onClick=${closeIfMoved} onBlur=${() => setMention(null)}></textarea>
      ${conversation.isBusy && html`<button type="button" class="stop" onClick=${stop}><${Icon} name="stop" />Stop</button>`}
      <button class="primary round" aria-label="Send" title="Send" disabled=${attached.isLoading}><${Icon} name="send" /></button>
    </div>
  </form>`;
}
