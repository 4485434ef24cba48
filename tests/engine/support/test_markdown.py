"""What is shown is what was written, in the app and in a ballot."""

import html
import re

import pytest
from rich.console import Console
from rich.style import Style

from rejudge.engine.handouts.ballot.markdown import render_markdown
from rejudge.tui.widgets.rendered_markdown import render


def in_app(text, width=70):
    rows = render(text, Console(), width=width, code=Style(), dark=True)
    return "\n".join(row.text for row in rows)


def in_ballot(text):
    return html.unescape(re.sub("<[^>]*>", "", render_markdown(text)))


@pytest.mark.parametrize("shown", [in_app, in_ballot])
@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 and a**2 + b**2 and (a)*(b)*(c)",
        r"^\d+\.\d*\s\*\\$ or .*a.* or C:\_x\*",
        "__init__ calls _load_ with *args, **kwargs",
        "Match **/*.py and src/** or *.a and b.*",
        r"$a_1^* + b_2^*$ and \(x\_y\) and \{1\}",
        "$$\nx\n+ y\n- z\n$$",
        "| a | b |\n|---|---|\n| 1 | 2 | 3 |",
        "| a | b |\n|---|---|\n| `x|y` | \\| |",
        "1. one\n1. again\n7. seven",
        "1984.",
        "- old\n+ new",
        "12\n+ 30\n===\n42",
        ">>> 1 + 1\n2",
        "# count them\ntotal = 0",
        "```print(1)\nprint(2)\n```",
        "<b>x</b> &amp; [a](b) ~~5 to ~~6",
        "~~~~\n___",
    ],
)
def test_nothing_is_lost(text, shown):
    assert shown(text).split() == text.split()


@pytest.mark.parametrize("shown", [in_app, in_ballot])
def test_markup_is_rendered(shown):
    text = '## Steps\n**Note:** use *this* ("**that**"), ***both***, `a*b` and 这是**重点**。'
    assert (
        " ".join(shown(text).split()) == 'Steps Note: use this ("that"), both, a*b and 这是重点。'
    )


def test_a_narrow_pane_cuts_no_cell():
    table = "| a | b | c | d |\n|-|-|-|-|\n| first | second | third | incomprehensible |"
    assert "d: incomprehensible" in in_app(table, width=30)
    assert "…" not in in_app(table, width=41)
