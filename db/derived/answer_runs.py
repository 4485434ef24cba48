"""A model's runs, which follow from the active batches and their dates.

A run is one set of a model's answers. Answers are *given* by a file of answers or by `generate`,
and are only *quoted* by verdicts and votes. Given answers that repeat a prompt of the latest run
start the next, which borrows nothing. Any others extend the latest. Stores of earlier formats did
not record which answers were given. There each batch stands in place of the answers before it, as
a quote does, and their verdicts go on counting.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.derived.link_texts import TextLinker, with_prompt
from rejudge.db.tables import AnswerRow, ReplacedAnswerRow, SampledAnswerRow

BATCHES_OF_VOTES = """
    SELECT batch_id
    FROM (SELECT batch_id FROM votes UNION SELECT batch_id FROM undecided) AS batch
    WHERE batch_id IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM verdicts WHERE batch_id = batch.batch_id)
"""

_BATCHES_WITHOUT_VERDICTS = """
    SELECT id FROM batches WHERE NOT EXISTS (SELECT 1 FROM verdicts WHERE batch_id = batches.id)
"""

# Any other model has one run, with one answer to each prompt, and nothing that was replaced.
_MODELS_WITH_A_PAST = """
    SELECT model
    FROM batch_answers
    CROSS JOIN answers ON answers.id = answer_id
    CROSS JOIN batches ON batches.id = batch_id
    LEFT JOIN run_answers USING (answer_id, batch_id)
    GROUP BY model
    HAVING max(is_repeat)
        OR max(started_at) FILTER (WHERE round NOT NULL) > min(started_at)
        OR max(round NOT NULL AND batch_id NOT IN active_batches)
"""

STAGED_AT = "staged"
"""Stands for the start of an import that is not stored yet. It sorts after every date."""

Slot = tuple[int, str]
"""A prompt and a variant."""


class Arrival(NamedTuple):
    """An answer as one batch brought it."""

    row: AnswerRow
    """With the ids that it has in a pair, even if its file named the prompt only by an id."""
    stored_id: int
    variant: str
    batch: int
    started_at: str
    is_active: bool
    is_from_run: bool
    """Whether the batch is a run of `generate` or of a judge."""
    round: int | None
    """None if it was only quoted. This and the rest are as in the table `run_answers`."""
    file: int | None
    is_update: bool

    @property
    def is_generated(self) -> bool:
        return self.is_from_run and self.round is not None


@dataclass(slots=True)
class AnswerRun:
    """One run of a model."""

    started_at: str
    answers: dict[Slot, list[Arrival]] = field(default_factory=dict)
    """The answers that stand. Several to one prompt are samples."""
    members: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By prompt, every answer on which a verdict counts: verdicts may quote several."""
    files: list[dict[int, int]] = field(default_factory=list)
    """The answers that each file gave, with their prompts."""
    arrivals: list[list[Arrival]] = field(default_factory=list)
    """Each set of answers that was given or quoted while it was the latest, oldest first."""

    def add_file(self, arrivals: Sequence[Arrival]) -> None:
        """Note a file's answers, and forget any file of which they leave nothing standing."""
        file = {each.row.id: each.row.prompt_id for each in arrivals if not each.variant}
        prompts = set(file.values())
        self.files = [other for other in self.files if not prompts.issuperset(other.values())]
        self.files.append(file)

    def has(self, given: Sequence[Arrival]) -> bool:
        """Say whether these very answers stand, and no others to their prompts."""
        by_slot = _by_slot(given).items()
        return all(_ids(each) == _ids(self.answers.get(slot, [])) for slot, each in by_slot)

    @property
    def answer_ids(self) -> set[int]:
        return set().union(*self.members.values())


