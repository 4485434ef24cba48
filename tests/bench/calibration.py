"""Efficiency and coverage of calibration on real votes: `python -m tests.bench.calibration`.

Each trial copies a store that has only verdicts, imports a random sample of votes, and reads the leaderboard.
"""

import io
import json
import random
import shutil
import subprocess
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from rejudge.engine import Project
from rejudge.engine.stats.rates import mean_rate
from tests import reference
from tests.bench.harness import Scoreboard
from tests.samples import write

TRIALS = 100
FOOLED = "NullModel claude-2 claude-2.1 alpaca-7b vicuna-13b gemma-7b-it gpt-3.5-turbo-0301 text_davinci_003".split()


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def key(row):
    return str(row["question_id"]), row.get("turn", 1), *sorted((row["model_a"], row["model_b"]))


def by_pair(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def share(rows, model):
    return np.mean(
        [0.5 if row["winner"].startswith("tie") else row[row["winner"]] == model for row in rows]
    )


def rows_of(write_to):
    write_to(stream := io.StringIO())
    return [json.loads(line) for line in stream.getvalue().split("\n") if line]


@contextmanager
def copy_of(store):
    with Project(shutil.copy(store, store.with_name("trial.db"))) as project:
        yield project


class Experiment:
    """Human votes on a set of pairs, and a store with one judge's verdicts on exactly those pairs."""

    def __init__(self, folder, name, votes, verdicts, texts=()):
        self.name, self.votes, self.store = name, by_pair(votes), folder / f"{name}.db"
        verdicts = [row for row in verdicts if key(row) in self.votes]
        with Project(self.store, create=True) as project:
            project.import_files(*texts, write(folder / "judge.jsonl", verdicts), kind="verdicts")
        self.verdicts, self.shares = by_pair(verdicts), defaultdict(dict)
        for pair, rows in self.votes.items():
            for model in pair[2:]:
                self.shares[model][pair] = (share(rows, model), share(self.verdicts[pair], model))
        self.truth, self.judged = (
            100 * np.array([np.mean(list(one.values()), axis=0) for one in self.shares.values()]).T
        )

    def _audit(self, project, count, seed, through_queue):
        """A simple random sample that is declared as one, or the audit queue's draws, spread over match-ups."""
        path = self.store.with_name("votes.jsonl")
        if not through_queue:
            drawn = random.Random(seed).sample(list(self.votes), count)
            project.import_files(
                write(path, [row for pair in drawn for row in self.votes[pair]]), sample="random"
            )
            return set(drawn)
        drawn = rows_of(
            lambda stream: project.hand_out(stream, limit=count, seed=seed, reviewer="bench")
        )
        filled = [
            row | {"winner": vote.get(vote["winner"], "tie"), "reviewer": vote["judge"]}
            for row in drawn
            for vote in self.votes[key(row)]
        ]
        project.import_files(write(path, filled))
        return set(map(key, drawn))

    def run(self, count, trials, methods, through_queue=False):
        """For each method: trials by models by (value, low, high)."""
        results, cases = defaultdict(list), []
        for seed in range(trials):
            with copy_of(self.store) as project:
                drawn = self._audit(project, count, seed, through_queue)
                for method in methods:
                    rows = {
                        row.model: row.calibrated_win_rate
                        for row in project.leaderboard(calibration=method).rows
                    }
                    results[method].append([triple(rows[model]) for model in self.shares])
            plain = []
            for shares in self.shares.values():
                audited = [pair for pair in shares if pair in drawn]
                votes, verdicts = (
                    np.array([shares[pair][column] for pair in audited]) for column in (0, 1)
                )
                plain.append(
                    triple(mean_rate(votes, np.array([hash(pair[:2]) for pair in audited])))
                )
                cases.append(
                    [
                        votes.tolist(),
                        verdicts.tolist(),
                        [v for pair, (_, v) in shares.items() if pair not in drawn],
                    ]
                )
            results["plain"].append(plain)
        if "ppi" in methods:
            command = [reference.PEERS / "bin" / "python", Path(__file__).with_name("ppi_peer.py")]
            printed = subprocess.run(
                command,
                input="\n".join(map(json.dumps, cases)),
                text=True,
                capture_output=True,
                check=True,
            )
            results["ppi-python"] = np.reshape(
                [json.loads(line) for line in printed.stdout.splitlines()], (trials, -1, 3)
            )
        return {method: np.array(values) for method, values in results.items()}

    def score(self, results, method):
        """Efficiency, mean and worst coverage, and width beside the plain mean's, where both have a figure."""
        ours, plain = results[method], results["plain"]
        both = ~np.isnan(ours[..., 0] + plain[..., 0])
        errors = [((one[..., 0] - self.truth) ** 2)[both].mean() for one in (plain, ours)]
        covered = np.where(
            both, (ours[..., 1] <= self.truth) & (self.truth <= ours[..., 2]), np.nan
        )
        widths = [(one[..., 2] - one[..., 1])[both].mean() for one in (ours, plain)]
        return (
            errors[0] / errors[1],
            100 * np.nanmean(covered),
            100 * np.nanmean(covered, axis=0).min(),
            widths[0] / widths[1],
        )


def triple(estimate):
    return (estimate.value, estimate.low, estimate.high) if estimate else (np.nan,) * 3


def measure_efficiency(board, experiment, count, least, curve):
    results = experiment.run(count, TRIALS, ["pooled", "ppi"])
    efficiency, coverage, worst, width = experiment.score(results, "pooled")
    name = f"{experiment.name}, {count:,} votes"
    board.check(f"{name}: efficiency", efficiency, least=least)
    board.check(
        f"{name}: coverage", coverage, least=93, unit="%", detail=f"worst model {worst:.0f}%"
    )
    board.check(f"{name}: width", width, most=1)
    results["judge alone"] = np.broadcast_to(experiment.judged[:, None], results["plain"].shape)
    print(f"  judge alone: {experiment.score(results, 'judge alone')[0]:.2f}×")
    for method in ("ppi", "ppi-python"):
        print(
            "  {}: {:.2f}×, coverage {:.1f}%, worst {:.0f}%, width {:.2f}".format(
                method, *experiment.score(results, method)
            )
        )
    if (
        count <= 100
    ):  # The queue's even spread also helps the plain mean, so efficiency against that is lower.
        queued = experiment.run(count, TRIALS, ["pooled"], through_queue=True)
        own, coverage, *_ = experiment.score(queued, "pooled")
        simple = experiment.score(queued | {"plain": results["plain"]}, "pooled")[0]
        print(
            f"  audit queue: {simple:.2f}× a simple sample's mean, {own:.2f}× its own, coverage {coverage:.1f}%"
        )
    for votes, trials in curve:
        figures = experiment.score(experiment.run(votes, trials, ["pooled"]), "pooled")
        print(
            "  pooled, {:,} votes, {} trials: {:.2f}×, coverage {:.1f}%, worst {:.0f}%".format(
                votes, trials, *figures
            ),
            flush=True,
        )


def measure_fooled_judge(board, folder):
    results, store = reference.unpacked("results.tar.xz", folder), folder / "fooled.db"
    with Project(store, create=True) as project:
        project.import_files(*(results / model for model in FOOLED))
        verdicts = {
            row["pair_id"]: row
            for row in rows_of(lambda stream: project.export("verdicts", stream))
        }
    rates, flags, false_flags = [], [], []
    for seed in range(TRIALS):
        chance = random.Random(seed)
        with copy_of(store) as project:
            rows = rows_of(
                lambda stream: project.hand_out(stream, limit=160, seed=seed, reviewer="bench")
            )  # noqa: B023
            for row in rows:
                verdict = verdicts[row["pair_id"]]
                baseline_wins = (
                    verdict["model_b"] == "NullModel" or chance.random() < verdict["probability_a"]
                )
                row["winner"] = verdict["model_a" if baseline_wins else "model_b"]
            project.import_files(write(folder / "votes.jsonl", rows))
            figures = {row.model: row for row in project.leaderboard().rows}
        rates.append((null := figures.pop("NullModel")).calibrated_win_rate.value)
        flags.append(null.flagged)
        false_flags += [row.flagged for row in figures.values() if not row.is_baseline]
    board.check(
        "Fooled judge, 160 votes: NullModel",
        np.mean(rates),
        most=15,
        unit="%",
        detail=f"highest {max(rates):.1f}%",
    )
    detail = f"the others {100 * np.mean(false_flags):.1f}%"
    board.check(
        "Fooled judge, 160 votes: flagged", 100 * np.mean(flags), least=100, unit="%", detail=detail
    )


def measure_doubt(board, experiment):
    def overridden(pairs):
        """The share of these pairs' votes that go against the judge."""
        said = {pair: share(experiment.verdicts[pair], pair[2]) for pair in pairs}
        return np.mean(
            [
                share([vote], pair[2]) != said[pair]
                for pair in pairs
                for vote in experiment.votes[pair]
            ]
        )

    def lift(project):
        order = list(
            map(
                key,
                rows_of(lambda stream: project.hand_out(stream, queue="doubtful", limit=10_000)),
            )
        )
        return overridden(order[: len(order) // 10]) / overridden(order)

    lifts, votes = [], [row for rows in experiment.votes.values() for row in rows]
    with copy_of(experiment.store) as project:
        at_first = lift(project)
    for seed in range(20):
        with copy_of(experiment.store) as project:
            project.import_files(
                write(
                    experiment.store.with_name("votes.jsonl"),
                    random.Random(seed).sample(votes, 200),
                )
            )
            lifts.append(lift(project))
    detail = f"lowest of 20: {min(lifts):.2f}; before any vote: {at_first:.2f}"
    board.check("Doubtful, top tenth after 200 votes", np.mean(lifts), least=1.6, detail=detail)


def main():
    board, arena = Scoreboard(), reference.DATA / "arena_votes"
    *texts, verdicts, votes = reference.MT_BENCH
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mt_bench = Experiment(folder, "MT-Bench, GPT-4", lines(votes), lines(verdicts), texts)
        measure_efficiency(board, mt_bench, 100, 2.5, [(30, TRIALS), (200, TRIALS), (500, TRIALS)])
        measure_doubt(board, mt_bench)
        measure_fooled_judge(board, folder)
        for judge, file, least in (
            ("GPT-4", "gpt-4-0125-preview", 3),
            ("GPT-3.5", "gpt-3.5-turbo", 1.2),
        ):
            experiment = Experiment(
                folder,
                f"Arena, {judge}",
                lines(arena / "human.json"),
                lines(arena / f"{file}.json"),
            )
            measure_efficiency(board, experiment, 1000, least, [(300, 25), (3000, 25)])
    board.finish()


if __name__ == "__main__":
    main()
