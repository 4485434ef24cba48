"""Measure calibration on real votes. The truth is the win rate from all of them."""

import io
import random
from functools import cache

import numpy as np

from rejudge.db.records import Filters
from rejudge.engine import Project
from rejudge.engine.data.pair_data import load_pair_data
from rejudge.engine.stats.calibration import Audit, Pooled
from rejudge.engine.stats.pooled_length import length_advantage
from rejudge.engine.stats.rates import win_rates
from tests import reference
from tests.bench.data import (
    CHEATING_MODEL,
    HONEST_MODELS,
    alpaca_results,
    arena_store,
    mt_bench_store,
    parse_jsonl,
    read_jsonl,
)
from tests.bench.experiment import (
    copy_of,
    covered,
    group_by_pair,
    hand_out,
    import_votes,
    mean_share,
    pair_key,
    share_won,
    true_win_rates,
    vote_as_recorded,
)
from tests.bench.harness import size
from tests.samples import write

TRIALS = size(100, toy=1)


def as_numbers(estimate):
    return [estimate.value, estimate.low, estimate.high] if estimate else [np.nan] * 3


def measure_intervals(board, name, project, judge, *, count, least):
    """Audit `count` of the pairs that have votes, and compare with the plain mean of those."""
    data = load_pair_data(project._store, judge, Filters(), baseline="none")
    voted = ~np.isnan(data.mean_votes())
    design = data.design.only(voted)
    votes = data.mean_votes()[voted]
    known = {
        "verdicts": data.scores[voted],
        "position": data.position[voted],
        "length_advantage": length_advantage(data.length_a, data.length_b)[voted],
        "weights": np.full(len(votes), len(votes) / count),
    }
    truth = 100 * win_rates(design, votes).estimates.values

    rng = np.random.default_rng(0)
    results = []
    for _ in range(5 * TRIALS):
        audited = rng.permutation(len(votes)) < count
        pooled = Pooled(Audit(design, votes=np.where(audited, votes, np.nan), **known))
        ours = pooled.calibrate(lambda scores: win_rates(design, scores), np.ones_like(audited))
        plain = win_rates(design.only(audited), votes[audited]).estimates
        results.append(
            [[as_numbers(each.estimate(m)) for m in range(design.models)] for each in (ours, plain)]
        )

    # Each of these has shape (methods, trials, models).
    values, lows, highs = np.transpose(results, (3, 1, 0, 2))
    our_error, plain_error = np.nanmean((values - truth) ** 2, axis=(1, 2))
    our_width, plain_width = np.nanmean(highs - lows, axis=(1, 2))
    coverage = 100 * ((lows[0] <= truth) & (truth <= highs[0])).mean(axis=0)
    board.check(f"{name}: efficiency", plain_error / our_error, least=least)
    board.check(f"{name}: coverage", coverage.mean(), least=93, unit="%")
    board.check(f"{name}: worst model's coverage", coverage.min(), least=90, unit="%")
    board.check(f"{name}: width", our_width / plain_width, most=1)


def intervals(board, folder):
    """Call the estimator on arrays, for enough trials to tell one model's coverage from chance."""
    with Project(mt_bench_store(folder)) as project:
        for name, judge, least in (
            ("GPT-4", "gpt4_pair", 2.5),
            ("Llama 2", "text-generation-webui-api", 1),
        ):
            measure_intervals(board, f"MT-Bench, {name}", project, judge, count=100, least=least)
    with Project(arena_store(folder)) as project:
        count = size(1000, toy=100)
        for judge, least in (("gpt-4-0125-preview", 3), ("gpt-3.5-turbo", 1.2)):
            measure_intervals(board, f"Arena, {judge}", project, judge, count=count, least=least)


