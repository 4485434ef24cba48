"""The keywords that `Project`'s methods share, each with its type, its default and its help.

A method takes a set of them as `**keywords: Unpack[...]`, so that an editor completes them.
"""

import os
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta

from rejudge.engine import llm
from rejudge.engine.selection.names import Names, Where
from rejudge.engine.support.arguments import Keyword

PathName = str | os.PathLike[str]
Count = Annotated[int, Meta(ge=1)]
CountOrZero = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(ge=0)]
Seconds = Annotated[float, Meta(gt=0)]

DEFAULT_MAX_TOKENS = 2048
DEFAULT_MAX_OVERRIDES = 20
DEFAULT_RETRIES = 5


# Choosing pairs, and working results out


class _Prompts(TypedDict, total=False):
    category: Annotated[Names, Keyword("Only these categories: a name, a glob, or several.", ())]
    where: Annotated[
        Where | None, Keyword("Only prompts with these values, by column: one, a glob, or several.")
    ]
    turn: Annotated[int | None, Keyword("Only this turn of conversations, counting from 1.")]


class _Pairs(_Prompts, total=False):
    model: Annotated[Names, Keyword("Only these models: a name, a glob, or several.", ())]


class _Judge(TypedDict, total=False):
    judge: Annotated[
        str | None,
        Keyword("The judge's name, or a unique start of it. Default: as in `settings`."),
    ]


class _Criterion(TypedDict, total=False):
    criterion: Annotated[str | None, Keyword("The question. Default: which is better overall.")]


class _Baseline(TypedDict, total=False):
    baseline: Annotated[
        str | None, Keyword('The model to beat, or "none". Default: the one that was recorded.')
    ]


class _Reviewers(TypedDict, total=False):
    reviewer: Annotated[
        Names, Keyword("Only these reviewers' votes: a name, a glob, or several.", ())
    ]


class _Votes(_Reviewers, total=False):
    votes: Annotated[
        Literal["blind", "all"],
        Keyword(
            '"all" also counts the votes that were cast with the verdict in view, '
            "which favors the judge.",
            "blind",
        ),
    ]


class TagKeywords(_Pairs):
    pass


class AgreementKeywords(_Judge, _Criterion, _Pairs, _Votes):
    pass


class ExportKeywords(_Judge, _Baseline, _Criterion, _Reviewers, _Pairs):
    pass


class HistoryKeywords(_Judge, _Criterion, _Prompts, _Votes, total=False):
    baseline: Annotated[
        str | None,
        Keyword("The run to beat, such as `old@1`. Default: the one that most have met."),
    ]


class _LengthControl(TypedDict, total=False):
    length_control: Annotated[
        Literal["auto", "alpaca", "pooled"],
        Keyword(
            '"alpaca" is AlpacaEval\'s method, and needs its instructions and baseline. "pooled" '
            'works on any prompts. "auto" is "alpaca" only if the judge is AlpacaEval\'s too.',
            "auto",
        ),
    ]


class CompareKeywords(_Judge, _Baseline, _Criterion, _Prompts, _Votes, _LengthControl, total=False):
    style: Annotated[bool, Keyword("Hold markdown equal too: headings, lists and bold.", False)]
    calibration: Annotated[
        Literal["pooled", "ppi"],
        Keyword(
            '"pooled" learns the judge\'s errors from all models. '
            '"ppi" assumes less and needs more votes.',
            "pooled",
        ),
    ]


class LeaderboardKeywords(CompareKeywords, _Pairs, total=False):
    benchmark: Annotated[
        Names, Keyword("Show only these imported benchmarks: a name, a glob, or several.", ())
    ]


# Reviewing


