"""The rules by which a model's Markdown is rendered, in the app and in a ballot alike.

People vote on what they see, so rendering may remove only marks that can be nothing but markup.
Backslashes, underscores, HTML, links and entities always stay. A block that would lose more is
shown as its source.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

MAX_RENDERED_LENGTH = 30_000
"""A longer text is shown as it was written."""

_MAX_NESTING = 40
_LEFT_AS_WRITTEN = "link image autolink reference entity escape lheading strikethrough".split()
_LITERAL = re.compile(r"\\[^\n`]?|_+")
_LINE_BREAK = re.compile(r"\n([ \t]*)")
_MAY_PRECEDE_EMPHASIS = re.compile(r"""[\s("'\[*:]|[^\x00-\x7f]""")
_MAY_FOLLOW_EMPHASIS = re.compile(r"""[\s.,:;!?)\]"'*-]|[^\x00-\x7f]""")
_DISPLAYED_MATHS = re.compile(r"\$\$.+?\$\$|\\\[.+?\\\]|\\begin\{(\S+?)\}.+?\\end\{\1\}", re.DOTALL)
_MAX_MATHS_LENGTH = 2_000
_CELL_BORDER = re.compile(r"(?<=.)\|(?=.)")
_LANGUAGE = re.compile(r"[\w+#.-]*")
_LOOKS_LIKE_CODE = re.compile(r"\s*(?:[\w.\[\], ]+ [-+*/]?= |[\w.]+\(|(?:def|import|for|if) )")
_NOT_A_QUOTE = re.compile(r"\s*>(?:>>|=| ?\d)")


def parse_markdown(text: str) -> list[Token] | None:
    """Return a text's tokens, or None if it is too long or too deeply nested to render."""
    if len(text) > MAX_RENDERED_LENGTH:
        return None
    tokens = _parser().parse(text)
    # The parser drops whatever is nested deeper than its limit.
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        return None
    lines = [*re.split(r"\r\n?|\n", text), ""]
    starts = [index for index, token in enumerate(tokens) if token.level == 0 and token.map]
    shown = []
    for start, end in pairwise([*starts, len(tokens)]):
        block = tokens[start:end]
        if any(_losses(block, lines)):
            source = "\n".join(lines[slice(*block[0].map or ())]).rstrip()
            block = [Token("code_block", "code", 0, content=f"{source}\n", block=True)]
        shown += block
    return shown


def _losses(block: Sequence[Token], lines: Sequence[str]) -> Iterator[bool]:
    """Say of each part of a block whether rendering would change what it says."""
    next_numbers: dict[int, int] = {}
    for token, following in pairwise([*block, block[0]]):
        start, end = token.map or (0, 0)
        match token.type:
            case "ordered_list_open":
                next_numbers[token.level + 1] = int(token.attrs.get("start", 1))
            case "list_item_open" if token.info:
                yield token.info != str(next_numbers[token.level]) or following.nesting < 0
                next_numbers[token.level] += 1
            case "list_item_open":
                # A plus is a sum's or a diff's, unless it is the bullet of an inner list.
                is_signed = "+" in (token.markup, lines[end][:1]) and token.level == 1
                yield is_signed or following.nesting < 0
            case "table_open":
                rows = lines[start:end]
                heading, *others = (len(_CELL_BORDER.findall(row.strip())) for row in rows)
                yield max(others) > heading or any("\\|" in row for row in rows)
            case "heading_open":
                is_comment = token.tag == "h1" and bool(_LOOKS_LIKE_CODE.match(lines[end]))
                yield is_comment or not following.content
            case "blockquote_open":
                yield any(map(_NOT_A_QUOTE.match, lines[start:end]))
            case "fence":
                is_drawing = token.markup.startswith("~") and not token.info
                yield is_drawing or not _LANGUAGE.fullmatch(token.info.strip())
            case "hr":
                yield token.markup.startswith("_")
            case "code_block":
                # It is often the body of code with no fence, which needs all of its indentation.
                yield token.level == 0
            case "inline":
                breaks = sum(child.type == "hardbreak" for child in token.children or ())
                yield breaks != token.content.count("\n")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": False, "maxNesting": _MAX_NESTING})
    parser.disable(_LEFT_AS_WRITTEN)
    parser.block.ruler.before("fence", "maths", _keep_maths, {"alt": ["paragraph"]})
    parser.inline.ruler.at("newline", _keep_line_break)
    parser.inline.ruler.at("emphasis", _emphasize_words)
    return parser


def _keep_maths(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Keep a formula of several lines whole, since any of them may start with a sign."""
    start = state.bMarks[line] + state.tShift[line]
    match = _DISPLAYED_MATHS.match(state.src, start, start + _MAX_MATHS_LENGTH)
    end = line + 1 + match[0].count("\n") if match else line
    if not line + 1 < end <= end_line:
        return False
    if not silent:
        token = state.push("code_block", "code", 0)
        token.content = state.getLines(line, end, state.blkIndent, True)
        token.map = [line, end]
        state.line = end
    return True


def _keep_line_break(state: StateInline, silent: bool) -> bool:
    """Keep a paragraph's lines and their indentation, since code often comes without a fence."""
    match = _LINE_BREAK.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
        state.pending += "\N{NO-BREAK SPACE}" * len(match[1].expandtabs(4))
    state.pos = match.end()
    return True


def _emphasize_words(state: StateInline, silent: bool) -> bool:
    """Take stars for emphasis only around words: not in `2*3*4`, `.*a.*` or `**/*.py`."""
    start = state.pos
    if literal := _LITERAL.match(state.src, start, state.posMax):
        state.pending += "" if silent else literal[0]
        state.pos = literal.end()
        return True
    if not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos : state.pos + 1] or " "
    for star in state.delimiters[start - state.pos :]:
        star.open &= bool(_MAY_PRECEDE_EMPHASIS.match(before)) and after not in "/.,)"
        star.close &= bool(_MAY_FOLLOW_EMPHASIS.match(after)) and before not in "/^(_"
    return True
