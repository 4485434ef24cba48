"""What AlpacaEval's `evaluate` and `evaluate_from_model` do, carried out on a store."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.records import Answer, Pair, Prompt
from rejudge.engine.alpaca_eval import inputs, outputs
from rejudge.engine.estimation.length_control import check_alpaca_applies
from rejudge.engine.judging.commands import as_folder, read_prompts
from rejudge.engine.judging.configs import asking, load_judge
from rejudge.engine.judging.generate import generate_answers, start_generation
from rejudge.engine.judging.judge import judge_items
from rejudge.engine.judging.pairing import Items
from rejudge.engine.judging.runs import RunResult, describe_planned_cost, sum_up
from rejudge.engine.keywords import AlpacaKeywords, EvaluateKeywords, FromModelKeywords, PathName
from rejudge.engine.llm.endpoints import EndpointOptions
from rejudge.engine.llm.jobs import RunStats
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.model_files import load_models
from rejudge.engine.llm.requests import BYTES_PER_TOKEN
from rejudge.engine.llm.tasks import RunOptions, check_setup
from rejudge.engine.results.leaderboard.result import Leaderboard
from rejudge.engine.support.text import pluralize


@dataclass(frozen=True, slots=True, kw_only=True)
class Evaluation:
    """What came of either command. A run that is not complete has no leaderboard yet."""

    run: RunResult
    leaderboard: Leaderboard | None = None
    folder: Path | None = None
    """Where the annotations and the leaderboard were written, if they were."""


class _Evaluator:
    """The judging of one run of either command. Making it reads the judge and the options."""

    def __init__(
        self, store: Store, keywords: AlpacaKeywords, options: RunOptions, stats: RunStats
    ) -> None:
        self._store = store
        self._keywords = keywords
        self._options = options
        self._stats = stats
        self._config_name = os.fspath(keywords["annotators_config"] or inputs.default_judge())
        judge = load_judge(
            self._config_name,
            model=keywords["judge_model"],
            folder=as_folder("base_dir", keywords["base_dir"]),
            has_server=bool(options.endpoint.base_url),
            max_tokens=keywords["max_tokens"],
        )
        self.judge = asking(judge)
        self.has_unnamed_judge = bool(self.judge.notes) or not keywords["annotators_config"]
        """Whether the judge is the default one, or stands in for the one that was named."""
        self._board_options = _board_options(keywords)

    @property
    def is_incomplete(self) -> bool:
        stats = self._stats
        has_stopped = stats.error or stats.stopped_at
        return bool(self._options.dry_run or has_stopped or stats.awaiting_batch)

    def output_folder(self, *, auto: Path) -> Path | None:
        path = self._keywords["output_path"]
        if path is None:
            return None
        return auto if path == "auto" else Path(path)

    def sum_up(self) -> RunResult:
        return sum_up(self._stats, self._options, self.judge.name)

    def announce(self, pairs: list[Pair], plan: RunStats) -> None:
        """Name the judge and what the run may cost. `plan` has any requests for answers."""
        self._judge(pairs, replace(self._options, dry_run=True), plan)
        if plan.planned:
            self._options.warn(
                Message(
                    f"The judge is {self.judge.name}, and this run has up to "
                    f"{pluralize(plan.planned, 'request')}. ",
                    describe_planned_cost(plan, self._options),
                    Message(" ", Option("annotators_config"), " names another judge."),
                )
            )

    def _judge(self, pairs: list[Pair], options: RunOptions, stats: RunStats) -> None:
        with Run(self._store, f"evaluate: {pairs[0].b.model} by {self.judge.name}") as run:
            items = Items(lambda: pairs, baseline_of=lambda pair: "a")
            judge_items(run, self.judge, items, options, stats, seed=self._keywords["seed"])

    def judge_and_rank(self, pairs: list[Pair], folder: Path | None) -> Evaluation:
        """Judge the pairs. If that is completed, make the leaderboard and write the results."""
        store = self._store
        judge = self.judge
        model = pairs[0].b.model
        if self._board_options.length_control == "alpaca":
            check_alpaca_applies(pairs[0].a.model, (pair.prompt.turns[0] for pair in pairs))
        folder = folder / self._judge_folder() if folder else None
        if folder and not self._options.dry_run:
            outputs.make_folder(folder)

        self._judge(pairs, self._options, self._stats)
        if self.is_incomplete:
            return Evaluation(run=self.sum_up())

        board = outputs.rank_models(store, judge, pairs, self._board_options)
        if folder:
            outputs.write_annotations(store, folder / "annotations.json", judge, pairs)
            outputs.write_leaderboard(
                store, folder / "leaderboard.csv", board, model=model, options=self._board_options
            )
        return Evaluation(run=self.sum_up(), leaderboard=board, folder=folder)

    def _judge_folder(self) -> str:
        """Name the subfolder for the results. A judge that was given by its path has none."""
        if "/" in self._config_name or self._config_name.endswith(".yaml"):
            return ""
        # A judge that is not the one that was named must not have its results under that name.
        if self.judge.notes or self._keywords["judge_model"]:
            return self.judge.model_config.name.replace("/", "_")
        return self._config_name


def _board_options(keywords: AlpacaKeywords) -> outputs.BoardOptions:
    metric = keywords["fn_metric"]
    is_length_controlled = metric != "get_winrate" if metric else inputs.is_version_2()
    default_order = outputs.LENGTH_CONTROLLED if is_length_controlled else "win_rate"
    earlier = keywords["precomputed_leaderboard"]
    return outputs.BoardOptions(
        sort_by=keywords["sort_by"] or default_order,
        length_control=keywords["length_control"],
        mode=keywords["current_leaderboard_mode"],
        precomputed=inputs.read_precomputed(Path(earlier)) if earlier and earlier != "auto" else [],
    )


def evaluate(
    store: Store,
    model_outputs: str,
    keywords: EvaluateKeywords,
    options: RunOptions,
    stats: RunStats,
) -> Evaluation:
    """Judge a file of a model's outputs against references: a file's, or else the store's."""
    evaluator = _Evaluator(store, keywords, options, stats)
    notes = stats.notes
    reference_outputs = keywords["reference_outputs"]
    answers = inputs.read_answers(store, model_outputs, notes, model=keywords["name"])
    references = [] if reference_outputs else inputs.stored_references(store, answers)
    if references:
        options.warn(
            Message(
                f"The references are the store's outputs of {references[0].model}. ",
                Option("reference_outputs"),
                " names others.",
            )
        )
    else:
        file = reference_outputs or inputs.default_references(store, "reference_outputs")
        references = inputs.read_answers(store, file, notes)

    pairs = inputs.pair_up(answers, references, notes)
    if keywords["max_instances"] is not None:
        pairs = inputs.sample_pairs(pairs, keywords["max_instances"])

    source = Path(model_outputs)
    auto_folder = source.parent if source.is_file() else Path("results", answers[0].model)
    folder = evaluator.output_folder(auto=auto_folder)
    if evaluator.has_unnamed_judge and not options.dry_run:
        evaluator.announce(pairs, RunStats())
    evaluation = evaluator.judge_and_rank(pairs, folder)

    if folder and not evaluator.is_incomplete:
        copy = folder / "model_outputs.json"
        # A file that is there already may be somebody's only copy.
        if not copy.exists():
            outputs.write_outputs(store, copy, answers)
    return evaluation


