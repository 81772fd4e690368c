"""The rows to predict, read so as to match a training table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dpcr.errors import InputError
from dpcr.tables import columns, join
from dpcr.tables.dataset import Dataset, Layout, fillings, read_features
from dpcr.tables.names import count, listing, quote
from dpcr.tables.table import Table


@dataclass
class NewRows:
    """Rows to predict, with their features in the training table's order."""

    X: Any
    ids: list[str]
    notes: list[str]


def load_new_rows(file: str | Path, layout: Layout, training: Dataset) -> NewRows:
    """Read the rows to predict. Their targets, if they have any, are not looked at."""
    table, _ = read_features(file, layout)
    features = join.match_columns(training.features, table)
    table.require_numbers(features)
    taken = {*features, *(j for name in training.targets for j in table.lookup(name))}
    id_columns = table.lookup(training.id_name) if training.id_name else []
    id_columns = id_columns[:1] or columns.identifiers(table, taken)
    X = table.take(np.arange(len(table.lines)), features)
    _require_same_percentages(table, features, X, training)
    notes = [f"Read {count(X.shape[0], 'row')} of {table.source}.", *table.notes]
    if not id_columns:
        notes.append(f"{table.source} has no id column, so its rows are numbered from 1.")
    taken.update(id_columns[:1])
    known = {"", *training.columns}
    if extra := [
        name for j, name in enumerate(table.names) if j not in taken and name not in known
    ]:
        notes.append(f"Not used from {table.source}: {listing(extra, 12)}.")
    notes += fillings(X[table.has_any(features)], training.features)
    return NewRows(X, table.ids(id_columns), notes)


def _require_same_percentages(table: Table, columns: list[int], X: Any, training: Dataset) -> None:
    """Refuse 5% in one file and 5 in the other. A workbook's 0.05 is the same number."""
    signed = table.with_percentages(columns)
    for k, (name, column) in enumerate(zip(training.features, columns, strict=True)):
        if (is_signed := table.names[column] in signed) != (name in training.percentages):
            old, new = (np.nan_to_num(abs(each[:, [k]])).max() for each in (training.X, X))
            if (old > max(1, 10 * new)) if is_signed else (new > max(1, 10 * old)):
                raise InputError(
                    f"{quote(name)} has a per cent sign in only one of {training.source} and "
                    f"{table.source}, and 5% is read as 0.05. Write it the same way in both."
                )
