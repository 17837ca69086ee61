"""Reading a model's Markdown. Where a sign may be either markup or text, it stays text."""

import html
import re

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis, escape
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from sojourn.chat.channels.formatting.spans import Mark, Marked

_DEEPEST = 20
_LONGEST_ADDRESS = 1000
_STYLES = {"strong": "bold", "heading": "bold", "em": "italic", "s": "strikethrough", "code_inline": "code"}
_WEB_ADDRESS = re.compile(r"https?://\S+")
_LANGUAGE = re.compile(r"[a-z][a-z0-9+#_-]{0,19}")
_LITERAL = re.compile(
    r"""(?<!\w) _\w++ (?: (?<=__) | (?<=_)(?=\.\w) )  # __init__ and _version_.py
      | (?<=[A-Za-z0-9)\]]) \* (?=[A-Za-z0-9(])       # 2*3""",
    re.VERBOSE,
)
_OPENS_NOTHING = re.compile(
    r"""(?<=[A-Za-z0-9)\]]) \*   # 2**3
      | (?<=[/.]) \* (?!\*+\w)   # src/**/a and .*
      | \* (?: [./,)] | \*/\* )  # *.py, count(*) and **/*
      | (?<=['"]) \* ['"]""",
    re.VERBOSE,
)
_PATH_OR_PATTERN = re.compile(r"\b[A-Za-z]:\\|\\[^*_~`]")
_BARE_ADDRESS = re.compile(r"\(?https?://")
_NEAR = 200


def parse(markdown: str) -> Marked:
    """What cannot be formatted in full, or would swell with indentation, stays as it was written."""
    tokens = _parser().parse(markdown)
    if _depth(tokens) >= _DEEPEST - 1:  # The parser skips what is deeper.
        return Marked(markdown)
    writer = _Writer()
    writer.blocks(SyntaxTreeNode(tokens).children, "\n\n", "")
    text = "".join(writer.letters)
    return Marked(text, writer.marks) if text.strip() and len(text) < 2 * len(markdown) + 100 else Marked(markdown)


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"maxNesting": _DEEPEST}).disable(["reference", "entity"])
    parser.normalizeLinkText = str  # type: ignore[method-assign, assignment]  # Decoding can make what is no text.
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.at("escape", _escape)
    parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    # A quote ends at the first line without a ">". Otherwise each quote searches all the lines that follow it.
    parser.block.ruler.push("unquoted", lambda _state, _start, _end, silent: silent, {"alt": ["blockquote"]})
    return parser


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Markdown proper would take the signs out of names, sums and patterns."""
    start, known = state.pos, len(state.delimiters)
    if not silent and (literal := _LITERAL.match(state.src, start, state.posMax)):
        state.push("text", "", 0).content, state.pos = literal[0], literal.end()
        return True
    if state.src[start] == "_" and _BARE_ADDRESS.match(_word_before(state)):
        return False
    is_found = emphasis.tokenize(state, silent)
    if is_found and _OPENS_NOTHING.match(state.src, start):
        for delimiter in state.delimiters[known:]:
            delimiter.open = False
    return is_found


def _escape(state: StateInline, silent: bool) -> bool:
    """A backslash goes only where it disarms a sign of emphasis or code. In a path, pattern or formula it is meant."""
    at = state.pos
    if state.src[at] != "\\":
        return False
    before, after = _word_before(state), state.src[at : at + _NEAR].split()[0]
    if len(after) > 1 and not _PATH_OR_PATTERN.search(before + after):
        return escape(state, silent)
    state.pos = min(at + len(after[:2]), state.posMax)
    if not silent:
        state.push("text", "", 0).content = state.src[at : state.pos]
    return True


def _word_before(state: StateInline) -> str:
    return re.split(r"\s", state.src[max(0, state.pos - _NEAR) : state.pos])[-1]


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """No channel has tables, and the source reads well enough as code. So no cells are made, which are costly."""
    is_table = rules_block.table(state, start, end, True)
    if is_table and not silent:
        line = start + 2
        while line < end and state.sCount[line] >= state.blkIndent and "|" in state.getLines(line, line + 1, 0, False):
            line += 1
        state.push("code_block", "code", 0).content = state.getLines(start, line, state.blkIndent, False)
        state.line = line
    return is_table


def _depth(tokens: list[Token]) -> int:
    return max((token.level + _depth(token.children or []) for token in tokens), default=0)


def _code(node: SyntaxTreeNode) -> tuple[str, str]:
    """The code and its language. Whatever else is on a fence's opening line is code."""
    opening, code = node.info.strip(), node.content.rstrip("\n")
    if not opening or (code and _LANGUAGE.fullmatch(opening)):
        return code, opening
    return f"{opening}\n{code}".rstrip("\n"), ""


def _signs_of(items: list[SyntaxTreeNode]) -> list[str]:
    """1. throughout asks to be counted up. Any other numbers are meant, such as years or a countdown."""
    if not items[0].info:
        return ["\N{BULLET} "] * len(items)
    counts_up = all(item.info == "1" for item in items)
    return [f"{at + 1 if counts_up else item.info}{item.markup} " for at, item in enumerate(items)]


def _is_linkable(address: str) -> bool:
    """Other schemes can ping people, and a longer address would leave a post little room for its text."""
    return bool(_WEB_ADDRESS.fullmatch(address)) and len(html.escape(address)) <= _LONGEST_ADDRESS


class _Writer:
    def __init__(self) -> None:
        self.letters: list[str] = []
        self.marks: list[Mark] = []

    def blocks(self, nodes: list[SyntaxTreeNode], gap: str, indent: str) -> None:
        for index, node in enumerate(nodes):
            self.letters += (gap + indent) if index else ""
            self._write(node, indent, set())

    def _write(self, node: SyntaxTreeNode, indent: str, within: set[str | None]) -> None:
        start, place = len(self.letters), len(self.marks)
        kind, detail = "link" if node.type in ("link", "image") else _STYLES.get(node.type), ""
        match node.type:
            case "text" | "code_inline":
                self.letters += node.content
            case "fence" | "code_block":
                kind, (code, detail) = "pre", _code(node)
                self.letters += code
            case "softbreak" | "hardbreak":
                self.letters += " " if "link" in within else "\n" + indent
            case "hr":
                self.letters += "\N{EM DASH}" * 3
            case "bullet_list" | "ordered_list":
                for index, (sign, item) in enumerate(zip(_signs_of(node.children), node.children, strict=True)):
                    self.letters += f"\n{indent}{sign}" if index else sign
                    self.blocks(item.children, "\n", indent + "    ")
            case "blockquote":
                self.letters += "> "
                self.blocks(node.children, "\n", indent + "> ")
            case _:
                for child in node.children:
                    self._write(child, indent, within | {kind})
        if kind == "link":
            detail, label = str(node.attrs.get("href") or node.attrs.get("src") or ""), "".join(self.letters[start:])
            if kind in within or not (label.strip() and _is_linkable(detail)):
                self.letters += "" if detail.removeprefix("mailto:") in label else f" ({detail})"
                kind = None
        if kind and kind not in within and len(self.letters) > start:
            self.marks.insert(place, Mark(kind, start, len(self.letters), detail))
        if node.type in ("link", "image") and (title := node.attrs.get("title")):
            self.letters += f" ({title})"
