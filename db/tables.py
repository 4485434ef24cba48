"""The registry of tables: each one's columns and keys, and how its rows travel.

A table is a row class under `@register`. Its fields are the table's columns, in any order, since
every statement names the columns that it uses. The schema says what each column means. Inserts,
staging, merging, `--as-of` and `rejudge check` all work from this registry.

To add a column, write a migration and add a field with a default to the row class. If the column
tells rows apart, add it to the keys above the class too. To add a table, write a migration and
register a row class after those that it refers to.

Rows are msgspec structs because an import makes millions, and a struct is made from keywords
several times faster than a named tuple is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, TypeVar

from msgspec import Struct

from rejudge.db.records import FORGOTTEN, Side

Columns = tuple[str, ...]

BatchId = int | None
"""The batch that brought a row, or None for what a reviewer did in this store."""


BLANK_TEXT = f"'{FORGOTTEN} ' || id"
"""What a text becomes once only forgotten cases have it. Two that differed must not be a tie."""
BLANK_TRACE = f"json_array(json_object('kind', 'context', 'text', {BLANK_TEXT}))"
IS_BLANKED = f"(text IN ({BLANK_TEXT}, {BLANK_TRACE}))"

_WHOLE_CRITERION = ("name", "scale", "low", "high")
"""With its scale in its key, a criterion that clashes with another is staged, and so noticed."""
_COLUMN_VALUE = ("name", "prompt_id", "answer_id", "value")


class Scope(Enum):
    """What a table's rows belong to, which decides how they are merged and taken back."""

    SHARED = auto()
    """No batch. Rows are never taken back, and a merge copies those whose key is new."""
    BATCH = auto()
    """The batch in `batch_id`. Rows stop counting when it is taken back, and are merged with it."""
    DERIVED = auto()
    """The other tables. Rows are worked out again after each change, and are never copied."""
    LOCAL = auto()
    """This store alone. Rows are not copied, taken back or checked."""
    STAGING = auto()
    """One import while it is staged. The store has no such table."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    """What the rest of the package needs to know about one table."""

    name: str
    scope: Scope
    columns: Columns
    key: Columns
    """What makes two rows the same. In a batch table, two rows that came from the same batch."""
    import_key: Columns = ()
    """What makes two rows of one import the same. Empty if imports do not write to the table."""
    duplicate_key: Columns = ()
    """What makes an imported row one that the store has already, where columns alone tell."""
    merge_if: str = "true"
    """The condition that a row of the `other` store must meet to be merged."""
    dated_by: str | None = None
    """The column that dates a row made in this store, outside any batch."""
    run_dated_by: str | None = None
    """The column that dates a row of a run. Unlike an import, a run adds rows over time."""
    affects_results_if: str = "true"
    """The condition under which a row made in this store can change a result."""
    id_sql: str | None = None
    """The expression that gives a row's `id` from its content."""
    forgotten_if: str = "false"
    """The condition under which a row has lost that content, and kept its id."""
    checked: Columns = ()
    """The columns that `rejudge check` compares with a fresh derivation, if not the usual ones."""

    @property
    def is_linked(self) -> bool:
        """Whether its rows may name an item without texts, and so be linked to one with them."""
        return "listed_item_id" in self.columns

    @property
    def keeps_arrival_order(self) -> bool:
        """Whether it numbers its rows as they arrive, so that a copy must number them afresh."""
        return "seq" in self.columns

    def column_list(self, alias: str | None = None) -> str:
        """Return its columns as SQL, in the order of the row class's fields."""
        prefix = f"{alias}." if alias else ""
        return ", ".join(prefix + column for column in self.columns)


class Row(Struct, gc=False):
    """A row of one table."""

    table: ClassVar[Table]


RowT = TypeVar("RowT", bound=Row)

TABLES: dict[str, Table] = {}
"""Every table by name. Those that are copied come after the tables that they refer to."""


def register(name: str, scope: Scope, **options: Any) -> Callable[[type[RowT]], type[RowT]]:
    """Add the decorated row class to the registry. The `options` are fields of `Table`."""

    def decorate(row_class: type[RowT]) -> type[RowT]:
        columns = row_class.__struct_fields__
        row_class.table = Table(name=name, scope=scope, columns=columns, **options)
        TABLES[name] = row_class.table
        return row_class

    return decorate


def tables_in(scope: Scope) -> list[Table]:
    """Return the tables of one scope."""
    return [table for table in TABLES.values() if table.scope is scope]


def imported_tables() -> list[Table]:
    """Return the tables that an import or a run copies its rows to."""
    return [table for table in TABLES.values() if table.import_key]


