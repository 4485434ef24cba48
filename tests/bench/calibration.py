"""Measure the efficiency and the coverage of calibration, on real votes, through the interface.

Run it with `python -m tests.bench.calibration`.
"""

import io
import random
import tempfile
from pathlib import Path

import numpy as np

from rejudge.engine import Project
from tests import reference
from tests.bench.experiment import (
    Experiment,
    copy_of,
    hand_out,
    mean_share,
    pair_key,
    parse_jsonl,
    share_won,
)
from tests.bench.harness import Scoreboard
from tests.samples import write

TRIALS = 100
HONEST_MODELS = [
    "claude-2",
    "claude-2.1",
    "alpaca-7b",
    "vicuna-13b",
    "gemma-7b-it",
    "gpt-3.5-turbo-0301",
    "text_davinci_003",
]
CHEATING_MODEL = "NullModel"


def read_jsonl(path):
    return parse_jsonl(path.read_text(encoding="utf-8"))


def describe(accuracy):
    return (
        f"{accuracy.efficiency:.2f}×, coverage {accuracy.coverage:.1f}%, "
        f"worst {accuracy.worst_coverage:.0f}%"
    )


def measure_efficiency(board, experiment, count, *, least):
    """Check the pooled method on audits of `count` pairs, and print the others beside it."""
    results = experiment.run(count, trials=TRIALS, methods=["pooled", "ppi"])
    plain = results["plain"]

    pooled = experiment.accuracy(results["pooled"], plain)
    name = f"{experiment.name}, {count:,} votes"
    board.check(f"{name}: efficiency", pooled.efficiency, least=least)
    board.check(f"{name}: coverage", pooled.coverage, least=93, unit="%")
    board.check(f"{name}: width", pooled.width, most=1)

    judge_alone = np.broadcast_to(experiment.judged_win_rates[:, None], plain.shape)
    print(f"  judge alone: {experiment.accuracy(judge_alone, plain).efficiency:.2f}×")
    for method in ("ppi", "ppi-python"):
        accuracy = experiment.accuracy(results[method], plain)
        print(f"  {method}: {describe(accuracy)}, width {accuracy.width:.2f}")
    if count <= 100:
        print_audit_queue(experiment, count, plain)


def print_audit_queue(experiment, count, simple_sample_mean):
    # The queue's even spread also helps the plain mean, so efficiency against that is lower.
    results = experiment.run(count, trials=TRIALS, methods=["pooled"], through_queue=True)
    against_simple = experiment.accuracy(results["pooled"], simple_sample_mean)
    against_own = experiment.accuracy(results["pooled"], results["plain"])
    print(
        f"  audit queue: {against_simple.efficiency:.2f}× a simple sample's mean, "
        f"{against_own.efficiency:.2f}× its own, coverage {against_own.coverage:.1f}%"
    )


def print_other_sizes(experiment, counts, *, trials):
    for count in counts:
        results = experiment.run(count, trials=trials, methods=["pooled"])
        accuracy = experiment.accuracy(results["pooled"], results["plain"])
        print(f"  pooled, {count:,} votes, {trials} trials: {describe(accuracy)}", flush=True)


def simulated_winner(verdict, rng):
    """Return the pick of a reviewer who follows the judge, but never picks the cheating model."""
    baseline = verdict["model_a"]
    model = verdict["model_b"]
    if model == CHEATING_MODEL or rng.random() < verdict["probability_a"]:
        return baseline
    return model


def measure_fooled_judge(board, folder):
    """Check that 160 votes expose a model that fools the judge."""
    results = reference.unpacked("results.tar.xz", folder)
    store = folder / "fooled.db"
    exported = io.StringIO()
    with Project(store, create=True) as project:
        project.import_files(*(results / model for model in [CHEATING_MODEL, *HONEST_MODELS]))
        project.export("verdicts", exported)
    verdicts = {row["pair_id"]: row for row in parse_jsonl(exported.getvalue())}

    win_rates = []
    flags = []
    false_flags = []
    for seed in range(TRIALS):
        rng = random.Random(seed)
        with copy_of(store) as project:
            votes = hand_out(project, limit=160, seed=seed, reviewer="bench")
            for vote in votes:
                vote["winner"] = simulated_winner(verdicts[vote["pair_id"]], rng)
            project.import_files(write(folder / "votes.jsonl", votes))
            rows = {row.model: row for row in project.leaderboard().rows}
        cheater = rows.pop(CHEATING_MODEL)
        win_rates.append(cheater.calibrated_win_rate.value)
        flags.append(cheater.flagged)
        false_flags += [row.flagged for row in rows.values() if not row.is_baseline]

    name = "Fooled judge, 160 votes"
    detail = f"highest {max(win_rates):.1f}%"
    board.check(f"{name}: {CHEATING_MODEL}", np.mean(win_rates), most=15, unit="%", detail=detail)
    detail = f"the others {100 * np.mean(false_flags):.1f}%"
    board.check(f"{name}: flagged", 100 * np.mean(flags), least=100, unit="%", detail=detail)


def override_rate(experiment, pairs):
    """Return the share of the votes on these pairs that go against the judge."""
    overrides = []
    for pair in pairs:
        verdict = mean_share(experiment.verdicts[pair], pair.first_model)
        for vote in experiment.votes[pair]:
            overrides.append(share_won(vote, pair.first_model) != verdict)
    return np.mean(overrides)


def doubtful_lift(experiment, project):
    """Return how many times as often the first tenth of the doubtful queue is overridden."""
    pairs = [pair_key(row) for row in hand_out(project, queue="doubtful", limit=10_000)]
    first_tenth = pairs[: len(pairs) // 10]
    return override_rate(experiment, first_tenth) / override_rate(experiment, pairs)


def measure_doubt(board, experiment):
    with copy_of(experiment.store) as project:
        initial_lift = doubtful_lift(experiment, project)

    all_votes = []
    for votes in experiment.votes.values():
        all_votes += votes
    lifts = []
    for seed in range(20):
        with copy_of(experiment.store) as project:
            experiment.import_votes(project, random.Random(seed).sample(all_votes, 200))
            lifts.append(doubtful_lift(experiment, project))
    detail = f"lowest of 20: {min(lifts):.2f}; before any vote: {initial_lift:.2f}"
    board.check("Doubtful, top tenth after 200 votes", np.mean(lifts), least=1.6, detail=detail)


def measure_mt_bench(board, folder):
    *texts, verdicts, votes = reference.MT_BENCH
    experiment = Experiment(
        folder,
        "MT-Bench, GPT-4",
        votes=read_jsonl(votes),
        verdicts=read_jsonl(verdicts),
        texts=texts,
    )
    measure_efficiency(board, experiment, 100, least=2.5)
    print_other_sizes(experiment, [30, 200, 500], trials=TRIALS)
    measure_doubt(board, experiment)


def measure_arena(board, folder, *, judge, file_name, least):
    arena = reference.DATA / "arena_votes"
    votes = read_jsonl(arena / "human.json")
    verdicts = read_jsonl(arena / file_name)
    experiment = Experiment(folder, f"Arena, {judge}", votes=votes, verdicts=verdicts)
    measure_efficiency(board, experiment, 1000, least=least)
    print_other_sizes(experiment, [300, 3000], trials=25)


def main():
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure_mt_bench(board, folder)
        measure_fooled_judge(board, folder)
        measure_arena(board, folder, judge="GPT-4", file_name="gpt-4-0125-preview.json", least=3)
        measure_arena(board, folder, judge="GPT-3.5", file_name="gpt-3.5-turbo.json", least=1.2)
    board.finish()


if __name__ == "__main__":
    main()
