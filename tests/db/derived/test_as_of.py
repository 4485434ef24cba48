from rejudge.db.ingest.runs import Run
from rejudge.db.records import Answer, Pair, Prompt, Verdict
from tests.conftest import Sandbox


def test_a_run_is_seen_only_as_far_as_it_had_got(project):
    def judged(number):
        prompt = Prompt((f"Question {number}?",))
        return Verdict(Pair(Answer(prompt, "ant", ("a",)), Answer(prompt, "bee", ("b",))), "owl", 1)

    with Run(project._store, "judge") as run:
        run.add([judged(0)])
        halfway = project.leaderboard().as_of
        run.add([judged(1)])
    with Sandbox(project.path, as_of=halfway) as past:
        assert past.row("ant").n == 1
        assert past.leaderboard().as_of == halfway
    assert project.row("ant").n == 2