def linked_tables() -> list[Table]:
    """Return the tables whose rows are linked to the items that have their texts."""
    return [table for table in TABLES.values() if table.is_linked]


def refreshed_tables() -> list[Table]:
    """Return the tables that refreshing the derived data rewrites, wholly or in part."""
    return tables_in(Scope.DERIVED) + linked_tables()


def same_values(columns: Columns) -> str:
    """Return the condition that the rows `old` and `new` agree in these columns."""
    return " AND ".join(f"old.{column} IS new.{column}" for column in columns)


# Content, which is stored once however many batches bring it.


@register(
    "texts",
    Scope.SHARED,
    key=("id",),
    import_key=("id",),
    id_sql="text_id(CAST(text AS BLOB))",
    forgotten_if=IS_BLANKED,
)
class TextRow(Row):
    id: int
    text: str
    seq: int | None = None


@register("attachments", Scope.SHARED, key=("id",), import_key=("id",), id_sql="text_id(bytes)")
class AttachmentRow(Row):
    id: int
    media_type: str
    bytes: bytes


USED_ATTACHMENTS = """
    SELECT json_extract(step.value, '$.image.id')
    FROM texts, json_each(texts.text) AS step
    WHERE texts.id IN (SELECT trace_id FROM prompts UNION ALL SELECT trace_id FROM answers)
        AND instr(texts.text, '"image":{') AND json_type(step.value, '$.image') = 'object'
"""
"""Selects the ids that traces name. They are in JSON, where no foreign key can reach."""


@register(
    "prompts",
    Scope.SHARED,
    key=("id",),
    import_key=("id",),
    id_sql="prompt_id(turn, text_id, earlier, dataset, question_id, case_id, trace_id)",
    forgotten_if="id IN (SELECT prompt_id FROM tombstones)",
)
class PromptRow(Row):
    id: int
    turn: int
    text_id: int | None
    earlier: str | None
    dataset: str | None
    question_id: str | None
    case_id: str | None = None
    trace_id: int | None = None


@register(
    "answers",
    Scope.SHARED,
    key=("id",),
    import_key=("id",),
    id_sql="answer_id(prompt_id, model, text_id, earlier, trace_id)",
)
class AnswerRow(Row):
    id: int
    prompt_id: int
    model: str
    text_id: int | None
    earlier: str | None
    trace_id: int | None = None
    chars: int | None = None
    headings: int | None = None
    list_items: int | None = None
    bold: int | None = None
    has_list: bool | None = None


@register(
    "items", Scope.SHARED, key=("id",), import_key=("id",), id_sql="item_id(answer_a, answer_b)"
)
class ItemRow(Row):
    id: int
    prompt_id: int
    model_a: str
    model_b: str
    answer_a: int
    answer_b: int | None
    has_texts: bool


@register("criteria", Scope.SHARED, key=_WHOLE_CRITERION, import_key=_WHOLE_CRITERION)
class CriterionRow(Row):
    name: str
    scale: str
    low: float
    high: float


# What imports and runs bring.


@register(
    "questions",
    Scope.BATCH,
    key=("prompt_id", "dataset", "question_id", "category"),
    import_key=("prompt_id", "dataset", "question_id", "category"),
    duplicate_key=("prompt_id", "dataset", "question_id", "category"),
)
class QuestionRow(Row):
    prompt_id: int
    batch_id: BatchId
    dataset: str
    question_id: str = ""
    category: str = ""


@register("column_values", Scope.BATCH, key=_COLUMN_VALUE, import_key=_COLUMN_VALUE)
class ColumnValueRow(Row):
    name: str
    prompt_id: int
    answer_id: int
    value: str
    batch_id: BatchId


@register(
    "batch_answers", Scope.BATCH, key=("answer_id", "variant"), import_key=("answer_id", "variant")
)
class BatchAnswerRow(Row):
    answer_id: int
    batch_id: BatchId
    variant: str


@register(
    "run_answers",
    Scope.BATCH,
    key=("answer_id", "round", "file"),
    import_key=("answer_id", "round", "file"),
)
class RunAnswerRow(Row):
    answer_id: int
    batch_id: BatchId
    round: int
    file: int
    is_update: bool
    is_repeat: bool


