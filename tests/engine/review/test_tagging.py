"""Tags: giving them, carrying them, counting them, and making a criterion of one."""

import json

import pytest

from rejudge.engine import Project, RejudgeError
from rejudge.engine.review import Search
from rejudge.engine.selection import Selection
from tests import singles
from tests.samples import pair, query, verdict, vote


def counts(project, **options):
    return {(each.tag, each.model): each.n for each in project.tags(**options).tags}


def tag_model(project, item, model, *tags, reviewer="me"):
    panes = [tags if answer.model == model else () for answer in item.answers]
    project.browser.set_tags(item, reviewer, (*panes, ()) if len(panes) == 2 else tuple(panes))


def found(project, text, reader):
    return [*project.browser.find(Search(text=text, reader=reader), Selection())]


def test_a_tag_needs_no_vote_follows_its_answer_and_can_be_taken_off(project):
    project.load([verdict(0), verdict(0, b="cat")])
    review = project.review(reviewer="me")
    tag_model(project, review.item, "ant", "rude")
    review.skip()
    pane = [answer.model for answer in review.item.answers].index("ant")
    assert (review.item.tags[pane], review.item.tags[1 - pane]) == (("rude",), ())
    assert counts(project) == {("rude", "ant"): 1}
    tag_model(project, review.item, "ant")
    assert counts(project) == {}


@pytest.mark.parametrize("what", ["votes", "tags"])
@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_exports_carry_tags_with_their_sides(project, new_project, tmp_path, what, ending):
    project.load(
        [
            vote(0, a="bee", b="ant", tags_a="rude, long", reasons=["close"]),
            vote(1, tags_b=["vague (model-labelled)"]),
        ]
    )
    project.load(
        [{**singles.answers(1)[0], "model": "m", "grade": "fail", "reviewer": "r1", "tags": "rude"}]
    )
    expected = project.tags().to_dict()
    assert [tuple(row.values())[:4] for row in expected["tags"]] == [
        ("rude", "bee", 1, 0),
        ("rude", "m", 1, 0),
        ("close", None, 1, 0),
        ("long", "bee", 1, 0),
        ("vague", "bee", 1, 1),
    ]
    project.export(what, tmp_path / f"out.{ending}")
    for store in (project, new_project()):
        store.import_files(tmp_path / f"out.{ending}")
        assert (store.tags().to_dict(), store.check()) == (expected, [])
    assert len(project.exported("tags")) == 4


def test_a_file_of_answers_or_undecided_pairs_has_tags(project):
    project.load([{**row, "tags": ["rude"]} for row in singles.answers(3)])
    project.load([pair(7, tags_b="long")])
    assert counts(project) == {("rude", "m"): 3, ("long", "bee"): 1}


def test_a_renaming_is_dated_merges_and_follows_a_take_back(project, new_project):
    project.load([vote(0, tags_a="rude"), vote(1, tags_a="curt")])
    other = new_project()
    other.load([vote(2, tags_a="curt")])
    before = project.leaderboard().as_of
    project.tags(rename={"curt": "rude"})
    project.import_files(other.path)
    assert counts(project) == {("rude", "ant"): 3}
    with Project(project.path, as_of=before) as earlier:
        assert counts(earlier) == {("rude", "ant"): 1, ("curt", "ant"): 1}
    project.take_back(1)
    assert counts(project, rename={"rude": "curt"}) == {("curt", "ant"): 1}
    with pytest.raises(RejudgeError, match="no comma"):
        project.tags(rename={"curt": "a, b"})


def test_a_search_finds_a_colleagues_notes_and_tags_only_after_a_vote(project):
    project.load([vote(0, note="Quotes an old Policy", tags_b="stale"), vote(1)])
    assert [len(found(project, "policy old", name)) for name in ("r1", "me")] == [1, 0]
    assert [len(found(project, "stale", name)) for name in ("r1", "me")] == [1, 0]
    project.load([vote(0, reviewer="me")])
    assert found(project, "stale", "me") == found(project, "policy", "r1")


def test_forgetting_a_case_takes_its_tags(project):
    project.load([vote(0, tags_a="names Ms Okapi"), vote(1, tags_a="rude")])
    project.forget(matching="okapi")
    assert [row["tags"] for row in project.exported("tags")] == [["rude"]]
    assert b"Okapi" not in project.path.read_bytes()


def label_and_tag(project, count, **options):
    review = project.review(reviewer="me", blind=True, criterion=singles.CRITERION, **options)
    review.stops_to_reconsider = False
    for _ in range(count):
        item = review.vote(singles.truth(review.item.shown))
        if item.vote == 0:
            project.browser.set_tags(item, "me", (("made up",),))
    review.close()


