"""What `rejudge generate` and `rejudge judge` do to a store."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rejudge.db.connection.store import Store
from rejudge.db.ingest.runs import Run
from rejudge.db.locate import prompt_id
from rejudge.db.queries import criteria
from rejudge.db.queries.answers import LatestAnswers, active_prompts
from rejudge.db.records import (
    OVERALL_GRADE,
    OVERALL_PASS,
    REFERENCE,
    Answer,
    Filters,
    Prompt,
    criterion_key,
)
from rejudge.db.scales import Scale
from rejudge.engine.errors import Message, Option, OptionError, RejudgeError, UsageError
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.importing.cases import prompt_of
from rejudge.engine.importing.read import read_records
from rejudge.engine.judging.configs import arity_of, asking, load_judge
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.functions import JudgeFunction, function_name, judge_by_function
from rejudge.engine.judging.generate import (
    generate_answers,
    start_generation,
    warn_of_what_only_runs_had,
)
from rejudge.engine.judging.judge import judge_items
from rejudge.engine.judging.pairing import Items, stored_answers, stored_pairs
from rejudge.engine.judging.parsers import reads_grades
from rejudge.engine.judging.runs import RunResult, sum_up
from rejudge.engine.judging.voted import read_voted, voted_items
from rejudge.engine.keywords import DEFAULT_MAX_TOKENS, GenerateKeywords, JudgeKeywords, PathName
from rejudge.engine.llm.jobs import RunStats
from rejudge.engine.llm.model_config import ModelConfig, plain_model, with_temperature
from rejudge.engine.llm.model_files import load_models
from rejudge.engine.llm.tasks import RunOptions
from rejudge.engine.selection.criteria import choose_criterion, question_of
from rejudge.engine.selection.names import Names, choose_filters
from rejudge.engine.support.arguments import as_names
from rejudge.engine.support.word_ranges import RANGES, baseline_name


def run_generation(
    store: Store, model: Names, keywords: GenerateKeywords, options: RunOptions, stats: RunStats
) -> RunResult:
    """Have models answer the given prompts, or those of a file, or else those in the store."""
    check_generation({"model": model, **keywords})
    configs = _load_answerers(model, keywords)
    variants = [REFERENCE] if keywords["references"] else [""]
    if keywords["word_ranges"]:
        configs = [replace(config, name=baseline_name(config.name)) for config in configs]
        variants = list(RANGES)
    given = _given_prompts(store, keywords, options)
    if given is None:
        warn_of_what_only_runs_had(_latest_runs_of_cases(store), options)
    filters = choose_filters(store, category=keywords["category"])
    last_turn = keywords["turn"]

    def chosen_prompts() -> Iterator[Prompt]:
        source = active_prompts(store, filters) if given is None else given
        for prompt in source:
            if not last_turn or prompt.turn <= last_turn:
                yield prompt

    with start_generation(store, configs, is_update=keywords["update"]) as run:
        generate_answers(
            run, configs, chosen_prompts, options=options, stats=stats, variants=variants
        )
    return sum_up(stats, options)


def check_generation(keywords: Mapping[str, Any]) -> None:
    """Refuse the mistakes in a call of `generate` that need no store to be seen."""
    if not (keywords["model"] or keywords["config"]):
        raise UsageError("Name a model with ", Option("model"), " or ", Option("config"), ".")
    if keywords["references"] and keywords["word_ranges"]:
        raise UsageError(
            "Give only one of ", Option("references"), " and ", Option("word_ranges"), "."
        )


def _load_answerers(model: Names, keywords: GenerateKeywords) -> list[ModelConfig]:
    """Describe the models that are to answer: chat models by their names, and those in files."""
    names = as_names("model", model)
    if not all(names):
        raise OptionError("model", "A name cannot be empty.")
    parameters = {"max_tokens": keywords["max_tokens"] or DEFAULT_MAX_TOKENS}
    configs = [
        plain_model(name, system=keywords["system"], parameters=parameters) for name in names
    ]

    config = keywords["config"]
    folder = as_folder("configs", keywords["configs"])
    for name in [config] if isinstance(config, str | os.PathLike) else config:
        configs += load_models(
            os.fspath(name), folder=folder, has_server=bool(keywords["base_url"])
        )
    return [with_temperature(config, keywords["temperature"]) for config in configs]


def as_folder(option: str, path: PathName | None) -> Path | None:
    """Return the folder that an option names, if it names one."""
    if path is None:
        return None
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise OptionError(option, f"There is no folder {path}.")
    return folder


def _given_prompts(
    store: Store, keywords: GenerateKeywords, options: RunOptions
) -> list[Prompt] | None:
    prompts = keywords["prompts"]
    if prompts is None:
        return None
    if keywords["category"]:
        raise RejudgeError(
            Option("category"),
            " picks among the store's prompts. Import the file first, and leave out ",
            Option("prompts"),
            ".",
        )
    if isinstance(prompts, str | os.PathLike):
        return read_prompts(store, os.fspath(prompts), options)
    return [Prompt((text,)) for text in dict.fromkeys(prompts)]


def run_judge(
    store: Store,
    judge: PathName | JudgeFunction | None,
    keywords: JudgeKeywords,
    options: RunOptions,
    stats: RunStats,
) -> RunResult:
    """Judge or grade the latest answers in the store, or else the items that have votes."""
    if callable(judge):
        criterion = _choose_criterion(store, keywords, None)
        name = function_name(judge)
        items = _choose_items(store, name, criterion, keywords, options, stats)
        with Run(store, f"judge: {name}") as run:
            judge_by_function(run, judge, criterion, items, options, stats)
        return sum_up(stats, options, name)

    loaded = _choose_judge(store, judge, keywords)
    items = _choose_items(store, loaded.name, loaded.criterion, keywords, options, stats)
    if loaded.scale.arity == 1 and loaded.question and not keywords["criterion"]:
        stats.notes.append(f"The criterion is {loaded.criterion}: {loaded.question}")
    with Run(store, f"judge: {loaded.name}") as run:
        both_orders, seed = keywords["both_orders"], keywords["seed"]
        judge_items(run, loaded, items, options, stats, both_orders=both_orders, seed=seed)
    return sum_up(stats, options, loaded.name)


def _choose_judge(store: Store, name: PathName | None, keywords: JudgeKeywords) -> Judge:
    """Load a judge that asks the criterion. Whichever of the two is not named suits the other."""
    load = partial(
        load_judge,
        model=keywords["judge_model"],
        folder=as_folder("configs", keywords["configs"]),
        has_server=bool(keywords["base_url"]),
        max_tokens=keywords["max_tokens"],
    )
    judge = None if name is None else load(os.fspath(name))
    criterion = _choose_criterion(store, keywords, judge)
    scale = criteria.scale_of(store, criterion)
    judge = judge or load("logprob" if scale.arity == 2 else "reasons")
    return asking(judge, criterion, question_of(store, criterion), scale)


def _choose_criterion(store: Store, keywords: JudgeKeywords, judge: Judge | None) -> str:
    name = keywords["criterion"]
    if judge and reads_grades(judge.parser) and not criterion_key(name or ""):
        return OVERALL_GRADE
    if name:
        return choose_criterion(store, name, arity=None)
    if keywords["baseline"] or keywords["all_pairs"] or keywords["both_orders"]:
        return ""
    return choose_criterion(store, None, arity_of(judge) if judge else None)


def _check_pairing(criterion: str, scale: Scale, keywords: JudgeKeywords) -> None:
    """Refuse a wrong way of asking for answers to be paired."""
    pairings = bool(keywords["baseline"]) + keywords["all_pairs"]
    if scale.arity == 1 and (pairings or keywords["both_orders"]):
        raise UsageError(
            f"The criterion {criterion} grades each answer alone, so leave out ",
            Message(Option("baseline"), ", ", Option("all_pairs"), " and ", Option("both_orders")),
            ".",
        )
    if scale.arity == 2 and (pairings > 1 or not (pairings or keywords["only"])):
        raise UsageError(
            Message("Give either ", Option("baseline", "MODEL"), " or ", Option("all_pairs")),
            ". To grade each answer alone, give a criterion that has a scale, such as ",
            Option("criterion", OVERALL_PASS),
            ".",
        )


def _choose_items(
    store: Store,
    judge: str,
    criterion: str,
    keywords: JudgeKeywords,
    options: RunOptions,
    stats: RunStats,
) -> Items:
    scale = criteria.scale_of(store, criterion)
    _check_pairing(criterion, scale, keywords)
    model = keywords["model"]
    baseline = keywords["baseline"]
    filters_for = partial(
        choose_filters,
        store,
        category=keywords["category"],
        turn=keywords["turn"],
        criterion=criterion,
        where=keywords["where"],
    )
    if keywords["only"]:
        voted = read_voted(store, filters_for(model), baseline=baseline, notes=stats.notes)
        return voted_items(store, voted)

    chosen = criteria.chosen_judge(store, criterion)
    if chosen not in (None, judge):
        options.warn(f"This runs {judge}, but results use {chosen}, which the settings name.")
    latest = LatestAnswers(
        store, also=as_names("model", model) + as_names("baseline", baseline or ())
    )
    if scale.arity == 1:
        return Items(stored_answers(latest, model, filters_for()))
    pairs = stored_pairs(
        latest,
        model,
        filters_for(),
        baseline=baseline,
        notes=stats.notes,
        name_all_unmatched=options.dry_run,
    )
    return Items(pairs, lambda pair: "a" if baseline else None)


def read_prompts(store: Store, path: str | Path, options: RunOptions) -> list[Prompt]:
    """Read the distinct prompts of a file in any format, without importing it."""
    records, contents = read_records(path, store, ImportOptions(kind="verdicts"))
    if contents.forgotten_rows:
        options.warn(contents.forgotten_note())
    warn_of_what_only_runs_had(records, options)
    by_id = {}
    for record in records:
        prompt = prompt_of(record)
        if prompt and prompt.turns:
            by_id[prompt_id(prompt)] = prompt
    return list(by_id.values())


def _latest_runs_of_cases(store: Store) -> Iterator[Answer | None]:
    """Yield each model's latest answer to each of an application's cases."""
    cases = [prompt for prompt in active_prompts(store, Filters()) if prompt.case_id]
    if cases:
        answers = LatestAnswers(store)
        for model in answers.models():
            for prompt in cases:
                yield answers.latest(prompt, model)
