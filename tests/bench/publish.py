"""Put the latest run's tables in the manual: `python -m tests.bench.publish`."""

import re
from pathlib import Path

from tests.bench.harness import TABLES

PAGE = Path(__file__).parents[2] / "docs" / "contributing/performance.md"


def with_tables(page, folder):
    """Replace what is between each two marks of a part, if that part has been run."""
    for table in folder.glob("*.md"):
        mark = f"<!-- {table.stem} -->\n"
        filled = mark + table.read_text(encoding="utf-8") + mark
        page = re.sub(f"{mark}.*{mark}", lambda _, new=filled: new, page, flags=re.DOTALL)
    return page


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8"), TABLES), encoding="utf-8")