class History:
    """One model's runs, oldest first."""

    def __init__(self, model: str, forgotten: Container[int]) -> None:
        """A file that comes again is the same file, although it lacks the `forgotten` prompts."""
        self.model = model
        self._forgotten = forgotten
        self.runs: list[AnswerRun] = []
        self.first_seen: dict[int, str] = {}
        """When each answer first came."""
        self.replaced: dict[int, int] = {}
        """The answers that are out of the latest run, each with the batch that put it out."""
        self.samples: set[int] = set()
        """The answers that were given beside another to the same prompt."""
        self.changed_by: set[int] = set()
        """The batches whose given answers changed anything."""
        self.overruled: set[int] = set()
        """The batches that gave a file again, some of whose answers an update has replaced."""
        self._rounds: list[set[int]] = []
        self._withdrawn: set[int] = set()
        """The answers that only batches which were taken back have given."""

    def add_batch(
        self, arrivals: Sequence[Arrival], *, has_only_votes: bool, has_only_answers: bool
    ) -> None:
        """Take in this model's answers in the next batch."""
        if not arrivals[0].is_active:
            self._withdrawn |= {each.row.id for each in arrivals} - self.first_seen.keys()
            return
        if not self.runs:
            self.runs.append(AnswerRun(arrivals[0].started_at))
        rounds = defaultdict(list)
        for arrival in arrivals:
            if arrival.round is not None:
                rounds[arrival.round].append(arrival)
        new_rounds = self._new_rounds([rounds[number] for number in sorted(rounds)])
        for given in new_rounds:
            self._give(given)
        if len(rounds) == 1 and not new_rounds and not self.runs[-1].has(*rounds.values()):
            self.overruled.add(arrivals[0].batch)

        if has_only_answers and not rounds:
            self.runs[-1].add_file(arrivals)
        if not (has_only_votes and self.runs[-1].arrivals):
            self.runs[-1].arrivals.append([each for each in arrivals if each.round is None])
        given_slots = {_slot(arrival) for given in rounds.values() for arrival in given}
        for arrival in arrivals:
            if arrival.round is None and (has_only_votes or arrival.is_from_run):
                self._replace_if_withdrawn(arrival)
            self._withdrawn.discard(arrival.row.id)
            # A handout that comes back late must not make its answers the latest again.
            is_late = has_only_votes and arrival.row.id in self.first_seen
            if arrival.round is None and not is_late:
                self._quote(arrival, stands=_slot(arrival) not in given_slots)
            self.first_seen.setdefault(arrival.row.id, arrival.started_at)

    def _new_rounds(self, rounds: list[list[Arrival]]) -> list[list[Arrival]]:
        """Leave out the rounds that only say again what the latest run has."""
        if len(rounds) == 1:
            return [] if self._has_already(rounds[0]) else rounds
        # A file to which each night is appended comes again with the earlier nights in it.
        id_sets = [self._remembered(given) for given in rounds]
        for count in range(len(rounds), 0, -1):
            if id_sets[:count] == self._rounds[-count:]:
                return rounds[count:]
        return rounds

    def _remembered(self, given: list[Arrival]) -> set[int]:
        return {each.row.id for each in given if each.row.prompt_id not in self._forgotten}

    def _has_already(self, given: list[Arrival]) -> bool:
        """Say whether the latest run has had these files. Part of one is a run that was cut off."""
        run = self.runs[-1]
        if given[0].is_update:
            return run.has(given)
        answer_ids = _ids(given)
        in_whole_files: set[int] = set()
        for file in run.files:
            if all(file[lacking] in self._forgotten for lacking in file.keys() - answer_ids):
                in_whole_files.update(file)
        others = [arrival for arrival in given if arrival.row.id not in in_whole_files]
        doubted = [arrival for arrival in others if not self._is_quoted_alongside(arrival)]
        return run.has(doubted) and _ids(others).isdisjoint(chain.from_iterable(run.files))

    def _is_quoted_alongside(self, arrival: Arrival) -> bool:
        """Say whether an answer first came in the batch whose quote stands for its prompt.

        An earlier format does not say which of that batch's answers a file gave.
        """
        standing = self.runs[-1].answers.get(_slot(arrival), [])
        first_seen = self.first_seen.get(arrival.row.id)
        return any(
            each.round is None and each.started_at == first_seen and each.row != arrival.row
            for each in standing
        )

    def _give(self, given: list[Arrival]) -> None:
        first = given[0]
        by_slot = _by_slot(given)
        run = self.runs[-1]
        if not first.is_update and not by_slot.keys().isdisjoint(run.answers):
            self.replaced.update(dict.fromkeys(run.answer_ids, first.batch))
            references = {slot: each for slot, each in run.answers.items() if slot[1]}
            run = AnswerRun(first.started_at, references)
            self.runs.append(run)

        run.arrivals.append([each for answers in by_slot.values() for each in answers])
        for slot, answers in by_slot.items():
            prompt_id, _variant = slot
            self.replaced.update(dict.fromkeys(run.members[prompt_id], first.batch))
            run.answers[slot] = answers
            run.members[prompt_id] = _ids(answers)
            if len(answers) > 1:
                self.samples |= _ids(answers)
        files = defaultdict(list)
        for arrival in given:
            self.replaced.pop(arrival.row.id, None)
            files[arrival.file].append(arrival)
        for file in files.values():
            run.add_file(file)
        self._rounds.append(self._remembered(given))
        self.changed_by.add(first.batch)

    def _replace_if_withdrawn(self, arrival: Arrival) -> None:
        """Keep an answer that was taken back from returning through what was done with it."""
        run = self.runs[-1]
        if arrival.row.id in self._withdrawn and (run.files or _slot(arrival) in run.answers):
            self.replaced[arrival.row.id] = arrival.batch

    def _quote(self, arrival: Arrival, *, stands: bool) -> None:
        """Take in a quoted answer. One that was replaced stays with the run that it is from."""
        run = self.runs[-1]
        if not arrival.variant:
            if arrival.row.id in self.replaced:
                return
            run.members[arrival.row.prompt_id].add(arrival.row.id)
        slot = _slot(arrival)
        if stands and (arrival.variant or arrival.row.id not in _ids(run.answers.get(slot, []))):
            run.answers[slot] = [arrival]


