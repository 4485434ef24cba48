"""The manual stays in step with the code."""

import re

import rejudge.engine
from tests import generated_docs
from tests.generated_docs import DOCS


def test_generated_pages_are_current():
    for path, text in generated_docs.pages():
        assert path.read_text(encoding="utf-8") == text, (
            f"{path.name} is out of date: run `make docs`"
        )


def test_links_between_pages_lead_somewhere():
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_python_page_names_everything_that_is_exported():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    methods = [name for name in vars(rejudge.engine.Project) if not name.startswith("_")]
    assert all(getattr(rejudge.engine, name) for name in rejudge.engine.__all__)
    missing = [name for name in [*rejudge.engine.__all__, *methods] if f"`{name}" not in page]
    assert missing == []
