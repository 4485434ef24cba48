"""The list of formats that can be imported. A new format needs one line in `FORMATS`.

A file is read by the first format whose required columns it has. So a format must come before any
other whose required columns its files have too. The package's docstring has an example.
"""

from rejudge.engine.formats import (
    alpaca_eval,
    arena_hard,
    grade_table,
    lm_eval,
    mt_bench,
    opencompass,
    pair_table,
    prompt_list,
    result_tables,
    vicuna,
)
from rejudge.engine.formats.base import Format

FORMATS: tuple[Format, ...] = (
    pair_table.TABLE,
    grade_table.TABLE,
    grade_table.SINGLE,
    alpaca_eval.ANNOTATIONS,
    alpaca_eval.OUTPUTS,
    mt_bench.QUESTIONS,
    mt_bench.ANSWERS,
    mt_bench.PAIRWISE,
    arena_hard.ANSWERS,
    arena_hard.JUDGMENTS,
    opencompass.RECORDS,
    result_tables.OPENCOMPASS_SUMMARY,
    result_tables.LEADERBOARD,
    lm_eval.RESULTS,
    result_tables.LONG,
    result_tables.WIDE,
    prompt_list.PROMPTS,
    prompt_list.PROMPTS_BY_OTHER_NAME,
    vicuna.REVIEWS,
    vicuna.ANSWERS,
    vicuna.QUESTIONS,
)