def histories(
    store: Store, models: Sequence[str] | None, *, staged: TextLinker | None = None
) -> Iterator[History]:
    """Yield the history of each of these models, or of all, that has answers.

    With `staged`, the linker of a staged import, that import is taken as the next batch.
    """
    batches_of_votes = set(store.column(BATCHES_OF_VOTES))
    batches_of_answers = set(store.column(_BATCHES_WITHOUT_VERDICTS)) - batches_of_votes
    forgotten = set(store.column("SELECT prompt_id FROM tombstones"))
    linker = staged
    if linker is None:
        linker = TextLinker(store)
        linker.read_questions()
    arrivals = _arrivals(store, models, linker, with_staged=staged is not None)
    for model, of_model in groupby(arrivals, attrgetter("row.model")):
        history = History(model, forgotten)
        for batch, of_batch in groupby(of_model, attrgetter("batch")):
            history.add_batch(
                list(of_batch),
                has_only_votes=batch in batches_of_votes,
                has_only_answers=batch in batches_of_answers,
            )
        if history.runs:
            yield history


def only_quote(store: Store, batches: Collection[int]) -> bool:
    """Say whether some batches are new imports that can have replaced nothing."""
    sql = """
        WITH changed AS (SELECT value FROM json_each(?))
        SELECT (
            SELECT min(kind = 'import' AND merge_id IS NULL AND id IN active_batches)
            FROM batches
            WHERE id IN changed
        ) AND NOT EXISTS (
            SELECT 1 FROM run_answers WHERE batch_id IN changed OR batch_id NOT IN active_batches
        )
    """
    return bool(store.value(sql, [json.dumps(list(batches))]))


