"""A user's file becomes the same text however it was saved."""

import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.support import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_unicode_reads_with_plain_newlines(tmp_path, encoding):
    path = tmp_path / "notes.txt"
    path.write_bytes("Be fair,\r\n日本語 🙂\n".encode(encoding))
    assert read_text(path) == "Be fair,\n日本語 🙂\n"


def test_another_encoding_or_a_missing_file_is_named(tmp_path):
    path = tmp_path / "notes.txt"
    with pytest.raises(RejudgeError, match=r"notes\.txt: No such file"):
        read_text(path)
    path.write_bytes("café".encode("latin-1"))
    with pytest.raises(RejudgeError, match=r"notes\.txt: it is not UTF-8 or UTF-16"):
        read_text(path)
