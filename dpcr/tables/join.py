"""Pairing the rows of two files by id, and their columns by name."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from dpcr.errors import InputError
from dpcr.tables.columns import identifiers, is_row_number
from dpcr.tables.names import count, duplicated, fold, listing, quote
from dpcr.tables.table import Table


def partners(
    table: Table, id_columns: list[int], other: Table, targets: list[int], id_name: str | None
) -> np.ndarray:
    """Return each row's partner in the targets' file, or -1."""
    names = filter(None, [id_name, *(table.names[j] for j in id_columns[:1])])
    other_columns = [j for name in names for j in other.lookup(name)]
    other_columns = other_columns or identifiers(other, targets)
    for home, found in ((table, id_columns), (other, other_columns)):
        # Row numbers would match whatever the order of the samples.
        if not found or (not id_name and is_row_number(home, found[0])):
            raise InputError(f"{home.source} has no id column to join by. Name one with --id.")
    ids, other_ids = table.text(id_columns[0]), other.text(other_columns[0])
    return _match_rows(ids, table.source, other_ids, other.source)


def _match_rows(ids: list[str], source: str, other_ids: list[str], other_source: str) -> np.ndarray:
    """Return the position of each id in `other_ids`, or -1. Ids match as they were typed."""
    shared = (set(ids) & set(other_ids)) - {""}
    for name, labels in ((source, ids), (other_source, other_ids)):
        repeated = [label for label in duplicated(labels) if label in shared]
        if repeated:
            raise InputError(f"The join is ambiguous: {name} repeats the id {listing(repeated)}.")
    spare = {_loosely(label): label for label in other_ids if label and label not in shared}
    for label in ids:
        if label and label not in shared and _loosely(label) in spare:
            raise InputError(
                f"The join is ambiguous: is id {quote(label)} in {source} the same as "
                f"{quote(spare[_loosely(label)])} in {other_source}? Spell them alike."
            )
    if not shared:
        raise InputError(
            f"No id of {source} ({listing(ids, 2)}) is in {other_source} "
            f"({listing(other_ids, 2)}). Name the id column with --id, or add --transpose."
        )
    position = {label: row for row, label in enumerate(other_ids) if label in shared}
    return np.array([position.get(label, -1) for label in ids])


def _loosely(label: str) -> str:
    """Forget what spreadsheets and R change: case, leading zeros, a trailing .0, dashes."""
    return fold(label).removesuffix(".0").lstrip("0").replace("-", ".")


def match_columns(names: Sequence[str], table: Table) -> list[int]:
    """Return the position in `table` of each name, and name those that it lacks."""
    found = [table.lookup(name) for name in names]
    found = [[j for j in at if j >= table.annotations] or at for at in found]
    claims = Counter(tuple(at) for at in found)
    exact = set(table.names)
    missing = [
        name
        for name, at in zip(names, found, strict=True)
        if not at or (claims[tuple(at)] > len(at) and name not in exact)
    ]
    if missing:
        raise InputError(
            f"{table.source} lacks {count(len(missing), 'feature')} of the training table: "
            f"{listing(missing, 20)}."
        )
    # Columns that share a name are told apart by position, if the whole order agrees.
    remaining = {tuple(at): iter(at) for at in found}
    columns = [next(remaining[tuple(at)], -1) for at in found]
    for name, at in zip(names, found, strict=True):
        if claims[tuple(at)] != len(at) or (len(at) > 1 and columns != sorted(columns)):
            raise InputError(
                f"Cannot match the feature {quote(name)}: it names {claims[tuple(at)]} of the "
                f"training table's columns and {len(at)} of {table.source}. Rename or --ignore it."
            )
    return columns
