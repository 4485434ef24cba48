"""Aligns a judge in one pass: guidelines from one half of the votes, and a test on the other."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ids import text_id
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import criteria, lineage
from rejudge.db.queries.reviews import VotedPair
from rejudge.db.records import Filters
from rejudge.db.tables import LineageRow
from rejudge.engine.judging.align import judge_file
from rejudge.engine.judging.align.overrides import find_overrides
from rejudge.engine.judging.align.parent import find_parent, with_past_orders
from rejudge.engine.judging.align.writer import MAX_GUIDELINES, Writer, writer_config
from rejudge.engine.judging.configs import asking
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.judge import judge_items
from rejudge.engine.judging.lineage import learning_half
from rejudge.engine.judging.runs import RunResult, sum_up
from rejudge.engine.judging.voted import read_voted, voted_items
from rejudge.engine.keywords import AlignKeywords
from rejudge.engine.llm.endpoints import find_endpoints
from rejudge.engine.llm.jobs import RunStats
from rejudge.engine.llm.tasks import RunOptions, check_setup, run_task
from rejudge.engine.reports.result import as_dict
from rejudge.engine.reports.table import Report
from rejudge.engine.results.agreement.judge_comparison import JudgeComparison, compare_judges
from rejudge.engine.selection.criteria import choose_criterion, question_of
from rejudge.engine.selection.names import choose_judge
from rejudge.engine.support.text import pluralize

MIN_OVERRIDES = 5
MANY_TESTS = 3
"""After so many, a useless judge's 2.5% chance of credit has added up to more than 5%."""

_STAND_INS = ("A guideline of about the usual length will stand here. " * 3,) * MAX_GUIDELINES
"""What a dry run counts the new judge's tokens with, before there are guidelines."""


@dataclass(slots=True, kw_only=True)
class Alignment:
    """What came of aligning. A run that ended early lacks the later fields."""

    run: RunResult = field(init=False)
    """The requests and the cost of all its steps."""
    parent: str
    judge: str | None = None
    """The new judge's name, once its file is written."""
    guidelines: tuple[str, ...] = ()
    overrides: int = 0
    """How many the writer was shown."""
    against: JudgeComparison | None = None
    """The new judge beside its parent, on the test half."""
    commands: list[str] = field(default_factory=list)
    """The commands that adopt the new judge."""
    notes: list[str] = field(default_factory=list)

    def report(self) -> Report | None:
        """Return the comparison as a sentence and a small table, if there is one."""
        if self.against is None:
            return None
        return self.against.report("Only the test half of the votes is used.")

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        return {
            "judge": self.judge,
            "guidelines": list(self.guidelines),
            "against": as_dict(self.against),
            "commands": self.commands,
            "cost": 0.0 if self.run.dry_run else self.run.cost,
            "notes": list(dict.fromkeys([*self.run.notes, *self.notes])),
        }


def align_judge(
    store: Store, to: Path, keywords: AlignKeywords, options: RunOptions, stats: RunStats
) -> Alignment:
    """Write a judge with guidelines from the overrides, run it on the voted items, and test it."""
    criterion = choose_criterion(store, keywords["criterion"], arity=None)
    default, _ = choose_judge(store, None, criterion)
    aligner = _Aligner(store, to, criterion, keywords, options, stats)
    result = aligner.result
    try:
        with Run(store, f"align: {aligner.parent.name}") as run:
            aligner.carry_out(run)
    finally:
        _keep_default(store, criterion, default or aligner.parent.name, result.notes)
    result.run = sum_up(stats, options, result.judge)
    return result


