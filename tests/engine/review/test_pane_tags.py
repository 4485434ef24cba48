from rejudge.engine.review.pane_tags import name_panes


def test_only_labels_are_tagged():
    text = "Model M is 5 m long, but m's isn't. I'm sure. A model answer 1.5 [[B]]"
    assert (
        name_panes(text, "b")
        == "Model M‹1› is 5 m long, but m‹2›'s isn't. I'm sure. A model answer 1.5 [[B]]‹1›"
    )
    assert name_panes(text, None) == text


def test_huge_reasoning_says_where_its_tags_end():
    tagged = name_panes("Assistant A " + "." * 100_000 + " Assistant B", "b")
    assert tagged.startswith("Assistant A‹2› ")
    assert "labels are not matched to the panes" in tagged
    assert tagged.endswith(" Assistant B")
