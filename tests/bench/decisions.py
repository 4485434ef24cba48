"""Measure how many votes a decision takes, and how often it is wrong, on real votes.

A trial draws 805 fresh prompts from MT-Bench's or Arena's votes, each with its verdict, and looks
every five votes.
"""

from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from rejudge.db.records import Filters
from rejudge.engine import Project
from rejudge.engine.data.pair_data import load_pair_data
from rejudge.engine.estimation.contenders import always_valid_lead, read_audit_progress
from rejudge.engine.sampling.audit_size import MIN_VOTES
from rejudge.engine.stats import sequential
from rejudge.engine.stats.calibration import Audit, Pooled
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.rates import win_rates
from tests import reference
from tests.bench.data import arena_file, read_jsonl
from tests.bench.experiment import (
    copy_of,
    covered,
    group_by_pair,
    hand_out,
    true_win_rates,
    vote_as_recorded,
)
from tests.bench.harness import size
from tests.bench.votes import LOOK_EVERY, first_decision
from tests.conftest import Sandbox
from tests.engine.sampling import misuse

TRIALS = size(2000, toy=1)
PROMPTS = 805
MIN_MATCHUP_VOTES = 100


class Pool(NamedTuple):
    """Single votes, each with the judge's score on its pair. Both are the first side's share."""

    votes: np.ndarray
    verdicts: np.ndarray

    def turned(self, where):
        return Pool(*(np.where(where, 1 - column, column) for column in self))

    def draw(self, random, count=PROMPTS):
        rows = random.integers(len(self.votes), size=count)
        return Pool(self.votes[rows], self.verdicts[rows])

    def draw_at(self, random, rate):
        """Draw prompts, with each pair turned at random so that the true win rate is `rate`."""
        drawn = self.draw(random)
        is_tie = drawn.votes == 0.5
        chance_to_win = 0.5 + (rate - 0.5) / np.mean(self.votes != 0.5)
        should_win = random.random(PROMPTS) < np.where(is_tie, 0.5, chance_to_win)
        return drawn.turned(np.where(is_tie, should_win, (drawn.votes == 1) != should_win))

    def leaning(self, random, side):
        """Have the judge pick one side blindly on 40% of the pairs: 70% of an even match."""
        return Pool(self.votes, np.where(random.random(PROMPTS) < 0.4, side, self.verdicts))


class DataSet(NamedTuple):
    name: str
    everything: Pool
    matchups: dict[tuple[int, int], Pool]
    """By each two models that met often enough, in both orders."""


@cache
def load(folder, name, votes_file, verdicts_file):
    with Project(folder / f"decisions, {name}.db", create=True) as project:
        project.import_files(votes_file, kind="votes")
        project.import_files(verdicts_file, kind="verdicts")
        [judge] = project.status().judges
        data = load_pair_data(project._store, judge, Filters(), baseline="none")
    rows = data.votes.rows
    everything = Pool(data.votes.scores, np.nan_to_num(data.scores[rows], nan=0.5))
    matchups = {}
    for a, b in set(zip(data.design.a.tolist(), data.design.b.tolist(), strict=True)):
        selected = (data.design.a[rows] == a) & (data.design.b[rows] == b)
        if selected.sum() >= MIN_MATCHUP_VOTES:
            matchups[a, b] = Pool(*(column[selected] for column in everything))
            matchups[b, a] = matchups[a, b].turned(where=True)
    return DataSet(name, everything, dict(sorted(matchups.items())))


def load_arena(folder, name="Arena", judge="gpt-4-0125-preview"):
    return load(folder, name, arena_file(folder, "human.json"), arena_file(folder, f"{judge}.json"))


def data_sets(folder):
    *_, verdicts, votes = reference.MT_BENCH
    return [load(folder, "MT-Bench", votes, verdicts), load_arena(folder)]


def run_direct(pool, rate, *, judge="none", margin=0.0):
    """Return each trial's decision and votes. An audit of two models is read in the same way."""
    random = np.random.default_rng(0)
    results = []
    for _ in range(TRIALS):
        drawn = pool.draw_at(random, rate)
        if judge == "leaning":
            drawn = drawn.leaning(random, side=1)
        verdicts = None if judge == "none" else drawn.verdicts
        results.append(first_decision(drawn.votes, verdicts, margin))
    decisions, votes = zip(*results, strict=True)
    return np.array(decisions), np.array(votes)


