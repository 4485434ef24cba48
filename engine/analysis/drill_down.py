"""Figures that know which pairs they come from, so that the app can open those."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from rejudge.engine.stats.arrays import Ints


@dataclass(frozen=True, slots=True)
class HasPairs:
    _pairs: Ints = field(
        default_factory=lambda: np.empty(0, np.int64), kw_only=True, repr=False, compare=False
    )


def pairs_behind(figure: HasPairs) -> list[int]:
    """The most telling first, and each once."""
    return list(dict.fromkeys(figure._pairs.tolist()))


def as_dict(value: Any) -> Any:
    """`dataclasses.asdict` without the private fields."""
    if is_dataclass(value):
        return {
            one.name: as_dict(getattr(value, one.name))
            for one in fields(value)
            if not one.name.startswith("_")
        }
    if isinstance(value, dict):
        return {key: as_dict(item) for key, item in value.items()}
    return [as_dict(item) for item in value] if isinstance(value, list) else value
