"""Errors name arguments in Python, and flags on the command line."""

from contextvars import Context

import pytest

from rejudge.engine import Project, RejudgeError
from rejudge.engine.support.argument_names import with_argument_names
from tests.samples import pair, write


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("Add --as votes or --as word-ranges.", "Add kind='votes' or kind='word-ranges'."),
        ("Add --map label=winner.", "Add columns={'label': 'winner'}."),
        ("Use --winner 'A=B=tie', or not.", "Use winners={'A=B': 'tie'}, or not."),
        ("Give --baseline MODEL or --all-pairs.", "Give baseline=MODEL or all_pairs."),
        ("--skip-bad-rows imports the rest.", "skip_bad_rows imports the rest."),
        ("Run `rejudge review --blind`.", None),
        ("Try:\n  rejudge import a.csv --as votes", None),
        ("winner is '--as', and a--b", None),
    ],
)
def test_flags_become_arguments(message, reworded):
    assert with_argument_names(message) == (reworded or message)


def test_one_mistake_is_told_in_each_users_own_words(tmp_path, run):
    path = write(tmp_path / "rows.jsonl", [pair(winner="tie")])

    def import_from_python():
        with pytest.raises(RejudgeError) as raised, Project("other.db", create=True) as project:
            project.import_files(path)
        return str(raised.value)

    # The other tests check messages as the command line words them. A new context does not.
    message = Context().run(import_from_python)
    assert "kind='votes'" in message
    assert "--as" not in message
    assert "--as votes" in Context().run(run, "import", path, code=1).stderr