def measure_direct(board, data):
    name = f"{data.name}, direct"
    for judge in ("none", "real", "leaning"):
        decisions, _ = run_direct(data.everything, 0.5, judge=judge)
        false_wins = 100 * np.mean(decisions != "open")
        board.check(f"{name}: false wins, judge {judge}", false_wins, most=5, unit="%")
    for rate, judge, most in ((0.6, "none", 120), (0.6, "real", 110), (0.7, "none", 40)):
        _, votes = run_direct(data.everything, rate, judge=judge)
        board.check(
            f"{name}: votes at {rate:.0%}, judge {judge}", np.median(votes), most=most, unit=""
        )
    _, votes = run_direct(data.everything, 0.5, margin=0.1)
    board.check(f"{name}: votes to be within 10", np.median(votes), most=160, unit="")
    decisions, _ = run_direct(data.everything, 0.6, margin=0.1)
    wrong = 100 * np.mean(decisions == "equivalent")
    board.check(f"{name}: equivalent at the margin", wrong, most=6, unit="%")
    votes = [votes_among_identical(data.everything, seed) for seed in range(size(500, toy=1))]
    board.check(f"{name}: votes at 60%, 80% identical", np.median(votes), most=90, unit="")


def votes_among_identical(pool, seed):
    """Return the votes to any decision, when four pairs in five are identical and need none."""
    random = np.random.default_rng(seed)
    votes = pool.draw_at(random, 0.6).votes
    positions = np.cumsum(random.geometric(0.2, len(votes))) - 1
    scores = np.full(positions[-1] + 1, 0.5)
    scores[positions] = votes
    is_identical = ~np.isin(np.arange(len(scores)), positions)
    for count in range(LOOK_EVERY, 400, LOOK_EVERY):
        end = positions[count - 1] + 1
        evidence = sequential.Evidence(scores[:end], np.full(end, 0.5), 0.0, is_identical[:end])
        if sequential.decide(evidence, margin=0.05) != "open":
            return count
    return np.inf


def misused(board, folder):
    """Try to make a winner of an even model, through real stores."""
    trials = size(200, toy=1)
    for scenario in size(misuse.SCENARIOS, toy=misuse.SCENARIOS[2:3]):
        false_wins = 0
        for seed in range(trials):
            path = folder / "misuse.db"
            with Sandbox(path, create=True) as project:
                false_wins += "a" in scenario(project, seed)
            path.unlink()
        name = scenario.__name__.replace("_", " ").capitalize()
        board.check(f"{name}: false wins", 100 * false_wins / trials, most=5, unit="%")


def calibrated_rates(design, verdicts, votes):
    zeros = np.zeros(len(design))
    pooled = Pooled(Audit(design, verdicts, zeros, zeros, votes, zeros + 1), shrink=False)
    return pooled.calibrate(lambda scores: win_rates(design, scores), zeros == 0)


def votes_through_baseline(of_a, of_b, most_votes, look_every=LOOK_EVERY):
    """Audit two models against a baseline in turn. Return the votes to a win, or infinity."""
    models = np.tile([0, 1], PROMPTS)
    design = Design(models, np.full(2 * PROMPTS, 2), np.arange(2 * PROMPTS), 3, True)
    votes, verdicts = (np.column_stack(both).ravel() for both in zip(of_a, of_b, strict=True))
    for count in range(MIN_VOTES, most_votes + 1, look_every):
        audited = np.where(np.arange(len(votes)) < count, votes, np.nan)
        lead = always_valid_lead(calibrated_rates(design, verdicts, audited), 0, 1)
        if lead.low > 0 or lead.high < 0:
            return count
    return np.inf


