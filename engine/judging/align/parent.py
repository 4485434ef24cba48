"""Finds the judge that an alignment starts from: in a file, in the store, or built in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.queries import criteria, replies, summary
from rejudge.db.queries.reader import RecordReader
from rejudge.db.queries.reviews import VotedPair
from rejudge.db.records import OVERALL_GRADE
from rejudge.db.scales import Scale
from rejudge.engine.judging.built_in import BUILT_IN, general_judges
from rejudge.engine.judging.configs import asking, judge_from_definition, load_judge
from rejudge.engine.judging.definition import Judge
from rejudge.engine.llm.endpoints import OPENAI, find_endpoints
from rejudge.engine.llm.tasks import RunOptions
from rejudge.engine.selection.criteria import question_of
from rejudge.engine.selection.names import choose_judge, find_judge


def find_parent(
    store: Store,
    name: str | None,
    model: str | None,
    criterion: str,
    options: RunOptions,
    notes: list[str],
) -> Judge:
    """Return the judge that the user named, or else the store's default one."""
    scale = criteria.scale_of(store, criterion)
    if name is None:
        name, default_notes = choose_judge(store, None, criterion)
        if name is None:
            raise RejudgeError("No judge has run yet. ", _how_to_choose(scale))
        notes += default_notes

    stored_name = _stored_name(store, name, criterion, has_model=bool(model))
    if stored_name is None:
        loaded = load_judge(name, model=model, has_server=bool(options.endpoint.base_url))
        return asking(loaded, criterion, question_of(store, criterion), scale)

    parent = replace(_stored_judge(store, stored_name, model, scale), criterion=criterion)
    if parent.scale != scale:
        raise RejudgeError(
            f"{parent.name} grades each answer alone, and these votes are on pairs. ",
            _how_to_choose(scale),
            Message(" To learn from grades, give ", Option("criterion", OVERALL_GRADE), "."),
        )
    _check_server(store, parent, options)
    return parent


def _how_to_choose(scale: Scale) -> Message:
    return Message(
        "Which judge should align start from? Give ",
        general_judges(scale),
        ", or a YAML file, and ",
        Option("judge_model"),
        " to choose its model.",
    )


def with_past_orders(store: Store, judge: Judge, voted: Sequence[VotedPair]) -> Judge:
    """Have a judge take both orders if it has done so on most of the voted pairs."""
    reader = RecordReader(store)
    name = judge.name
    counts = [
        len(reader.verdicts_on(row.pair_id, reader.known_item(row.pair_id), judge.criterion, name))
        for row in voted
    ]
    took_both = counts.count(2) > counts.count(1)
    return replace(judge, both_orders=judge.both_orders or took_both)


def _stored_name(store: Store, name: str, criterion: str, *, has_model: bool) -> str | None:
    """Return the judge in the store that a name stands for, or None if it is to be loaded."""
    judges = list(summary.judges(store, criterion))
    if name in BUILT_IN:
        if has_model:
            return None
        definitions = replies.judge_definitions(store)
        judges = [judge for judge in judges if judge in definitions]
    elif Path(name).is_file():
        return None
    matches = [judge for judge in judges if judge.startswith(name)]
    return find_judge(matches, name) if matches else None


def _stored_judge(store: Store, name: str, model: str | None, scale: Scale) -> Judge:
    definition = replies.judge_definitions(store).get(name)
    if definition is None:
        raise RejudgeError(
            f"{name} was imported or is a function, so it has no prompt. ", _how_to_choose(scale)
        )
    if model:
        raise RejudgeError(
            f"{name} has its model already. With ",
            Option("judge_model"),
            ", give ",
            Option("judge"),
            " a built-in judge or a YAML file.",
        )
    return judge_from_definition(name, definition)


def _check_server(store: Store, parent: Judge, options: RunOptions) -> None:
    """Keep answers that were judged at one server from going to another unasked."""
    earlier = replies.server_addresses(store, parent.name)
    address = find_endpoints(parent.model_config, options.endpoint)[0].address
    if earlier and address == OPENAI and OPENAI not in earlier and not options.endpoint.base_url:
        raise RejudgeError(
            f"{parent.name} ran at {earlier[0]}, and these requests would go to OpenAI. Add ",
            Option("base_url"),
            ", or give ",
            Option("judge"),
            " its YAML file.",
        )
