"""Rows of one file that would replace each other."""

from tests.samples import vote


def test_votes_on_texts_that_two_models_have_swapped_are_no_rivals(project):
    rows = [
        vote(n, "model_a", a, b, output_a=f"long {n}", output_b=f"short {n}")
        for n in range(300)
        for a, b in (("ant", "bee"), ("bee", "ant"))
    ]
    project.load(rows)
    assert len(project.exported("votes")) == 600
