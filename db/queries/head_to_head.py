"""Two models side by side: the pairs that their answers make, and a judge's scores for each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.queries.answers import CurrentAnswer, pair_samples
from rejudge.db.queries.reader import RecordReader
from rejudge.db.queries.rules import CONVERSATION, IS_ACTIVE, IS_JUDGED_BY_ANY, SCORE, filter_sql
from rejudge.db.records import Filters, Matchup
from rejudge.db.tables import AnswerRow, ItemRow


class SharedPair(NamedTuple):
    """Two models' answers to one prompt. The store need not have the pair yet."""

    pair_id: int
    prompt_id: int
    arrived_at: str = ""
    """When the later of the two answers came. Empty for a pair without texts."""
    answers: tuple[AnswerRow, AnswerRow] | None = None
    """In stored order. None for a pair without texts, which the store has already."""


class Conversation(NamedTuple):
    """What ties a prompt to others."""

    case: str
    """The same for all the turns of one conversation."""
    turn: int


class OpponentScore(NamedTuple):
    """The share that a model won from a judge against one opponent, on one prompt."""

    prompt_id: int
    opponent: str
    score: float


def shared_pairs(
    store: Store, matchup: Matchup, answers: Sequence[CurrentAnswer], filters: Filters
) -> list[SharedPair]:
    """Pair two models' answers, and add their pairs without texts that fit the filters."""
    by_model: dict[str, defaultdict[int, list[CurrentAnswer]]]
    by_model = {model: defaultdict(list) for model in matchup}
    for answer in answers:
        by_model[answer.row.model][answer.row.prompt_id].append(answer)

    pairs = []
    of_first, of_second = (by_model[model] for model in matchup)
    for prompt_id, samples in of_first.items():
        for first, second in pair_samples(samples, of_second[prompt_id]):
            pair = SharedPair(
                pair_id=ids.item_id(first.row.id, second.row.id),
                prompt_id=prompt_id,
                arrived_at=max(first.arrived_at, second.arrived_at),
                answers=(first.row, second.row),
            )
            pairs.append(pair)
    paired = {pair.prompt_id for pair in pairs}
    for pair in _pairs_without_texts(store, matchup, filters):
        if pair.prompt_id not in paired:
            paired.add(pair.prompt_id)
            pairs.append(pair)
    return pairs


def _pairs_without_texts(store: Store, matchup: Matchup, filters: Filters) -> list[SharedPair]:
    where, parameters = filter_sql(filters)
    model_a, model_b = matchup
    rows = store.rows(
        f"""
        SELECT id, prompt_id
        FROM items AS item
        WHERE model_a = :model_a AND model_b = :model_b AND NOT has_texts AND {where}
            AND (
                EXISTS (
                    SELECT 1 FROM active_votes WHERE item_id = item.id AND criterion = :criterion
                )
                OR EXISTS (SELECT 1 FROM undecided WHERE item_id = item.id AND {IS_ACTIVE})
                OR {IS_JUDGED_BY_ANY}
            )
        """,
        {**parameters, "model_a": model_a, "model_b": model_b},
    )
    return [SharedPair(*row) for row in rows]


def add_pair(store: Store, pair: SharedPair) -> None:
    """Store a pair, so that draws and votes can refer to it."""
    if pair.answers is None:
        return
    first, second = pair.answers
    row = ItemRow(
        id=pair.pair_id,
        prompt_id=pair.prompt_id,
        model_a=first.model,
        model_b=second.model,
        answer_a=first.id,
        answer_b=second.id,
        has_texts=True,
    )
    store.insert(first, second)
    store.insert(row)


def conversations(store: Store, prompt_ids: list[int]) -> dict[int, Conversation]:
    """Return what each prompt has in common with other prompts."""
    rows = store.rows(
        f"""
        SELECT id, turn, json_array({CONVERSATION})
        FROM prompts
        WHERE id IN (SELECT value FROM json_each(?))
        """,
        [str(prompt_ids)],
    )
    return {prompt_id: Conversation(case, turn) for prompt_id, turn, case in rows}


