"""From a user's files to the arrays of a regression, with an account of what was left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpcr.errors import InputError
from dpcr.tables import columns
from dpcr.tables.join import match_columns, match_rows
from dpcr.tables.names import count, fold, listing, quote
from dpcr.tables.read import read_table
from dpcr.tables.table import Table


@dataclass(frozen=True)
class Layout:
    """Where things are in a user's files. The fields are the commands' options."""

    target: Sequence[str]
    targets_file: str | None = None
    id: str | None = None
    groups: str | None = None
    time: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    transpose: bool = False
    decimal: str | None = None
    encoding: str | None = None


@dataclass
class Dataset:
    """The rows that have a target, ready for a regression.

    Attributes
    ----------
    X : (n, p) array or sparse array
        NaN where missing.
    y : (n, k) array
        NaN where a row has some targets but not this one.
    notes : list of str
        What was read, dropped and left unused, in sentences.
    """

    source: str
    X: Any
    y: np.ndarray
    features: list[str]
    targets: list[str]
    ids: list[str]
    id_name: str | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class NewRows:
    """Rows to predict, with their features in the training table's order."""

    X: Any
    ids: list[str]
    notes: list[str]


def load_dataset(file: str | Path, layout: Layout) -> Dataset:
    """Read a table, and its targets' file if it has one."""
    table, ignore = _read(file, layout)
    other = table
    if layout.targets_file:
        other = read_table(layout.targets_file, layout.decimal, layout.encoding)
    target_columns = columns.matching(other, layout.target)
    targets = [other.names[j] for j in target_columns]
    for name, column in zip(targets, target_columns, strict=True):
        other.find(name)  # refuses a name that two columns share
        if other.is_text(column):
            raise InputError(
                f"The target {quote(name)} in {other.source} holds text, such as "
                f"{quote(other.cell(other.words[column][0], column))}. It must be a number."
            )
    other.require_numbers(target_columns)

    roles = {j: "target" for name in targets for j in table.lookup(name)}
    id_columns = columns.identifiers(table, roles)
    if layout.id and (table.lookup(layout.id) or not other.lookup(layout.id) or not id_columns):
        id_columns.insert(0, table.find(layout.id))
    ids = _ids(table, id_columns)
    rows = np.arange(len(ids))
    partners = rows if other is table else _join(table, id_columns, other, target_columns, layout)
    y = np.column_stack([other.values(j) for j in target_columns])[partners]
    y[partners < 0] = np.nan

    ignored = [
        pattern
        for pattern in ignore
        if table.lookup.matching(pattern) or not other.lookup.matching(pattern)
    ]
    roles = dict.fromkeys(columns.matching(table, ignored), "ignored") | roles
    keep = columns.matching(table, layout.keep)
    roles = {j: role for j, role in roles.items() if j not in keep or role != "ignored"}
    roles |= {j: "identifier" for j in id_columns if j not in keep and roles.get(j) != "target"}
    for role, name in (("groups", layout.groups), ("time", layout.time)):
        roles |= dict.fromkeys(table.lookup(name) if name else [], role)
    features, unused = columns.choose_features(table, roles, targets, keep)
    if not features:
        raise InputError(f"{table.source} has no column of numbers to use as a feature.")

    has_target = np.isfinite(y).any(axis=1)
    has_features = _has_any(table.numbers, features)
    rows = rows[has_target & has_features]
    X = _take(table.numbers, rows, features)
    names = [table.names[j] for j in features]

    def labels(name: str) -> tuple[Table, int, np.ndarray]:
        """Find a column that labels the rows, in either file."""
        home, at = (table, rows) if table.lookup(name) else (other, partners[rows])
        column = home.find(name)
        for row in at:
            if home.cell(row, column) in ("", "NA", "NaN", "N/A", "#N/A"):
                raise InputError(f"{home.place(row, column)}: every row needs a value here.")
        return home, column, at

    data = Dataset(table.source, X, y[rows], names, targets, [ids[row] for row in rows])
    data.id_name = table.names[id_columns[0]] if id_columns else None
    if layout.groups:
        home, column, at = labels(layout.groups)
        data.groups = np.array([fold(home.cell(row, column)) for row in at])
    if layout.time:
        data.times = _times(*labels(layout.time))

    notes = data.notes
    notes.append(
        f"Used {count(len(rows), 'row')} and {count(len(names), 'feature')} of {data.source}."
    )
    notes += table.notes + ([] if other is table else other.notes)
    notes += [f"Not used ({reason}): {listing(unused[reason], 12)}." for reason in unused]
    for dropped, reason in ((~has_target, "a target"), (has_target & ~has_features, "any feature")):
        if dropped.any():
            which = listing([ids[row] for row in np.flatnonzero(dropped)], 5)
            notes.append(f"Dropped {count(dropped.sum(), 'row')} without {reason}: {which}.")
    if spare := len(other.lines) - int((partners >= 0).sum()):
        notes.append(f"Found no features for {count(spare, 'row')} of {other.source}.")
    if gaps := _count_missing(X):
        notes.append(f"Filled {count(gaps, 'missing value')} with the training rows' means.")
    for kind, values in (("column names", names), ("ids", data.ids)):
        if repeated := [value for value, n in Counter(values).items() if n > 1]:
            notes.append(f"These {kind} occur more than once: {listing(repeated, 5)}.")
    return data