@cache
def unvoted_mt_bench(folder):
    """Return a store of GPT-4's verdicts on the pairs that have votes, and both by pair."""
    *texts, verdicts_file, votes_file = reference.MT_BENCH
    votes = group_by_pair(read_jsonl(votes_file))
    verdicts = [row for row in read_jsonl(verdicts_file) if pair_key(row) in votes]
    with Project(folder / "unvoted.db", create=True) as project:
        project.import_files(*texts, write(folder / "judge.jsonl", verdicts), kind="verdicts")
    return project.path, votes, group_by_pair(verdicts)


def in_stores(board, folder):
    """Vote on 100 pairs from the audit queue, and read the leaderboard."""
    store, votes, _ = unvoted_mt_bench(folder)
    truth = true_win_rates(votes)
    is_covered = []
    for seed in range(TRIALS):
        with copy_of(store) as project:
            rows = hand_out(project, limit=100, seed=seed, reviewer="bench")
            vote_as_recorded(project, rows, votes)
            is_covered += covered(project, truth)
    board.check("MT-Bench, in stores: coverage", 100 * np.mean(is_covered), least=93, unit="%")


def simulated_winner(verdict, rng):
    """Return the pick of a reviewer who follows the judge, but never picks the cheating model."""
    baseline = verdict["model_a"]
    model = verdict["model_b"]
    if model == CHEATING_MODEL or rng.random() < verdict["probability_a"]:
        return baseline
    return model


def fooled_judge(board, folder):
    """Check that 160 votes expose a model that fools the judge."""
    results = alpaca_results(folder)
    store = folder / "fooled.db"
    exported = io.StringIO()
    with Project(store, create=True) as project:
        project.import_files(*(results / model for model in [CHEATING_MODEL, *HONEST_MODELS]))
        project.export("verdicts", exported)
    verdicts = {row["pair_id"]: row for row in parse_jsonl(exported.getvalue())}

    cheaters_rates = []
    flags = []
    false_flags = []
    for seed in range(TRIALS):
        rng = random.Random(seed)
        with copy_of(store) as project:
            votes = hand_out(project, limit=160, seed=seed, reviewer="bench")
            for vote in votes:
                vote["winner"] = simulated_winner(verdicts[vote["pair_id"]], rng)
            import_votes(project, votes)
            rows = {row.model: row for row in project.leaderboard().rows}
        cheater = rows.pop(CHEATING_MODEL)
        cheaters_rates.append(cheater.calibrated_win_rate.value)
        flags.append(cheater.flagged)
        false_flags += [row.flagged for row in rows.values() if not row.is_baseline]

    name = "Fooled judge, 160 votes"
    detail = f"highest {max(cheaters_rates):.1f}%"
    mean = np.mean(cheaters_rates)
    board.check(f"{name}: {CHEATING_MODEL}", mean, most=15, unit="%", detail=detail)
    detail = f"the others {100 * np.mean(false_flags):.1f}%"
    board.check(f"{name}: flagged", 100 * np.mean(flags), least=100, unit="%", detail=detail)


def doubt(board, folder):
    """Find how many times as often the first tenth of the doubtful queue is overridden."""
    store, votes, verdicts = unvoted_mt_bench(folder)

    def override_rate(pairs):
        overrides = []
        for pair in pairs:
            verdict = mean_share(verdicts[pair], pair.first_model)
            overrides += [share_won(vote, pair.first_model) != verdict for vote in votes[pair]]
        return np.mean(overrides)

    all_votes = [vote for of_pair in votes.values() for vote in of_pair]
    lifts = []
    for seed in range(size(20, toy=1)):
        with copy_of(store) as project:
            import_votes(project, random.Random(seed).sample(all_votes, 200))
            rows = hand_out(project, queue="doubtful", limit=size(10_000, toy=20))
        pairs = [pair_key(row) for row in rows]
        lifts.append(override_rate(pairs[: len(pairs) // 10]) / override_rate(pairs))
    detail = f"lowest {min(lifts):.2f}"
    board.check("Doubtful, top tenth after 200 votes", np.mean(lifts), least=1.6, detail=detail)
