"""A study's zip gives a reader the same results, and nothing private."""

import json
import random
import re
import zipfile
from pathlib import Path

import pytest

from rejudge.db.scales import PASS_FAIL, Scale
from rejudge.engine import Project, RejudgeError
from tests import images, samples, singles

NAMES = ("Zofia Nowak", "quentin")


def vote(project, count, **options):
    """Vote at random, with a skip and a slip."""
    rng = random.Random(str(options))
    review = project.review(blind=True, **options)
    for step in range(count):
        if step == 3:
            review.skip()
        review.vote(rng.choice([0, 0.5, 1, 1]))
        if step == 5:
            review.undo()
    review.close()


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def assert_same_results(project, reader, calls):
    [key, *_] = project.export("study", "study.zip").notes
    reader.import_files("study.zip")
    assert reader.check() == []

    def results(store):
        dicts = [call(store).to_dict() | {"as_of": None} for call in calls]
        return json.dumps(dicts)

    def in_order(cells):
        """Reviewers are listed by name."""
        for name, rows in cells.items():
            if name in ("reviewer", "pace"):
                cells[name] = sorted(rows, key=lambda row: row["name"])
        return cells

    theirs = results(project)
    for name, pseudonym in re.findall(r"[:,] ([\w ]+) is (reviewer-\d+)", key):
        theirs = theirs.replace(f'"{name}"', f'"{pseudonym}"')
    ours = results(reader)
    assert json.loads(ours, object_hook=in_order) == json.loads(theirs, object_hook=in_order)
    for name, data in contents("study.zip").items():
        for secret in (*NAMES, str(Path.cwd()), "HUSHED"):
            assert secret.lower().encode() not in data.lower(), name


def test_pairs_give_the_same_results(project, new_project):
    project.load(samples.tournament(prompts=60, baseline="ant"), name="quentin.jsonl")
    project.load([samples.verdict(n, judge="crow") for n in range(4)])
    project.load([samples.vote(1, reviewer=NAMES[1], note="HUSHED")])
    wrong = project.load([samples.vote(900, reviewer="HUSHED", instruction="HUSHED?")])
    project.take_back(wrong.number)
    project.load(samples.outputs("new", "first", count=30) + samples.outputs("old", count=30))
    project.load(samples.outputs("new", "second", count=30))
    project.settings(
        overlap=50, judge="owl", criteria={"tone": "Which is kinder?"}, guidelines="Ask Quentin."
    )
    for name in NAMES:
        vote(project, 35, reviewer=name)
        vote(project, 8, reviewer=name, compare=("new", "old"))
        vote(project, 8, reviewer=name, compare=("new", "new@1"), criterion="tone")
    project.exclude(project.exported("votes")[4]["pair_id"], "quentin: off", reviewer=NAMES[0])

    reader = new_project()
    calls = [
        Project.leaderboard,
        Project.agreement,
        lambda store: store.compare("dog", "bee"),
        lambda store: store.compare("new", "old"),
        lambda store: store.compare("new", "new@1", criterion="tone"),
    ]
    assert_same_results(project, reader, calls)
    assert reader.leaderboard().ranked_by == "calibrated_win_rate"
    assert reader.compare("new", "old").head_to_head.n_skipped
    assert reader.settings().criteria == {"tone": "Which is kinder?"}
    assert reader.settings().guidelines == "Ask [a reviewer]."
    assert set(contents("study.zip")) == {
        "README.md",
        "rejudge-study.db",
        "votes.csv",
        "verdicts.csv",
    }


@pytest.mark.parametrize("scale", [PASS_FAIL, Scale.named("1-5")])
def test_single_answers_give_the_same_results(project, new_project, scale):
    rows = [*singles.answers(150, "m", scale=scale), *singles.answers(150, "n", scale=scale)]
    singles.fill(project, rows, scale=scale)
    project.settings(overlap=50)
    for name in NAMES:
        singles.label(project, 25, reviewer=name)
        singles.label(project, 12, reviewer=name, compare=("m", "n"))
    calls = [Project.grades, lambda store: store.compare("m", "n", criterion=singles.CRITERION)]
    reader = new_project()
    assert_same_results(project, reader, calls)
    assert all(row.calibrated for row in reader.grades().rows)


def test_what_was_forgotten_or_taken_back_stays_out(project, new_project):
    project.load([samples.verdict(n) for n in range(5)])
    project.load([samples.verdict(7, instruction="HUSHED?")])
    project.take_back(project.load(images.logs(images.RED)).number)
    project.load([samples.vote(2, reviewer=NAMES[0])])
    project.forget(matching="HUSHED")
    assert_same_results(project, new_project(), [Project.leaderboard])
    assert images.RED not in contents("study.zip")["rejudge-study.db"]


def test_tags_do_not_name_who_gave_them(project, new_project):
    project.load([samples.vote(reviewer=NAMES[1], tags="rude")])
    reader = new_project()
    assert_same_results(project, reader, [])
    assert [row["reviewer"] for row in reader.exported("tags")] == ["reviewer-1"]


def test_ids_cannot_confirm_a_guess_at_a_name(project, new_project):
    project.load(samples.tournament(prompts=10))
    vote(project, 8, reviewer=NAMES[0])
    project.export("study", "study.zip")
    reader = new_project()
    reader.import_files("study.zip")
    sql = "SELECT id FROM votes UNION SELECT walk FROM draws"
    assert set(samples.query(project.path, sql)).isdisjoint(samples.query(reader.path, sql))


def test_a_name_that_is_left_in_the_data_is_pointed_out(project, run):
    project.load([samples.vote(reviewer="quentin", output_a="Dear Quentin")])
    assert "also a word in texts.text" in " ".join(
        run("export", "study", "-o", "s.zip").stderr.split()
    )


def test_a_study_is_whole_and_has_a_store_to_itself(project, run):
    project.load([samples.vote()])
    assert "FILE.zip" in run("export", "study", code=1).stderr
    for option in (["--model", "ant"], ["--as-of", "2999-01-01"]):
        assert "no other option" in run("export", "study", "-o", "s.zip", *option, code=1).stderr
    run("export", "study", "-o", "s.zip")
    with pytest.raises(RejudgeError, match="a store of its own"):
        project.import_files("s.zip")
    data = Path("s.zip").read_bytes()
    start = data.index(b"rejudge-study.db") + 200
    Path("s.zip").write_bytes(data[:start] + bytes(50) + data[start + 50 :])
    assert "Cannot read s.zip" in run("--db", "new.db", "import", "s.zip", code=1).stderr


def test_an_unzipped_study_is_still_a_study(project, new_project):
    singles.fill(project, singles.answers(40))
    singles.label(project, 20)
    project.export("study", "study.zip")
    with zipfile.ZipFile("study.zip") as archive:
        archive.extractall("study")
    reader = new_project()
    reader.import_files("study")
    assert reader.grades().rows == project.grades().rows
