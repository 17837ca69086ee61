// Files: sending them, answering questions about them, and correcting what was inferred.

import { ask } from "./api.js";
import { apiKey, enter } from "./storage.js";
import { html, Problem, useAction, useAnswer, useState } from "./ui.js";

const SEPARATORS = { ",": "comma", ";": "semicolon", "\t": "tab", "|": "bar" };
const MARKS = { ".": "point", ",": "comma" };
const ENCODINGS = ["utf-8", "windows-1252", "windows-1250", "windows-1251", "windows-1254", "shift_jis", "gb18030", "big5", "cp949", "mac-roman"];

/** The files behind each sandbox that was made since this page was loaded. */
const filesOf = new Map();

const nameOf = (file) => file.name.replace(/\.gz$/i, "");
const placeOf = ({ name, sheet }) => (sheet === undefined ? name : `${name}/${sheet}`);

/** Compressed, a file may be several times larger than a request can carry. */
async function formOf(files, options) {
  const form = new FormData();
  for (const file of files) {
    const isPacked = nameOf(file) !== file.name;
    const content = await new Response(isPacked ? file : file.stream().pipeThrough(new CompressionStream("gzip"))).blob().catch(() => {
      throw { detail: `${file.name} cannot be read: it may be a folder, or have changed.`, remedy: "Choose the files again." };
    });
    form.append("file", content, `${nameOf(file)}.gz`);
  }
  form.append("options", JSON.stringify({ label: [...files.map(nameOf).join(", ")].slice(0, 200).join(""), ...options }));
  return form;
}

/** The new sandbox, which remembers the options that it was read with. */
export async function upload(files, options) {
  const made = await ask("v1/sandboxes", { body: await formOf(files, options), token: apiKey });
  filesOf.set(made.id, files);
  return { ...made, options };
}

/** `keys` go by the collection's name, and the other options by the file's or the sheet's. */
function withOption(options, about, option, value) {
  if (option === "keys") return { ...options, keys: { ...options.keys, [about]: value } };
  return { ...options, file_options: { ...options.file_options, [about]: { ...options.file_options?.[about], [option]: value } } };
}

const fieldsIn = (text) => text.split(",").map((field) => field.trim()).filter(Boolean);
const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const ChooseFiles = ({ label, disabled, choose }) => html`<label class="button">
  ${label}
  <input class="unseen" type="file" multiple disabled=${disabled} onChange=${({ target }) => (choose([...target.files]), (target.value = ""))} />
</label>`;

function Answers({ question: { option, about, choices }, answer }) {
  const words = ({ value, meaning }) => {
    if (option === "decimal") return [`Decimals have a ${MARKS[value]}`, meaning];
    return option === "encoding" ? [meaning, value] : [capital(meaning)];
  };
  const other = { keys: "Other fields, with commas between", header: "Another row", encoding: "Another encoding" }[option];
  function submit(event) {
    event.preventDefault();
    const text = event.target.elements.other.value.trim();
    answer(option, { keys: fieldsIn, header: Number, encoding: String }[option](text));
  }
  return html`<div class="answers">
    ${choices.map((choice) => {
      const [label, aside] = words(choice);
      return html`<div class="row"><button onClick=${() => answer(option, choice.value)}>${label}</button><span class="muted">${aside}</span></div>`;
    })}
    ${about.includes("/") && html`<div><button onClick=${() => answer("skip", true)}>Leave this sheet out</button></div>`}
    ${other && html`<form class="row" key=${option + about} onSubmit=${submit}>
      <input name="other" required type=${option === "header" ? "number" : "text"} min="0" aria-label=${other} placeholder=${other} />
      <button>Use this</button>
    </form>`}
  </div>`;
}

/** A refusal of files. If it is a question, with its answers; `retry` gets the options with the one that was chosen. */
export function Refusal({ problem, options, retry }) {
  if (!problem?.question) return html`<${Problem} problem=${problem} reveal />`;
  const answer = (option, value) => retry(withOption(options, problem.question.about, option, value));
  return html`<${Problem} problem=${problem} reveal><${Answers} question=${problem.question} answer=${answer} /><//>`;
}

function Facts({ file, collections }) {
  const keyOf = (name) => [collections[name].key ?? "row number"].flat().join(" + ");
  const facts = [
    ["Records", file.collections.map((name) => `${collections[name].count.toLocaleString()} in ${name}`).join(", ")],
    ["Key", file.collections.map(keyOf).join(", ")],
    ["Encoding", file.encoding],
    ["Separator", SEPARATORS[file.separator] ?? file.separator],
    ["Header", file.header === 0 ? "none" : file.header && `row ${file.header}`],
    ["Numeric columns", file.numeric_columns && (file.numeric_columns.join(", ") || "none")],
    ["Rows left out", file.skipped_rows && (file.skipped_rows.join(", ") || "none")],
  ];
  return html`<dl class="facts">${facts.map(([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
    ${file.notes?.map((note) => html`<p class="note">${note}</p>`)}`;
}

