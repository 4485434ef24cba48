"""Filters, and other things to ask of a pair, as SQL."""

import json

from rejudge.db.records import Filters

SCORE = """(
    SELECT CASE WHEN count(preference) < count(*) THEN NULL
                WHEN max(must_agree) AND min(preference) != max(preference) THEN 0.5
                ELSE round(avg(preference), 12) END
    FROM standing_verdicts WHERE judge = :judge AND pair_id = p.id)"""
"""The view `scores` for the one pair `p`. Joined to other tables, the view would work out every pair."""

JUDGED = "EXISTS (SELECT 1 FROM standing_verdicts WHERE judge = :judge AND pair_id = p.id)"


def filter_sql(filters: Filters) -> tuple[str, dict[str, object]]:
    """A condition on the table `pairs AS p`, and its named parameters."""
    conditions = [
        "true"
        if filters.with_excluded
        else "+p.prompt_id NOT IN (SELECT prompt_id FROM excluded_prompts)"
    ]
    if filters.models:
        models = "(SELECT value FROM json_each(:models))"
        conditions.append(f"(+p.model_a IN {models} OR +p.model_b IN {models})")
    if filters.categories:
        conditions.append(
            """+p.prompt_id IN (SELECT prompt_id FROM live_questions
                                WHERE category IN (SELECT value FROM json_each(:categories)))"""
        )
    if filters.prompts:
        conditions.append("+p.prompt_id IN (SELECT value FROM json_each(:prompts))")
    if filters.turn is not None:
        conditions.append("(SELECT turn FROM prompts WHERE id = p.prompt_id) = :turn")
    return " AND ".join(conditions), {
        "models": json.dumps(filters.models),
        "categories": json.dumps(filters.categories),
        "prompts": json.dumps(filters.prompts),
        "turn": filters.turn,
    }
