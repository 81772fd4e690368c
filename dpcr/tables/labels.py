"""The columns that say which rows belong together, and which came first."""

from contextlib import suppress

import numpy as np
import pandas as pd

from dpcr.errors import InputError
from dpcr.tables.names import fold, quote
from dpcr.tables.table import Table

_UNKNOWN = ("", "na", "nan", "n/a", "#n/a")
DATE_NAMES = ("date", "timestamp")


def read_groups(table: Table, name: str, rows: np.ndarray) -> np.ndarray:
    """Return the rows' labels, with "Oslo" and "oslo" as one."""
    column = table.find(name)
    labels = [fold(table.cell(row, column)) for row in rows]
    for row, label in zip(rows, labels, strict=True):
        if label in _UNKNOWN:
            raise InputError(f"{table.place(row, column)}: every row needs a value for its group.")
    return np.array(labels)


def replicates(ids: list[str]) -> np.ndarray | None:
    """Return groups if ids repeat. A few labels are a category, not the samples' names."""
    labels = [label or row for row, label in enumerate(ids)]
    groups = pd.factorize(np.array(labels, dtype=object))[0]
    return groups if 10 <= groups.max(initial=0) + 1 < len(ids) else None


def read_times(table: Table, name: str, rows: np.ndarray) -> np.ndarray:
    """Read numbers, or dates with the year first: 01/02/2024 has two readings."""
    column = table.find(name)
    if table.is_text(column):
        text = pd.Series([table.cell(row, column) for row in rows])
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        times = (dates - dates.min()).dt.total_seconds().to_numpy()
    else:
        times = table.values(column)[rows]
    if np.isnan(times).any():
        row = rows[np.argmax(np.isnan(times))]
        raise InputError(
            f"{table.place(row, column)}: {quote(table.cell(row, column))} is neither a number "
            "nor a date with the year first, such as 2024-02-01."
        )
    return times


def require_time_order(table: Table, rows: np.ndarray) -> None:
    """Refuse rows that are said to be in time order, if the table's own dates say otherwise."""
    for column, name in enumerate(table.names):
        steps = np.zeros(0)
        if fold(name) in DATE_NAMES or (column == 0 and table.is_text(0)):
            with suppress(InputError):
                steps = np.diff(read_times(table, name, rows))
        if (steps < 0).any():
            raise InputError(
                f"{table.place(rows[np.argmax(steps < 0) + 1], column)}: this is earlier than the "
                f"row above. Use --time {quote(name)} instead of --forward."
            )
