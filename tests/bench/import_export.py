"""Time the import and the export of 200,000 verdicts with texts."""

import sys

from tests.bench.big_files import write_files
from tests.bench.harness import in_turns, rejudge, size, timed

VERDICTS = size(200_000, toy=300)

PLAIN_IMPORT = """
import hashlib, json, sqlite3, sys
source, database = sys.argv[1:]
with open(source, "rb") as file:
    columns = ["id", *json.loads(file.readline())]
    file.seek(0)
    rows = ((hashlib.sha256(line).digest(), *json.loads(line).values()) for line in file)
    connection = sqlite3.connect(database)
    connection.execute(f"CREATE TABLE rows ({', '.join(columns)}, PRIMARY KEY (id))")
    connection.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * len(columns))})", rows)
    connection.commit()
"""

PLAIN_EXPORT = """
import json, sqlite3, sys
database, target = sys.argv[1:]
cursor = sqlite3.connect(database).execute("SELECT * FROM rows")
columns = [column[0] for column in cursor.description]
with open(target, "w") as file:
    for row_id, *values in cursor:
        file.write(json.dumps(dict(zip(columns, [row_id.hex(), *values]))) + "\\n")
"""


def verdicts(board, folder):
    file, _ = write_files(folder, VERDICTS, "jsonl")
    store = folder / "store.db"
    table = folder / "table.db"
    output = folder / "out.jsonl"

    def our_import():
        store.unlink(missing_ok=True)
        return rejudge(store, "import", file).seconds

    def plain_import():
        table.unlink(missing_ok=True)
        return timed(sys.executable, "-c", PLAIN_IMPORT, file, table).seconds

    ours, baseline = in_turns(our_import, plain_import, rounds=3)
    board.ratio("Import of 200,000 verdicts", ours, baseline, most=2.5)

    ours, baseline = in_turns(
        lambda: rejudge(store, "export", "verdicts", "-o", output).seconds,
        lambda: timed(sys.executable, "-c", PLAIN_EXPORT, table, output).seconds,
        rounds=3,
    )
    board.ratio("Export of them", ours, baseline, most=2.5)
