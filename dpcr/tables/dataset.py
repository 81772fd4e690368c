"""From a user's files to the arrays of a regression, with an account of what was left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dpcr.errors import InputError
from dpcr.tables import columns, labels
from dpcr.tables.join import match_columns, match_rows
from dpcr.tables.names import count, listing, quote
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
    forward: bool = False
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
    target_columns = columns.targets(other, layout.target)
    targets = [other.names[j] for j in target_columns]

    taken = [j for name in targets for j in table.lookup(name)]
    id_columns = columns.identifiers(table, taken)
    if layout.id and (table.lookup(layout.id) or not other.lookup(layout.id) or not id_columns):
        id_columns.insert(0, table.find(layout.id))
    ids = _ids(table, id_columns)
    partners = np.arange(len(ids))
    if other is not table:
        partners = _join(table, id_columns, other, target_columns, layout)
    y = np.column_stack([other.values(j) for j in target_columns])[partners]
    y[partners < 0] = np.nan

    ignored, idle = columns.ignored(table, other, ignore)
    keep = columns.matching(table, layout.keep)
    roles = dict.fromkeys(ignored, "ignored") | dict.fromkeys(id_columns, "identifier")
    roles = {j: role for j, role in roles.items() if j not in keep}
    for role, label in ("groups", layout.groups), ("times", layout.time):
        roles |= dict.fromkeys(table.lookup(label) if label else [], role)
    roles |= dict.fromkeys(taken, "target")
    features, unused = columns.choose_features(table, roles, targets, keep)

    has_target, has_features = np.isfinite(y).any(axis=1), _has_any(table.numbers, features)
    rows = np.flatnonzero(has_target & has_features)
    data = Dataset(
        table.source,
        _take(table.numbers, rows, features),
        y[rows],
        [table.names[j] for j in features],
        targets,
        [ids[row] for row in rows],
        table.names[id_columns[0]] if id_columns else None,
    )

    def in_either_file(name: str) -> tuple[Table, str, np.ndarray]:
        return (table, name, rows) if table.lookup(name) else (other, name, partners[rows])

    if layout.groups:
        data.groups = labels.read_groups(*in_either_file(layout.groups))
    if layout.time:
        data.times = labels.read_times(*in_either_file(layout.time))
    elif layout.forward:
        labels.require_time_order(table, rows)
        data.times = rows

    remarks = [f"Not used ({reason}): {listing(unused[reason], 12)}." for reason in unused]
    remarks += [f"No column matches --ignore {quote(pattern)}." for pattern in idle]
    for dropped, reason in (~has_target, "a target"), (has_target & ~has_features, "any feature"):
        if dropped.any():
            which = listing([ids[row] for row in np.flatnonzero(dropped)], 5)
            remarks.append(f"Dropped {count(dropped.sum(), 'row')} without {reason}: {which}.")
    if other is not table:
        remarks += [*other.notes, f"Took no feature from {other.source}."]
    if spare := len(other.lines) - int((partners >= 0).sum()):
        remarks.append(f"Found no features for {count(spare, 'row')} of {other.source}.")
    data.notes = _account(data, table.notes + remarks)
    return data


def _account(data: Dataset, remarks: list[str]) -> list[str]:
    size = f"{count(len(data.ids), 'row')} and {count(len(data.features), 'feature')}"
    notes = [f"Used {size} of {data.source}.", *remarks]
    if gaps := _count_missing(data.X):
        notes.append(f"Filled {count(gaps, 'missing value')} with the training rows' means.")
    for kind, values in ("column names", data.features), ("ids", data.ids):
        if repeated := [value for value, n in Counter(values).items() if n > 1]:
            notes.append(f"These {kind} occur more than once: {listing(repeated, 5)}.")
    return notes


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
    patterns = table.lookup.split(layout.ignore)
    if not layout.transpose:
        return table, patterns
    skipped = {pattern: table.lookup.matching(pattern) for pattern in patterns}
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


def _take(numbers: Any, rows: np.ndarray, features: list[int]) -> Any:
    if isinstance(numbers, np.ndarray):
        return numbers[rows[:, None], np.array(features)]
    return numbers[rows][:, features]


def _has_any(numbers: Any, features: list[int]) -> np.ndarray:
    if isinstance(numbers, np.ndarray):
        return np.asarray(~np.isnan(numbers)[:, features].all(axis=1))
    return np.ones(numbers.shape[0], dtype=bool)


def _count_missing(X: Any) -> int:
    return int(np.isnan(X if isinstance(X, np.ndarray) else X.data).sum())
