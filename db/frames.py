"""Whether a draw is a random sample of the pairs that are being asked about now."""

from bisect import bisect_right

from rejudge.db.auditing import Matchup, in_frame
from rejudge.db.records import Draw, Filters
from rejudge.db.store import Store

LEAST_REACH = 0.95
"""A draw counts while it could have been any of this share of its match-up's pairs. The rest are told in a note."""

_NEVER = "~"


class Frames:
    """For one judge and filters. A match-up can outgrow its draws, and another judge's pairs can be other ones."""

    def __init__(self, store: Store, judge: str | None, filters: Filters) -> None:
        self._store, self._judge, self._filters = store, judge, filters
        rows = store.rows("SELECT model_a, model_b, latest_at, with_texts FROM matchups WHERE judge = ?", [judge])
        self._matchups = {(a, b): (latest, with_texts > 0) for a, b, latest, with_texts in rows}
        self._arrivals: dict[tuple[Matchup, str | None], list[str]] = {}

    def covers(self, draw: Draw, matchup: Matchup) -> bool:
        filters, when = self._filters, draw.drawn_at or ""
        if draw.turn not in (None, filters.turn) or matchup not in self._matchups:
            return False
        if draw.categories and not (filters.categories and set(filters.categories) <= set(draw.categories)):
            return False
        if draw.judge in (None, self._judge) and when >= self._matchups[matchup][0]:
            return True
        arrivals = self._arrivals_under(matchup, draw.judge)
        # A draw from before any of these pairs was made elsewhere. Its own count is then all there is to go by.
        reach = bisect_right(arrivals, when) or draw.population or len(arrivals)
        return reach >= LEAST_REACH * len(arrivals)

    def _arrivals_under(self, matchup: Matchup, drawer: str | None) -> list[str]:
        """When each of the match-up's pairs first had a verdict from `drawer`, or with none named from any judge."""
        if (matchup, drawer) not in self._arrivals:
            where, parameters = in_frame(self._filters, need_texts=bool(drawer) and self._matchups[matchup][1])
            judges = "= :drawer" if drawer else "IN (SELECT judge FROM matchups)"
            self._arrivals[matchup, drawer] = self._store.column(
                f"""SELECT coalesce(
                        (SELECT min(recorded_at) FROM live_verdicts WHERE judge {judges} AND pair_id = p.id),
                        '{_NEVER}')
                    FROM pairs AS p WHERE model_a = :a AND model_b = :b AND {where} ORDER BY 1""",
                {**parameters, "judge": self._judge, "drawer": drawer, "a": matchup[0], "b": matchup[1]},
            )
        return self._arrivals[matchup, drawer]