def prompts_with_shared_words(store: Store) -> dict[int, int]:
    """Return the text id of each prompt whose last words a case under another id also has."""
    has_cases = store.value("SELECT 1 FROM prompts WHERE case_id IS NOT NULL LIMIT 1")
    sql = """
        SELECT id, text_id
        FROM prompts
        WHERE text_id IN (
            SELECT text_id FROM prompts GROUP BY text_id HAVING count(*) > 1 AND count(case_id)
        )
    """
    return dict(store.rows(sql)) if has_cases else {}


def first_copies(store: Store, pairs: Mapping[int, Sequence[AnswerRow]]) -> dict[int, int]:
    """Return, for each pair that has copies, the one that stands for them all.

    Copies are the same words and the same models' same answers, under other case ids.
    """
    words = prompts_with_shared_words(store)
    look_alikes = defaultdict(list)
    for pair_id, answers in sorted(pairs.items()):
        if answers[0].prompt_id in words and all(answer.text_id for answer in answers):
            replies = [(answer.model, answer.text_id) for answer in answers]
            look_alikes[words[answers[0].prompt_id], *replies].append(pair_id)

    reader = RecordReader(store)
    originals = {}
    for pair_ids in look_alikes.values():
        by_content: dict[object, int] = {}
        for pair_id in pair_ids if len(pair_ids) > 1 else ():
            content = tuple(reader.answer_of(answer).content() for answer in pairs[pair_id])
            originals[pair_id] = by_content.setdefault(content, pair_id)
    return originals


def find_cases(
    store: Store, prompts: Mapping[int, int], answers: Mapping[int, Sequence[AnswerRow]]
) -> dict[int, object]:
    """Group items by conversation, and then take conversations with the same texts for one.

    `prompts` has each item's prompt, and `answers` the answers of those that may have copies.
    """
    originals = first_copies(store, answers)
    if not originals and not store.value("SELECT 1 FROM prompts WHERE turn > 1"):
        return dict(prompts)
    conversation_of = conversations(store, list(prompts.values()))
    turns = defaultdict(set)
    for item_id, prompt_id in prompts.items():
        turns[conversation_of[prompt_id].case].add(originals.get(item_id, item_id))
    cases = {conversation: frozenset(item_ids) for conversation, item_ids in turns.items()}
    return {item_id: cases[conversation_of[prompt].case] for item_id, prompt in prompts.items()}


def answer_rows(store: Store, answer_ids: list[int]) -> dict[int, AnswerRow]:
    """Return stored answers by their ids."""
    clauses = "FROM answers WHERE id IN (SELECT value FROM json_each(?))"
    return {row.id: row for row in store.select(AnswerRow, clauses, [str(answer_ids)])}


def answer_ids(store: Store, matchup: Matchup) -> list[int]:
    """Return every answer that two models have ever had in the store."""
    return store.column("SELECT id FROM answers WHERE model IN (?, ?)", matchup)


def voted_pairs(store: Store, matchup: Matchup, criterion: str) -> list[int]:
    """Return the pairs between two models that have a current vote, drawn or not."""
    return store.column(
        """
        SELECT id
        FROM items AS item
        WHERE model_a = ? AND model_b = ?
            AND EXISTS (SELECT 1 FROM current_votes WHERE item_id = item.id AND criterion = ?)
        """,
        [*matchup, criterion],
    )


def opponent_scores(
    store: Store, judge: str, criterion: str, model: str, prompt_ids: list[int]
) -> list[OpponentScore]:
    """Return one model's scores from a judge on these prompts."""
    rows = store.rows(
        f"""
        SELECT prompt_id, item.model_a, item.model_b, {SCORE}
        FROM matchups AS matchup
        CROSS JOIN items AS item
            ON (item.model_a, item.model_b) = (matchup.model_a, matchup.model_b)
        WHERE matchup.judge = :judge AND matchup.criterion = :criterion
            AND :model IN (matchup.model_a, matchup.model_b)
            AND +prompt_id IN (SELECT value FROM json_each(:prompt_ids))
        """,
        {"judge": judge, "criterion": criterion, "model": model, "prompt_ids": str(prompt_ids)},
    )
    scores = []
    for prompt_id, model_a, model_b, score in rows:
        if score is None:
            continue
        if model_a == model:
            scores.append(OpponentScore(prompt_id, model_b, score))
        else:
            scores.append(OpponentScore(prompt_id, model_a, 1 - score))
    return scores