class QueueKeywords(_Judge, _Pairs, total=False):
    reviewer: Annotated[
        str | None, Keyword("Who votes. Default: `REJUDGE_REVIEWER`, or else the login name.")
    ]
    queue: Annotated[
        str | None,
        Keyword(
            '"audit", "doubtful", "disagreements", "all" or, for a review, "disputed". '
            "Default: the audit, or all pairs if the store has no verdicts."
        ),
    ]
    against: Annotated[
        str | None, Keyword('With "disagreements", only pairs on which this other judge differs.')
    ]
    compare: Annotated[
        tuple[str, str] | None,
        Keyword("Two models, whose answers go head to head in place of a queue, without names."),
    ]
    focus: Annotated[
        str | None, Keyword('"top" spends the votes on the models that could still be first.')
    ]
    criterion: Annotated[
        Names, Keyword('The question to ask of each pair, or several. Default: "overall".', ())
    ]
    seed: Annotated[int, Keyword("Decides the random order, with the reviewer's name.", 0)]


class HandoutKeywords(QueueKeywords, total=False):
    limit: Annotated[CountOrZero | None, Keyword("The most pairs. None is the whole queue.", 50)]
    show_models: Annotated[
        bool, Keyword("Name the models. The votes record that, and the methods say so.", False)
    ]
    blind: Annotated[bool, Keyword("Leave out the models' names, which is the default.", False)]


class SettingKeywords(TypedDict, total=False):
    require_blind: Annotated[
        bool | None, Keyword("Make everyone vote before seeing the verdict. Default: False.", ...)
    ]
    overlap: Annotated[
        float | None, Keyword("The percentage of pairs that go to two reviewers. Default: 10.", ...)
    ]
    reasons: Annotated[
        Names | None,
        Keyword("The tags to offer, besides those in use. They replace the current ones.", ...),
    ]
    guidelines: Annotated[str | None, Keyword("Text to show every reviewer.", ...)]
    judge: Annotated[
        str | None,
        Keyword(
            "The judge that results and queues use, on the questions that it has judged. "
            "Default: the one with most verdicts.",
            ...,
        ),
    ]
    criteria: Annotated[
        Mapping[str, str | None] | None,
        Keyword("Questions by their criteria. None removes one, and the others stay.", ...),
    ]
    scale: Annotated[
        str | None,
        Keyword(
            'The scale of those criteria: "pass-fail" or a range such as "1-5" for single answers. '
            'Default: "preference", between two.',
            ...,
        ),
    ]


# Importing


def _import(help: str) -> Keyword:
    """Describe a keyword whose value `ImportOptions` checks, as it knows what files call things."""
    return Keyword(help, is_checked_later=True)


class ImportKeywords(TypedDict, total=False):
    kind: Annotated[
        Literal["votes", "verdicts", "answers", "references", "word-ranges"] | None,
        _import(
            '"votes" or "verdicts" says whether people or a model decided. "answers", '
            '"references" or "word-ranges" says what outputs are for. It is the flag `--as`.'
        ),
    ]
    judge: Annotated[str | None, _import("The judge's name, in place of what the files say.")]
    reviewer: Annotated[str | None, _import("The reviewer's name, in place of what the files say.")]
    model: Annotated[str | None, _import("The name of the model that the files are about.")]
    baseline: Annotated[str | None, _import("The model to record as the baseline.")]
    dataset: Annotated[str | None, _import("The data set that the files' question ids belong to.")]
    renames: Annotated[
        Mapping[str, str] | None, _import("From models' names in the files to the names to store.")
    ]
    columns: Annotated[Mapping[str, str] | None, _import("From the files' columns to rejudge's.")]
    constants: Annotated[
        Mapping[str, Any] | None, _import("From a column of rejudge's to its value in every row.")
    ]
    where: Annotated[
        Mapping[str, Any] | None, _import("Read only the rows that have these values, by column.")
    ]
    winners: Annotated[
        Mapping[Any, str] | None,
        _import('From winners as the files write them to "model_a", "model_b", "tie" or "failed".'),
    ]
    redact: Annotated[
        Names, _import('What to replace before it is stored: "email", "phone" or a regex.')
    ]
    dry_run: Annotated[bool, _import("Store nothing, and report how the files would be read.")]
    rows: Annotated[str | None, _import('The path to the rows in a JSON object: "results.items".')]
    sheet: Annotated[str | None, _import("The sheet of a workbook, where several could be meant.")]
    encoding: Annotated[str | None, _import('Of text that is not Unicode, such as "cp1252".')]
    update: Annotated[
        bool, _import("Add answers to their model's latest run, and keep its others.")
    ]
    repeats: Annotated[
        Literal["samples", "runs"] | None,
        _import("What a model's several answers to one prompt are: samples, or runs in order."),
    ]
    skip_bad_rows: Annotated[bool, _import("Import the other rows of a file that has bad ones.")]
    sample: Annotated[
        Literal["random"] | None,
        _import('"random" declares the votes a random sample, so that they calibrate.'),
    ]
    category: Annotated[Names, _import("With `sample`, the categories that it was drawn from.")]
    turn: Annotated[int | None, _import("With `sample`, the turn that it was drawn from.")]


