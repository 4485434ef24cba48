"""Sample data for `rejudge demo`.

A language model wrote all of it for this project: the prompts, the answers of four models that do
not exist, and the verdicts and grades of a judge that is made to fall for padding. None of it
measures anything.
"""

from pathlib import Path

from rejudge.db.errors import RejudgeError
from rejudge.engine.support.files import atomic_write

NOTICE = "Model-written sample data: the four models and the judge are fictional."
FILES = [
    Path(__file__).with_name(name)
    for name in ("questions.jsonl", "answers.jsonl", "logs.jsonl", "verdicts.jsonl", "grades.csv")
]
CRITERIA = {"correct": "Is everything that the answer says true?"}
"""The question that the grades answer."""
REVIEWER = "you"
"""For this name, the audit opens on a short pair that the judge gets plainly wrong."""
FIRST_STEP = "Model-written sample. The judge fell for padding: press 2 to override, then L."


def write_files(folder: Path) -> list[str]:
    """Copy the sample files into a folder that has none of them, and return their names."""
    for file in FILES:
        target = folder / file.name
        if target.exists():
            raise RejudgeError(
                f"{target} exists already, and will not be overwritten. Name another folder."
            )
    for file in FILES:
        with atomic_write(folder / file.name, store=file) as stream:
            stream.write(file.read_text(encoding="utf-8"))
    return [file.name for file in FILES]
