"""The one door to a store, for the command line, the app and notebooks.

Machinery is reached through its package's face, so that a command loads only what it uses.
"""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, time
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, Self, TextIO, TypeVar, Unpack, cast

from rejudge.db.connection.backup import back_up
from rejudge.db.connection.damage import is_damaged
from rejudge.db.connection.mounts import may_be_open
from rejudge.db.connection.store import Store
from rejudge.db.derived import integrity
from rejudge.db.derived.as_of import open_as_of, resolve_moment
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ids import parse_pair_name
from rejudge.db.ingest import batches
from rejudge.db.ingest.interrupted import delete_interrupted
from rejudge.db.queries import exclusions, forgotten, queues, summary
from rejudge.db.records import DISPUTED, Filters, timestamp
from rejudge.engine import (
    alpaca_eval,
    estimation,
    exporting,
    formats,
    handouts,
    importing,
    judging,
    privacy,
    results,
)
from rejudge.engine import review as reviewing
from rejudge.engine.keywords import (
    AgreementKeywords,
    AlignKeywords,
    CompareKeywords,
    EvaluateKeywords,
    ExportKeywords,
    FromModelKeywords,
    GenerateKeywords,
    HandoutKeywords,
    HistoryKeywords,
    ImportKeywords,
    JudgeKeywords,
    LeaderboardKeywords,
    PathName,
    ProposeKeywords,
    QueueKeywords,
    SettingKeywords,
    TagKeywords,
)
from rejudge.engine.selection.criteria import choose_graded_criterion, default_for_two
from rejudge.engine.selection.names import (
    Names,
    Selection,
    choose_filters,
    choose_reviewers,
    default_reviewer,
)
from rejudge.engine.selection.settings import Settings, change_settings, read_settings
from rejudge.engine.support.arguments import checks_arguments

P = ParamSpec("P")
T = TypeVar("T")

_EXPECTED_ERRORS = (RejudgeError, OSError, MemoryError)


def _verified(method: Callable[P, T]) -> Callable[P, T]:
    """Make a method of `Project` give its result only if the store is undamaged."""

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with cast(Project, args[0])._store.verifying():
            return method(*args, **kwargs)

    return call


