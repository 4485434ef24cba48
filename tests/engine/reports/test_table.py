"""Cells, tables and axes."""

import pytest

from rejudge.engine import Estimate
from rejudge.engine.reports import Axis, EstimateCell, Table, cell_text


@pytest.mark.parametrize(
    ("estimate", "short"),
    [
        (Estimate(50, 46, 55), "[46, 55]"),
        (Estimate(52, 49.9, 54.1), "[49, 55]"),
        (Estimate(2, -0.2, 11), "[-1, 11]"),
        (Estimate(50, 50, 50), ""),
        (None, ""),
    ],
)
def test_a_short_interval_is_rounded_outward(estimate, short):
    assert EstimateCell(estimate).short_interval == short


def test_a_number_that_rounds_to_zero_has_no_minus_sign():
    assert cell_text(EstimateCell(Estimate(-0.01, -0.04, 1))) == "0.0 [0.0, 1.0]"


def test_dropping_a_column_keeps_each_cell_with_its_source():
    table = Table("", ["x", "y"], [[1, 2]], droppable=("x",), sources=[["of x", "of y"]])
    assert table.without("x") == Table("", ["y"], [[2]], sources=[["of y"]])


def test_an_axis_has_round_ends_and_holds_every_interval():
    axis = Axis.around([Estimate(25, 18, 32), None, Estimate(58, 49, 61)])
    assert list(axis.ticks) == [10, 20, 30, 40, 50, 60, 70]
