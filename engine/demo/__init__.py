"""Sample data for `rejudge demo`.

A language model wrote all of it for this project: the prompts, the answers of four models that do not exist, and
the verdicts of a judge that is made to fall for padding. None of it measures anything.
"""

from pathlib import Path

NOTICE = "Model-written sample data: the four models and the judge are fictional."
FILES = [Path(__file__).with_name(f"{name}.jsonl") for name in ("questions", "answers", "verdicts")]
SEED = 14
"""With it, the audit opens on a pair where the judge falls for padding."""
