"""The rules that several queries share, each written once as a fragment of SQL.

Unless it says otherwise, a fragment is about the row `pair` of `pairs` and the parameter `:judge`.

Some rules must exist outside this module too: in the frozen schema's views, or in numpy for the
statistics. `tests/db/queries/test_rules.py` holds every copy to one table of cases. The rule for
a reviewer's current vote is the view `standing_votes`.
"""

from rejudge.db.records import AUDIT

CONFIDENCE_BANDS = ("50–60%", "60–70%", "70–80%", "80–90%", "90–100%")

SCORE = """(
    SELECT CASE
        WHEN count(preference) < count(*) THEN NULL
        WHEN max(must_agree) AND min(preference) != max(preference) THEN 0.5
        ELSE round(avg(preference), 12)
    END
    FROM standing_verdicts
    WHERE judge = :judge AND pair_id = pair.id
)"""
"""The share that side a won over all orders, or NULL if any failed.

It is the view `scores` for one pair. Joined to other tables, the view would work out every pair.
"""

OUTCOME = f"((sign({SCORE} - 0.5) + 1) / 2.0)"
"""1 if side a won, 0.5 for a tie, 0 if it lost, or NULL if there is no score."""

# The small addition keeps a score such as 0.6, which floats hold as a little less, in its band.
CONFIDENCE_BAND = (
    f"min(CAST(abs({SCORE} - 0.5) * 10 + 1e-9 AS INTEGER), {len(CONFIDENCE_BANDS) - 1})"
)
"""The index in `CONFIDENCE_BANDS` of the share that the judge gave to the side it prefers."""

IS_JUDGED = "EXISTS (SELECT 1 FROM standing_verdicts WHERE judge = :judge AND pair_id = pair.id)"
"""Whether the judge has a current verdict on the pair."""

IS_EXCLUDED = "pair.prompt_id IN (SELECT prompt_id FROM excluded_prompts)"
"""Whether the pair's prompt is excluded now."""

IS_ACTIVE = "(batch_id IS NULL OR batch_id IN live_batches)"
"""Whether a row of a table was made in this store, or came with a batch that still counts."""

CONVERSATION = (
    "coalesce(json_extract(earlier, '$[0]'), text_id), dataset, question_id, case_id, trace_id"
)
"""The values of a row of `prompts` that all the turns of its conversation share. Some are NULL."""

CATEGORY = """(
    SELECT min(category)
    FROM live_questions
    WHERE prompt_id = pair.prompt_id AND category != ''
)"""
"""The category of the pair's prompt: the first by name, if imports gave it several."""

DRAW_IS_OPEN = f"""NOT EXISTS (
    SELECT 1
    FROM live_votes AS vote
    WHERE vote.pair_id = draw.pair_id
        AND vote.undone_at IS NULL
        AND (vote.queue = '{AUDIT}' OR vote.voted_at <= draw.drawn_at)
)"""
"""Whether no vote counts for the row `draw` of `draws`.

A vote counts if the audit asked for it or it was there before the draw. One cast later through
another queue was chosen by a person, not by chance.
"""