@checks_arguments
class Project:
    """One open store. Close it when done, or use it in a `with` block.

    Use it from the thread that opened it. Any number of threads and processes may open their own.
    Anything that the user can put right raises `RejudgeError`, with a message that says how.

    Attributes:
        path: The store's absolute path.
    """

    def __init__(
        self,
        path: PathName = "rejudge.db",
        *,
        create: bool = False,
        as_of: str | date | None = None,
    ) -> None:
        """Open a store.

        Args:
            path: The store's file.
            create: Make an empty store if there is none.
            as_of: Open the store read-only, as it was at this time. Text is in ISO 8601. A time
                without a zone is in UTC, and a day means the end of that day.
        """
        self.path = Path(os.path.expanduser(path)).absolute()
        self._is_new = not self.path.exists()
        cutoff = _parse_time(as_of) if as_of else None
        self._store = Store(self.path, create=create)
        if cutoff is None:
            return
        # Damaged rows would fail in odd ways as they are copied.
        self._store.verify()
        cutoff = resolve_moment(self._store, cutoff)
        first_import = min((batch.finished_at for batch in self.imports()), default=cutoff)
        if cutoff < first_import:
            self.close()
            second = first_import.partition(".")[0]
            raise RejudgeError(f"The store had no data as of {as_of}. Its first came at {second}Z.")
        open_as_of(self._store, cutoff)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        """Close the store, and remove it again if it was created only to fail.

        Damage can cause any error, so it is looked for and named after an unexpected one.
        """
        with closing(self):
            if error and issubclass(error, Exception) and not issubclass(error, _EXPECTED_ERRORS):
                self._store.verify(with_texts=True)
            unwanted = error is not None and self._is_new and summary.is_unused(self._store)
        if unwanted and not may_be_open(self.path):
            self.path.unlink(missing_ok=True)

    def close(self) -> None:
        """Close the store. Every change has already been saved."""
        self._store.close()

    @property
    def browser(self) -> "reviewing.Browser":
        """What only rejudge's own screens and commands need. It may change in any release."""
        return reviewing.Browser(self._store)

    # Bringing data in

    def import_files(
        self,
        *paths: PathName,
        progress: Callable[[int, int], None] | None = None,
        **keywords: Unpack[ImportKeywords],
    ) -> "importing.ImportReport":
        """Import files: all of them, or none. Importing the same rows again adds nothing.

        Args:
            *paths: Files, folders, globs and archives. Another store is merged into this one.
            progress: Called now and then with the bytes read so far and the bytes in all.
        """
        return importing.import_files(self._store, paths, _import_options(keywords), progress)

    def import_records(
        self, records: Any, **keywords: Unpack[ImportKeywords]
    ) -> "importing.ImportReport":
        """Import rows that are in memory, as `import_files` does those of a file.

        Args:
            records: A list of dicts, a pandas or Polars DataFrame, or a Hugging Face dataset.
        """
        return importing.import_records(self._store, records, _import_options(keywords))

    def imports(self) -> list[batches.Batch]:
        """List every import, oldest first."""
        return batches.list_batches(self._store)

    def take_back(self, number: int) -> batches.Batch:
        """Stop what an import added from counting, and return it. Votes on its pairs are kept.

        Args:
            number: The import's number, from its report or from `imports`.
        """
        return batches.take_back(self._store, number)

    # Running models

    def generate(
        self, model: Names = (), **keywords: Unpack[GenerateKeywords]
    ) -> "judging.RunResult":
        """Get answers from chat models. Those that a model has are kept, unless settings differ.

        Args:
            model: A model at the endpoint, or several. "NAME=SERVED" stores answers under NAME.
        """
        return judging.carry_out(self._store, judging.run_generation, model, keywords)

    def judge(
        self,
        judge: PathName | Callable[..., object] | None = None,
        **keywords: Unpack[JudgeKeywords],
    ) -> "judging.RunResult":
        """Judge or grade the store's answers. Calling it again sends only what is still missing.

        Args:
            judge: A built-in judge, a YAML file, or a function that is given an `AnswerToJudge`.
                Default: "logprob" for pairs, and "reasons" for single answers.
        """
        return judging.carry_out(self._store, judging.run_judge, judge, keywords)

    def align(self, to: PathName, **keywords: Unpack[AlignKeywords]) -> "judging.Alignment":
        """Write a better judge from the overrides, and test it on votes that it has not seen.

        Args:
            to: The YAML file for the new judge. Its templates go beside it.
        """
        return judging.carry_out(self._store, judging.align_judge, Path(to).expanduser(), keywords)

    def evaluate(
        self, model_outputs: PathName, **keywords: Unpack[EvaluateKeywords]
    ) -> "alpaca_eval.Evaluation":
        """Judge a file of outputs, as `alpaca_eval` does.

        Args:
            model_outputs: A file of rows with an instruction and an output.
        """
        return judging.carry_out(
            self._store, alpaca_eval.evaluate, os.fspath(model_outputs), keywords
        )

    def evaluate_from_model(
        self, model_configs: PathName, **keywords: Unpack[FromModelKeywords]
    ) -> "alpaca_eval.Evaluation":
        """Get a model's answers and judge them, as `alpaca_eval evaluate_from_model` does.

        Args:
            model_configs: The model's AlpacaEval config, by path or name.
        """
        return judging.carry_out(
            self._store, alpaca_eval.evaluate_from_model, os.fspath(model_configs), keywords
        )

    # Results

    def status(self) -> "results.Status":
        """Summarize the store: its models, judges, reviewers and counts, and the next step."""
        return results.build_status(self._store)

    @_verified
    def leaderboard(
        self, *, by: str | None = None, **keywords: Unpack[LeaderboardKeywords]
    ) -> "results.Leaderboard":
        """Rank the models by one judge's verdicts and the reviewers' votes, with 95% intervals.

        `model` chooses the rows to show. The fits use every model.

        Args:
            by: A column, for each of whose values to give the win rates too.
        """
        options = replace(self._analysis_options(keywords), by=by)
        return results.build_leaderboard(self._store, options, keywords["benchmark"])

    @_verified
    def compare(
        self,
        a: str,
        b: str,
        *,
        margin: float | None = None,
        by: str | None = None,
        **keywords: Unpack[CompareKeywords],
    ) -> "results.Comparison":
        """Say whether one model is better than another, on the prompts that they share.

        People's decision is safe to stop on, however often you have asked.

        Args:
            a: The first model.
            b: The model to compare it with.
            margin: The largest lead, in points or scores, at which the two still count as
                equivalent. The default is a twentieth of the scale, which is 5 points.
            by: The column to break the lead down by. Default: the category.
        """
        keywords["criterion"] = keywords["criterion"] or default_for_two(self._store)
        options = replace(self._analysis_options(keywords, arity=None), by=by)
        return results.build_comparison(self._store, (a, b), options, margin)

    @_verified
    def agreement(
        self,
        *,
        against: str | None = None,
        margin: float | None = None,
        by: str | None = None,
        **keywords: Unpack[AgreementKeywords],
    ) -> "results.Agreement":
        """Measure how far a judge agrees with the reviewers, and what sways it.

        Args:
            against: Another judge to compare it with, on the same votes. Either may be a panel,
                "A+B", which has the mean of those judges' scores.
            margin: The largest difference, in points, at which two judges count as no different.
                Default: 5.
            by: A column to break the agreement down by, besides the category.
        """
        return results.build_agreement(
            self._store,
            keywords["judge"],
            self._result_filters(keywords, arity=None),
            against=against,
            margin=margin,
            by=by,
        )

    @_verified
    def grades(
        self,
        *,
        by: str | None = None,
        fail_under: float | None = None,
        **keywords: Unpack[AgreementKeywords],
    ) -> "results.Grades":
        """Give each model's pass rate or mean grade, by the judge and corrected by people's labels.

        The default criterion is the overall grade, or else the only one.

        Args:
            by: The column to break the grades down by. Default: the category.
            fail_under: The percentage that must pass, or the mean score to reach. The result's
                `fails()` then says whether any model is not shown to.
        """
        keywords["criterion"] = choose_graded_criterion(self._store, keywords["criterion"])
        filters = self._result_filters(keywords, arity=1)
        return results.build_grades(self._store, keywords["judge"], filters, by, fail_under)

    @_verified
    def history(self, *models: str, **keywords: Unpack[HistoryKeywords]) -> "results.History":
        """Say whether a model is getting better or worse, and which cases newly fail.

        Args:
            *models: One name, for all of its runs. Or several checkpoints in order, or a glob.
        """
        if not models:
            raise RejudgeError("Name a model, or several checkpoints in order.")
        baseline = keywords["baseline"]
        if not (baseline or keywords["criterion"]):
            keywords["criterion"] = results.usual_criterion(self._store, models[0])
        filters = self._result_filters(keywords, arity=2 if baseline else None)
        return results.build_history(self._store, models, keywords["judge"], baseline, filters)

    @_verified
    def correlate(
        self, x: str | None = None, y: str | None = None, **keywords: Unpack[LeaderboardKeywords]
    ) -> "results.Correlations":
        """Measure how alike two metrics rank the models. Each may be `leaderboard`'s or imported.

        Args:
            x: A metric's name, a glob, or some words of its name. Default: each of ours.
            y: The metric to set against it. Default: every other metric if `x` is given, and
                otherwise each imported one.
        """
        board = None
        if summary.has_pairs(self._store, criterion=""):
            board = self.leaderboard(**keywords)
        filters = choose_filters(
            self._store,
            category=keywords["category"],
            turn=keywords["turn"],
            where=keywords["where"],
        )
        return results.build_correlations(self._store, board, filters, x, y)

    def aliases(self, changes: Mapping[str, str | None] | None = None) -> dict[str, str]:
        """Return which of our models each name in imported results stands for.

        Args:
            changes: Made first, from a name in the results to our model. None removes the alias.
        """
        return results.change_aliases(self._store, changes or {})

    def display_names(self, changes: Mapping[str, str | None] | None = None) -> dict[str, str]:
        """Return what models are called in LaTeX, plots, reports and methods paragraphs.

        Args:
            changes: Made first, from a model to the name to print. None removes the name.
        """
        return results.change_display_names(self._store, changes or {})

    def export(
        self,
        what: str,
        to: PathName | TextIO,
        *,
        format: str | None = None,
        with_verdicts: bool = False,
        **keywords: Unpack[ExportKeywords],
    ) -> "exporting.ExportReport":
        """Write rows out of the store. A file appears whole or not at all.

        Verdicts and grades are those of every judge, unless `judge` names one. They and
        votes are those on every criterion, unless `criterion` names one.

        Args:
            what: "votes", "verdicts", "grades", "tags", "annotations" or "preferences". Or "study":
                a zip from which a reader gets the same results, with reviewers under pseudonyms.
            to: A path or a text stream. A name that ends in `.gz` is compressed. For annotations,
                a folder gets one file for each model.
            format: "jsonl", "json", "csv", "tsv" or "parquet". Default: the file's extension. A
                stream gets JSON Lines, or JSON for annotations.
            with_verdicts: For preferences, use the verdict where a pair has no vote.
        """
        self._store.verify()
        arity = {"votes": None, "grades": 1}.get(what, 2) if keywords["criterion"] else 2
        request = exporting.ExportRequest(
            judge=keywords["judge"],
            filters=Selection.from_dict(keywords).filters(self._store, arity),
            reviewer=keywords["reviewer"],
            baseline=keywords["baseline"],
            criterion=keywords["criterion"],
            with_verdicts=with_verdicts,
        )
        if what == "study":
            return exporting.export_study(self._store, to, request)
        return exporting.export(self._store, what, to, _parse_format(format), request)

    # Reviewing

    def review(
        self,
        *,
        blind: bool | None = None,
        margin: float | None = None,
        fail_under: float | None = None,
        **keywords: Unpack[QueueKeywords],
    ) -> "reviewing.Review":
        """Start on a queue, to read its pairs and vote on them one at a time, as in the app.

        Args:
            blind: True hides every verdict, as the setting `require_blind` does, and False none.
                Default: about half of the audit's pairs are blind checks.
            margin: With `compare`, the largest lead at which the two count as equivalent.
            fail_under: On single answers, the percentage that pass or the mean score to decide on.
        """
        aims = {"margin": margin, "fail_under": fail_under}
        queue = self._open_queue({**keywords, **aims}, need_texts=True)
        return reviewing.start_review(queue, blind=blind)

    def hand_out(
        self,
        to: PathName | TextIO,
        *,
        format: str | None = None,
        **keywords: Unpack[HandoutKeywords],
    ) -> int:
        """Write a queue's next pairs, to vote on and import, and return how many there are.

        Pairs from the audit queue are recorded as drawn. The same pairs come again until they
        have votes.

        Args:
            to: A path or a text stream.
            format: "html" for a ballot, "xlsx" for a workbook, or "jsonl", "json", "csv" or "tsv".
                Default: the file's extension, or JSON Lines for a stream.
        """
        file_format = handouts.handout_format(to, format)
        queue, rows = self._handout(keywords)
        show_models = keywords["show_models"]
        return handouts.write_handout(queue, rows, to, file_format, show_models=show_models)

    def next_pairs(self, **keywords: Unpack[HandoutKeywords]) -> list[dict[str, Any]]:
        """Return the rows that `hand_out` writes, each with `instruction`, `output_a`, `output_b`.

        Set each `winner` to "model_a", "model_b" or "tie", and give the rows to `import_records`.
        On a criterion of single answers, a row has one `output`, and a `grade` to set.
        """
        _, rows = self._handout(keywords)
        return list(rows)

    def settings(self, **changes: Unpack[SettingKeywords]) -> Settings:
        """Return the rules for everyone who reviews in this store, after any changes.

        None puts a default back. If one change is wrong, none is saved.
        """
        if changes:
            change_settings(self._store, changes)
        return read_settings(self._store)

    def tags(
        self,
        *,
        rename: Mapping[str, str] | None = None,
        to_criterion: Mapping[str, str] | None = None,
        **keywords: Unpack[TagKeywords],
    ) -> "results.Tags":
        """Count each model's tags, after any changes. To give tags, import a `tags` column.

        Args:
            rename: From a tag to its new name, for everyone. A name that is in use merges the two.
            to_criterion: From a tag to a pass-fail question, or "" for a plain one. The tagged
                answers fail the new criterion `no-TAG`, which can teach a judge but not measure it.
        """
        filters = Selection.from_dict(keywords).filters(self._store, arity=None)
        for old, new in (rename or {}).items():
            reviewing.rename_tag(self._store, old, new)
        for tag, question in (to_criterion or {}).items():
            reviewing.make_criterion(self._store, tag, question)
        return results.build_tags(self._store, filters)

    def propose_tags(self, tagger: str, **keywords: Unpack[ProposeKeywords]) -> "judging.Proposal":
        """Have a model group the notes into tags. Calling it again on the same notes is free.

        Args:
            tagger: A chat model at the endpoint.
        """
        return judging.carry_out(self._store, judging.propose_tags, tagger, keywords)

    def exclude(self, pair_id: str, reason: str, *, reviewer: str | None = None) -> None:
        """Take a prompt out of every result and queue, for everyone. Nothing is deleted.

        Args:
            pair_id: Any pair of that prompt, as exports and the app show it: "p23fadb948f3306f3".
            reason: What is wrong with the prompt.
            reviewer: Who says so. Default: `REJUDGE_REVIEWER`, or else the login name.
        """
        if not reason.strip():
            raise RejudgeError(
                "Give a reason for excluding the prompt, with ", Option("reason"), "."
            )
        reviewer = reviewer or default_reviewer()
        reason = privacy.redact_typed(self._store, reason.strip())
        exclusions.set_excluded(self._store, _parse_pair_id(pair_id), reviewer, reason)

    def restore(self, pair_id: str, *, reviewer: str | None = None) -> None:
        """Put an excluded prompt back.

        Args:
            pair_id: Any pair of that prompt, as `exclusions` gives it.
            reviewer: As in `exclude`.
        """
        reviewer = reviewer or default_reviewer()
        exclusions.set_excluded(self._store, _parse_pair_id(pair_id), reviewer, reason=None)

    def exclusions(self) -> list[exclusions.Exclusion]:
        """List the prompts that are excluded now, each with who did so, when and why."""
        return exclusions.list_exclusions(self._store)

    # Upkeep

    def forget(
        self, *, case: Names = (), matching: Names = (), dry_run: bool = False
    ) -> "privacy.Forgetting":
        """Erase cases from the store's file for good, without asking. Nothing brings them back.

        Args:
            case: A case id, question id or pair id, or several.
            matching: A text, or several. Each case that has one anywhere goes, in any letter case.
            dry_run: Erase nothing, and return what would go.
        """
        return privacy.forget_cases(self._store, case, matching, dry_run=dry_run)

    def backup(self, to: PathName | None = None) -> Path:
        """Copy the store, which may be in use, to a new file, and return that file's path.

        Args:
            to: The new file, or a folder to put it in. Default: beside the store, named by the
                time.
        """
        target = Path(os.path.expanduser(to)) if to else None
        copy = back_up(self.path, target, in_folder=str(to).endswith(("/", os.sep)))
        if is_damaged(copy, with_texts=True):
            raise RejudgeError(
                f"Wrote {copy}, but the store is damaged, and so is that copy. "
                "Keep your older backups."
            )
        return copy

    def check(self, *, repair: bool = False) -> list[str]:
        """Look for damage and inconsistencies, and return a sentence for each that is found.

        Args:
            repair: First rebuild the derived tables, and delete what interrupted imports left.
        """
        if repair:
            self._store.verify(with_texts=True)
            delete_interrupted(self._store)
            with self._store.writing():
                refresh_derived(self._store, everything=True)
            if forgotten.count_forgotten(self._store):
                self._store.purge()
        with closing(Store(self.path)) as store:
            return integrity.find_problems(store)

    def _result_filters(
        self,
        keywords: AgreementKeywords | CompareKeywords | HistoryKeywords,
        arity: int | None = 2,
    ) -> Filters:
        filters = Selection.from_dict(keywords).filters(self._store, arity)
        reviewers = choose_reviewers(self._store, keywords["reviewer"], filters.criterion)
        return replace(filters, reviewers=reviewers, all_votes=keywords["votes"] == "all")

    def _analysis_options(
        self, keywords: CompareKeywords, arity: int | None = 2
    ) -> "estimation.AnalysisOptions":
        return estimation.AnalysisOptions(
            judge=keywords["judge"],
            filters=self._result_filters(keywords, arity),
            baseline=keywords["baseline"],
            length_control=keywords["length_control"],
            calibration=keywords["calibration"],
            style=keywords["style"],
        )

    def _open_queue(self, keywords: Mapping[str, Any], *, need_texts: bool) -> "reviewing.Queue":
        return reviewing.open_queue(
            self._store,
            reviewing.ReviewOptions.from_dict(keywords),
            reviewer=keywords["reviewer"],
            seed=keywords["seed"],
            need_texts=need_texts,
        )

    def _handout(
        self, keywords: HandoutKeywords
    ) -> tuple["reviewing.Queue", Iterator[dict[str, Any]]]:
        """Return a handout's queue and its rows."""
        self._store.verify()
        if keywords["queue"] == DISPUTED:
            raise RejudgeError(
                "Adjudicating a dispute needs its votes in view. "
                "Use `rejudge review --queue disputed`."
            )
        # Where no pair has texts, the reviewer must have them elsewhere.
        is_single = self.browser.scale(Selection.from_dict(keywords)).arity == 1
        need_texts = is_single or queues.has_reviewable_pairs(self._store)
        queue = self._open_queue(keywords, need_texts=need_texts)
        limit = sys.maxsize if keywords["limit"] is None else keywords["limit"]
        show_models = keywords["show_models"]
        handouts.check_show_models(queue, show_models=show_models, blind=keywords["blind"])
        return queue, handouts.handout_rows(queue, limit, show_models=show_models)


