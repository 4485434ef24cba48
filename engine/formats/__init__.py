"""File formats. Each is a module that turns rows into records; the first in `FORMATS` that fits reads a file."""

from rejudge.engine.formats import (
    alpaca_eval,
    arena_hard,
    grade_table,
    mt_bench,
    opencompass,
    pair_table,
    prompt_list,
    result_tables,
)
from rejudge.engine.formats.format import Format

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
    result_tables.HARNESS,
    result_tables.LONG,
    result_tables.WIDE,
    prompt_list.PROMPTS,
    prompt_list.PROMPTS_BY_OTHER_NAME,
)