class _Aligner:
    """The steps of one alignment. Making it checks all that can be checked before paying."""

    def __init__(
        self,
        store: Store,
        output: Path,
        criterion: str,
        keywords: AlignKeywords,
        options: RunOptions,
        stats: RunStats,
    ) -> None:
        self._store = store
        self._output = output
        self._criterion = criterion
        self._max_overrides = keywords["max_overrides"]
        self._options = options
        self._filters = Filters(criterion=criterion)
        self._stats = stats
        notes = self._stats.notes

        name = os.fspath(keywords["judge"]) if keywords["judge"] else None
        parent = find_parent(store, name, keywords["judge_model"], criterion, options, notes)
        if keywords["max_tokens"]:
            config = replace(
                parent.model_config, token_limit=keywords["max_tokens"], limit_may_grow=False
            )
            parent = replace(parent, model_config=config)
        self._voted = read_voted(store, self._filters, notes=notes)
        self.parent = with_past_orders(store, parent, self._voted)
        self.result = Alignment(parent=self.parent.name)

        prompt_ids = {row.prompt_id for row in self._voted}
        self._learning_prompts = learning_half(store, prompt_ids)
        self._test_prompts = len(prompt_ids - self._learning_prompts)
        self._learning = [row for row in self._voted if row.prompt_id in self._learning_prompts]
        self._writer_config = writer_config(self.parent, keywords["writer_model"])
        self._check()

    def carry_out(self, run: Run) -> None:
        """Take each step, until one of them has to be left unfinished."""
        options = self._options
        stats = self._stats
        items = voted_items(self._store, self._voted)
        judge_items(run, self.parent, items, options, stats)
        if self._is_unfinished():
            return

        writer = self._writer()
        stats.sample_prompt = None
        run_task(run, writer.task(), options, stats)
        guidelines = writer.guidelines()
        if options.dry_run:
            judge = self._new_judge(guidelines.lines if guidelines else _STAND_INS)
            judge_items(run, judge, items, options, stats)
            return
        if guidelines is None:
            if not self._is_unfinished():
                stats.error = Message(
                    "The writer gave no guidelines: ",
                    stats.last_failure or "",
                    Message("\nTry another ", Option("writer_model")),
                    Message(", or a lower ", Option("max_overrides")),
                    " if the prompt was too long.",
                )
            return

        self.result.notes += guidelines.notes
        judge = self._new_judge(guidelines.lines)
        self._save(judge)
        judge_items(run, judge, items, options, stats)
        if not self._is_unfinished():
            self._compare(judge)

    def _check(self) -> None:
        output = self._output
        source = self.parent.model_config.path
        if source and source.resolve() == output.resolve():
            raise RejudgeError(f"{output} is the judge to start from. Write the new one elsewhere.")
        judge_file.check_can_write(self._store, self._new_judge(_STAND_INS), output)
        check_setup(self.parent.model_config, self._options)
        check_setup(self._writer_config, self._options)

        possible = find_overrides(self._store, self.parent, self._learning, with_unjudged=True)
        self._check_enough(len(possible))
        if not self._test_prompts:
            raise RejudgeError(
                "No vote is in the half of the prompts that tests the new judge. "
                f"Vote on more prompts with `{self._command('review')}`."
            )

    def _check_enough(self, overrides: int) -> None:
        if overrides >= MIN_OVERRIDES:
            return
        review = self._command("review", "--queue", "doubtful", "--judge", self.parent.name)
        raise RejudgeError(
            f"Too few overrides to learn from: {MIN_OVERRIDES} are needed in the learning half "
            f"of the votes, and it has no more than {overrides}. `{review}` finds more, and a "
            f"note on each helps. `{self._command('review')}` gets the random votes that test "
            "the result."
        )

    def _writer(self) -> Writer:
        overrides = find_overrides(
            self._store, self.parent, self._learning, with_unjudged=self._options.dry_run
        )
        self._check_enough(len(overrides))
        shown = overrides[: self._max_overrides]
        self.result.overrides = len(shown)
        return Writer(self._store, self._writer_config, self.parent, shown)

    def _asking_now(self) -> Judge:
        """Return the parent with today's question, which may have been reworded since it ran."""
        question = question_of(self._store, self._criterion)
        return asking(self.parent, self._criterion, question, self.parent.scale)

    def _new_judge(self, guidelines: tuple[str, ...]) -> Judge:
        judge = judge_file.with_guidelines(self._asking_now(), self._output.stem, guidelines)
        inherited = lineage.learnt_prompts(self._store, [self.parent.name])
        learnt = sorted({*inherited, *self._learning_prompts})
        return replace(judge, aligned_as=judge.name, learnt_prompts=tuple(learnt))

    def _is_unfinished(self) -> bool:
        stats = self._stats
        in_batches = stats.awaiting_batch and not self._options.dry_run
        return bool(stats.failure or stats.stopped_at or in_batches)

    def _save(self, judge: Judge) -> None:
        """Record the lineage and then write the files, so that no file is without its lineage."""
        output = self._output
        if judge.name == self.parent.name:
            raise RejudgeError("The writer kept the guidelines as they are, so nothing is new.")
        # The user may have edited the file while the writer was at work.
        judge_file.check_can_write(self._store, judge, output)
        row = LineageRow(
            judge=judge.name,
            parent=self.parent.name,
            criterion=self._criterion,
            test_prompts=self._test_prompts,
            file_id=text_id(judge_file.judge_text(judge, output)),
        )
        lineage.add(self._store, row, judge.learnt_prompts)
        judge_file.write_judge(self._store, judge, output)
        self.result.judge = judge.name
        self.result.guidelines = judge.guidelines
        if judge_file.has_private_settings(judge):
            self.result.notes.append(
                f"{output} leaves out client_kwargs that may be secret. Copy them into it."
            )

    def _compare(self, judge: Judge) -> None:
        result = self.result
        result.against = compare_judges(self._store, judge.name, result.parent, self._filters)
        result.notes += result.against.notes
        tests = lineage.count_tests(self._store, self._criterion)
        if tests >= MANY_TESTS:
            result.notes.append(
                f"The test half has now been used {pluralize(tests, 'time')}. The best of many "
                "tries looks better than it is, so confirm it with votes on new prompts."
            )

        flags = ["--judge", str(self._output)]
        if judge.scale.arity == 2:
            flags += _pairing_flags(self._voted)
        endpoint = self._options.endpoint
        if endpoint.base_url:
            flags += ["--base-url", find_endpoints(judge.model_config, endpoint)[0].address]
        if endpoint.key_variable:
            flags += ["--api-key-env", endpoint.key_variable]
        choose = shlex.join(["rejudge", "settings", "--judge", judge.name])
        result.commands = [self._command("judge", *flags), choose]

    def _command(self, *words: str) -> str:
        criterion = ["--criterion", self._criterion] if self._criterion else []
        return shlex.join(["rejudge", *words, *criterion])


def _pairing_flags(voted: Sequence[VotedPair]) -> list[str]:
    [(baseline, _)] = Counter(row.baseline for row in voted).most_common(1)
    return ["--baseline", baseline] if baseline else ["--all-pairs"]


def _keep_default(store: Store, criterion: str, default: str, notes: list[str]) -> None:
    """Keep the default judge, which would otherwise be whichever now has the most verdicts."""
    current, _ = choose_judge(store, None, criterion)
    if current in (None, default):
        return
    criteria.save_chosen_judge(store, criterion, default)
    notes.append(f"{current} now has the most verdicts, so the settings name {default}.")