# Running models


class RunKeywords(TypedDict, total=False):
    base_url: Annotated[str | None, Keyword("The endpoint. Default: `OPENAI_BASE_URL`, or OpenAI.")]
    api_key_env: Annotated[
        str | None, Keyword("The variable that holds its key. Default: `OPENAI_API_KEY`.")
    ]
    max_tokens: Annotated[Count | None, Keyword("The most tokens in a reply, thinking included.")]
    dry_run: Annotated[bool, Keyword("Count the requests and their cost, and send nothing.", False)]
    limit: Annotated[CountOrZero | None, Keyword("Stop after this many requests.")]
    max_cost: Annotated[Amount | None, Keyword("Stop before spending more US dollars than this.")]
    prices: Annotated[
        tuple[Amount, Amount] | None,
        Keyword("Dollars per million tokens of prompt and of reply, in place of list prices."),
    ]
    concurrency: Annotated[Count | None, Keyword("The most requests in flight. Default: 8.")]
    retries: Annotated[
        CountOrZero, Keyword("After a fault or a timeout. A rate limit uses none.", DEFAULT_RETRIES)
    ]
    timeout: Annotated[Seconds | None, Keyword("Seconds to wait for one reply. Default: 600.")]
    progress: Annotated[
        Callable[["llm.RunStats"], None] | None,
        Keyword("Called now and then with an object that has `planned`, `done`, `failed`, `cost`."),
    ]
    warn: Annotated[
        Callable[[str], None] | None,
        Keyword("Called once with each warning, as it arises. Default: `warnings.warn`."),
    ]


class _Batches(RunKeywords, total=False):
    batch: Annotated[
        bool, Keyword("Submit to OpenAI's Batch API and return. The same call collects.", False)
    ]
    abandon_batches: Annotated[
        bool, Keyword("Forget this run's open batches, and send their requests anew.", False)
    ]


class _Configs(TypedDict, total=False):
    configs: Annotated[PathName | None, Keyword("A folder in which to look names up.")]


class _JudgeModel(TypedDict, total=False):
    judge_model: Annotated[str | None, Keyword("The model that judges, in place of its own.")]


class _Judging(_JudgeModel, _Batches, total=False):
    seed: Annotated[int, Keyword("Decides the order in which answers are shown.", 0)]


