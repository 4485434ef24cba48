"""The pair table's columns, and records as its rows."""

from itertools import zip_longest

from rejudge.db.ids import content_id, pair_name
from rejudge.db.records import Answer, Draw, Pair, Side, Verdict, Vote, to_outcome

SIDES: tuple[Side, Side] = ("a", "b")
PAIR_COLUMNS = "pair_id dataset question_id turn category instruction model_a model_b output_a output_b winner".split()
RARE_COLUMNS = "conversation_a conversation_b missing excluded".split()
_OF_A_VERDICT = """judge standing probability_a weight failure shown_first baseline must_agree reasoning reply
    served_model tokens cost seconds recorded_at""".split()
_OF_A_VOTE = """reviewer standing note reasons voted_at undone_at queue shown_first blind seen_judge seen_probability_a
    seconds saw_colleagues drawn_at drawn_from""".split()
VERDICT_COLUMNS = PAIR_COLUMNS + _OF_A_VERDICT + RARE_COLUMNS
VOTE_COLUMNS = PAIR_COLUMNS + _OF_A_VOTE + RARE_COLUMNS

WINNERS = {1.0: "model_a", 0.5: "tie", 0.0: "model_b"}


def alias(pair_id: int, model: str) -> str:
    """What stands for a model's name in a blind handout. It differs from pair to pair."""
    return f"hidden-{content_id(pair_id, model) % 16**8:08x}"


def winner_of(preference: float | None) -> str:
    return "failed" if preference is None else WINNERS[to_outcome(preference)]


def messages_of(answer: Answer) -> list[dict[str, str | None]]:
    return [
        {"role": role, "content": content}
        for exchange in zip_longest(answer.prompt.turns, answer.replies)
        for role, content in zip(("user", "assistant"), exchange, strict=True)
    ]


def pair_row(pair_id: int, pair: Pair) -> dict[str, object]:
    prompt = pair.prompt
    row: dict[str, object] = {
        "pair_id": pair_name(pair_id),
        "dataset": prompt.dataset or None,
        "question_id": prompt.question_id,
        "turn": prompt.turn,
        "category": prompt.category,
        "instruction": prompt.turns[-1] if prompt.turns else None,
        "model_a": pair.a.model,
        "model_b": pair.b.model,
        "output_a": pair.a.replies[-1] if pair.a.replies else None,
        "output_b": pair.b.replies[-1] if pair.b.replies else None,
        "winner": None,
    }
    if max(len(prompt.turns), len(pair.a.replies), len(pair.b.replies)) > 1:
        row |= {"conversation_a": messages_of(pair.a), "conversation_b": messages_of(pair.b)}
    if missing := [f"output_{side}" for side in SIDES if not pair.answer(side).replies]:
        row["missing"] = " ".join(missing)
    if prompt.excluded:
        row["excluded"] = prompt.excluded
    return row


def _model(side: Side | None) -> str | None:
    return side and f"model_{side}"


def verdict_row(pair_id: int, verdict: Verdict, standing: bool) -> dict[str, object]:
    return pair_row(pair_id, verdict.pair) | {
        "winner": winner_of(verdict.preference),
        "judge": verdict.judge,
        "standing": standing,
        "probability_a": verdict.preference,
        "weight": verdict.weight,
        "failure": verdict.failure,
        "shown_first": _model(verdict.shown_first),
        "baseline": _model(verdict.baseline),
        "must_agree": verdict.must_agree,
        "reasoning": verdict.reasoning,
        "reply": verdict.reply,
        "served_model": verdict.served_model,
        "tokens": verdict.tokens,
        "cost": verdict.cost,
        "seconds": verdict.seconds,
        "recorded_at": verdict.recorded_at,
    }


def draw_cells(draw: Draw | None) -> dict[str, object]:
    frame = (
        {key: value for key, value in draw._asdict().items() if value and key != "drawn_at"}
        if draw
        else None
    )
    return {"drawn_at": draw and draw.drawn_at, "drawn_from": frame}


def vote_row(pair_id: int, vote: Vote, standing: bool) -> dict[str, object]:
    return pair_row(pair_id, vote.pair) | {
        "winner": winner_of(vote.preference),
        "reviewer": vote.reviewer,
        "standing": standing,
        "note": vote.note,
        "reasons": list(vote.reasons) or None,
        "voted_at": vote.voted_at,
        "undone_at": vote.undone_at,
        "queue": vote.queue,
        "shown_first": _model(vote.shown_first),
        "blind": vote.blind,
        "seen_judge": vote.seen_judge,
        "seen_probability_a": vote.seen_preference,
        "seconds": vote.seconds,
        "saw_colleagues": vote.saw_colleagues,
        **draw_cells(vote.draw),
    }
