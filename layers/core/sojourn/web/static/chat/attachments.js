// Files that go with a message: `{name, media_type, data}`, as the server takes them.

import { Icon } from "./icons.js";
import { html, useEffect, useRef, useState } from "./ui.js";

// As base64, much more would not fit the 6 MB that a request may have. The server names its other limits itself.
const MOST_BYTES = 4_000_000;

const base64Of = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
  reader.onerror = () => reject({ detail: `${file.name} cannot be read.`, remedy: "Choose a file, not a folder." });
  reader.readAsDataURL(file);
});

/** The files for the next message. They may also be dropped anywhere on the page. */
export function useFiles() {
  // A ref, not state, so that a second Enter before the next drawing finds the files gone.
  const { current: held } = useRef({ files: [], loading: 0, problem: null });
  const [, redraw] = useState();
  const change = (changes) => (Object.assign(held, changes), redraw({}));

  async function add(chosen) {
    change({ loading: held.loading + 1, problem: null });
    for (const file of [...chosen]) {
      try {
        const bytes = held.files.reduce((sum, other) => sum + other.data.length * 0.75, file.size);
        if (bytes > MOST_BYTES) throw { detail: `${file.name} was not attached.`, remedy: "The files of one message may have 4 MB together." };
        const data = await base64Of(file);
        change({ files: [...held.files, { name: file.name, media_type: file.type || "application/octet-stream", data }] });
      } catch (problem) {
        change({ problem });
      }
    }
    change({ loading: held.loading - 1 });
  }

  function take() {
    const { files } = held;
    change({ files: [], problem: null });
    return files;
  }

  useEffect(() => {
    function onDrag(event) {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") add(event.dataTransfer.files);
    }
    const ending = new AbortController();
    for (const type of ["dragover", "drop"]) document.addEventListener(type, onDrag, { signal: ending.signal });
    return () => ending.abort();
  }, []);

  const remove = (file) => change({ files: held.files.filter((other) => other !== file), problem: null });
  const restore = (files) => change({ files: [...files, ...held.files] });
  return { files: held.files, problem: held.problem, isLoading: held.loading > 0, add, take, remove, restore };
}

export const Files = ({ files, remove }) => files.length > 0 && html`<ul class="plain files" aria-label="Attached files">
  ${files.map((file) => html`<li>
    <${Icon} name="clip" /><span>${file.name}</span>
    ${remove && html`<button type="button" class="quiet" aria-label=${`Remove ${file.name}`} onClick=${() => remove(file)}><${Icon} name="cross" /></button>`}
  </li>`)}
</ul>`;
