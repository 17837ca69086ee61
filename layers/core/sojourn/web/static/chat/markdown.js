// A model's Markdown. The parser's tokens become elements and text nodes, so no text is ever read as HTML.

import { h } from "preact";
import MarkdownIt from "./markdown-it.js";
import { Copyable, html, useMemo } from "./ui.js";

const DEEPEST = 30;

// Without `reference`, a list of sources such as "[1]: https://…" stays visible.
const parser = new MarkdownIt({ html: false, linkify: true }).disable("reference");
parser.validateLink = (address) => /^(https?:\/\/|mailto:)/i.test(address);
parser.linkify.set({ fuzzyLink: false }); // README.md is a file, not a site in Moldova.

const link = (address, content) => html`<a href=${address} title=${address} target="_blank" rel="noopener noreferrer">${content}</a>`;

const codeBlock = (token) => html`<figure class="code">
  <figcaption>${token.info.trim() || "text"}</figcaption>
  <${Copyable} text=${token.content.replace(/\n$/, "")} name="the code" />
</figure>`;

const LEAVES = {
  inline: (token) => nodes(token.children),
  code_inline: (token) => html`<code>${token.content}</code>`,
  code_block: codeBlock,
  fence: codeBlock,
  softbreak: () => html`<br />`,
  hardbreak: () => html`<br />`,
  hr: () => html`<hr />`,
  // Loading an image would hand its address, and whatever a model has written into that, to another host.
  image(token, isInLink) {
    const name = `Image: ${token.content || token.attrGet("src")}`;
    return isInLink ? name : link(token.attrGet("src"), name);
  },
};

const verbatim = (text) => html`<p class="verbatim">${text}</p>`;

const cellsIn = (row) => row.replace(/^[\s>]*\|?|\|\s*$/g, "").split(/(?<!\\)\|/).length;

/** Markdown drops the cells that the heading has no column for, as after `a | b` in a cell. Such a table stays as typed. */
function table(rows, children) {
  const isWhole = rows.every((row) => cellsIn(row) <= cellsIn(rows[0]));
  return isWhole ? html`<div class="scroll" tabindex="0"><table>${children}</table></div>` : verbatim(rows.join("\n"));
}

function element(token, children, lines) {
  if (token.hidden) return children; // The paragraphs of a tight list.
  if (token.tag === "a") return link(token.attrGet("href"), children);
  if (token.tag === "table") return table(lines.slice(...token.map), children);
  if (token.tag === "ol") return html`<ol start=${token.attrGet("start") ?? 1}>${children}</ol>`;
  return h(token.tag, { class: token.attrGet("style")?.replace("text-align:", "align-") }, children);
}

/** The parser gives a flat list, in which tokens open and close elements. */
function nodes(tokens, lines) {
  const open = [{ children: [] }];
  for (const token of tokens) {
    if (token.nesting > 0) {
      open.push({ token, children: [] });
      continue;
    }
    const closed = token.nesting < 0 && open.pop();
    const isInLink = open.some((parent) => parent.token?.tag === "a");
    open.at(-1).children.push(closed ? element(closed.token, closed.children, lines) : (LEAVES[token.type]?.(token, isInLink) ?? token.content));
  }
  return open[0].children;
}

const isTooDeep = (tokens) => tokens.some((token) => token.level > DEEPEST || isTooDeep(token.children ?? []));

export const Markdown = ({ text }) => useMemo(() => {
  const tokens = parser.parse(text, {});
  return html`<div class="markdown">${isTooDeep(tokens) ? verbatim(text) : nodes(tokens, text.split(/\r\n?|\n/))}</div>`;
}, [text]);