def test_a_rate_is_weighted_for_the_draw_and_needs_one(project):
    singles.fill(project, singles.answers(600, failing=0.1), errors=0.02)
    label_and_tag(project, 40, queue="all")
    assert project.grades().tags[0].rate is None
    label_and_tag(project, 100)
    grades = project.grades()
    assert grades.tags[0].rate.value == pytest.approx(100 - grades.rows[0].calibrated.value)
    assert grades.tags[0].rate.low < 10 < grades.tags[0].rate.high


def test_compare_says_where_a_model_loses(project, run):
    for model, failing in (("new", 0.6), ("old", 0.1)):
        singles.fill(project, singles.answers(100, model, failing=failing), judge=None)
    label_and_tag(project, 80, compare=("new", "old"))
    of_new, of_old = json.loads(run("compare", "new", "old", "--format", "json").stdout)["tags"]
    assert of_new["rate"]["value"] == pytest.approx(100 * of_new["n"] / 40)
    said = f"in new than in old: made up, {of_new['n']} against {of_old['n']}."
    assert said in run("compare", "new", "old").output


@pytest.mark.parametrize("votes", ["blind", "all"])
def test_a_criterion_starts_with_fails_that_are_in_no_sample(project, votes):
    rows = singles.answers(20, failing=0)
    project.load([{**row, "tags": "made up"} for row in rows], name="me.jsonl")
    project.tags(to_criterion={"made up": ""})
    labels = project.exported("votes")
    assert {(row["criterion"], row["grade"], row["queue"]) for row in labels} == {
        ("no-made-up", 0, "tag")
    }
    project.load(singles.graded(rows, errors=0, criterion="no-made-up"))
    assert project.grades().rows[0].n_audit == 0
    review = singles.label(
        project, 30, criterion="no-made-up", reviewer="me", blind=votes == "blind"
    )
    [row] = project.grades().rows
    assert (review.voted, row.reviewed.value) == (20, 100)
    assert row.n_audit == (20 if votes == "blind" else 0)
    with pytest.raises(RejudgeError, match="already"):
        project.tags(to_criterion={"made up": ""})


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("['rude', 'too long']", {"rude", "too long"}),
        ("rude\ntoo long", {"rude", "too long"}),
        ("[urgent] slow", {"[urgent] slow"}),
        ('["a, b"]', {"a, b"}),
        (404, {"404"}),
    ],
)
def test_a_cell_of_tags_is_read_as_people_and_pandas_write_it(project, cell, tags):
    project.load([vote(0, tags_a=cell)])
    assert {tag for tag, _ in counts(project)} == tags


def test_forgetting_takes_its_own_tags_renamings_and_no_other_setting(project):
    project.load([vote(0, question_id="gone", tags_a="rude, x1"), vote(1, tags_a="curt")])
    project.tags(rename={"curt": "rude", "x1": "names Okapi"})
    project.tags(rename={"names Okapi": "names Ms Okapi"})
    project.settings(criteria={"tone": "Which is kinder?"})
    project.hand_out("sheet.csv", criterion="tone", compare=("ant", "bee"))
    settings = project.settings()
    project.forget(case="gone")
    assert (counts(project), project.settings()) == ({("rude", "ant"): 1}, settings)
    assert b"Okapi" not in project.path.read_bytes()


def test_an_open_app_cannot_write_about_a_forgotten_case(project):
    project.load([verdict(0, question_id="gone")])
    review = project.review(reviewer="me", queue="all")
    review.stops_to_reconsider = False
    review.write_note("Ms Okapi is cross")
    project.forget(case="gone")
    with pytest.raises(RejudgeError, match="forgotten"):
        review.write_note("Ms Okapi is very cross")
    with pytest.raises(RejudgeError, match="forgotten"):
        tag_model(project, review.item, "ant", "Okapi")
    review.vote(1.0)
    assert query(project.path, "SELECT note FROM votes") == [(None,)]


def test_a_study_has_tags_by_their_present_names_without_reviewers(project, new_project):
    project.load([vote(0, tags_a="ask zelda, x1", reviewer="Zelda")])
    project.tags(rename={"ask zelda": "vague", "x1": "Zelda objects"})
    project.settings(reasons=["ask Zelda"])
    assert len(project.export("study", "study.zip").notes) == 1
    reader = new_project()
    reader.import_files("study.zip")
    assert {tag for tag, _ in counts(reader)} == {"vague", "[a reviewer] objects"}


def test_a_tags_fail_does_not_answer_a_draw(project):
    rows = singles.answers(20)
    project.load([{**row, "tags": "made up"} for row in rows], name="me.jsonl")
    project.tags(to_criterion={"made up": ""})
    project.load(singles.graded(rows, criterion="no-made-up"))
    first = project.review(criterion="no-made-up")
    first.close()
    assert project.review(criterion="no-made-up").item.pair_id == first.item.pair_id