@register(
    "verdicts",
    Scope.BATCH,
    key=("judge", "item_id", "fingerprint", "recorded_at"),
    import_key=("item_id", "fingerprint", "recorded_at"),
    merge_if="NOT is_derived",
    run_dated_by="recorded_at",
    checked=("batch_id", "item_id", "judge", "fingerprint"),
)
class VerdictRow(Row):
    batch_id: BatchId
    item_id: int
    judge: str
    value: float | None
    recorded_at: str
    listed_item_id: int | None = None
    weight: float = 1.0
    listed_first: Side = "a"
    shown_first: Side | None = None
    baseline: Side | None = None
    must_agree: int = 0
    failure: str | None = None
    reasoning_id: int | None = None
    reply_id: int | None = None
    served_model: str | None = None
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    fingerprint: int = 0
    is_derived: int = 0
    criterion: str = ""
    seq: int | None = None


@register(
    "results",
    Scope.BATCH,
    key=("model", "benchmark"),
    import_key=("model", "benchmark", "value"),
    duplicate_key=("model", "benchmark", "value"),
)
class ResultRow(Row):
    batch_id: BatchId
    model: str
    benchmark: str
    value: float
    seq: int | None = None


# What reviewers do, in this store or in one that was exported or merged.


@register("votes", Scope.BATCH, key=("item_id", "id"), import_key=("id",), dated_by="voted_at")
class VoteRow(Row):
    id: int
    batch_id: BatchId
    item_id: int
    listed_item_id: int | None
    reviewer: str
    value: float
    note: str | None
    voted_at: str
    queue: str | None
    listed_first: Side
    shown_first: Side | None
    blind: bool | None
    seen_judge: str | None
    seen_value: float | None
    seconds: float | None
    saw_colleagues: bool
    criterion: str = ""
    saw_models: bool = False
    seq: int | None = None


@register(
    "retractions",
    Scope.BATCH,
    key=("vote_id", "undone_at"),
    import_key=("vote_id", "undone_at"),
    dated_by="undone_at",
)
class RetractionRow(Row):
    vote_id: int
    undone_at: str
    batch_id: BatchId = None


@register("undecided", Scope.BATCH, key=("item_id",), import_key=("item_id", "listed_item_id"))
class UndecidedRow(Row):
    batch_id: BatchId
    item_id: int
    listed_item_id: int | None


@register(
    "draws",
    Scope.BATCH,
    key=("item_id", "reviewer", "drawn_at", "criterion"),
    import_key=("item_id", "drawn_at", "slice", "queue", "criterion"),
    dated_by="drawn_at",
)
class DrawRow(Row):
    batch_id: BatchId
    item_id: int
    listed_item_id: int | None
    model_a: str
    model_b: str
    reviewer: str
    criterion: str
    drawn_at: str
    queue: str
    slice: str
    turn: int | None
    population: int | None
    digest: int | None
    walk: int | None
    position: int | None
    passed: str
    lottery: str | None = None
    seq: int | None = None


@register(
    "marks",
    Scope.BATCH,
    key=("item_id", "reviewer", "kind", "marked_at", "criterion"),
    dated_by="marked_at",
    affects_results_if="kind IN ('skip', 'unskip')",
)
class MarkRow(Row):
    item_id: int
    reviewer: str
    kind: str
    note: str | None
    marked_at: str
    criterion: str = ""
    batch_id: BatchId = None
    seq: int | None = None


@register(
    "tags",
    Scope.BATCH,
    key=("item_id", "reviewer", "tag", "tagged_at"),
    import_key=("item_id", "reviewer", "tag", "by_model", "tagged_at"),
    duplicate_key=("item_id", "reviewer", "tag", "by_model"),
    dated_by="tagged_at",
)
class TagRow(Row):
    item_id: int
    reviewer: str
    tag: str
    by_model: bool
    tagged_at: str
    is_removed: bool = False
    batch_id: BatchId = None
    listed_item_id: int | None = None
    seq: int | None = None


@register(
    "exclusions",
    Scope.BATCH,
    key=("prompt_id", "changed_at"),
    import_key=("prompt_id",),
    duplicate_key=("prompt_id", "reason"),
    dated_by="changed_at",
)
class ExclusionRow(Row):
    prompt_id: int
    reviewer: str
    reason: str | None
    changed_at: str
    batch_id: BatchId = None


@register(
    "settings",
    Scope.BATCH,
    key=("reviewer", "name", "changed_at"),
    dated_by="changed_at",
    affects_results_if="name GLOB 'alias *' OR name GLOB 'tag *' OR name = 'judge'",
)
class SettingRow(Row):
    reviewer: str
    name: str
    value: str
    changed_at: str
    batch_id: BatchId = None


# A merge does not just copy these: it erases what they mark.
@register("tombstones", Scope.LOCAL, key=("prompt_id",))
class TombstoneRow(Row):
    prompt_id: int
    case_key: int
    marks: str
    forgotten_at: str


