"""Where a reviewer is in a store: the queue, judge, baseline and filters."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from rejudge.engine.selection import Selection


@dataclass(frozen=True, slots=True, kw_only=True)
class Place:
    """The queue that was chosen, and the pairs that it serves. None means the default."""

    queue: str | None = None
    against: str | None = None
    selection: Selection = field(default_factory=Selection)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Read the flat form that the store and the filter dialog use."""
        selection = Selection(
            judge=values.get("judge"),
            baseline=values.get("baseline"),
            model=values.get("model") or (),
            category=values.get("category") or (),
            turn=values.get("turn"),
        )
        return cls(queue=values.get("queue"), against=values.get("against"), selection=selection)

    def to_dict(self) -> dict[str, Any]:
        """Return the flat form, without the fields that have their default."""
        values = {"queue": self.queue, "against": self.against, **asdict(self.selection)}
        return {name: value for name, value in values.items() if value}
