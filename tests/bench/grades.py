"""Measure the statistics of single answers: coverage, labels to a decision, and false decisions.

A trial has 1,000 new answers. The judges err at the rates of real ones, and the truth is the rate
at which the answers are made.
"""

import csv
from functools import partial
from itertools import product

import numpy as np

from rejudge.engine.stats.agreement import weighted_kappa
from rejudge.engine.stats.grades import corrected_rate, judge_rates
from rejudge.engine.stats.sequential import LOG_THRESHOLD
from rejudge.engine.stats.threshold import log_wealths
from tests import reference
from tests.bench.harness import size
from tests.conftest import Sandbox
from tests.engine.stats import walks
from tests.engine.stats.walks import COIN, FLAGS_NOTHING, Answers, Judge, single_answers
from tests.singles import CRITERION, label

TRIALS = size(1000, toy=2)
FAILING = size((0.02, 0.05, 0.1, 0.2, 0.4), toy=(0.1,))
LABELS = size((30, 50, 100, 200), toy=(100,))


def read_labels(name):
    """Return a data set's rows, with people's labels and the judge's grades as arrays."""
    with (reference.DATA / "single_answers" / name).open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    return rows, *(np.array([row[by] == "pass" for row in rows]) for by in ("people", "judge"))


def real_judges():
    judges = {}
    for name, file in (("DevAI", "devai/labels.csv"), ("NQ301", "nq301/by_system.csv")):
        _, labels, grades = read_labels(file)
        judges[name] = Judge(1 - grades[~labels].mean(), grades[labels].mean())
    return judges | {
        "SummEval": Judge(0.588, 0.955),
        "XSTest": Judge(0.610, 0.877),
        "LLMJudge": Judge(0.759, 0.663),
        "FaithBench": Judge(0.183, 0.942),
    }


def trials(draw, labels, seed, count=TRIALS):
    random = np.random.default_rng(seed)
    for _ in range(count):
        answers = draw(random)
        yield answers, answers.walk(random, labels)


def score(estimates, truth):
    """Return the coverage in percent and the mean width, of the estimates that there are."""
    lows, highs = np.transpose([(each.low, each.high) for each in estimates if each])
    return 100 * np.mean((lows <= truth) & (truth <= highs)), np.mean(highs - lows)


def rates(board, folder):
    real = real_judges()
    judges = real | {"a coin": COIN, "no judge": None}
    coverage, width, of_judges = {}, {}, []
    for seed, cell in enumerate(product(judges, FAILING, LABELS)):
        name, failing, labels = cell
        judge = judges[name]
        draw = partial(single_answers, rate=1 - failing, judge=judge)
        # A width varies most where a sample has about one fail.
        count = 4 * TRIALS if failing * labels <= 2 else TRIALS
        samples = [answers.labelled(walk) for answers, walk in trials(draw, labels, seed, count)]
        coverage[cell], width[cell] = score(map(corrected_rate, samples), 100 - 100 * failing)
        if name in real and labels >= 100:
            positive, negative = zip(*map(judge_rates, samples), strict=True)
            of_judges += [score(positive, 100 * judge.clear), score(negative, 100 * judge.catch)]

    for title, names in (("Six judges", real), ("A coin", ["a coin"]), ("No judge", ["no judge"])):
        cells = {cell: value for cell, value in coverage.items() if cell[0] in names}
        worst = min(cells, key=cells.get)
        board.check(f"{title}: mean coverage", np.mean([*cells.values()]), least=94.5, unit="%")
        board.check(f"{title}: worst cell", cells[worst], least=92.5, unit="%", detail=f"{worst}")
    at_100 = [width[name, failing, 100] for name, failing in product(real, FAILING)]
    board.check("Six judges: mean width at 100 labels", np.mean(at_100), most=11, unit="pt")
    for name, least in (("DevAI", 1.65), ("NQ301", 1.5), ("FaithBench", 0.95)):
        gain = (width["no judge", 0.1, 100] / width[name, 0.1, 100]) ** 2
        board.check(f"{name}: efficiency at 100 labels, 10% failing", gain, least=least)
    for name in ("FaithBench", "a coin"):
        ratios = [width[name, *at] / width["no judge", *at] for at in product(FAILING, LABELS)]
        board.check(f"Width with {name} beside none: mean", np.mean(ratios), most=1.05)
        board.check(f"Width with {name} beside none: worst cell", max(ratios), most=1.05)
    board.check("The judge's rates: worst cell", min(of_judges)[0], least=91, unit="%")


def devai_tasks():
    """Return a way to draw DevAI's tasks, each a case of several requirements, and their rate."""
    rows, labels, grades = read_labels("devai/labels.csv")
    _, tasks = np.unique([row["model"] + row["item"][:2] for row in rows], return_inverse=True)
    by_task = [np.flatnonzero(tasks == task) for task in range(tasks.max() + 1)]

    def draw(random):
        drawn = [random.permutation(by_task[task]) for task in random.choice(len(by_task), 55)]
        cases = np.repeat(np.arange(len(drawn)), [len(each) for each in drawn])
        order = np.argsort(np.concatenate([np.arange(len(each)) for each in drawn]), kind="stable")
        chosen = np.concatenate(drawn)[order]
        return Answers(1.0 * labels[chosen], 1.0 * grades[chosen], cases[order])

    return draw, labels.mean()


