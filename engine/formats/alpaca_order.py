"""Which answer AlpacaEval showed first. Its files do not say, so it is worked out."""

import random
from functools import lru_cache
from typing import Any


@lru_cache(4096)
def is_swapped(instruction: str, seed: int = 0) -> bool:
    """Whether AlpacaEval's seeded shuffle shows `output_2` first."""
    return random.Random(f"is_switched_outputs{instruction}{seed}").random() >= 0.5


def _winning_label(reply: Any) -> Any:
    """The label that a raw reply favours. AlpacaEval's judges call the first answer `m` and the second `M`."""
    try:
        if "ordered_models" in reply:
            return min(reply["ordered_models"], key=lambda entry: entry["rank"])["model"]
        best, label = float("-inf"), None
        for entry in reply["logprobs"]["content"][-1]["top_logprobs"]:
            if entry["token"] in ("m", "M") and entry["logprob"] > best:
                best, label = entry["logprob"], entry["token"]
    except (TypeError, LookupError, ValueError):
        return None
    return label


def swapped_by_evidence(
    reply: Any, referenced_models: Any, preference: float | None
) -> bool | None:
    """Whether the row itself shows that `output_2` came first. `preference` is the share won by `output_1`."""
    if isinstance(referenced_models, dict) and referenced_models.get("m") in (
        "output_1",
        "output_2",
    ):
        return bool(referenced_models["m"] == "output_2")
    label = _winning_label(reply)
    if label not in ("m", "M") or preference is None or abs(preference - 0.5) < 1e-6:
        return None
    return bool(label == "m") != (preference > 0.5)
