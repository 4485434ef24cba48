"""Turn untrusted text into HTML that can neither run nor load anything."""

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from rejudge.engine.handouts.pairs import readable
from rejudge.engine.support.markdown import parse_markdown


def render_markdown(text: str) -> Markup:
    """Return Markdown as HTML, or as preformatted text if it is too long or too deeply nested."""
    source = readable(text)
    tokens = parse_markdown(source)
    if tokens is None:
        return Markup('<pre class="plain">{}</pre>').format(source)
    for token in tokens:
        # A table's columns are aligned by an inline style, which the page's policy forbids.
        style = token.attrs.pop("style", None)
        if style:
            token.attrSet("class", str(style).removeprefix("text-align:"))
    return Markup(_HTML.renderer.render(tokens, _HTML.options, {}))


def _highlight(code: str, language: str, _rest_of_line: str) -> str:
    """Return the inside of a fenced block, under the name of its language."""
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
        body = highlight(code, lexer, HtmlFormatter(nowrap=True))
    except ClassNotFound:
        body = escape(code)
    if not language:
        return str(body)
    return f'<span class="language">{escape(language)}</span>{body}'


_HTML = MarkdownIt("js-default", {"highlight": _highlight})
