"""A project with the commands that call models."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from rejudge.db.answers import Answers, live_prompts
from rejudge.db.errors import RejudgeError
from rejudge.db.records import Answer, Pair, Prompt
from rejudge.db.runs import Run
from rejudge.engine.formats.format import ImportOptions
from rejudge.engine.formats.reading import read_records
from rejudge.engine.formats.sources import find_files
from rejudge.engine.judging import evaluate
from rejudge.engine.judging.configs import Caller, Judge
from rejudge.engine.judging.endpoints import Access
from rejudge.engine.judging.generate import generate
from rejudge.engine.judging.judge import judge_pairs, stored_pairs
from rejudge.engine.judging.requests import Prices
from rejudge.engine.judging.runner import Tally
from rejudge.engine.judging.tasks import RunOptions, check
from rejudge.engine.leaderboard import Leaderboard
from rejudge.engine.project import Project
from rejudge.engine.selection import Names, choose_filters
from rejudge.engine.text import counted


@dataclass(slots=True)
class Evaluation:
    """One run of `evaluate` or `evaluate_from_model`, and what came of it."""

    judge: Judge
    options: RunOptions
    board_options: evaluate.BoardOptions
    output_path: str | None
    judge_folder: str
    max_instances: int | None
    seed: int
    tally: Tally = field(default_factory=Tally)
    board: Leaderboard | None = None
    folder: Path | None = None

    @property
    def is_cut_short(self) -> bool:
        tally = self.tally
        return bool(self.options.dry_run or tally.error or tally.stopped or tally.submitted or tally.in_batches)

    def root(self, auto: Path) -> Path | None:
        return None if self.output_path is None else auto if self.output_path == "auto" else Path(self.output_path)


class Lab(Project):
    def _prompts_in(self, path: str | Path) -> list[Prompt]:
        """The prompts of a file in any format."""
        records = read_records(path, self.path, ImportOptions(kind="verdicts"))[0]
        found = (
            one if isinstance(one, Prompt) else one.prompt if isinstance(one, Answer | Pair) else one.pair.prompt
            for one in records
        )
        return list({prompt.turns: prompt for prompt in found if prompt.turns}.values())

    def generate(
        self, callers: Sequence[Caller], options: RunOptions, *, prompts: str | None, category: Names, turn: int | None
    ) -> Tally:
        """Answer the prompts of a file, or else those in the store. `turn` is the last one to answer."""
        tally, store = Tally(), self._store
        if prompts is not None and category:
            raise RejudgeError(
                "--category picks among the store's prompts. Import the file first, and leave out --prompts."
            )
        listed = None if prompts is None else self._prompts_in(prompts)
        filters = choose_filters(store, (), category)
        with Run(store, f"generate: {', '.join(caller.name for caller in callers)}") as run:
            generate(
                run,
                callers,
                lambda: (
                    one
                    for one in (live_prompts(store, filters) if listed is None else listed)
                    if one.turn <= (turn or one.turn)
                ),
                options,
                tally,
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
    ) -> Tally:
        tally = Tally()
        pairs = stored_pairs(self._store, model, baseline, choose_filters(self._store, (), category, turn), tally.notes)
        with Run(self._store, f"judge: {judge.name}") as run:
            judge_pairs(
                run, judge, pairs, options, tally, has_baseline=bool(baseline), both_orders=both_orders, seed=seed
            )
        return tally

    def _references(self, given: str | None, flag: str, notes: list[str]) -> list[Answer]:
        return evaluate.read_answers(self._store, given or evaluate.default_references(flag, self.path), None, notes)

    def evaluate(self, job: Evaluation, outputs: str, references: str | None, name: str | None) -> None:
        notes = job.tally.notes
        answers = evaluate.read_answers(self._store, outputs, name, notes)
        theirs = self._references(references, "--reference_outputs", notes)
        root = job.root(Path(outputs).parent if Path(outputs).is_file() else Path("results", answers[0].model))
        self._judge_outputs(job, answers, theirs, root)
        inputs = [file.path for file in find_files([outputs, *filter(None, [references])])]
        copy = root / "model_outputs.json" if root else None
        if copy and not job.is_cut_short and not (copy.exists() and any(map(copy.samefile, inputs))):
            evaluate.write_outputs(self._store, copy, answers)

    def _judge_outputs(
        self, job: Evaluation, answers: list[Answer], references: list[Answer], root: Path | None
    ) -> None:
        pairs = evaluate.first_instances(evaluate.pair_up(answers, references, job.tally.notes), job.max_instances)
        if root and not job.options.dry_run:
            evaluate.make_folder(root / job.judge_folder)
        with Run(self._store, f"evaluate: {answers[0].model} by {job.judge.name}") as run:
            judge_pairs(run, job.judge, lambda: pairs, job.options, job.tally, has_baseline=True, seed=job.seed)
        if not job.is_cut_short:
            job.folder = root / job.judge_folder if root else None
            job.board = evaluate.write_results(self._store, job.judge, pairs, job.folder, job.board_options)

    def evaluate_from_model(
        self,
        job: Evaluation,
        model: Caller,
        reference: Caller | None,
        dataset: str | None,
        access: Access,
        *,
        strip: bool,
    ) -> None:
        """Without a reference model, the data set's own outputs are the references."""
        store, notes = self._store, job.tally.notes
        check(job.judge.caller, job.options)
        references = [] if reference else self._references(dataset, "--evaluation_dataset", notes)
        prompts = [one.prompt for one in references] or self._prompts_in(
            dataset or evaluate.default_references("--evaluation_dataset", self.path)
        )
        prompts, job.max_instances = prompts[: job.max_instances], None
        callers = [model, *([reference] if reference else [])]
        with Run(store, f"generate: {', '.join(caller.name for caller in callers)}") as run:
            for caller in callers:  # --prices are the judge's. A model with no price_per_token is taken to be free.
                own = replace(
                    job.options,
                    access=access,
                    prices=caller.prices or (None if job.options.max_cost is None else Prices(0, 0)),
                )
                generate(run, [caller], lambda: prompts, own, job.tally, strip=strip)
        answers = Answers(store, [caller.name for caller in callers])
        ours, *theirs = (
            [found for one in prompts if (found := answers.latest(one, caller.name))] for caller in callers
        )
        if job.is_cut_short and min(map(len, (ours, *theirs))) < len(prompts):
            notes.append(
                f"Judging follows the answers, with up to {counted(len(prompts), 'request')} not counted here."
            )
            return
        if not ours or theirs == [[]]:
            raise RejudgeError(f"There are no answers to judge. The last failure: {job.tally.last_failure}")
        root = job.root(Path("results", model.name))
        if root and not job.options.dry_run:
            for file, listed in zip(("model_outputs.json", "reference_outputs.json"), (ours, *theirs), strict=False):
                evaluate.write_outputs(store, root / file, listed)
        self._judge_outputs(job, ours, theirs[0] if theirs else references, root)


@contextmanager
def open_lab(path: Path, *, create: bool, dry_run: bool) -> Iterator[Lab]:
    """A dry run adds no data, so it leaves no new store behind."""
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(scratch, "dry.db") if create and dry_run and not os.path.exists(os.path.expanduser(path)) else path
        with Lab(place, create=create) as lab:
            yield lab
