import io
import json

from tests.samples import verdict


def test_a_seed_draws_the_same_pairs_and_sides_as_in_the_first_release(project):
    for a, b in (("ant", "bee"), ("ant", "cat"), ("bee", "cat")):
        project.load([verdict(n, a=a, b=b) for n in range(6)])
    stream = io.StringIO()
    project.hand_out(stream, format="json", reviewer="me", seed=7, limit=8)
    rows = json.loads(stream.getvalue())
    assert [(row["instruction"], row["model_a"], row["model_b"]) for row in rows] == [
        ("Question 1?", "cat", "ant"),
        ("Question 4?", "cat", "bee"),
        ("Question 3?", "bee", "ant"),
        ("Question 4?", "ant", "cat"),
        ("Question 0?", "bee", "cat"),
        ("Question 0?", "bee", "ant"),
        ("Question 3?", "cat", "ant"),
        ("Question 1?", "cat", "bee"),
    ]
