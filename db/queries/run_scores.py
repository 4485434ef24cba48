"""Every run of some models, and a judge's scores for their answers, replaced or not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.derived.answer_runs import Arrival, History, histories
from rejudge.db.queries.rules import LAST_VERDICTS, SCORE_OF_VERDICTS

_SCORES = f"""
    SELECT item_id, prompt_id, model_a, answer_a, model_b, answer_b, score, served_model, first_at
    FROM (
        SELECT item_id, {SCORE_OF_VERDICTS} AS score, max(served_model) AS served_model,
            min(recorded_at) AS first_at, min(seq) AS place
        {LAST_VERDICTS}
        GROUP BY item_id
    )
    CROSS JOIN items ON items.id = item_id
    ORDER BY place
"""


class Score(NamedTuple):
    """What a judge gave one answer, alone or beside another."""

    item_id: int
    prompt_id: int
    opponent: int | None
    value: float | None
    """The grade, or the share won. None has failed."""
    is_side_b: bool
    served_model: str | None
    recorded_at: str


Scores = Mapping[str, Mapping[int, list[Score]]]
"""By model and answer, in the order in which they came."""


@dataclass(slots=True)
class Run:
    """One set of a model's answers."""

    model: str
    number: int
    started_at: str
    prompts: dict[int, int] = field(default_factory=dict)
    """The prompt of each answer."""
    arrivals: dict[int, list[Arrival]] = field(default_factory=dict)
    """By prompt. Answers without texts have none."""
    has_name: bool = True
    """Whether other commands can name it. They know no runs that were only quoted."""


def read_scores(store: Store, judge: str | None, criterion: str) -> Scores:
    """Return a judge's scores for the answers of every run."""
    scores: dict[str, dict[int, list[Score]]] = defaultdict(lambda: defaultdict(list))
    rows = store.run(_SCORES, {"judge": judge, "criterion": criterion})
    for item, prompt, model_a, a, model_b, b, value, *rest in rows:
        scores[model_a][a].append(Score(item, prompt, b, value, False, *rest))
        if b is not None:
            lost = None if value is None else 1 - value
            scores[model_b][b].append(Score(item, prompt, a, lost, True, *rest))
    return scores


def judged_criteria(store: Store, model: str) -> list[str]:
    """Return the criteria on which any run of a model has been judged."""
    sql = "SELECT DISTINCT criterion FROM matchups WHERE ? IN (model_a, model_b)"
    return store.column(sql, [model])


def read_runs(store: Store, models: Sequence[str], scores: Scores) -> dict[str, list[Run]]:
    """Return each model's runs. One whose answers have no texts has a run of those with scores."""
    runs = {
        history.model: _split(history, scores.get(history.model, {}))
        for history in histories(store, models)
    }
    for model in models:
        if not runs.get(model):
            firsts = {answer: own[0] for answer, own in scores.get(model, {}).items()}
            started_at = min((score.recorded_at for score in firsts.values()), default="")
            prompts = {answer: score.prompt_id for answer, score in firsts.items()}
            runs[model] = [Run(model, 1, started_at, prompts)]
    return runs


def _split(history: History, scored: Mapping[int, object]) -> list[Run]:
    """Return a model's runs, and as further ones the new answers that files of verdicts quote."""
    order = {answer: place for place, answer in enumerate(scored)}
    runs: list[Run] = []
    seen: set[int] = set()
    for number, stored in enumerate(history.runs, 1):
        runs.append(Run(history.model, number, stored.started_at))
        for answers in (each for batch in stored.arrivals for each in _sets(batch, order)):
            arrivals = [arrival for each in answers.values() for arrival in each]
            if arrivals[0].round is None:
                changed = {each.row.prompt_id for each in arrivals if each.row.id not in seen}
                if not changed:
                    continue
                if not changed.isdisjoint(runs[-1].arrivals):
                    own_number = number if len(history.runs) > 1 else len(runs) + 1
                    runs.append(Run(history.model, own_number, arrivals[0].started_at))
            runs[-1].arrivals.update(answers)
            seen.update(each.row.id for each in arrivals)
    for run in runs:
        run.prompts = {each.row.id: key for key, own in run.arrivals.items() for each in own}
        run.has_name = len(runs) == len(history.runs)
    return runs


def _sets(batch: list[Arrival], order: Mapping[int, int]) -> Iterator[dict[int, list[Arrival]]]:
    """Group a batch by prompt. One that quotes N answers to every prompt has N sets."""
    by_prompt = defaultdict(list)
    for arrival in sorted(batch, key=lambda each: order.get(each.row.id, 0)):
        if not arrival.variant:
            by_prompt[arrival.row.prompt_id].append(arrival)
    counts = set(map(len, by_prompt.values()))
    if len(counts) == 1 and all(each.round is None and each.row.id in order for each in batch):
        for place in range(max(counts)):
            yield {prompt: [answers[place]] for prompt, answers in by_prompt.items()}
    elif by_prompt:
        yield by_prompt
