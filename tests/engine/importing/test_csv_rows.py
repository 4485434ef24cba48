"""Line breaks inside cells, and headers that come again."""

import csv

import pytest

from tests.samples import verdict

LF = "one\ntwo"
CRLF = "three\r\nfour"
BOTH = "five\r\nsix\nseven"


@pytest.mark.parametrize(
    ("row_ending", "cells", "stored"),
    [
        pytest.param("\r\n", [CRLF], ["three\nfour"], id="converted as a whole"),
        pytest.param("\r\n", [LF], [LF], id="saved by Excel"),
        pytest.param("\r\n", [CRLF, LF], [CRLF, LF], id="mixed between rows"),
        pytest.param("\r\n", [BOTH], [BOTH], id="mixed in one cell"),
        pytest.param("\n", [CRLF], [CRLF], id="as exported"),
    ],
)
def test_a_csv_has_the_same_rows_as_the_release_stored(project, row_ending, cells, stored):
    """Ids are made from the texts, so with any others a file imported again would add rows."""
    with open("rows.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(verdict()), lineterminator=row_ending)
        writer.writeheader()
        writer.writerows(verdict(number, output_a=cell) for number, cell in enumerate(cells))
    project.load([verdict(number, output_a=text) for number, text in enumerate(stored)])
    report = project.import_files("rows.csv")
    assert report.number is None
    assert report.known["verdicts"] == len(cells)


def test_the_second_header_of_two_joined_files_is_no_row(project, tmp_path):
    header = "instruction,model_a,model_b,winner,judge\n"
    (tmp_path / "rows.csv").write_text(f"{header}Q1,a,b,tie,owl\n{header}Q2,a,b,tie,owl\n")
    assert project.import_files("rows.csv").added["verdicts"] == 2
