// The records, now or at the end of an earlier run. Reading them here is no tool call, and leaves no trace.

import { runsOf } from "./trace.js";
import { Choices, compact, html, Json, plural, Problem, useAnswer, useRef, useState } from "./ui.js";

const ROWS = 25;
const COLUMNS = 100;
const TYPING_PAUSE = 250;

const cell = (value) => (typeof value === "string" ? value : (compact(value) ?? "")).slice(0, 200);
const isNumber = (value) => typeof value === "number" || JSON.isRawJSON?.(value);

/** The service also ends a page by bytes, so large records take several requests. */
async function fetchPage(api, collection, query, page) {
  const records = [];
  for (;;) {
    const parameters = new URLSearchParams({ ...query, offset: (page - 1) * ROWS + records.length, limit: ROWS - records.length });
    const found = await api(`/data/${encodeURIComponent(collection)}?${parameters}`);
    records.push(...found.records);
    if (!found.next || records.length === ROWS) return { records, total: found.total };
  }
}

function Table({ records, hasKey, sort, setSort }) {
  const [shown, show] = useState();
  const [width, setWidth] = useState(COLUMNS);
  const all = [...new Set(records.flatMap(({ record }) => Object.keys(record)))];
  const fields = all.slice(0, width);
  const numeric = new Set(fields.filter((field) => records.some(({ record }) => isNumber(record[field]))));
  const classOf = (field, value) => `${numeric.has(field) ? "numeric" : ""} ${value === null ? "muted" : ""}`;

  function heading(field) {
    const [order, arrow, next] = sort === field ? ["ascending", "↑", `-${field}`] : sort === `-${field}` ? ["descending", "↓", ""] : [undefined, "↕", field];
    return html`<th class=${classOf(field)} aria-sort=${order}><button class="sorter" onClick=${() => setSort(next)}>${field}<span aria-hidden="true">${arrow}</span></button></th>`;
  }
  function row({ id, record }) {
    const [key, isShown] = [cell(id), cell(id) === shown];
    return html`
      <tr>
        <td><button class="quiet" aria-expanded=${isShown} aria-label=${`Record ${key}`} onClick=${() => show(isShown ? null : key)}>${isShown ? "▾" : "▸"}${!hasKey && ` ${key}`}</button></td>
        ${fields.map((field) => (Object.hasOwn(record, field) ? html`<td class=${classOf(field, record[field])}>${cell(record[field])}</td>` : html`<td></td>`))}
      </tr>
      ${isShown && html`<tr><td colspan=${fields.length + 1} class="whole"><div><h3>id ${key}</h3><${Json} value=${record} /></div></td></tr>`}`;
  }
  return html`
    <div class="scroll" tabindex="0">
      <table class="records">
        <thead><tr><th><span class="unseen">Open</span></th>${fields.map(heading)}</tr></thead>
        <tbody>${records.map(row)}</tbody>
      </table>
    </div>
    ${all.length > width && html`<p class="muted">These are the first ${width} of ${plural(all.length, "column")}. <button class="quiet" onClick=${() => setWidth(width * 4)}>Show more</button></p>`}`;
}

function Records({ api, collection, hasKey, run, version }) {
  const [{ text, sort, page }, setView] = useState({ text: "", sort: "", page: 1 });
  const change = (changes) => setView((view) => ({ ...view, page: 1, ...changes }));
  const [found, problem] = useAnswer(() => fetchPage(api, collection, { run, text, sort }, page), [text, sort, page, version]);
  const typing = useRef();
  function search({ target }) {
    clearTimeout(typing.current);
    typing.current = setTimeout(() => change({ text: target.value }), TYPING_PAUSE);
  }
  const pages = Math.ceil(found?.total / ROWS) || 1;
  const turnTo = (wanted) => change({ page: Math.min(Math.max(Math.trunc(wanted) || 1, 1), pages) });
  if (found && page > pages) turnTo(pages); // The agent has deleted the last page.

  return html`
    <div class="row"><input type="search" class="grow" maxlength="200" aria-label="Search the records" placeholder=${`Search ${collection}`} onInput=${search} /></div>
    <${Problem} problem=${problem} />
    ${found?.total === 0 && html`<p class="empty">${text ? "No record has all of these words." : "No records."}</p>`}
    ${found?.total > 0 && html`
      <${Table} records=${found.records} hasKey=${hasKey} sort=${sort} setSort=${(sort) => change({ sort })} />
      <div class="head">
        <span class="muted" role="status">${plural(found.total, "record")}${text && " found"}</span>
        ${pages > 1 && html`<div class="row pager">
          <button disabled=${page === 1} onClick=${() => turnTo(page - 1)}>Previous</button>
          <input key=${page} type="number" aria-label="Page" min="1" max=${pages} defaultValue=${page} onChange=${({ target }) => turnTo(target.value)} />
          <span class="muted">of ${pages.toLocaleString()}</span>
          <button disabled=${page >= pages} onClick=${() => turnTo(page + 1)}>Next</button>
        </div>`}
      </div>`}`;
}

export function Data({ api, status, entries }) {
  const [chosen, choose] = useState();
  const [chosenRun, chooseRun] = useState();
  const run = chosenRun || status.run;
  const version = entries.findLast((entry) => entry.changes.length)?.seq;
  const [listing, problem] = useAnswer(() => api(`/data?run=${run}`), [run, version]);
  if (!listing) return html`<${Problem} problem=${problem} />`;

  const options = Object.entries(listing.collections).map(([name, { count }]) => [name, `${name} (${count.toLocaleString()})`]);
  if (!options.length) return html`<p class="empty">This sandbox keeps no records.</p>`;
  const collection = chosen ?? options[0][0];
  return html`
    <div class="head collections">
      <${Choices} name="Collection" options=${options} chosen=${collection} choose=${choose} />
      <select aria-label="As of" value=${chosenRun ?? ""} onChange=${(event) => chooseRun(event.target.value)}>
        <option value="">Now</option>
        ${runsOf(entries).slice(0, -1).map(({ run, name }) => html`<option value=${run}>At the end of ${name}</option>`)}
      </select>
    </div>
    <${Records} key=${`${run} ${collection}`} api=${api} collection=${collection} hasKey=${listing.collections[collection].key} run=${run} version=${version} />`;
}
