"""The list of formats that can be imported. A new format needs one line in `FORMATS`.

A file is read by the first format whose required columns it has. So a format must come before any
other whose required columns its files have too. The package's docstring has an example.
"""

from rejudge.engine.formats import (
    answer_table,
    arena_hard,
    chat_log,
    grade_table,
    inspect_log,
    label_studio,
    lm_eval,
    lm_eval_samples,
    mt_bench,
    opencompass,
    pair_table,
    preference_set,
    prompt_list,
    promptfoo,
    result_tables,
    vicuna,
)
from rejudge.engine.formats.base import Format

FORMATS: tuple[Format, ...] = (
    label_studio.TASKS,
    pair_table.TABLE,
    grade_table.TABLE,
    grade_table.SINGLE,
    answer_table.ANNOTATIONS,
    answer_table.ANSWERS,
    mt_bench.QUESTIONS,
    mt_bench.ANSWERS,
    mt_bench.PAIRWISE,
    arena_hard.ANSWERS,
    arena_hard.JUDGMENTS,
    opencompass.RECORDS,
    result_tables.OPENCOMPASS_SUMMARY,
    result_tables.LEADERBOARD,
    lm_eval.RESULTS,
    lm_eval_samples.SAMPLES,
    promptfoo.RESULTS,
    inspect_log.SAMPLES,
    preference_set.EXPORTED,
    preference_set.PREFERENCES,
    chat_log.MESSAGES,
    chat_log.SHAREGPT,
    chat_log.CONVERSATION,
    chat_log.RESPONSES,
    result_tables.LONG,
    result_tables.WIDE,
    prompt_list.PROMPTS,
    prompt_list.PROMPTS_BY_OTHER_NAME,
    vicuna.REVIEWS,
    vicuna.ANSWERS,
    vicuna.QUESTIONS,
)
