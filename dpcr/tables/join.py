"""Pairing the rows of two files by id, and their columns by name."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dpcr.errors import InputError
from dpcr.tables.identifiers import identifiers, ids_of, is_row_label, is_row_number
from dpcr.tables.lookup import any_of, called, lacks
from dpcr.tables.names import count, duplicated, fold, listing, quote
from dpcr.tables.read import read_table
from dpcr.tables.schema import Layout
from dpcr.tables.source import Signs, Source, column, describe


def join(source: Source, layout: Layout) -> Source:
    """Return the source with the columns of the targets' file, its id first, after its own."""
    ids = identifiers(source, layout)
    id_name = layout.id or next(iter(source.columns.heading[ids]), None)
    other = _read_targets(replace(layout, id=id_name))
    ids, other_ids = _join_columns(source, ids, other, layout)
    rows = _partners(ids_of(source, ids), source.file, ids_of(other, other_ids), other.file)
    notes = [*source.notes, *other.notes, f"Took the targets from {other.file}."]
    if spare := len(other.frame) - (rows >= 0).sum():
        notes.append(f"Found no features for {count(spare, 'row')} of {other.file}.")

    keys = list(dict.fromkeys([other_ids[0], *other.frame, *any_of(other, layout.target)]))
    new_keys = pd.Series(source.columns.index[-1] + 1 + np.arange(len(keys)), keys)
    genes = pd.DataFrame({key: column(other, key) for key in keys if key not in other.frame})
    lines = np.where(rows < 0, -1, other.frame.index[rows])  # no row has the label -1

    def aligned(frame: pd.DataFrame) -> pd.DataFrame:
        partners = frame.filter(keys).reindex(lines).set_axis(source.frame.index)
        return partners.rename(columns=new_keys)

    columns = describe(other.columns.heading[keys].tolist()).set_axis(new_keys)
    columns.loc[:, "part"] = "joined"
    return replace(
        source,
        frame=source.frame.join(aligned(other.frame.join(genes))),
        typed=source.typed.join(aligned(other.typed), how="outer"),
        columns=pd.concat([source.columns, columns]),
        signs=source.signs | {new: other.signs.get(key, Signs()) for key, new in new_keys.items()},
        targets_file=other.file,
        notes=notes,
    )


def _read_targets(layout: Layout) -> Source:
    """Read the targets' file, which may be either way round if the features' file is transposed."""
    file = str(layout.targets_file)
    source = read_table(file, layout, keep_text=True)
    if not layout.transpose or any_of(source, layout.target):
        return source
    return read_table(file, replace(layout, transpose=False))


def _join_columns(
    source: Source, ids: list[int], other: Source, layout: Layout
) -> tuple[list[int], list[int]]:
    """Return each file's identifiers, with the one to join by first."""
    if layout.id and not called(source, layout.id) and not called(other, layout.id):
        raise lacks(source, layout.id)
    same_name = any_of(other, [layout.id, *source.columns.heading[ids[:1]]])
    other_ids = same_name + identifiers(other, replace(layout, id=None))
    # Two files' row numbers match whatever the order of the samples, so names come first.
    ours = [key for key in ids if not is_row_label(source, key)]
    theirs = [key for key in other_ids if not is_row_label(other, key)]
    if ours and theirs and not layout.id:
        names = ids_of(source, ours)
        if len({*names}) == len(names) and {*names} & {*ids_of(other, theirs)}:
            return ours, theirs
    for home, found in (source, ids), (other, other_ids):
        if not found or (not layout.id and is_row_number(home, found[0])):
            raise InputError(f"{home.file} has no id column to join by. Name one with --id.")
    return ids, other_ids


def _partners(ids: list[str], source: str, other_ids: list[str], other_source: str) -> np.ndarray:
    """Return the position of each id in `other_ids`, or -1. Ids match as they were typed."""
    shared = (set(ids) & set(other_ids)) - {""}
    for name, labels in (source, ids), (other_source, other_ids):
        if repeated := [label for label in duplicated(labels) if label in shared]:
            raise InputError(f"The join is ambiguous: {name} repeats the id {listing(repeated)}.")
    # Spreadsheets and R change case, leading zeros, a trailing .0 and dashes.
    ours, theirs = (
        {fold(each).lstrip("0").replace("-", "."): each for each in {*labels} - shared - {""}}
        for labels in (ids, other_ids)
    )
    if (key := min(ours.keys() & theirs.keys(), default=None)) is not None:
        raise InputError(
            f"The join is ambiguous: is id {quote(ours[key])} in {source} the same as "
            f"{quote(theirs[key])} in {other_source}? Spell them alike."
        )
    if not shared:
        raise InputError(
            f"No id of {source} ({listing(ids, 2)}) is in {other_source} "
            f"({listing(other_ids, 2)}). Name the id column with --id, or add --transpose."
        )
    position = {label: row for row, label in enumerate(other_ids) if label in shared}
    return np.array([position.get(label, -1) for label in ids])


def match_columns(wanted: list[str], source: Source) -> np.ndarray:
    """Return the key in `source` of each feature, or -1. Exact matches come first."""
    parts = ["cells", "index"] if source.matrix is None else ["matrix"]
    offered = source.columns.heading[source.columns.part.isin(parts)]
    if wanted == (names := offered.tolist()):
        return offered.index.to_numpy()
    are_variants, spellings = "alleles" in source.columns, pd.Series(wanted + names, dtype=object)
    if not are_variants:
        # R turns HLA-A into HLA.A, and people turn mass_kg into Mass kg.
        loose = " " + spellings.map(fold).str.replace(r"(?<=\w)[_.-](?=\w)", " ", regex=True)
        spellings = spellings.where(spellings.isin({*wanted} & {*names}), loose)
    old, new = np.split(pd.factorize(spellings)[0], [len(wanted)])
    claims, offers = (np.bincount(each, minlength=len(spellings))[old] for each in (old, new))
    # Columns that share a name are told apart by position, if the whole order agrees.
    order = np.argsort(new, kind="stable")
    nth = pd.Series(old).groupby(old).cumcount().to_numpy()
    found = offered.index[order.take(np.searchsorted(new[order], old) + nth, mode="clip")]
    matched = claims == offers
    doubtful = np.where(matched, (claims > 1) & (np.diff(found[matched]) < 0).any(), offers > 0)
    if doubtful.any() and not are_variants:  # such variants are only left out
        k = np.argmax(doubtful)
        raise InputError(
            f"Cannot match the feature {quote(wanted[k])}: it names {claims[k]} of the training "
            f"table's columns and {offers[k]} of {source.file}. Rename or --ignore it."
        )
    return np.where(matched & ~doubtful, found, -1)
