from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from rejudge.engine.support import escape_controls
from rejudge.tui.widgets.text_layout import Passage, lay_out


@given(st.text(st.sampled_from("ab -*#`\n\t日🙂é\u0301\x1b\r"), max_size=200), st.integers(4, 40))
def test_wrapping_keeps_every_character_and_fits(text, width):
    layout = lay_out((Passage(text),), width)
    rows = [
        (" " * row.indent, layout.lines[row.line].text[row.start : row.end]) for row in layout.rows
    ]
    assert "".join(piece for _, piece in rows) == escape_controls(text).expandtabs(4).replace(
        "\n", ""
    )
    assert all(cell_len((indent + piece).rstrip(" ")) <= width for indent, piece in rows)
