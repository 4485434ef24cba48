async def test_guidelines_open_once_and_again_when_they_change(project, voted_pairs, opened):
    for text, is_shown in (
        ("Prefer [b] facts.", True),
        ("Prefer [b] facts.", False),
        ("Prefer brevity.", True),
    ):
        project.settings(guidelines=text)
        async with opened() as app:
            assert (text in app.text) == is_shown