def evaluate_from_model(
    store: Store,
    model_configs: str,
    keywords: FromModelKeywords,
    options: RunOptions,
    stats: RunStats,
) -> Evaluation:
    """Get a model's answers, and judge them at the judge's own endpoint.

    Without a reference model, the data set's own outputs are the references.
    """
    judge_endpoint = EndpointOptions(keywords["judge_base_url"], keywords["judge_api_key_env"])
    judge_options = replace(options, endpoint=judge_endpoint)
    evaluator = _Evaluator(store, keywords, judge_options, stats)
    model = _load_one_model(model_configs, keywords)
    reference_name = keywords["reference_model_configs"]
    reference_model = _load_one_model(reference_name, keywords) if reference_name else None
    check_setup(evaluator.judge.model_config, judge_options)

    dataset = keywords["evaluation_dataset"]
    dataset_file = Path(dataset or inputs.default_references(store, "evaluation_dataset"))
    if reference_model:
        configs = [model, reference_model]
        references = []
        prompts = read_prompts(store, dataset_file, options)
    else:
        configs = [model]
        references = inputs.read_answers(store, dataset_file, stats.notes)
        prompts = [reference.prompt for reference in references]
    prompts = prompts[: keywords["max_instances"]]

    # The prices given are the judge's. A model with none of its own is left out of the budget.
    model_options = replace(options, prices=None, allow_unpriced=True)

    def generate(options: RunOptions, stats: RunStats) -> None:
        with start_generation(store, configs) as run:
            strip = keywords["is_strip_output"]
            generate_answers(
                run, configs, lambda: prompts, options=options, stats=stats, strip=strip
            )

    if evaluator.has_unnamed_judge:
        plan = RunStats()
        generate(replace(model_options, dry_run=True), plan)
        expected = [_expected_answers(store, config, prompts) for config in configs]
        evaluator.announce(inputs.pair_up(expected[0], references or expected[1], []), plan)
    generate(model_options, stats)

    generated = [_latest_answers(store, config.name, prompts) for config in configs]
    if not _is_ready_to_judge(evaluator, stats, generated, len(prompts)):
        return Evaluation(run=evaluator.sum_up())
    answers = generated[0]
    if reference_model:
        references = generated[1]

    folder = evaluator.output_folder(auto=Path("results", model.name))
    if folder and not options.dry_run:
        outputs.write_outputs(store, folder / "model_outputs.json", answers)
        if reference_model:
            outputs.write_outputs(store, folder / "reference_outputs.json", references)
    return evaluator.judge_and_rank(inputs.pair_up(answers, references, stats.notes), folder)