def other_shapes():
    """Return ways to draw scores and clustered answers, each with its true mean, by name."""
    shapes = {"DevAI's tasks": devai_tasks()}
    for name, judge in (("a good judge", walks.GOOD), ("a coin", COIN)):
        draw = partial(walks.clustered_answers, judge=judge, count=100)
        shapes[f"Long cases fail, {name}"] = draw, walks.CLUSTERED_RATE
    spreads = {
        "even": [0.2] * 5,
        "high": [0, 0.1, 0.2, 0.3, 0.4],
        "rare 1s": [0.03, 0, 0, 0.1, 0.87],
    }
    for (name, shares), noise in product(spreads.items(), (0.5, 3)):
        draw = partial(walks.scored_answers, shares=shares, noise=noise)
        shapes[f"Scores, {name}, noise {noise}"] = draw, np.arange(5) @ shares / 4
    return shapes


def kappa_of(answers, shares):
    rows = shares > 0
    return weighted_kappa(*(column[rows] for column in answers), shares[rows])


def shapes(board, folder):
    for seed, (name, (draw, truth)) in enumerate(other_shapes().items()):
        by_size = [
            score([corrected_rate(a.labelled(w)) for a, w in trials(draw, n, seed)], 100 * truth)
            for n in (30, 100, 200)
        ]
        board.check(f"{name}: worst coverage", min(by_size)[0], least=92.5, unit="%")
        board.check(f"{name}: false decisions", false_decisions(draw, truth), most=6, unit="%")
        if name.startswith("Scores"):
            many = draw(np.random.default_rng(0), count=size(200_000, toy=1000))
            kappas = [kappa_of(a, a.labelled(w).shares()) for a, w in trials(draw, 100, seed)]
            coverage, _ = score(kappas, kappa_of(many, np.ones(len(many.labels))).value)
            board.check(f"{name}: kappa's coverage", coverage, least=92.5, unit="%")


def false_decisions(draw, truth, count=TRIALS):
    """Return how often, in percent, the likelier of the two false claims is ever made."""
    runs = [log_wealths(walk, truth).values() for _, walk in trials(draw, None, 0, count)]
    is_made = [[wealth.max() >= LOG_THRESHOLD for wealth in run] for run in runs]
    return 100 * np.mean(is_made, axis=0).max()


def median_labels(judge, threshold, rate):
    side = "at least" if rate > threshold else "under"
    needed = []
    for _, walk in trials(partial(single_answers, rate=rate, judge=judge), None, 0):
        is_made = log_wealths(walk, threshold)[side] >= LOG_THRESHOLD
        needed.append(walk.is_asked[: is_made.argmax()].sum() if is_made.any() else np.inf)
    return np.median(needed)


def threshold(board, folder):
    real = real_judges()
    judges = {"no judge": None} | {name: real[name] for name in ("DevAI", "NQ301", "FaithBench")}
    goals = {("DevAI", 0.9, 0.95): 105, ("NQ301", 0.9, 0.95): 112}
    for (bar, rate), name in product([(0.95, 1), (0.9, 0.95), (0.7, 0.8), (0.9, 0.8)], judges):
        title = f"Labels to tell {rate:.0%} from {bar:.0%}, {name}"
        labels = median_labels(judges[name], bar, rate)
        if (name, bar, rate) in goals:
            board.check(title, labels, most=goals[name, bar, rate], unit="")
        else:
            print(f"{title}: {labels:g}")
    judges |= {"flags nothing": FLAGS_NOTHING}
    for bar, name in product((0.9, 0.7), judges):
        draw = partial(single_answers, rate=bar, judge=judges[name])
        wrong = false_decisions(draw, bar, 4 * TRIALS)
        board.check(f"False decisions at {bar:.0%}, {name}", wrong, most=6, unit="%")


def as_table(answers):
    """Return answers as a judge's grades, with texts that tell a simulated reviewer the label."""
    return [
        {
            "instruction": f"Question {number}?",
            "output": f"Answer {number} is worth {value}",
            "model": "model-0",
            "criterion": CRITERION,
            "judge": "owl",
            "grade": "pass" if grade else "fail",
        }
        for number, (value, grade) in enumerate(zip(answers.labels, answers.grades, strict=True))
    ]


def stores(board, folder):
    """Label 100 of 600 answers in a real store, and test the true rate after every 20."""
    for name, judge in (("DevAI", real_judges()["DevAI"]), ("FaithBench", Judge(0.183, 0.942))):
        random = np.random.default_rng(0)
        estimates, claims = [], []
        for seed in range(size(200, toy=1)):
            with Sandbox(folder / "labelled.db", create=True) as project:
                project.load(as_table(single_answers(random, 0.8, judge, count=600)))
                rows = []
                for _ in range(size(5, toy=2)):
                    label(project, 20, seed=seed)
                    rows += project.grades(fail_under=80).rows
            project.path.unlink()
            estimates.append(rows[-1].calibrated)
            claims.append({row.decision for row in rows if row.decided_by == "people"})
        coverage, width = score(estimates, 80)
        wrong = max(sum(side in made for made in claims) for side in ("at least", "under")) / 2
        detail = f"{width:.1f} points wide"
        board.check(f"In stores, {name}: coverage", coverage, least=92.5, unit="%", detail=detail)
        board.check(f"In stores, {name}: false decisions", wrong, most=6, unit="%")
