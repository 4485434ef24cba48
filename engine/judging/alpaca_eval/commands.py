"""A project that can do what AlpacaEval's two commands do. The single steps are in `evaluate`."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.records import Answer
from rejudge.engine.analysis.leaderboard import Leaderboard
from rejudge.engine.judging.alpaca_eval import files
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.generate import generate
from rejudge.engine.judging.judge import judge_pairs
from rejudge.engine.judging.lab import Lab
from rejudge.engine.llm.endpoints import EndpointOptions
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.requests import Prices
from rejudge.engine.llm.runner import RunStats
from rejudge.engine.llm.tasks import RunOptions, check
from rejudge.engine.support.text import pluralize


@dataclass(slots=True)
class Evaluation:
    """One run of `evaluate` or `evaluate_from_model`, and what came of it."""

    judge: Judge
    options: RunOptions
    board_options: files.BoardOptions
    output_path: str | None
    judge_folder: str
    max_instances: int | None
    seed: int
    tally: RunStats = field(default_factory=RunStats)
    board: Leaderboard | None = None
    folder: Path | None = None

    @property
    def is_cut_short(self) -> bool:
        tally = self.tally
        return bool(
            self.options.dry_run
            or tally.error
            or tally.stopped
            or tally.submitted
            or tally.in_batches
        )

    def root(self, auto: Path) -> Path | None:
        return (
            None
            if self.output_path is None
            else auto
            if self.output_path == "auto"
            else Path(self.output_path)
        )


class AlpacaLab(Lab):
    def _references(self, given: str | None, flag: str, notes: list[str]) -> list[Answer]:
        return files.read_answers(
            self._store, given or files.default_references(flag, self.path), None, notes
        )

    def evaluate(
        self, job: Evaluation, outputs: str, references: str | None, name: str | None
    ) -> None:
        notes = job.tally.notes
        answers = files.read_answers(self._store, outputs, name, notes)
        theirs = self._references(references, "--reference_outputs", notes)
        root = job.root(
            Path(outputs).parent if Path(outputs).is_file() else Path("results", answers[0].model)
        )
        self._judge_outputs(job, answers, theirs, root)
        copy = root / "model_outputs.json" if root else None
        if (
            copy and not job.is_cut_short and not copy.exists()
        ):  # One that is there may be anybody's only copy.
            files.write_outputs(self._store, copy, answers)

    def _judge_outputs(
        self, job: Evaluation, answers: list[Answer], references: list[Answer], root: Path | None
    ) -> None:
        pairs = files.first_instances(
            files.pair_up(answers, references, job.tally.notes), job.max_instances
        )
        if root and not job.options.dry_run:
            files.make_folder(root / job.judge_folder)
        with Run(self._store, f"evaluate: {answers[0].model} by {job.judge.name}") as run:
            judge_pairs(
                run,
                job.judge,
                lambda: pairs,
                job.options,
                job.tally,
                has_baseline=True,
                seed=job.seed,
            )
        if not job.is_cut_short:
            job.folder = root / job.judge_folder if root else None
            job.board = files.write_results(
                self._store, job.judge, pairs, job.folder, job.board_options
            )

    def evaluate_from_model(
        self,
        job: Evaluation,
        model: ModelConfig,
        reference: ModelConfig | None,
        dataset: str | None,
        access: EndpointOptions,
        *,
        strip: bool,
    ) -> None:
        """Without a reference model, the data set's own outputs are the references."""
        store, notes = self._store, job.tally.notes
        check(job.judge.caller, job.options)
        references = [] if reference else self._references(dataset, "--evaluation_dataset", notes)
        prompts = [one.prompt for one in references] or self._prompts_in(
            dataset or files.default_references("--evaluation_dataset", self.path)
        )
        prompts, job.max_instances = prompts[: job.max_instances], None
        callers = [model, *([reference] if reference else [])]
        with Run(store, f"generate: {', '.join(caller.name for caller in callers)}") as run:
            for caller in (
                callers
            ):  # --prices are the judge's. A model with no price_per_token is taken to be free.
                own = replace(
                    job.options,
                    access=access,
                    prices=caller.prices
                    or (None if job.options.max_cost is None else Prices(0, 0)),
                )
                generate(run, [caller], lambda: prompts, own, job.tally, strip=strip)
        answers = LatestAnswers(store, [caller.name for caller in callers])
        ours, *theirs = (
            [found for one in prompts if (found := answers.latest(one, caller.name))]
            for caller in callers
        )
        if job.is_cut_short and min(map(len, (ours, *theirs))) < len(prompts):
            notes.append(
                f"Judging follows the answers, with up to {pluralize(len(prompts), 'request')} not counted here."
            )
            return
        if not ours or theirs == [[]]:
            raise RejudgeError(
                f"There are no answers to judge. The last failure: {job.tally.last_failure}"
            )
        root = job.root(Path("results", model.name))
        if root and not job.options.dry_run:
            for file, listed in zip(
                ("model_outputs.json", "reference_outputs.json"), (ours, *theirs), strict=False
            ):
                files.write_outputs(store, root / file, listed)
        self._judge_outputs(job, ours, theirs[0] if theirs else references, root)
