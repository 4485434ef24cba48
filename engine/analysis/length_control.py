"""Choosing a method of length control for some evidence, and saying when to doubt its result."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import arrays
from rejudge.engine.analysis.pair_data import PairData
from rejudge.engine.stats import alpaca_length
from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.design import Design, ModelEstimates
from rejudge.engine.stats.pooled_length import (
    length_advantage,
    pooled_lc_win_rates,
    style_advantage,
)
from rejudge.engine.support.text import join_truncated, pluralize

LengthMethod = Literal["auto", "alpaca", "pooled"]

STYLE = ("headings", "list_items", "bold")
MIN_PAIRS = 10
_NEARLY_ALWAYS = 0.95


@dataclass(frozen=True, slots=True)
class LengthControl:
    method: Literal["alpaca", "pooled"] | None
    figures: ModelEstimates | None
    notes: list[str]


def length_features(evidence: PairData) -> Floats:
    """A column for each thing to hold equal: length, and markdown if that was gathered. NaN without a text."""
    lengths = evidence.measures["chars"]
    styles = [
        style_advantage(*evidence.measures[name], *lengths)
        for name in STYLE
        if name in evidence.measures
    ]
    return np.column_stack([length_advantage(*lengths), *styles])


def _difficulties(store: Store, evidence: PairData, rows: Mask) -> Floats | None:
    """AlpacaEval's difficulty for each pair, if these are its baseline and instructions."""
    if evidence.baselines != [alpaca_length.BASELINE]:
        return None
    # A text's id is the start of its SHA-256, so the instructions are known without being read.
    official = {
        int(digest, 16) >> 1: value
        for digest, value in alpaca_length.official_difficulties().items()
    }
    texts = arrays.instruction_ids(store)
    prompts, places = np.unique(evidence.prompt_ids[rows], return_inverse=True)
    found = np.array([official.get(texts.get(prompt, -1), np.nan) for prompt in prompts.tolist()])
    return None if np.isnan(found).any() else found[places]


def _extrapolated(evidence: PairData, design: Design, rows: Mask) -> list[str]:
    longer = 0.5 + 0.5 * np.sign(evidence.length_a - evidence.length_b)[rows]
    lopsided = (
        np.abs(design.total(design.shares(longer) - 0.5))
        > (_NEARLY_ALWAYS - 0.5) * design.pair_counts
    )
    if not lopsided.any():
        return []
    names = join_truncated([evidence.models[model] for model in np.flatnonzero(lopsided)])
    return [
        f"Nearly always longer or shorter than the opponent, so equal length is an extrapolation: {names}."
    ]


def control_length(store: Store, evidence: PairData, asked: LengthMethod) -> LengthControl:
    if asked not in ("auto", "alpaca", "pooled"):
        raise RejudgeError(f"There is no length control '{asked}'. Choose auto, alpaca or pooled.")
    scored = evidence.counted & ~np.isnan(evidence.scores)
    features = length_features(evidence)
    rows = scored & ~np.isnan(features).any(axis=1)
    if (with_style := features.shape[1] > 1) and asked == "alpaca":
        raise RejudgeError(
            "--style goes with pooled length control. AlpacaEval's has no terms for markdown."
        )
    difficulty = (
        None
        if asked == "pooled" or with_style or not rows.any()
        else _difficulties(store, evidence, rows)
    )
    if asked == "alpaca" and difficulty is None:
        raise RejudgeError(
            f"--length-control alpaca needs AlpacaEval's own instructions and its baseline, "
            f"{alpaca_length.BASELINE}. Use pooled, which works on any prompts."
        )
    if rows.sum() < MIN_PAIRS:
        reason = f"it needs {MIN_PAIRS} scored pairs whose answers have texts, and has {rows.sum()}"
        return LengthControl(None, None, [f"No length control: {reason}."])
    design, scores = evidence.rate_design(rows), evidence.scores[rows]
    notes = _extrapolated(evidence, design, rows)
    if left_out := int((scored & ~rows).sum()):
        notes.append(f"Length control leaves out {pluralize(left_out, 'pair')} without texts.")
    if difficulty is not None:
        shortfall = (evidence.length_b - evidence.length_a)[rows]
        return LengthControl(
            "alpaca",
            alpaca_length.alpaca_lc_win_rates(design, scores, shortfall, difficulty),
            notes,
        )
    notes.insert(
        0,
        "Pooled length control is one fit for all models, so adding a model moves the others slightly.",
    )
    return LengthControl(
        "pooled", pooled_lc_win_rates(design, scores, features[rows]).figures, notes
    )