def _import_options(keywords: Mapping[str, Any]) -> "formats.ImportOptions":
    return formats.ImportOptions(**keywords)


def _parse_time(value: str | date) -> str:
    """Return a time as the store writes it. A day means its end."""
    text = str(value)
    try:
        parsed = datetime.fromisoformat(text)
        if len(text) <= len("2026-01-31"):
            parsed = datetime.combine(parsed, time.max)
        if parsed.tzinfo is None:
            parsed = parsed.replace(tzinfo=UTC)
        return timestamp(parsed)
    except (ValueError, OverflowError):
        raise RejudgeError(
            f"'{value}' is not a time like 2026-01-31T09:30:00Z, or a day like 2026-01-31."
        ) from None


def _parse_pair_id(name: str) -> int:
    pair_id = parse_pair_name(name.strip())
    if pair_id is None:
        raise RejudgeError(
            f"'{name}' is not a pair_id, which is a p and 16 hex digits. "
            "Exports and the app show them."
        )
    return pair_id


def _parse_format(name: str | None) -> str | None:
    if not name:
        return None
    if name.lower() not in exporting.EXPORT_FORMATS:
        choices = ", ".join(exporting.EXPORT_FORMATS)
        raise RejudgeError(f"There is no format '{name}'. Choose from {choices}.")
    return name.lower()
