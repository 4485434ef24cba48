"""Dropping the rows of a staged import that the store already has.

In the queries here, `new` is a staged row and `old` is a row of the store.
"""

import json
from collections import Counter

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.tables import (
    ColumnValueRow,
    ExclusionRow,
    QuestionRow,
    ResultRow,
    Table,
    TagRow,
    same_values,
)

# Two rows that came without texts are about one item if their files name it alike, unless they
# have been linked to different prompts or answers. What is not linked yet may turn out the same.
_LISTED_ALIKE = """(
    old.listed_item_id = new.listed_item_id
    AND NOT EXISTS (
        SELECT 1
        FROM main.items AS listed
        CROSS JOIN main.items AS old_item ON old_item.id = old.item_id
        CROSS JOIN staged.items AS new_item ON new_item.id = new.item_id
        CROSS JOIN main.answers AS old_answer
            ON old_answer.id IN (old_item.answer_a, old_item.answer_b)
        CROSS JOIN staged.answers AS new_answer
            ON new_answer.id
                = iif(old_answer.id = old_item.answer_a, new_item.answer_a, new_item.answer_b)
        WHERE listed.id = old.listed_item_id
            AND (
                (
                    old_item.prompt_id != new_item.prompt_id
                    AND listed.prompt_id NOT IN (old_item.prompt_id, new_item.prompt_id)
                ) OR (
                    old_answer.text_id IS NOT NULL
                    AND new_answer.text_id IS NOT NULL
                    AND (old_answer.text_id, old_answer.earlier, old_answer.trace_id)
                        IS NOT (new_answer.text_id, new_answer.earlier, new_answer.trace_id)
                )
            )
    )
)"""

_GRADED_CRITERIA = """
    SELECT name FROM main.criteria WHERE scale != 'preference'
    UNION
    SELECT name FROM staged.criteria WHERE scale != 'preference'
"""

# Selects the stored copies of the staged verdict `new`. Each half has an index of its own.
_STORED_COPIES = f"""
    SELECT seq
    FROM active_verdicts AS old
    WHERE old.judge = new.judge AND old.item_id = new.item_id AND old.fingerprint = new.fingerprint
    UNION ALL
    SELECT seq
    FROM active_verdicts AS old
    WHERE old.judge = new.judge AND old.fingerprint = new.fingerprint AND {_LISTED_ALIKE}
"""

_IS_NEW_VALUE = f"""NOT EXISTS (
    SELECT 1 FROM current_columns AS old WHERE {same_values(ColumnValueRow.table.key)}
)"""


def count_verdicts(store: Store, where: str = "true", **parameters: object) -> Counter[str]:
    """Count the staged verdicts `new` that meet a condition. Those on one answer are "grades"."""
    count, grades = store.row(
        f"""
        SELECT count(*), count(*) FILTER (WHERE criterion IN ({_GRADED_CRITERIA}))
        FROM staged.verdicts AS new
        WHERE {where}
        """,
        parameters,
    )
    return Counter(verdicts=count - grades, grades=grades)


