from rejudge.engine.review.pane_tags import name_panes


def test_only_labels_are_tagged():
    text = "Model M is 5 m long, but m's isn't. I'm sure. A model answer 1.5 [[B]]"
    assert (
        name_panes(text, "b")
        == "Model M‹1› is 5 m long, but m‹2›'s isn't. I'm sure. A model answer 1.5 [[B]]‹1›"
    )
    assert name_panes(text, None) == text
