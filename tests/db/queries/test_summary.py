"""The counts that are taken from the match-ups are those that the rows themselves give."""

import random
from contextlib import closing

import pytest

from rejudge.db.connection.store import Store
from rejudge.db.queries import summary
from tests.samples import outputs, pair, verdict, vote

TOTALS = """
    SELECT count(DISTINCT prompt_id), count(*), count(*) FILTER (WHERE NOT has_texts)
    FROM items
    WHERE id IN (
        SELECT item_id FROM current_verdicts WHERE criterion = ''
        UNION SELECT item_id FROM current_votes WHERE criterion = ''
        UNION SELECT item_id FROM undecided WHERE batch_id IN active_batches
    )
"""
UNJUDGED = """
    SELECT count(*)
    FROM answers
    WHERE NOT EXISTS (
        SELECT 1
        FROM current_verdicts JOIN items ON items.id = item_id
        WHERE judge = 'owl' AND criterion = '' AND answers.id IN (answer_a, answer_b)
    )
"""


def change(project, rng, step):
    a, b = rng.sample(["ant", "bee", "cat"], 2)
    numbers = rng.sample(range(4), rng.randint(1, 4))
    bare = {"instruction": None, "output_a": None, "output_b": None}
    imports = [
        [verdict(n, a=a, b=b) for n in numbers],
        [verdict(n, a=a, b=b, judge="hawk") for n in numbers],
        [verdict(n, a=a, b=b, criterion="tone") for n in numbers],
        [verdict(n, a=a, b=b, output_a=f"Draft {step}") for n in numbers],
        [verdict(n, a=a, b=b, question_id=n, **bare) for n in numbers],
        [vote(n, a=a, b=b) for n in numbers],
        [pair(n, a=a, b=b) for n in numbers],
        outputs(a, quality=f"run {step}", count=2),
    ]
    report = project.load(rng.choice(imports))
    if report.number and rng.random() < 0.2:
        project.take_back(report.number)


@pytest.mark.parametrize("seed", range(6))
def test_counts_hold_through_any_history(project, seed):
    rng = random.Random(seed)
    project.load([verdict(n) for n in range(3)])
    with closing(Store(project.path)) as store:
        assert summary.has_judged_all(store, "owl")
        for step in range(7):
            change(project, rng, step)
            totals = summary.totals(store)
            assert (totals.prompts, totals.pairs, totals.pairs_without_texts) == store.row(TOTALS)
            assert not (summary.has_judged_all(store, "owl") and store.value(UNJUDGED))