@register("claims", Scope.LOCAL, key=("reviewer",))
class ClaimRow(Row):
    reviewer: str
    item_id: int
    expires_at: str


# Requests to models, and what came back.


@register("judges", Scope.SHARED, key=("name",))
class JudgeRow(Row):
    name: str
    definition: str


@register("lineage", Scope.SHARED, key=("judge", "criterion", "test_prompts", "file_id", "parent"))
class LineageRow(Row):
    judge: str
    parent: str
    criterion: str
    test_prompts: int = 0
    file_id: int = 0


@register(
    "learnt_prompts", Scope.SHARED, key=("judge", "prompt_id"), import_key=("judge", "prompt_id")
)
class LearntPromptRow(Row):
    judge: str
    prompt_id: int


@register("replies", Scope.BATCH, key=("request_id", "received_at"))
class ReplyRow(Row):
    batch_id: BatchId
    request_id: int
    reply_id: int
    sent: str
    served_model: str | None
    tokens: int | None
    cost: float | None
    seconds: float | None
    received_at: str
    seq: int | None = None


@register("servers", Scope.BATCH, key=("name", "address"))
class ServerRow(Row):
    batch_id: BatchId
    name: str
    address: str


@register("failures", Scope.SHARED, key=("request_id",))
class FailureRow(Row):
    request_id: int
    cause: str


@register("submissions", Scope.SHARED, key=("token",))
class SubmissionRow(Row):
    token: str
    task: str
    address: str
    sent: str
    requests: int
    submitted_at: str
    remote_id: str | None = None
    collected_at: str | None = None
    tokens: int | None = None
    token_cap: int | None = None


@register(
    "submitted",
    Scope.SHARED,
    key=("request_id",),
    # This store may have collected a submission that the other store still takes to be out.
    merge_if="token NOT IN (SELECT token FROM main.submissions)",
)
class SubmittedRow(Row):
    request_id: int
    token: str


# Batches. A merge gives the other store's batches numbers of its own, and so does not copy them.


@register("batches", Scope.LOCAL, key=("id",))
class BatchRow(Row):
    uid: int
    kind: str
    source: str
    summary: str
    started_at: str
    merge_id: int | None = None
    finished_at: str | None = None
    extended_at: str | None = None
    id: int | None = None


@register(
    "take_backs",
    Scope.BATCH,
    key=("uid",),
    # Taking a merge back says only that one store did not want it.
    merge_if="uid NOT IN (SELECT uid FROM other.batches WHERE kind = 'merge')",
    dated_by="taken_at",
)
class TakeBackRow(Row):
    uid: int
    taken_at: str
    batch_id: BatchId = None


# What follows from the rest.


@register("active_batches", Scope.DERIVED, key=("id",))
class ActiveBatchRow(Row):
    id: int


@register("replaced_answers", Scope.DERIVED, key=("answer_id",))
class ReplacedAnswerRow(Row):
    answer_id: int
    batch_id: BatchId


@register("sampled_answers", Scope.DERIVED, key=("answer_id",))
class SampledAnswerRow(Row):
    answer_id: int


@register("superseded", Scope.DERIVED, key=("verdict_seq",))
class SupersededRow(Row):
    verdict_seq: int
    batch_id: BatchId


@register(
    "matchups",
    Scope.DERIVED,
    key=("judge", "model_a", "model_b", "criterion"),
    checked=("judge", "model_a", "model_b", "criterion", "items", "with_texts", "digest"),
)
class MatchupRow(Row):
    judge: str
    model_a: str
    model_b: str
    criterion: str
    items: int
    with_texts: int
    digest: int
    latest_at: str


# The full-text index, which each store fills for itself when a search first needs it.


@register("indexed_items", Scope.LOCAL, key=("item_id",))
class IndexedItemRow(Row):
    item_id: int
    seq: int | None = None


@register("item_words", Scope.LOCAL, key=())
class ItemWordsRow(Row):
    words: str


# What an import keeps only until it has been checked.


@register("given_prompts", Scope.STAGING, key=("id",))
class GivenPromptRow(Row):
    """A prompt that a file gave on its own, outside any pair."""

    id: int


@register("given_answers", Scope.STAGING, key=("id",))
class GivenAnswerRow(Row):
    """An answer that a file gave on its own, outside any pair."""

    id: int


@register("origins", Scope.STAGING, key=("id",))
class OriginRow(Row):
    """The file and line of an answer that lacks a text, for the error if it is ambiguous."""

    id: int
    origin: str
