"""The registry of tables fits the schema, and is all that a new table or column needs."""

from contextlib import closing

import pytest

from rejudge.db.connection.migrations import migrations
from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change, open_as_of
from rejudge.db.ingest.batches import take_back
from rejudge.db.ingest.merge import merge_store, private_copy
from rejudge.db.ingest.staging import staging
from rejudge.db.tables import TABLES, JudgeRow, Row, Scope, register

STORED = [table for table in TABLES.values() if table.scope is not Scope.STAGING]
COPIED = [table for table in STORED if table.scope in (Scope.SHARED, Scope.BATCH)]


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "ours.db", create=True)) as store:
        yield store


def columns_in(store, name):
    return store.column("SELECT name FROM pragma_table_info(?)", [name])


def test_the_registry_has_the_tables_and_columns_of_the_schema(store):
    names = store.column(
        """
        SELECT name
        FROM pragma_table_list
        WHERE type IN ('table', 'virtual') AND name NOT GLOB '*sqlite_*'
        """
    )
    schema = {name: sorted(columns_in(store, name)) for name in names}
    assert {table.name: sorted(table.columns) for table in STORED} == schema


def test_staging_tables_have_their_registered_columns(store):
    with staging(store):
        for table in TABLES.values():
            if table.scope is Scope.STAGING:
                assert sorted(columns_in(store, table.name)) == sorted(table.columns)


def test_keys_and_dates_name_real_columns():
    for table in TABLES.values():
        named = {*table.key, *table.import_key, *table.duplicate_key, *table.checked}
        named |= {table.dated_by, table.run_dated_by} - {None}
        assert named <= set(table.columns), table.name


def test_a_table_is_copied_after_those_that_it_refers_to(store):
    available = {"batches"}
    for table in COPIED:
        parents = {key.other_table for key in store.db[table.name].foreign_keys}
        assert parents <= available, table.name
        available.add(table.name)


def test_rows_have_a_batch_or_a_date_wherever_the_schema_allows_one(store):
    for table in COPIED:
        columns = {column.name: column for column in store.db[table.name].columns}
        has_batch = "batch_id" in columns
        assert has_batch == (table.scope is Scope.BATCH), table.name
        may_lack_batch = has_batch and not columns["batch_id"].notnull
        assert may_lack_batch == (table.dated_by is not None), table.name


def test_only_the_known_tables_are_left_out_of_a_merge():
    assert {table.name for table in STORED if table not in COPIED} == {
        "batches",
        "claims",
        "indexed_items",
        "active_batches",
        "matchups",
        "item_words",
        "replaced_answers",
        "sampled_answers",
        "superseded",
        "tombstones",
    }


@pytest.fixture
def next_format(monkeypatch):
    """Add a table and a column as the next release would, and return their row classes."""
    monkeypatch.setattr(migrations, "_migrations", list(migrations._migrations))
    # Setting these first makes monkeypatch restore the registry afterwards.
    monkeypatch.setitem(TABLES, "labels", None)
    monkeypatch.setitem(TABLES, "judges", None)

    @migrations()
    def format_of_the_future(db):
        db.execute("ALTER TABLE judges ADD COLUMN nickname TEXT")
        db.execute("CREATE TABLE labels (added_at TEXT, batch_id INTEGER, label TEXT)")
        db.execute("CREATE UNIQUE INDEX labels_by_time ON labels (added_at)")

    @register("judges", Scope.SHARED, key=("name",))
    class NamedJudgeRow(JudgeRow):
        nickname: str | None = None

    @register("labels", Scope.BATCH, key=("label", "added_at"), dated_by="added_at")
    class LabelRow(Row):
        label: str
        added_at: str
        batch_id: int | None = None

    return NamedJudgeRow, LabelRow


def merge(store, path):
    with private_copy(path) as copy:
        number, _counts = merge_store(store, copy, "theirs", summary=str)
    return number


def test_a_new_table_and_column_are_merged_and_taken_back(next_format, store, tmp_path):
    judge_row, label_row = next_format
    with closing(Store(tmp_path / "theirs.db", create=True)) as theirs:
        theirs.insert(judge_row(name="owl", definition="{}", nickname="Olly"))
        theirs.insert(label_row(label="hard", added_at="2020"))
    active_labels = "SELECT label FROM labels WHERE batch_id IN active_batches"

    number = merge(store, theirs.path)
    assert store.column("SELECT nickname FROM judges") == ["Olly"]
    assert store.column(active_labels) == ["hard"]
    assert merge(store, theirs.path) is None

    take_back(store, number)
    assert store.column(active_labels) == []


def test_a_new_table_can_be_seen_as_it_was(next_format, store):
    _judge_row, label_row = next_format
    store.insert(label_row(label="old", added_at="2020"), label_row(label="new", added_at="2022"))
    assert latest_change(store) == "2022"
    open_as_of(store, "2021")
    assert store.column("SELECT label FROM labels") == ["old"]
