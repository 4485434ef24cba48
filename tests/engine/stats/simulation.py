"""Simulated pairs, for the tests of the estimators."""

from typing import NamedTuple

import numpy as np
from scipy import special

from rejudge.engine.stats.design import Design

STRENGTHS = np.array([0.0, 0.6, -0.9, 1.3])


class Pairs(NamedTuple):
    design: Design
    scores: np.ndarray
    features: np.ndarray
    """One column, for how much longer `a` is."""


def full_design(models, prompts, *, baseline):
    """Return a design in which every two models meet on every prompt, or each meets model 0."""
    a, b = np.tril_indices(models, k=-1)
    if baseline:
        a = a[b == 0]
        b = b[b == 0]
    return Design(
        a=np.tile(a, prompts),
        b=np.tile(b, prompts),
        prompts=np.repeat(np.arange(prompts), len(a)),
        models=models,
        against_baseline=baseline,
    )


def simulate(rng, prompts, *, baseline, length_bias=0.0):
    """Return wins and losses. Each answer has its own quality, so a prompt's pairs correlate."""
    design = full_design(len(STRENGTHS), prompts, baseline=baseline)
    quality = STRENGTHS + rng.normal(0, 0.8, (prompts, design.models))
    length = np.tanh(rng.normal(0.3 * (design.a - design.b), 0.7))
    gap = quality[design.prompts, design.a] - quality[design.prompts, design.b]
    probabilities = special.expit(gap + length_bias * length)
    scores = (rng.random(len(design)) < probabilities).astype(float)
    return Pairs(design, scores, length[:, None])


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high
