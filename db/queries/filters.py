"""Turning filters into SQL."""

import json

from rejudge.db.records import Filters

_NOT_EXCLUDED = "+pair.prompt_id NOT IN (SELECT prompt_id FROM excluded_prompts)"
_HAS_MODEL = """(
    +pair.model_a IN (SELECT value FROM json_each(:models))
    OR +pair.model_b IN (SELECT value FROM json_each(:models))
)"""
_IN_CATEGORY = """+pair.prompt_id IN (
    SELECT prompt_id
    FROM live_questions
    WHERE category IN (SELECT value FROM json_each(:categories))
)"""
_HAS_PROMPT = "+pair.prompt_id IN (SELECT value FROM json_each(:prompts))"
_IS_TURN = "(SELECT turn FROM prompts WHERE id = pair.prompt_id) = :turn"


def filter_sql(filters: Filters) -> tuple[str, dict[str, object]]:
    """Return a condition on the row `pair` of `pairs`, and its named parameters."""
    conditions = []
    if not filters.with_excluded:
        conditions.append(_NOT_EXCLUDED)
    if filters.models:
        conditions.append(_HAS_MODEL)
    if filters.categories:
        conditions.append(_IN_CATEGORY)
    if filters.prompts:
        conditions.append(_HAS_PROMPT)
    if filters.turn is not None:
        conditions.append(_IS_TURN)
    parameters: dict[str, object] = {
        "models": json.dumps(filters.models),
        "categories": json.dumps(filters.categories),
        "prompts": json.dumps(filters.prompts),
        "turn": filters.turn,
    }
    return " AND ".join(conditions or ["true"]), parameters
