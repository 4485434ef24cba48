"""AdapAlpaca's word ranges (Hu et al., arXiv 2407.01085): a baseline has one answer in each, for every prompt."""

import re

RANGES = {f"{low}-{low + 200}": (low, low + 200) for low in range(0, 1000, 200)}
SUFFIX = "-by-length"
"""Ends the name of such a baseline, so that it is never taken for the same model's ordinary answers."""


def range_of(text: str) -> str | None:
    """A range includes its upper end. Over 1,000 words there is none."""
    words = len(text.split())
    return next((name for name, (_, high) in RANGES.items() if words <= high), None)


def baseline_name(model: str) -> str:
    """Files of references may name their range too, as in `gpt4_200_400`."""
    ends = "|".join(f"{low}[-_]{high}" for low, high in RANGES.values())
    return re.sub(rf"[-_ ]({ends})$", "", model).removesuffix(SUFFIX) + SUFFIX