function KeyField({ api, name, current, set }) {
  const [page] = useAnswer(() => api(`/data/${encodeURIComponent(name)}?limit=1`), []);
  return html`<label><span>Key of ${name}</span>
    <input list=${`fields of ${name}`} defaultValue=${[current ?? []].flat().join(", ")} placeholder="row number" onChange=${({ target }) => set(fieldsIn(target.value))} />
    <datalist id=${`fields of ${name}`}>${Object.keys(page?.records[0]?.record ?? {}).map((field) => html`<option value=${field} />`)}</datalist>
  </label>`;
}

function Corrections({ api, file, made, set }) {
  const given = made.options?.file_options?.[placeOf(file)] ?? {};
  const setter = (option, convert = String) => ({ target }) => set(placeOf(file), option, target.value === "" ? null : convert(target.value));
  const select = (title, option, names, current, convert) => html`<label>${title}
    <select onChange=${setter(option, convert)}>${Object.entries(names).map(([value, name]) => html`<option value=${value} defaultSelected=${value === current}>${name}</option>`)}</select>
  </label>`;
  return html`<div class="fields">
    ${file.collections.map((name) => html`<${KeyField} api=${api} name=${name} current=${made.collections[name].key} set=${(fields) => set(name, "keys", fields)} />`)}
    ${file.encoding && html`<label>Encoding <input list="encodings" defaultValue=${file.encoding} onChange=${setter("encoding")} /></label>`}
    ${file.separator && select("Separator", "separator", SEPARATORS, file.separator)}
    ${"header" in file && html`<label>Header row, or 0 <input type="number" min="0" defaultValue=${file.header} onChange=${setter("header", Number)} /></label>`}
    ${"header" in file && html`<label>Last row <input type="number" min="1" placeholder="as found" defaultValue=${given.last_row} onChange=${setter("last_row", Number)} /></label>`}
    ${"header" in file && html`<label>Keep as text <input placeholder="columns" defaultValue=${given.text_columns?.join(", ")} onChange=${setter("text_columns", fieldsIn)} /></label>`}
    ${"header" in file && select("Decimal mark", "decimal", { "": "as the file shows", ...MARKS }, given.decimal ?? "")}
    ${file.sheet && select("This sheet", "skip", { false: "read it", true: "leave it out" }, String(!file.collections.length), JSON.parse)}
  </div>`;
}

/** What was inferred from each file. A correction makes a new sandbox, which replaces this one if it is still unused. */
export function Files({ api, made, isNew, discard }) {
  const [options, setOptions] = useState(made.options ?? {});
  const [files, setFiles] = useState(filesOf.get(made.id));
  const [isCorrecting, setCorrecting] = useState(false);
  const [act, busy, problem] = useAction({ alone: true });

  function set(about, option, value) {
    const changed = withOption(options, about, option, value);
    // A key for a collection that is not there would be refused.
    const dropped = option === "skip" ? made.files.find((file) => placeOf(file) === about).collections : [];
    setOptions({ ...changed, keys: Object.fromEntries(Object.entries(changed.keys ?? {}).filter(([name]) => !dropped.includes(name))) });
  }
  function readAgain(chosen, wanted) {
    setFiles(chosen);
    setOptions(wanted);
    act(async () => {
      const corrected = await upload(chosen, wanted);
      const replace = isNew && (await discard().then(() => true, () => false));
      enter(corrected, { replace });
    });
  }

  return html`<details class="card files" open=${isNew}>
    <summary><h2>How your ${made.files.length > 1 ? "files were" : "file was"} read</h2></summary>
    ${made.files.map((file) => html`<section aria-label=${placeOf(file)}>
      <h3>${placeOf(file)}</h3>
      ${isCorrecting ? html`<${Corrections} api=${api} file=${file} made=${made} set=${set} />` : html`<${Facts} file=${file} collections=${made.collections} />`}
    </section>`)}
    <datalist id="encodings">${ENCODINGS.map((name) => html`<option value=${name} />`)}</datalist>
    <div class="row">
      ${isCorrecting && files && html`<button class="primary" disabled=${busy} onClick=${() => readAgain(files, options)}>Read again</button>`}
      ${isCorrecting && !files && html`<${ChooseFiles} label="Choose the files again" disabled=${busy} choose=${(chosen) => chosen.length && readAgain(chosen, options)} />`}
      <button onClick=${() => (setOptions(made.options ?? {}), setCorrecting(!isCorrecting))}>${isCorrecting ? "Cancel" : "Correct this"}</button>
      ${isCorrecting && html`<span class="muted">This makes a new sandbox, with a new address.</span>`}
    </div>
    ${isCorrecting && html`<${Refusal} problem=${problem} options=${options} retry=${(wanted) => readAgain(files, wanted)} />`}
  </details>`;
}