class GenerateKeywords(_Batches, _Configs, total=False):
    config: Annotated[
        PathName | Names, Keyword("An AlpacaEval model config by path or name, or several.", ())
    ]
    prompts: Annotated[
        PathName | Names | None,
        Keyword("A file with instructions, or a list of them. Default: the store's prompts."),
    ]
    category: Annotated[Names, Keyword("Answer only these categories of the store's.", ())]
    turn: Annotated[Count | None, Keyword("Stop conversations after this turn.")]
    system: Annotated[str | None, Keyword("With `model`, a system message.")]
    temperature: Annotated[
        Amount | Literal["mt-bench"] | None,
        Keyword("A number, or \"mt-bench\" for its own. Default: the config's, or the server's."),
    ]
    update: Annotated[
        bool, Keyword("With new settings, replace only these answers, and start no run.", False)
    ]
    references: Annotated[bool, Keyword("Store the answers as references for a judge.", False)]
    word_ranges: Annotated[
        bool, Keyword("Get AdapAlpaca's five references, as the baseline NAME-by-length.", False)
    ]


class JudgeKeywords(_Judging, _Configs, _Criterion, _Pairs, total=False):
    baseline: Annotated[str | None, Keyword("Compare each model with this one.")]
    all_pairs: Annotated[bool, Keyword("Compare all models with each other.", False)]
    both_orders: Annotated[bool, Keyword("Judge both ways round, at twice the cost.", False)]
    only: Annotated[
        Literal["voted"] | None,
        Keyword('"voted" judges just what has votes, and needs no baseline.'),
    ]


class AlignKeywords(_JudgeModel, _Criterion, RunKeywords, total=False):
    judge: Annotated[
        PathName | None,
        Keyword(
            "The judge to start from: one that has run here, a built-in one, or a YAML file. "
            "Default: the store's."
        ),
    ]
    writer_model: Annotated[
        str | None, Keyword("The model that writes the guidelines. Default: the judge's.")
    ]
    max_overrides: Annotated[
        Count, Keyword("The most that the writer is shown.", DEFAULT_MAX_OVERRIDES)
    ]


class ProposeKeywords(_Pairs, RunKeywords, total=False):
    accept: Annotated[
        Mapping[str, str] | None,
        Keyword("The proposed tags to assign, as model-labelled, each with the name to give it."),
    ]


class AlpacaKeywords(_Judging, _LengthControl, total=False):
    annotators_config: Annotated[
        PathName | None, Keyword("The judge, by path or name. Default: AlpacaEval's.")
    ]
    output_path: Annotated[PathName | None, Keyword("Where to write. None is nowhere.", "auto")]
    max_instances: Annotated[Count | None, Keyword("Use only so many instructions.")]
    fn_metric: Annotated[
        Literal["get_length_controlled_winrate", "get_winrate"] | None,
        Keyword("Sets the default of `sort_by`."),
    ]
    sort_by: Annotated[
        Literal["length_controlled_winrate", "win_rate"] | None,
        Keyword("The order of the leaderboard."),
    ]
    precomputed_leaderboard: Annotated[
        PathName | None, Keyword("A leaderboard CSV whose rows to add to the one that is written.")
    ]
    current_leaderboard_mode: Annotated[
        str | None, Keyword("The model's mode in that file.", "community")
    ]
    base_dir: Annotated[PathName | None, Keyword("A folder in which to look names up.")]


class EvaluateKeywords(AlpacaKeywords, total=False):
    reference_outputs: Annotated[
        PathName | None, Keyword("The baseline's outputs. Default: the store's, or AlpacaEval's.")
    ]
    name: Annotated[str | None, Keyword("The model's name. Default: its generator, or its path's.")]


class FromModelKeywords(AlpacaKeywords, total=False):
    reference_model_configs: Annotated[
        PathName | None, Keyword("A model to be the baseline. Default: the data set's outputs.")
    ]
    evaluation_dataset: Annotated[
        PathName | None, Keyword("A file of instructions. Default: AlpacaEval's, downloaded once.")
    ]
    is_strip_output: Annotated[bool, Keyword("Strip white space from the answers.", True)]
    judge_base_url: Annotated[
        str | None, Keyword("The judge's endpoint. `base_url` is the model's.")
    ]
    judge_api_key_env: Annotated[str | None, Keyword("The variable that holds the judge's key.")]
