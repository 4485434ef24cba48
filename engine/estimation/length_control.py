"""Choosing a method of length control, and applying it.

A length-controlled (LC) win rate is what the judge would give if both answers were equally long.
`alpaca` is AlpacaEval 2's method, which needs its instructions and its baseline. `pooled` is one
fit for all models, and works on any prompts. `auto` takes the first only for the judge that its
constants came from: they pull any other judge's win rates toward that one's.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ids import text_id
from rejudge.db.queries import arrays, provenance
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.stats import alpaca_length
from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.pooled_length import (
    pooled_lc_win_rates,
    style_advantage,
)
from rejudge.engine.support.text import pluralize

LengthMethod = Literal["auto", "alpaca", "pooled"]

STYLE_MEASURES = ("headings", "list_items", "bold")
"""The counts of markdown that `--style` holds equal."""
MIN_PAIRS = 10
"""The fewest scored pairs with texts that either method is fitted to."""

STEEP_NOTE = (
    "The verdicts follow length far more closely than usual. Either the bad answers are cut short "
    "or the judge is swayed by length, and votes can tell which: `rejudge review`."
)

_ALPACA_JUDGES = ("weighted_alpaca_eval_gpt4_turbo", "weighted_alpaca_eval_gpt4_turbo@97fcdf")
"""AlpacaEval 2's judge, as its published files name it and as its own config runs here."""
_ALPACA_JUDGE_MODEL = "gpt-4-1106-preview"


@dataclass(frozen=True, slots=True)
class LengthControl:
    """The length-controlled win rates, and how they were made."""

    method: Literal["alpaca", "pooled"] | None
    """The method that was used. None if there were too few pairs for either."""
    estimates: ModelEstimates | None
    notes: list[str]


def length_features(data: PairData) -> Floats:
    """Return side `a`'s advantage in each thing to hold equal. Shape (pairs, features).

    There is a column for length, and one for each of the `STYLE_MEASURES` that `data` was loaded
    with. A value is 0 where the two answers are alike, and NaN where a text is not known.
    """
    columns = [data.length_advantage]
    for name in STYLE_MEASURES:
        if name in data.measures:
            counts = data.measures[name]
            columns.append(style_advantage(counts.a, counts.b, data.length_a, data.length_b))
    return np.column_stack(columns)


def has_all_features(features: Floats) -> Mask:
    """Return a mask of the pairs whose `length_features` are all known."""
    return np.asarray(~np.isnan(features).any(axis=1))


def control_length(store: Store, data: PairData, requested: LengthMethod) -> LengthControl:
    """Fit length-controlled win rates to the counted pairs that have a score and texts."""
    if requested not in get_args(LengthMethod):
        raise RejudgeError(
            f"There is no length control '{requested}'. Choose auto, alpaca or pooled."
        )
    features = length_features(data)
    scored = data.counted & data.scored
    usable = scored & has_all_features(features)
    difficulties = _choose_difficulties(store, data, usable, requested)
    if usable.sum() < MIN_PAIRS:
        note = (
            f"No length control: it needs {MIN_PAIRS} scored pairs whose answers have texts, "
            f"and has {usable.sum()}."
        )
        return LengthControl(method=None, estimates=None, notes=[note])

    design = data.rate_design(usable)
    scores = data.scores[usable]
    notes = []
    without_texts = int((scored & ~usable).sum())
    if without_texts:
        notes.append(f"Length control leaves out {pluralize(without_texts, 'pair')} without texts.")

    if difficulties is None:
        fit = pooled_lc_win_rates(design, scores, features[usable])
        if fit.is_far_past_limit:
            notes.append(STEEP_NOTE)
        return LengthControl(method="pooled", estimates=fit.estimates, notes=notes)
    shorter_by = (data.length_b - data.length_a)[usable]
    estimates = alpaca_length.alpaca_lc_win_rates(design, scores, shorter_by, difficulties)
    return LengthControl(method="alpaca", estimates=estimates, notes=notes)


def is_alpaca_judge(store: Store, judge: str | None, criterion: str) -> bool:
    """Say whether a judge is AlpacaEval 2's own, with no other model known to have stood in."""
    if judge not in _ALPACA_JUDGES:
        return False
    models = provenance.judge_models(store, judge, criterion)
    return all(_ALPACA_JUDGE_MODEL in model for model in models)


def check_alpaca_applies(baseline: str, instructions: Iterable[str]) -> None:
    """Raise an error unless AlpacaEval's method could be used on these, once they are judged."""
    if _difficulties_of([baseline], map(text_id, instructions)) is None:
        raise _alpaca_does_not_apply()


def _alpaca_does_not_apply() -> RejudgeError:
    return RejudgeError(
        Option("length_control", "alpaca"),
        f" needs AlpacaEval's own instructions and its baseline, {alpaca_length.BASELINE}. "
        "Use pooled, which works on any prompts.",
    )


def _choose_difficulties(
    store: Store, data: PairData, usable: Mask, requested: LengthMethod
) -> Floats | None:
    """Return the difficulties that AlpacaEval's method needs, or None to use the pooled method.

    It is an error if AlpacaEval's method was requested and does not apply.
    """
    has_style = any(name in data.measures for name in STYLE_MEASURES)
    if has_style and requested == "alpaca":
        raise RejudgeError(
            Option("style"),
            " goes with pooled length control. AlpacaEval's has no terms for markdown.",
        )
    if has_style or requested == "pooled":
        return None
    if requested == "auto" and not is_alpaca_judge(store, data.judge, data.criterion):
        return None

    text_id_by_prompt_id = arrays.instruction_ids(store)
    prompt_ids, prompt_of_pair = np.unique(data.prompt_ids[usable], return_inverse=True)
    by_prompt = _difficulties_of(data.baselines, map(text_id_by_prompt_id.get, prompt_ids.tolist()))
    if by_prompt is None and requested == "alpaca":
        raise _alpaca_does_not_apply()
    return None if by_prompt is None else by_prompt[prompt_of_pair]


def _difficulties_of(baselines: list[str], text_ids: Iterable[int | None]) -> Floats | None:
    """Return AlpacaEval's difficulty for each instruction, given the id of its text.

    Return None unless the baseline is AlpacaEval's and so is every one of the instructions.
    """
    if baselines != [alpaca_length.BASELINE]:
        return None
    # A text's id is the start of its SHA-256, so the instructions are known without being read.
    by_text_id: dict[int | None, float] = {
        int(digest, 16) >> 1: difficulty
        for digest, difficulty in alpaca_length.official_difficulties().items()
    }
    difficulties = [by_text_id.get(key) for key in text_ids]
    return np.array(difficulties) if difficulties and None not in difficulties else None
