"""File formats. Each is a module that turns rows into records; the first in `FORMATS` that fits reads a file."""

from rejudge.engine.formats import alpaca_eval, mt_bench, pair_table, prompt_list
from rejudge.engine.formats.format import Format

FORMATS: tuple[Format, ...] = (
    pair_table.TABLE,
    alpaca_eval.ANNOTATIONS,
    alpaca_eval.OUTPUTS,
    mt_bench.QUESTIONS,
    mt_bench.ANSWERS,
    mt_bench.PAIRWISE,
    prompt_list.PROMPTS,
    prompt_list.PROMPTS_BY_OTHER_NAME,
)