def load_new_rows(file: str | Path, layout: Layout, training: Dataset) -> NewRows:
    """Read the rows to predict. Their targets, if they have any, are not looked at."""
    table, _ = _read(file, layout)
    features = match_columns(training.features, table)
    table.require_numbers(features)
    taken = {*features, *(j for name in training.targets for j in table.lookup(name))}
    id_columns = table.lookup(training.id_name) if training.id_name else []
    id_columns = id_columns[:1] or columns.identifiers(table, taken)
    X = _take(table.numbers, np.arange(len(table.lines)), features)
    notes = [f"Read {count(X.shape[0], 'row')} of {table.source}.", *table.notes]
    if not id_columns:
        notes.append(f"{table.source} has no id column, so its rows are numbered from 1.")
    taken.update(id_columns[:1])
    if extra := [name for j, name in enumerate(table.names) if j not in taken]:
        notes.append(f"Not used from {table.source}: {listing(extra, 12)}.")
    if gaps := _count_missing(X):
        notes.append(f"{table.source} has {count(gaps, 'missing value')}.")
    return NewRows(X, _ids(table, id_columns), notes)


def _read(file: str | Path, layout: Layout) -> tuple[Table, list[str]]:
    """Return the table with its features in columns, and the patterns still to be ignored."""
    table = read_table(file, layout.decimal, layout.encoding)
    if not layout.transpose:
        return table, list(layout.ignore)
    skipped = {pattern: table.lookup.matching(pattern) for pattern in layout.ignore}
    table = table.transpose({j for found in skipped.values() for j in found})
    return table, [p for p, found in skipped.items() if not found or table.lookup.matching(p)]


def _ids(table: Table, id_columns: list[int]) -> list[str]:
    if id_columns:
        return table.text(id_columns[0])
    return [str(row + 1) for row in range(len(table.lines))]


def _join(
    table: Table, id_columns: list[int], other: Table, targets: list[int], layout: Layout
) -> np.ndarray:
    """Return each row's partner in the targets' file, or -1."""
    name = layout.id or (table.names[id_columns[0]] if id_columns else "")
    other_columns = (other.lookup(name) if name else []) or columns.identifiers(other, targets)
    for home, found in ((table, id_columns), (other, other_columns)):
        if not found:
            raise InputError(f"{home.source} has no id column to join by. Name one with --id.")
    ids, other_ids = table.text(id_columns[0]), other.text(other_columns[0])
    return match_rows(ids, table.source, other_ids, other.source)


def _times(table: Table, column: int, rows: np.ndarray) -> np.ndarray:
    """Read numbers, or dates with the year first: 01/02/2024 has two readings."""
    if not table.is_text(column):
        table.require_numbers([column])
        times = table.values(column)[rows]
    else:
        text = pd.Series([table.cell(row, column) for row in rows])
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        times = (dates - dates.min()).dt.total_seconds().to_numpy()
    if np.isnan(times).any():
        row = rows[np.argmax(np.isnan(times))]
        raise InputError(
            f"{table.place(row, column)}: {quote(table.cell(row, column))} is neither a number "
            "nor a date with the year first, such as 2024-02-01."
        )
    return times


def _take(numbers: Any, rows: np.ndarray, features: list[int]) -> Any:
    if isinstance(numbers, np.ndarray):
        return numbers[np.ix_(rows, features)]
    return numbers[rows][:, features]


def _has_any(numbers: Any, features: list[int]) -> np.ndarray:
    if isinstance(numbers, np.ndarray):
        return ~np.isnan(numbers)[:, features].all(axis=1)
    return np.ones(numbers.shape[0], dtype=bool)


def _count_missing(X: Any) -> int:
    return int(np.isnan(X if isinstance(X, np.ndarray) else X.data).sum())
