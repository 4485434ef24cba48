"""Whether a draw is a random sample of the pairs that are being asked about now."""

from bisect import bisect_right
from functools import cache

from rejudge.db.connection.store import Store
from rejudge.db.queries.audit import frame_of, in_frame
from rejudge.db.records import Draw, Filters, Matchup

MIN_COVERAGE = 0.95
"""A draw counts while it could have been any of this share of its match-up's pairs. The rest are told in a note."""

_NEVER = "~"


class SamplingFrame:
    """For one judge and filters. A match-up can outgrow its draws, and another judge's pairs can be other ones."""

    def __init__(self, store: Store, judge: str | None, filters: Filters) -> None:
        self._store, self._judge, self._filters = store, judge, filters
        rows = store.rows(
            "SELECT model_a, model_b, latest_at, with_texts, pairs FROM matchups WHERE judge = ?",
            [judge],
        )
        self._matchups = {
            (a, b): (latest, with_texts, pairs) for a, b, latest, with_texts, pairs in rows
        }
        self._last_restored = (
            store.value("SELECT max(changed_at) FROM exclusions WHERE reason IS NULL") or ""
        )
        self._arrivals = cache(self._read_arrivals)

    def covers(self, draw: Draw, matchup: Matchup) -> bool:
        filters, when = self._filters, draw.drawn_at or ""
        if draw.turn not in (None, filters.turn) or matchup not in self._matchups:
            return False
        if draw.categories and not (
            filters.categories and set(filters.categories) <= set(draw.categories)
        ):
            return False
        latest, with_texts, pairs = self._matchups[matchup]
        had_them_all = when >= max(latest, self._last_restored) and (draw.population or pairs) >= (
            with_texts or pairs
        )
        if draw.judge in (None, self._judge) and had_them_all:
            return True
        arrivals = self._arrivals(matchup, draw.judge, self._judge, filters)
        # A draw from before any of these pairs was made elsewhere. Its own count is then all there is to go by.
        reach = bisect_right(arrivals, when) or draw.population or len(arrivals)
        return reach - self._unseen(draw, matchup) >= MIN_COVERAGE * len(arrivals)

    def _unseen(self, draw: Draw, matchup: Matchup) -> int:
        """Pairs older than the draw that it could not have been: they were excluded then, or in another copy."""
        if draw.population is None:
            return 0
        arrivals = self._arrivals(matchup, draw.judge, draw.judge, frame_of(draw))
        elsewhere = max(bisect_right(arrivals, draw.drawn_at or "") - draw.population, 0)
        if (draw.drawn_at or "") >= self._last_restored:
            return elsewhere
        where, parameters = in_frame(self._filters, need_texts=False)
        return elsewhere + int(
            self._store.value(
                f"""SELECT count(*) FROM (
                        SELECT prompt_id, reason, max(changed_at) FROM exclusions
                        WHERE changed_at <= :then AND (batch_id IS NULL OR batch_id IN live_batches) GROUP BY 1) AS e
                    CROSS JOIN pairs AS p ON (model_a, model_b, p.prompt_id) = (:a, :b, e.prompt_id)
                    WHERE reason IS NOT NULL AND {where}""",
                {
                    **parameters,
                    "judge": self._judge,
                    "then": draw.drawn_at,
                    "a": matchup[0],
                    "b": matchup[1],
                },
            )
        )

    def _read_arrivals(
        self, matchup: Matchup, drawer: str | None, judge: str | None, filters: Filters
    ) -> list[str]:
        """When each of a judge's pairs first had a verdict from `drawer`, or with none named from any judge."""
        where, parameters = in_frame(
            filters, need_texts=bool(drawer and self._matchups[matchup][1])
        )
        judges = "= :drawer" if drawer else "IN (SELECT judge FROM matchups)"
        return self._store.column(
            f"""SELECT coalesce(
                    (SELECT min(recorded_at) FROM live_verdicts WHERE judge {judges} AND pair_id = p.id), '{_NEVER}')
                FROM pairs AS p WHERE model_a = :a AND model_b = :b AND {where} ORDER BY 1""",
            {**parameters, "judge": judge, "drawer": drawer, "a": matchup[0], "b": matchup[1]},
        )
