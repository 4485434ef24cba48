"""A project that can generate and judge."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries.answers import LatestAnswers, active_prompts
from rejudge.db.records import REFERENCE, Answer, Grade, Pair, Prompt, Result
from rejudge.engine.formats.base import ImportOptions
from rejudge.engine.formats.word_ranges import RANGES, baseline_name
from rejudge.engine.importing.read import read_records
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.generate import generate
from rejudge.engine.judging.judge import grade_answers, judge_pairs
from rejudge.engine.judging.pairing import check_references, stored_answers, stored_pairs
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.runner import RunStats
from rejudge.engine.llm.tasks import RunOptions
from rejudge.engine.project import Project
from rejudge.engine.selection import Names, choose_filters


class Lab(Project):
    def _prompts_in(self, path: str | Path) -> list[Prompt]:
        """The prompts of a file in any format."""
        records = read_records(path, self.path, ImportOptions(kind="verdicts"))[0]
        found = (
            one
            if isinstance(one, Prompt)
            else one.prompt
            if isinstance(one, Answer | Pair)
            else one.pair.prompt
            for one in records
            if not isinstance(one, Grade | Result)
        )
        return list({prompt.turns: prompt for prompt in found if prompt.turns}.values())

    def generate(
        self,
        callers: Sequence[ModelConfig],
        options: RunOptions,
        *,
        prompts: str | None,
        category: Names,
        turn: int | None,
        kind: Literal["answers", "references", "word ranges"],
    ) -> RunStats:
        """Answer the prompts of a file, or else those in the store. `turn` is the last one to answer."""
        tally, store = RunStats(), self._store
        if prompts is not None and category:
            raise RejudgeError(
                "--category picks among the store's prompts. Import the file first, and leave out --prompts."
            )
        variants = {"answers": [""], "references": [REFERENCE], "word ranges": list(RANGES)}[kind]
        if kind == "word ranges":
            callers = [replace(caller, name=baseline_name(caller.name)) for caller in callers]
        listed = None if prompts is None else self._prompts_in(prompts)
        filters = choose_filters(store, (), category)
        with Run(store, f"generate: {', '.join(caller.name for caller in callers)}") as run:
            generate(
                run,
                callers,
                lambda: (
                    one
                    for one in (active_prompts(store, filters) if listed is None else listed)
                    if one.turn <= (turn or one.turn)
                ),
                options,
                tally,
                variants=variants,
            )
        return tally

    def judge(
        self,
        judge: Judge,
        options: RunOptions,
        *,
        baseline: str | None,
        both_orders: bool,
        seed: int,
        model: Names,
        category: Names,
        turn: int | None,
    ) -> RunStats:
        tally, answers, filters = (
            RunStats(),
            LatestAnswers(self._store),
            choose_filters(self._store, (), category, turn),
        )
        with Run(self._store, f"judge: {judge.name}") as run:
            if judge.gives_grades:
                chosen = stored_answers(answers, model, filters)
                check_references(
                    answers, judge, (answer.prompt for answer in chosen()), tally.notes
                )
                grade_answers(run, judge, chosen, answers, options, tally)
            else:
                pairs = stored_pairs(
                    answers, model, baseline, filters, tally.notes, name_all=options.dry_run
                )
                check_references(answers, judge, (pair.prompt for pair in pairs()), tally.notes)
                judge_pairs(
                    run,
                    judge,
                    pairs,
                    options,
                    tally,
                    has_baseline=bool(baseline),
                    both_orders=both_orders,
                    seed=seed,
                    answers=answers,
                )
        return tally


AnyLab = TypeVar("AnyLab", bound=Lab)


@contextmanager
def open_lab(kind: type[AnyLab], path: Path, *, create: bool, dry_run: bool) -> Iterator[AnyLab]:
    """A dry run adds no data, so it leaves no new store behind."""
    with tempfile.TemporaryDirectory() as scratch:
        place = (
            Path(scratch, "dry.db")
            if create and dry_run and not os.path.exists(os.path.expanduser(path))
            else path
        )
        with kind(place, create=create) as lab:
            yield lab
