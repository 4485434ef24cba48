"""The list of formats that can be imported. A new format needs one line in `FORMATS`.

A file is read by the first format whose required columns it has. So a format must come before any
other whose required columns its files have too. The package's docstring has an example.
Tracing tools' exports, whose rows are spans, are listed in `traces/tools.py` and tried first.
"""

from rejudge.engine.formats.benchmarks import alpaca_eval, arena_hard, mt_bench, opencompass, vicuna
from rejudge.engine.formats.chat import chat_log
from rejudge.engine.formats.kit.base import Format
from rejudge.engine.formats.native import (
    grade_table,
    pair_table,
    preference_set,
    prompt_list,
    result_tables,
)
from rejudge.engine.formats.tools import (
    batch_files,
    inspect_log,
    label_studio,
    lm_eval,
    lm_eval_samples,
    promptfoo,
)
from rejudge.engine.formats.traces.tools import DISTINCT_COLUMNS

FORMATS: tuple[Format, ...] = (
    label_studio.TASKS,
    pair_table.EXPORTED_VOTES,
    pair_table.TABLE,
    grade_table.TABLE,
    grade_table.OF_ONE_MODEL,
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
    lm_eval_samples.SAMPLES,
    promptfoo.RESULTS,
    inspect_log.SAMPLES,
    preference_set.EXPORTED,
    preference_set.PREFERENCES,
    chat_log.MESSAGES,
    chat_log.SHAREGPT,
    chat_log.CONVERSATION,
    chat_log.GEMINI,
    chat_log.RESPONSES,
    batch_files.REQUESTS,
    batch_files.RESULTS,
    result_tables.LONG,
    result_tables.WIDE,
    alpaca_eval.PLAIN_OUTPUTS,
    prompt_list.PROMPTS,
    prompt_list.PROMPTS_BY_OTHER_NAME,
    vicuna.REVIEWS,
    vicuna.ANSWERS,
    vicuna.QUESTIONS,
)
_KEPT_BY_ANY = ("reference", "latency")
_OTHER_COLUMNS = (*_KEPT_BY_ANY, *DISTINCT_COLUMNS)
KNOWN_COLUMNS = (*_OTHER_COLUMNS, *(column for each in FORMATS for column in each.known_columns))