def measure_audit(board, data):
    name = f"{data.name}, through a baseline"
    random = np.random.default_rng(0)
    for is_leaning in (False, True):
        false_wins = 0
        for _ in range(TRIALS):
            of_a, of_b = (data.everything.draw_at(random, 0.5) for _ in range(2))
            if is_leaning:
                of_a, of_b = of_a.leaning(random, side=1), of_b.leaning(random, side=0)
            false_wins += votes_through_baseline(of_a, of_b, 400) <= 400
        label = f"{name}: false wins{', leaning' if is_leaning else ''}"
        board.check(label, 100 * false_wins / TRIALS, most=5, unit="%")

    triples = list(triples_apart(data.matchups))
    direct = []
    indirect = []
    for _ in range(size(200, toy=1)):
        a, b, baseline = triples[random.integers(len(triples))]
        direct.append(first_decision(data.matchups[a, b].draw(random).votes, None, 0, PROMPTS)[1])
        of_a, of_b = (data.matchups[model, baseline].draw(random) for model in (a, b))
        indirect.append(votes_through_baseline(of_a, of_b, 2 * PROMPTS, look_every=10))
    detail = f"{np.median(indirect):.0f} votes against {np.median(direct):.0f}"
    board.check(
        f"{name}: more votes",
        np.median(indirect) / np.median(direct),
        least=4,
        detail=detail,
    )


def triples_apart(matchups):
    """Yield two models and a baseline against which they are 8 to 25 points apart."""
    for a, b, baseline in permutations(sorted({model for model, _ in matchups}), 3):
        if {(a, b), (a, baseline), (b, baseline)} <= matchups.keys():
            gap = matchups[a, baseline].votes.mean() - matchups[b, baseline].votes.mean()
            if 0.08 <= gap <= 0.25:
                yield a, b, baseline


def measure_two_models(board, data):
    """Check what calibration gains over a plain mean of 100 votes, where there are two models."""
    random = np.random.default_rng(0)
    pools = list(data.matchups.values())
    design = Design(np.zeros(PROMPTS, int), np.ones(PROMPTS, int), np.arange(PROMPTS), 2, True)
    errors = []
    for _ in range(TRIALS):
        drawn = pools[random.integers(len(pools))].draw(random)
        audited = np.where(np.arange(PROMPTS) < 100, drawn.votes, np.nan)
        estimates = [
            np.nanmean(audited),
            calibrated_rates(design, drawn.verdicts, audited).values[0],
        ]
        errors.append(np.array(estimates) - drawn.votes.mean())
    plain, ours = np.mean(np.square(errors), axis=0)
    board.check(f"{data.name}, two models: efficiency", plain / ours, least=0.97)


def focus(board, folder):
    """Audit Arena through handouts until a best model is named, and check the whole leaderboard."""
    votes = group_by_pair(read_jsonl(arena_file(folder, "human.json")))
    store = folder / "focus.db"
    with Project(store, create=True) as project:
        project.import_files(arena_file(folder, "gpt-4-0125-preview.json"), kind="verdicts")
    truth = true_win_rates(votes)

    needed = []
    winners = []
    is_covered = []
    for seed in range(size(20, toy=1)):
        with copy_of(store) as project:
            [judge] = project.status().judges
            contenders = []
            while len(contenders) != 1:
                rows = hand_out(project, focus="top", limit=200, seed=seed, reviewer="bench")
                vote_as_recorded(project, rows, votes)
                progress = read_audit_progress(project._store, judge, Filters(), None)
                contenders = list(progress.contenders)[: size(None, toy=1)]
            needed.append(progress.audited_pairs)
            winners += contenders
            is_covered += covered(project, truth)
    detail = f"{min(needed)} to {max(needed)}; named {sorted(set(winners))}"
    typical = np.exp(np.mean(np.log(needed)))
    board.check(
        "Arena, focused: votes to name the best", typical, most=2000, unit="", detail=detail
    )
    board.check("Arena, focused: coverage", 100 * np.mean(is_covered), least=93, unit="%")


def direct(board, folder):
    for data in data_sets(folder):
        measure_direct(board, data)


def through_a_baseline(board, folder):
    for data in data_sets(folder):
        measure_audit(board, data)


def two_models(board, folder):
    for data in (*data_sets(folder), load_arena(folder, "Arena, GPT-3.5", "gpt-3.5-turbo")):
        measure_two_models(board, data)