def _load_one_model(name: PathName, keywords: FromModelKeywords) -> ModelConfig:
    folder = as_folder("base_dir", keywords["base_dir"])
    configs = load_models(os.fspath(name), folder=folder, has_server=bool(keywords["base_url"]))
    if len(configs) > 1:
        raise RejudgeError(
            f"{name} has {len(configs)} models, and this command takes one. See `rejudge generate`."
        )
    return configs[0]


def _latest_answers(store: Store, model: str, prompts: Sequence[Prompt]) -> list[Answer]:
    latest = LatestAnswers(store, [model])
    answers = (latest.latest(prompt, model) for prompt in prompts)
    return [answer for answer in answers if answer is not None]


def _expected_answers(store: Store, config: ModelConfig, prompts: Sequence[Prompt]) -> list[Answer]:
    """Return a model's answers, with filler as long as its token limit for those that it lacks."""
    latest = LatestAnswers(store, [config.name])
    limit = config.request({"instruction": ""}).usage.reply
    filler = config.name.ljust(round(limit * BYTES_PER_TOKEN), ".")
    return [
        latest.latest(prompt, config.name)
        or Answer(prompt, config.name, (filler,) * len(prompt.turns))
        for prompt in prompts
    ]


def _is_ready_to_judge(
    evaluator: _Evaluator, stats: RunStats, answers_by_model: list[list[Answer]], prompt_count: int
) -> bool:
    """Tell whether to judge now, or to wait for a later run to get the missing answers."""
    fewest_answers = min(len(answers) for answers in answers_by_model)
    if evaluator.is_incomplete and fewest_answers < prompt_count:
        stats.notes.append(
            f"Judging follows the answers, with up to {pluralize(prompt_count, 'request')} "
            "not counted here."
        )
        return False
    if fewest_answers == 0:
        raise RejudgeError(
            "There are no answers to judge. The last failure: ", stats.last_failure or "none"
        )
    return True
