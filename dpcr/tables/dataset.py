"""From a user's files to the arrays of a regression, with an account of what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dpcr.tables import columns, join, labels
from dpcr.tables.copies import find_copies
from dpcr.tables.names import Lookup, count, duplicated, fold, listing, quote
from dpcr.tables.read import read_table
from dpcr.tables.summaries import without_summaries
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
    columns : list of str
        Every column of the file, used or not.
    percentages : set of str
        The features that were typed with a per cent sign.
    notes : list of str
        What was read, dropped and left unused, in sentences.
    advice : list of str
        What the user may want to do otherwise.
    """

    source: str
    X: Any
    y: np.ndarray
    features: list[str]
    targets: list[str]
    ids: list[str]
    columns: list[str]
    id_name: str | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    percentages: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


def load_dataset(file: str | Path, layout: Layout) -> Dataset:
    """Read a table, and its targets' file if it has one."""
    table, ignore = read_features(file, layout)
    other = _read_targets(layout.targets_file, layout) if layout.targets_file else table
    target_columns = columns.targets(other, layout.target)
    targets = [other.names[j] for j in target_columns]

    taken = [j for name in targets for j in table.prefer_annotations(table.lookup(name))]
    id_columns = columns.identifiers(table, taken)
    if layout.id and (table.lookup(layout.id) or not other.lookup(layout.id) or not id_columns):
        id_columns.insert(0, table.find(layout.id))
    ids = table.ids(id_columns)
    partners = np.arange(len(ids))
    if other is not table:
        partners = join.partners(table, id_columns, other, target_columns, layout.id)
    y = np.column_stack([other.values(j) for j in target_columns])[partners]
    y[partners < 0] = np.nan

    ignored, idle = columns.ignored(table, other, ignore)
    keep = columns.matching(table, layout.keep)
    roles = {j: _id_role(table, j, layout) for j in id_columns} | dict.fromkeys(ignored, "ignored")
    roles |= dict.fromkeys(taken, "named like the target")
    roles = {j: role for j, role in roles.items() if j not in keep}
    for role, label in ("groups", layout.groups), ("times", layout.time):
        if label and table.lookup(label):
            roles[table.find(label)] = role
    if other is table:
        roles |= dict.fromkeys(taken, "target")
    features, unused = columns.choose_features(table, roles, targets, keep)
    free = set(features) - set(keep)
    copies, advice = _copies(table, free, y, targets)
    if copies:
        roles |= dict.fromkeys(copies, "a copy of the target")
        features, unused = columns.choose_features(table, roles, targets, keep)

    has_target, has_features = np.isfinite(y).any(axis=1), table.has_any(features)
    rows = np.flatnonzero(has_target & has_features)
    data = Dataset(
        table.source,
        table.take(rows, features),
        y[rows],
        [table.names[j] for j in features],
        targets,
        [ids[row] for row in rows],
        table.names,
        table.names[id_columns[0]] if id_columns else None,
        percentages=table.with_percentages(features),
        advice=advice,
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

    remarks = columns.unused_notes(unused)
    if data.groups is None and data.times is None and set(id_columns[:1]).isdisjoint(ignored):
        data.groups = labels.replicates(data.ids)
        remarks += ["Rows with the same id were held out together."] * (data.groups is not None)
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


def _copies(
    table: Table, free: set[int], y: np.ndarray, targets: list[str]
) -> tuple[list[int], list[str]]:
    """Return the `free` columns that copy a target, and advice on those that nearly do."""
    copies, advice = [], []
    for name, values in zip(targets, y.T, strict=True):
        exact, near = ([j for j in at if j in free] for at in find_copies(table.numbers, values))
        copies += exact
        if near:
            advice.append(
                f"The target {quote(name)} is almost a copy of "
                f"{listing([table.names[j] for j in near], 3)}. If that will not be known "
                "when you predict, drop it with --ignore."
            )
    return copies, advice


def _id_role(table: Table, column: int, layout: Layout) -> str:
    certain = table.is_text(column) or fold(table.names[column]) in (
        "",
        "id",
        fold(layout.id or ""),
    )
    return "identifier" if certain else "looks like an identifier"


def _account(data: Dataset, remarks: list[str]) -> list[str]:
    size = f"{count(len(data.ids), 'row')} and {count(len(data.features), 'feature')}"
    notes = [f"Used {size} of {data.source}.", *remarks]
    for name, gaps in zip(data.targets, np.isnan(data.y).sum(axis=0), strict=True):
        if gaps:
            notes.append(f"For {quote(name)}, dropped {count(gaps, 'more row')} without a value.")
    notes += fillings(data.X, data.features)
    for kind, values in ("column names", data.features), ("ids", data.ids):
        if repeated := duplicated(values):
            notes.append(f"These {kind} occur more than once: {listing(repeated, 5)}.")
    return notes


def read_features(file: str | Path, layout: Layout) -> tuple[Table, list[str]]:
    """Return the table with its features in columns, and the patterns still to be ignored."""
    table = read_table(file, layout.decimal, layout.encoding)
    patterns = table.lookup.split(layout.ignore)
    if not layout.transpose:
        return without_summaries(table), patterns
    skipped = {pattern: table.lookup.matching(pattern) for pattern in patterns}
    table = without_summaries(table).transpose({j for found in skipped.values() for j in found})
    table = without_summaries(table)
    return table, [p for p, found in skipped.items() if not found or table.lookup.matching(p)]


def _read_targets(file: str, layout: Layout) -> Table:
    """Read the targets' file, which need not be the same way round as the features'."""
    table = read_table(file, layout.decimal, layout.encoding)
    name = table.lookup.split(layout.target)[0]
    if layout.transpose and not table.lookup.matching(name):
        table = table.transpose(set()) if Lookup(table.text(0)).matching(name) else table
    return without_summaries(table)


def fillings(X: Any, features: list[str]) -> list[str]:
    """Say how many values are missing, and where."""
    dense = isinstance(X, np.ndarray)
    gaps = np.isnan(X).nonzero()[1] if dense else X.indices[np.isnan(X.data)]
    where = listing([features[j] for j in np.unique(gaps)], 3)
    note = f"Filled {count(len(gaps), 'missing value')} with training means, in {where}."
    return [note] if len(gaps) else []
