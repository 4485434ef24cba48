"""The manual stays in step with the code."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import product
from urllib.parse import unquote, urlsplit

import pytest

import rejudge.engine
from tests import generated_docs
from tests.generated_docs import DOCS

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]

CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`([^`]+)`")
LINK_TARGET = re.compile(r"(?<=\])\(([^)\s]+)[^)]*\)")
SOURCE_PATH = re.compile(r"(db|engine|tui|tests|docs|\.ci|\.dev)/[\w./-]*|[\w./-]+\.(py|sql|toml)")


def test_generated_pages_are_current():
    for path, text in generated_docs.pages():
        assert path.read_text(encoding="utf-8") == text, (
            f"{path.name} is out of date: run `make docs`"
        )


def prose_of(page):
    """Return a page without its blocks of code."""
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_in(page):
    """Return the anchors that GitHub gives to a page's headings."""
    anchors = set()
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        words = LINK_TARGET.sub("", heading).strip().lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def broken_links(page):
    """Return a page's relative links whose file or heading does not exist."""
    broken = []
    for link in LINK_TARGET.findall(CODE_SPAN.sub("", prose_of(page))):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and url.fragment not in anchors_in(target)):
            broken.append(link)
    return broken


def missing_paths(page):
    """Return the files and folders that a page names, from the root, and that do not exist."""
    spans = CODE_SPAN.findall(prose_of(page))
    paths = [span for span in spans if SOURCE_PATH.fullmatch(span)]
    return [path for path in paths if not (ROOT / path).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("page", sorted(DOCS.glob("contributing/*.md")), ids=lambda page: page.name)
def test_the_source_paths_on_a_page_exist(page):
    assert missing_paths(page) == []


def test_the_index_leads_to_every_page():
    index = DOCS / "index.md"
    linked = {DOCS / link for link in LINK_TARGET.findall(prose_of(index))}
    assert set(DOCS.rglob("*.md")) - linked == {index}


def test_the_pages_that_the_source_names_exist():
    files = [ROOT / "NOTICE", ROOT / "pyproject.toml"]
    for folder, ending in product(("db", "engine", "tui"), ("py", "sql", "html", "js")):
        files += (ROOT / folder).rglob(f"*.{ending}")
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    named = re.findall(r"\bdocs/[\w/-]+\.md", text)
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_broken_links_and_paths_are_found(tmp_path):
    (tmp_path / "other.md").write_text("## The `audit`, again\n## A\n## A\n```\n# Comment\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n[a](#top) [b](other.md#the-audit-again) [c](other.md#a-1) [d](https://x.test/y)\n"
        "[e](#bottom) [f](gone.md) [g](other.md#comment) `[h](code.md)`\n"
        "`db/tables.py` `db/queries/` `db/gone.py` `engine/gone/` `tables.py` `Project.status`"
    )
    assert broken_links(page) == ["#bottom", "gone.md", "other.md#comment"]
    assert missing_paths(page) == ["db/gone.py", "engine/gone/", "tables.py"]


def test_every_json_key_has_a_meaning():
    for result in generated_docs.result_classes():
        for kind in generated_docs.classes_in(result):
            keys = generated_docs.public_fields(kind).keys()
            assert keys - generated_docs.field_docstrings(kind).keys() == set(), kind.__name__


@dataclass
class Counted:
    n: int | None
    """The count.

    None if |x| is 0.
    """
    _private: int


@dataclass
class Nested(Counted):
    parts: dict[str, list[Counted | None]]
    """The parts."""


@dataclass
class Unexplained(Counted):
    first: int
    second: int
    """This is not about the first."""


def test_a_table_of_keys_has_inherited_fields_and_links_to_nested_ones():
    assert list(generated_docs.classes_in(Nested)) == [Nested, Counted]
    assert generated_docs.key_table(Nested).splitlines()[2:] == [
        r"| `n` | integer or null | The count. `null` if \|x\| is 0. |",
        "| `parts` | map to (list of ([Counted](#counted) or null)) | The parts. |",
    ]


def test_a_json_key_without_a_docstring_is_refused():
    with pytest.raises(ValueError, match=r"Unexplained\.first"):
        generated_docs.key_table(Unexplained)


def test_the_python_page_names_everything_that_is_exported():
    page = (DOCS / "reference/python.md").read_text(encoding="utf-8")
    methods = [name for name in vars(rejudge.engine.Project) if not name.startswith("_")]
    assert all(getattr(rejudge.engine, name) for name in rejudge.engine.__all__)
    missing = [name for name in [*rejudge.engine.__all__, *methods] if f"`{name}" not in page]
    assert missing == []
