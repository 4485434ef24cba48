"""A file of preferences has one form throughout."""

from tests.samples import vote


def test_one_conversation_makes_every_row_conversational(project):
    project.load([vote(0), vote(1, "tie", system="Be brief.")])
    assert [row["chosen"] for row in project.exported("preferences")] == ["ant says 0"]

    project.load([vote(2, system="Be brief.")])
    rows = sorted(project.exported("preferences"), key=lambda row: len(row["prompt"]))
    assert rows[0]["prompt"] == [{"role": "user", "content": "Question 0?"}]
    assert [row["chosen"] for row in rows] == [
        [{"role": "assistant", "content": f"ant says {n}"}] for n in (0, 2)
    ]
