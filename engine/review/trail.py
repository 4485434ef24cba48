"""The pairs that a reviewer has been through, for stepping back and forward among them."""

MAX_TRAIL_LENGTH = 200


class Trail:
    """A list of pair ids, oldest first, and how far back in it the reviewer is looking."""

    def __init__(self, pair_ids: list[int]) -> None:
        self._pair_ids = pair_ids
        self._steps_back = 0

    @property
    def is_looking_back(self) -> bool:
        return self._steps_back > 0

    def add(self, pair_id: int) -> None:
        """Make a pair the newest in the trail."""
        self._pair_ids = self._pair_ids[-MAX_TRAIL_LENGTH:]
        self.remove(pair_id)
        self._pair_ids.append(pair_id)

    def remove(self, pair_id: int) -> None:
        self._pair_ids = [other_id for other_id in self._pair_ids if other_id != pair_id]

    def stop_looking_back(self) -> None:
        self._steps_back = 0

    def step_back(self, pair_in_view: int | None) -> int | None:
        """Move to the previous pair and return its id, or return None if there is none."""
        steps = self._steps_back + 1
        # The pair in view is in the trail already if it stayed up after its vote.
        if steps <= len(self._pair_ids) and self._pair_ids[-steps] == pair_in_view:
            steps += 1
        if steps > len(self._pair_ids):
            return None
        self._steps_back = steps
        return self._pair_ids[-steps]

    def step_forward(self) -> int | None:
        """Move to the next pair and return its id, or return None if the trail ends here."""
        if self._steps_back <= 1:
            return None
        self._steps_back -= 1
        return self._pair_ids[-self._steps_back]
