"""Choosing the baseline: the model that the other models' win rates are measured against."""

from dataclasses import dataclass, field

import numpy as np

from rejudge.db.errors import RejudgeError
from rejudge.engine.selection.names import NO_BASELINE
from rejudge.engine.stats.arrays import Floats, Ints
from rejudge.engine.stats.design import Design
from rejudge.engine.support.text import join_truncated, unknown_name_message

NO_MODEL = -1
_MIN_CHAIN = 3


@dataclass(frozen=True, slots=True)
class BaselineChoice:
    """The baseline that applies to each pair, which need not be one of that pair's two models."""

    by_pair: Ints
    """The index of the baseline model for the pair's prompt, or `NO_MODEL`. Shape (pairs,)."""
    notes: list[str] = field(default_factory=list)


def choose_baselines(
    design: Design, recorded: Floats, models: list[str], requested: str | None
) -> BaselineChoice:
    """Choose the requested baseline, else the recorded one, else the only model in every pair.

    `recorded` has shape (pairs,). It is positive where the verdicts record `a` as the baseline,
    negative where they record `b`, and 0 elsewhere.
    """
    if requested in models:
        baseline = models.index(requested)
    elif requested == NO_BASELINE:
        baseline = NO_MODEL
    elif requested is not None:
        raise RejudgeError(unknown_name_message("model", requested, models))
    elif recorded.any():
        return _recorded_baselines(design, recorded, models)
    else:
        baseline = _only_model_in_every_pair(design)
    return BaselineChoice(np.full(len(design), baseline))


def _only_model_in_every_pair(design: Design) -> int:
    appearances = np.bincount(np.concatenate([design.a, design.b]), minlength=design.models)
    in_every_pair = np.flatnonzero(appearances == len(design))
    return int(in_every_pair[0]) if len(in_every_pair) == 1 else NO_MODEL


def _recorded_baselines(design: Design, recorded: Floats, models: list[str]) -> BaselineChoice:
    """Give each prompt its recorded baseline, or the commonest one if it has none.

    If any prompt has two, the commonest baseline is used for all prompts. If most of the
    models are baselines, as when each night meets the night before, there is none.
    """
    has_record = recorded != 0
    recorded_models = np.where(recorded > 0, design.a, design.b)[has_record]
    recorded_prompts = design.prompts[has_record]
    commonest = int(np.bincount(recorded_models).argmax())

    by_prompt = np.full(design.prompts.max() + 1, commonest)
    by_prompt[recorded_prompts] = recorded_models
    has_one_per_prompt = (by_prompt[recorded_prompts] == recorded_models).all()
    if has_one_per_prompt:
        return BaselineChoice(by_prompt[design.prompts])

    others = [models[model] for model in np.unique(recorded_models) if model != commonest]
    if len(others) >= max(len(models) / 2, _MIN_CHAIN):
        note = (
            "The models were judged against each other in turn, so errors add up from one to the "
            "next. `rejudge history MODEL...` shows nightly runs against one baseline."
        )
        return BaselineChoice(np.full(len(design), NO_MODEL), notes=[note])
    note = (
        f"Verdicts against other baselines ({join_truncated(others)}) count only in ratings; "
        "--baseline picks one."
    )
    return BaselineChoice(np.full(len(design), commonest), notes=[note])
