"""Sifting a staged import: dropping the rows that the store already has."""

from collections import Counter

from rejudge.db.connection.store import Store

_SAME_PAIR = "(old.pair_id = new.pair_id OR old.listed_pair_id = new.listed_pair_id)"


class Deduplicator:
    def __init__(self, store: Store, now: str) -> None:
        """`now` is the time that staged rows were given if their file had none."""
        self._store, self._now = store, now
        self.outranked: Counter[str] = Counter()
        """Rows that are known, but in whose place a later one stands."""

    def sift(self) -> Counter[str]:
        """Returns how much of each kind is new."""
        return +Counter(
            verdicts=self._drop_known_verdicts(),
            grades=self._drop_known_grades(),
            results=self._drop_known_results(),
            votes=self._drop_known_votes(),
            pairs=self._drop_known_pairs(),
            draws=self._drop_known("draws", "pair_id, judge, categories, turn"),
            retractions=self._count("retractions"),
            marks=self._drop_known("marks", "pair_id, reviewer, kind, note"),
            exclusions=self._drop_known("exclusions", "prompt_id, reason"),
            answers=self._count(
                "given_answers",
                """NOT EXISTS (SELECT 1 FROM main.batch_answers AS old JOIN staged.batch_answers
                    USING (answer_id, variant) WHERE answer_id = new.id AND +old.batch_id IN live_batches)""",
            ),
            prompts=self._count(
                "given_prompts",
                "NOT EXISTS (SELECT 1 FROM live_questions WHERE prompt_id = new.id)",
            ),
            questions=self._count(
                "questions",
                """NOT EXISTS (SELECT 1 FROM live_questions AS old WHERE
                    (old.prompt_id, old.dataset, old.question_id, old.category)
                    = (new.prompt_id, new.dataset, new.question_id, new.category))""",
            ),
        )

    def _count(self, table: str, where: str = "true") -> int:
        return int(self._store.value(f"SELECT count(*) FROM staged.{table} AS new WHERE {where}"))

    def _drop_known_verdicts(self) -> int:
        """Verdicts on one prompt and two models go or stay together, since any that stay supersede the rest."""
        if not self._store.value(
            "SELECT 1 FROM matchups WHERE judge IN (SELECT judge FROM staged.verdicts)"
        ):
            return self._count("verdicts")
        twin = " UNION ALL ".join(
            f"""SELECT seq FROM live_verdicts AS old WHERE old.judge = new.judge
                AND old.{column} = new.{column} AND old.fingerprint = new.fingerprint"""
            for column in ("pair_id", "listed_pair_id")
        )
        added = self._count("verdicts", f"NOT EXISTS ({twin})")
        self.outranked["verdict"] = self._count(
            "verdicts",
            f"""recorded_at = '{self._now}'
                AND (SELECT min(seq IN (SELECT verdict_seq FROM superseded)) FROM ({twin}))""",
        )
        self._store.run(
            f"""DELETE FROM staged.verdicts WHERE rowid IN (
                SELECT id FROM (
                    SELECT new.rowid AS id,
                        min(EXISTS ({twin})) OVER (PARTITION BY new.judge, p.prompt_id, p.model_a, p.model_b) AS known
                    FROM staged.verdicts AS new JOIN staged.pairs AS p ON p.id = new.pair_id
                ) WHERE known)"""
        )
        return added

    def _drop_known_grades(self) -> int:
        rows = "(pair_id, fingerprint) IN (SELECT pair_id, fingerprint FROM {})"
        self.outranked["grade"] = self._count(
            "grades",
            f"""recorded_at = '{self._now}' AND {rows.format("main.grades WHERE batch_id IN live_batches")}
                AND NOT {rows.format("standing_grades")}""",
        )
        self._store.run(
            """DELETE FROM staged.grades WHERE (listed_pair_id, fingerprint) IN (
                   SELECT listed_pair_id, fingerprint FROM main.grades WHERE batch_id IN live_batches)"""
        )
        return self._drop_known("grades", "pair_id, fingerprint")

    def _drop_known_results(self) -> int:
        same = """SELECT value FROM main.results
                  WHERE (model, benchmark) = (new.model, new.benchmark) AND batch_id IN live_batches"""
        self.outranked["result"] = self._count(
            "results", f"value IN ({same}) AND value != ({same} ORDER BY seq DESC)"
        )
        return self._drop_known("results", "model, benchmark, value")

    def _drop_known_votes(self) -> int:
        """A vote that came without a time is known if the reviewer ever said the same, and did not undo it."""
        known = self._store.rows(
            f"""SELECT new.id, min(old.id) FROM staged.votes AS new CROSS JOIN live_votes AS old
                ON {_SAME_PAIR} AND old.reviewer = new.reviewer AND old.preference = new.preference
                    AND old.note IS new.note AND (new.queue IS NULL OR new.queue = old.queue)
                    AND (new.voted_at = old.voted_at
                        OR new.voted_at = ? AND (old.undone_at IS NULL OR old.batch_id IS NOT NULL))
                GROUP BY new.id""",
            [self._now],
        )
        if known:
            self.outranked["vote"] = self._count(
                "votes",
                f"""voted_at = '{self._now}' AND id IN (SELECT value FROM json_each('{[row[0] for row in known]}'))
                    AND EXISTS (SELECT 1 FROM standing_votes AS old WHERE old.pair_id = new.pair_id
                                AND old.reviewer = new.reviewer AND old.preference != new.preference)""",
            )
        connection = self._store.db.conn
        connection.executemany(
            "UPDATE OR IGNORE staged.retractions SET vote_id = ?2 WHERE vote_id = ?1", known
        )
        connection.executemany("DELETE FROM staged.votes WHERE id = ?", [row[:1] for row in known])
        self._store.run(
            """DELETE FROM staged.retractions
               WHERE vote_id IN (SELECT id FROM live_votes WHERE undone_at IS NOT NULL)"""
        )
        return self._count("votes")

    def _drop_known(self, table: str, key: str) -> int:
        same = " AND ".join(f"old.{column} IS new.{column}" for column in key.split(", "))
        self._store.run(
            f"""DELETE FROM staged.{table} AS new WHERE EXISTS (SELECT 1 FROM main.{table} AS old
                WHERE {same} AND (old.batch_id IS NULL OR +old.batch_id IN live_batches))"""
        )
        return self._count(table)

    def _drop_known_pairs(self) -> int:
        self._store.run(
            """DELETE FROM staged.undecided AS new WHERE EXISTS (
                    SELECT 1 FROM main.undecided WHERE pair_id = new.pair_id AND batch_id IN live_batches)
               OR EXISTS (SELECT 1 FROM live_verdicts WHERE judge IN (SELECT judge FROM matchups)
                          AND pair_id = new.pair_id)"""
        )
        self._store.run(
            "DELETE FROM staged.undecided WHERE rowid NOT IN (SELECT min(rowid) FROM staged.undecided GROUP BY pair_id)"
        )
        return self._count("undecided")