class Deduplicator:
    """Compares the schema `staged` with the store."""

    def __init__(self, store: Store, now: str) -> None:
        """`now` is the time that staged rows were given if their file had none."""
        self._store = store
        self._now = now
        self.superseded: Counter[str] = Counter()
        """By kind, the rows that the store has already, but in whose place a later one counts."""

    def deduplicate(self) -> Counter[str]:
        """Drop the staged rows that are known, and return how many of each kind are new."""
        counts = self._drop_known_verdicts()
        counts.update(
            results=self._drop_known_results(),
            votes=self._drop_known_votes(),
            pairs=self._drop_known_pairs(),
            draws=self._drop_known_draws(),
            drawn_answers=self._count("draws", "model_b = ''"),
            retractions=self._drop_known_retractions(),
            tags=self._drop_known(TagRow.table, "new.tagged_at IN (old.tagged_at, :now)"),
            exclusions=self._drop_known(ExclusionRow.table),
            answers=self._count_new_answers(),
            prompts=self._count_new_prompts(),
            questions=self._count_new_questions(),
            column_values=self._count("column_values", _IS_NEW_VALUE),
            learnt_prompts=self._count(
                "learnt_prompts",
                "(judge, prompt_id) NOT IN (SELECT judge, prompt_id FROM main.learnt_prompts)",
            ),
        )
        # The unary plus leaves out the kinds whose count is zero.
        return +counts

    def _count(self, table: str, where: str = "true", **parameters: object) -> int:
        """Count the rows `new` of a staged table that meet a condition, which may use `:now`."""
        sql = f"SELECT count(*) FROM staged.{table} AS new WHERE {where}"
        return int(self._store.value(sql, {"now": self._now, **parameters}))

    def _drop_known(self, table: Table, also: str = "true") -> int:
        """Drop the rows whose duplicate key is in the store, and count the rest."""
        self._store.run(
            f"""
            DELETE FROM staged.{table.name} AS new
            WHERE EXISTS (
                SELECT 1
                FROM main.{table.name} AS old
                WHERE {same_values(table.duplicate_key)} AND {also}
                    AND (old.batch_id IS NULL OR +old.batch_id IN active_batches)
            )
            """,
            {"now": self._now},
        )
        return self._count(table.name)

    def _drop_known_verdicts(self) -> Counter[str]:
        """Drop the verdicts that are known, and count by kind those that are not.

        Verdicts on one prompt and the same models go or stay together, since any that stay
        supersede the rest.
        """
        has_known_judge = self._store.value(
            "SELECT 1 FROM matchups WHERE judge IN (SELECT judge FROM staged.verdicts)"
        )
        if not has_known_judge:
            return count_verdicts(self._store)
        added = count_verdicts(self._store, f"NOT EXISTS ({_STORED_COPIES})")
        every_copy_is_superseded = f"""(
            SELECT min(seq IN (SELECT verdict_seq FROM superseded))
            FROM ({_STORED_COPIES})
        )"""
        superseded = count_verdicts(
            self._store, f"recorded_at = :now AND {every_copy_is_superseded}", now=self._now
        )
        self.superseded.update(verdict=superseded["verdicts"], grade=superseded["grades"])
        self._store.run(
            f"""
            DELETE FROM staged.verdicts
            WHERE rowid IN (
                SELECT staged_rowid
                FROM (
                    SELECT new.rowid AS staged_rowid,
                        min(EXISTS ({_STORED_COPIES})) OVER (
                            PARTITION BY new.judge, new.criterion,
                                item.prompt_id, item.model_a, item.model_b
                        ) AS all_known
                    FROM staged.verdicts AS new
                    JOIN staged.items AS item ON item.id = new.item_id
                )
                WHERE all_known
            )
            """
        )
        return added

    def _drop_known_results(self) -> int:
        stored_values = """
            SELECT value
            FROM main.results
            WHERE (model, benchmark) = (new.model, new.benchmark) AND batch_id IN active_batches
        """
        self.superseded["result"] = self._count(
            "results",
            f"value IN ({stored_values}) AND value != ({stored_values} ORDER BY seq DESC)",
        )
        return self._drop_known(ResultRow.table)

    def _drop_known_votes(self) -> int:
        """Drop the votes that are known, and point their retractions at the stored copies."""
        self._separate_vote_ids()
        stored_ids = self._find_known_votes()
        if not stored_ids:
            return self._count("votes")
        self.superseded["vote"] = self._count(
            "votes",
            """
            voted_at = :now
            AND id IN (SELECT value FROM json_each(:known))
            AND EXISTS (
                SELECT 1
                FROM current_votes AS old
                WHERE old.item_id = new.item_id
                    AND old.reviewer = new.reviewer
                    AND old.criterion = new.criterion
                    AND old.value != new.value
            )
            """,
            known=json.dumps(list(stored_ids)),
        )
        self._move_retractions(stored_ids)
        self._store.db.conn.executemany(
            "DELETE FROM staged.votes WHERE id = ?", [(staged_id,) for staged_id in stored_ids]
        )
        return self._count("votes")

    def _separate_vote_ids(self) -> None:
        """Give a new id to each vote that has the id of a stored vote on other answers.

        An id comes from the pair as listed, and undoing one of the two would undo both.
        """
        rows = self._store.rows(
            f"""
            SELECT new.id, new.item_id
            FROM staged.votes AS new
            CROSS JOIN active_votes AS old USING (listed_item_id, id)
            WHERE NOT {_LISTED_ALIKE}
            """
        )
        new_ids = {vote: ids.content_id("vote", vote, pair) for vote, pair in rows}
        self._move_retractions(new_ids)
        self._store.db.conn.executemany(
            "UPDATE staged.votes SET id = ? WHERE id = ?",
            [(new_id, staged_id) for staged_id, new_id in new_ids.items()],
        )

    def _move_retractions(self, new_ids: dict[int, int]) -> None:
        """Point staged retractions at other votes, which are given by the staged vote's id."""
        self._store.db.conn.executemany(
            "UPDATE OR IGNORE staged.retractions SET vote_id = ? WHERE vote_id = ?",
            [(new_id, staged_id) for staged_id, new_id in new_ids.items()],
        )

    def _find_known_votes(self) -> dict[int, int]:
        """Return the id of the stored copy of each staged vote that has one, by the staged id.

        A vote that came without a time is known if the reviewer ever voted the same way, and did
        not undo it.
        """
        rows = self._store.rows(
            f"""
            SELECT new.id, min(old.id)
            FROM staged.votes AS new
            CROSS JOIN active_votes AS old
                ON (old.item_id = new.item_id OR old.listed_item_id = new.listed_item_id)
                AND (old.item_id = new.item_id OR {_LISTED_ALIKE})
                AND old.reviewer = new.reviewer
                AND old.value = new.value
                AND old.criterion = new.criterion
                AND old.note IS new.note
                AND (new.queue IS NULL OR new.queue = old.queue)
                AND (
                    new.voted_at = old.voted_at
                    OR (new.voted_at = :now AND (old.undone_at IS NULL OR old.batch_id IS NOT NULL))
                )
            GROUP BY new.id
            """,
            {"now": self._now},
        )
        return dict(rows)

    def _drop_known_draws(self) -> int:
        """Drop the steps that the store has, and the pairs that were declared a sample before."""
        self._store.run(
            """
            DELETE FROM staged.draws AS new
            WHERE EXISTS (
                SELECT 1
                FROM active_draws AS old
                WHERE (old.item_id, old.criterion) = (new.item_id, new.criterion)
                    AND (
                        old.drawn_at = new.drawn_at
                        OR (
                            (old.walk, old.slice, old.turn) IS (NULL, new.slice, new.turn)
                            AND new.drawn_at = :now
                        )
                    )
            )
            """,
            {"now": self._now},
        )
        return self._count("draws", "model_b != ''")

    def _drop_known_retractions(self) -> int:
        """Drop the retractions of votes that are undone already. Call it after dropping votes."""
        self._store.run(
            """
            DELETE FROM staged.retractions
            WHERE vote_id IN (SELECT id FROM active_votes WHERE undone_at IS NOT NULL)
            """
        )
        return self._count("retractions")

    def _drop_known_pairs(self) -> int:
        """Drop the undecided pairs that are known or judged, and keep one row for each other."""
        self._store.run(
            """
            DELETE FROM staged.undecided AS new
            WHERE EXISTS (
                SELECT 1
                FROM main.undecided
                WHERE item_id = new.item_id AND batch_id IN active_batches
            ) OR EXISTS (
                SELECT 1
                FROM active_verdicts
                WHERE judge IN (SELECT judge FROM matchups) AND item_id = new.item_id
            )
            """
        )
        self._store.run(
            """
            DELETE FROM staged.undecided
            WHERE rowid NOT IN (SELECT min(rowid) FROM staged.undecided GROUP BY item_id)
            """
        )
        return self._count("undecided")

    def _count_new_answers(self) -> int:
        is_new = """NOT EXISTS (
            SELECT 1
            FROM main.batch_answers AS old
            JOIN staged.batch_answers USING (answer_id, variant)
            WHERE answer_id = new.id AND +old.batch_id IN active_batches
        )"""
        return self._count("given_answers", is_new)

    def _count_new_prompts(self) -> int:
        is_new = "NOT EXISTS (SELECT 1 FROM active_questions WHERE prompt_id = new.id)"
        return self._count("given_prompts", is_new)

    def _count_new_questions(self) -> int:
        is_same = same_values(QuestionRow.table.duplicate_key)
        is_new = f"NOT EXISTS (SELECT 1 FROM active_questions AS old WHERE {is_same})"
        return self._count("questions", is_new)
