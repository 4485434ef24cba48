import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rejudge.db.records import Filters
from rejudge.engine.analysis.win_matrix import build_win_matrix
from rejudge.engine.review import Search
from rejudge.engine.review.word_diff import word_differences
from rejudge.engine.selection import Selection
from tests.samples import query, tournament, verdict, vote

TEXTS = [
    "The Café is OPEN",
    "我喜欢北京的秋天",
    "東京タワーへ行きます",
    "open the door, NOT x-ray",
    "한국어를 배웁니다",
]


def found(project, search, **selection):
    lines = [
        project.pairs.line(pair_id, "me", "owl")
        for page in project.pairs.find(search, Selection(**selection))
        for pair_id in page
    ]
    return sorted(int(line.instruction.split()[1].rstrip("?")) for line in lines)


@pytest.fixture
def indexed(project):
    project.load([verdict(n, output_a=text) for n, text in enumerate(TEXTS)])
    assert project.pairs.extend_index(-1) is None
    return project


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cafe", [0]),
        ("open the", [0, 3]),
        ('"open the"', [3]),
        ("quest door", [3]),
        ("NOT x-ray", [3]),
        ("北京", [1]),
        ("京", [1, 2]),
        ("京北", []),
        ("ﾀﾜｰ", [2]),
        ("한국어", [4]),
        ("", [0, 1, 2, 3, 4]),
    ],
)
def test_search(indexed, text, expected):
    assert found(indexed, Search(text)) == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.text(st.sampled_from('"*()^:-+{} aNOR\0京\\')))
def test_no_search_is_a_syntax_error(indexed, text):
    assert set(found(indexed, Search(text))) <= set(range(5))


def test_each_state_finds_its_pairs(project):
    project.load(
        [
            verdict(
                n, "failed" if n == 4 else None, probability_a=None if n == 4 else 0.55 + n / 15
            )
            for n in range(6)
        ]
    )
    project.load(
        [vote(0), vote(1, "tie"), vote(2), vote(2, "model_b", reviewer="r2"), vote(3, note="hm")]
    )
    project.exclude(project.exported("verdicts")[5]["pair_id"], "broken")
    states = {
        "unreviewed": [4, 5],
        "overridden": [1, 2],
        "disputed": [2],
        "failed": [4],
        "has a note": [3],
        "excluded": [5],
    }
    assert {state: found(project, Search(state=state)) for state in states} == states
    assert found(project, Search(confidence="60–70%")) == [1, 2]


def test_a_pairs_own_score_equals_the_views(project):
    project.load(
        [
            *tournament(prompts=3),
            verdict(9, must_agree=True),
            verdict(9, "model_a", "bee", "ant", must_agree=True),
        ]
    )
    scores = dict(query(project.path, "SELECT pair_id, score FROM scores"))
    assert {pair_id: project.pairs.line(pair_id, "me", "owl").score for pair_id in scores} == scores


def test_head_to_head_is_direct_where_models_met_and_else_through_the_baseline(project):
    wins = {"bee": [1, 1, 0, 0], "cat": [1, 0, 0, 0]}
    project.load(
        [
            verdict(n, "model_a" if won else "model_b", m, "ant", baseline="ant")
            for m in wins
            for n, won in enumerate(wins[m])
        ]
    )
    result = build_win_matrix(project._store, None, Filters(), None)
    assert (result.rates[1, 0], result.rates[0, 2], result.rates[1, 2], result.rates[2, 1]) == (
        50,
        75,
        62.5,
        37.5,
    )
    assert (result.met[1, 0], result.met[1, 2], result.counts[1, 2]) == (True, False, 4)


@given(*[st.lists(st.sampled_from(["a", "bb", "京", "!"]), max_size=30).map(" ".join)] * 2)
def test_without_their_differences_two_texts_are_the_same(first, second):
    def rest(text, stretches):
        return "".join(
            c
            for n, c in enumerate(text)
            if c != " " and not any(a <= n < b for _, a, b in stretches)
        )

    ours, theirs = word_differences([first], [second])
    assert rest(first, ours) == rest(second, theirs)
    assert bool(ours or theirs) == (first != second)
