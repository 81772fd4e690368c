"""Telling a closing row of totals or means from a sample that merely has such a name."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from dpcr.tables.names import fold, listing
from dpcr.tables.table import Table

_STATISTICS: dict[str, Callable[..., Any] | None] = {
    **dict.fromkeys(("total", "totals", "grand total", "sum"), np.nansum),
    **dict.fromkeys(("mean", "average", "avg"), np.nanmean),
    **dict.fromkeys(("sd", "std", "stdev", "std dev", "standard deviation"), np.nanstd),
    **dict.fromkeys(("min", "minimum"), np.nanmin),
    **dict.fromkeys(("max", "maximum"), np.nanmax),
    "median": np.nanmedian,
    **dict.fromkeys(("n", "count", "se", "sem", "cv", "variance", "range", "25%", "50%", "75%")),
}


def without_summaries(table: Table) -> Table:
    """Drop the closing rows whose numbers summarise the rows above them."""
    if table.annotations:
        return table
    rows = end = len(table.lines)
    while end > 2 and _name(table, end - 1) in _STATISTICS:
        end -= 1
    if end > 5 and _adds_up(table.numbers[end - 1], table.numbers[: end - 1]):
        end -= 1
    else:
        while end < rows and not _summarises(table, end):
            end += 1
    if end == rows:
        return table
    which = listing([_label(table, row) for row in range(end, rows)])
    return table.head(end, f"Skipped the summaries at the end of {table.source}: {which}.")


def _label(table: Table, row: int) -> str:
    return next(filter(None, (table.cell(row, j) for j in range(len(table.names)))), "")


def _name(table: Table, row: int) -> str:
    return fold(_label(table, row)).rstrip(":.")


def _summarises(table: Table, row: int) -> bool:
    """Whether most cells are near the statistic that the row names, or unlike any sample's."""
    filled = np.nan_to_num(table.numbers[row]) != 0  # in counts, zeros agree by chance
    values, above = table.numbers[row, filled], table.numbers[:row, filled]
    statistic = _STATISTICS[_name(table, row)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # empty columns
        expected = statistic(above, axis=0) if statistic else np.nan
        low, high = np.nanmin(above, axis=0), np.nanmax(above, axis=0)
    near = np.abs(values - expected) <= 0.03 * (high - low)
    return bool(2 * (near | (values < low) | (values > high)).sum() >= len(values))


def _adds_up(values: np.ndarray, above: np.ndarray) -> bool:
    """Whether a row of any name holds the column sums, which no sample does by chance."""
    filled = np.isfinite(values) & (values != 0)
    if filled.sum() < 2:
        return False
    return np.allclose(values[filled], np.nansum(above, axis=0, where=filled)[filled], 1e-3, 0)