def refresh_runs(store: Store, chosen_runs: Mapping[str, int]) -> bool:
    """Work out which answers are replaced and which are samples. Return whether that changed.

    A model's answers are replaced if they are not in its latest run, or in its chosen one.
    """
    models = []
    if store.value("SELECT 1 FROM run_answers LIMIT 1"):
        models = store.column(_MODELS_WITH_A_PAST)
    replaced: dict[int, int] = {}
    samples: set[int] = set()
    for history in histories(store, models) if models else ():
        samples |= history.samples
        if history.model in chosen_runs:
            kept = history.runs[chosen_runs[history.model] - 1].answer_ids
            others = history.first_seen.keys() - kept
            replaced.update(dict.fromkeys(others, max(history.changed_by)))
        else:
            replaced.update(history.replaced)

    stored_replaced = dict(store.rows("SELECT answer_id, batch_id FROM replaced_answers"))
    stored_samples = set(store.column("SELECT answer_id FROM sampled_answers"))
    if (replaced, samples) == (stored_replaced, stored_samples):
        return False
    store.run("DELETE FROM replaced_answers")
    store.run("DELETE FROM sampled_answers")
    store.insert(*(ReplacedAnswerRow(*item) for item in replaced.items()))
    store.insert(*map(SampledAnswerRow, samples))
    return True


def _arrivals(
    store: Store, models: Sequence[str] | None, linker: TextLinker, *, with_staged: bool
) -> Iterator[Arrival]:
    """Yield the answers of these models, or of all: by model, and then oldest first.

    Those that a batch gave are among them even if it no longer counts.
    """
    query = f"""
        SELECT started_at, uid, batch_id, {{is_active}}, kind = 'run', variant, round, file,
            is_update, {AnswerRow.table.column_list("answer")}
        FROM {{schema}}batch_answers
        JOIN {{schema}}answers AS answer ON answer.id = answer_id
        JOIN {{batches}}
        LEFT JOIN {{schema}}run_answers USING (answer_id, batch_id)
        WHERE (:all OR model IN (SELECT value FROM json_each(:models)))
            AND ({{is_active}} OR round NOT NULL)
    """
    sql = query.format(
        schema="",
        batches="batches ON batches.id = batch_id",
        is_active="+batch_id IN active_batches",
    )
    if with_staged:
        its_batch = f"(SELECT '{STAGED_AT}' AS started_at, 0 AS uid, 'import' AS kind)"
        sql += "UNION ALL" + query.format(schema="staged.", batches=its_batch, is_active="true")
    rows = store.run(
        f"{sql} ORDER BY model, started_at, uid, answer.id",
        {"all": models is None, "models": json.dumps(models)},
    )
    for started_at, _uid, batch, is_active, is_run, variant, round_, file, update, *values in rows:
        stored = AnswerRow(*values)
        prompt = linker.resolve_prompt(
            stored.prompt_id, batch=batch, answer=stored.id, model=stored.model
        )
        yield Arrival(
            row=with_prompt(stored, prompt),
            stored_id=stored.id,
            variant=variant,
            batch=batch,
            started_at=started_at,
            is_active=is_active,
            is_from_run=is_run,
            round=None if variant else round_,
            file=file,
            is_update=bool(update),
        )


def _slot(arrival: Arrival) -> Slot:
    return arrival.row.prompt_id, arrival.variant


def _ids(arrivals: Sequence[Arrival]) -> set[int]:
    return {arrival.row.id for arrival in arrivals}


def _by_slot(arrivals: Sequence[Arrival]) -> dict[Slot, list[Arrival]]:
    """Group answers by what they answer. One that several files have is kept once."""
    by_slot = defaultdict(list)
    for arrival in {arrival.row.id: arrival for arrival in arrivals}.values():
        by_slot[_slot(arrival)].append(arrival)
    return by_slot
