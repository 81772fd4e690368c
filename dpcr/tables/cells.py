"""From cells to a data frame: a float wherever a cell is surely a number, and else its text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpcr.errors import InputError
from dpcr.tables import numbers
from dpcr.tables.names import ID_NAME, ROW_LABEL, fold
from dpcr.tables.numbers import ABSENT, AMBIGUOUS, SIGNS, UNKNOWN, matches
from dpcr.tables.schema import Layout
from dpcr.tables.source import Signs, Source, describe, spell

MAX_CELLS = 100_000_000


def require_size(file: object, size: int, limit: int, unit: str = "cells") -> None:
    """Refuse a table past a stated limit."""
    if size > limit:
        raise InputError(f"{file} is past the limit of {limit:,} {unit}.")


def blank_out(values: np.ndarray, missing: Sequence[str]) -> None:
    """Put NaN in place of the numbers that the user says stand for a missing value."""
    for code in pd.Series(pd.to_numeric([*missing], errors="coerce")).dropna():
        values[(values == code) | (values == np.float32(code))] = np.nan


def from_text(
    file: str, names: list[str], blocks: Iterator[pa.Array], layout: Layout, delimiter: str
) -> Source:
    """Read the cells of a text file, from blocks that hold whole rows end to end."""
    columns = describe(names)
    labels = may_be_labels(columns, layout)
    return _assemble(file, columns, *_parse(blocks, labels, layout, delimiter), labels, layout)


def from_frame(file: str, frame: pd.DataFrame, layout: Layout, indexed: bool = True) -> Source:
    """Read typed data, whose index comes first if it is `indexed`. Only its text is parsed."""
    if not len(frame):
        raise InputError(f"{file} has no rows.")
    levels = [spell(name or "") for name in frame.index.names] if indexed else []
    names = [" ".join(map(spell, c)) if isinstance(c, tuple) else spell(c) for c in frame.columns]
    columns = describe(levels + names, len(levels))
    labels, is_range = may_be_labels(columns, layout), isinstance(frame.index, pd.RangeIndex)

    frame = frame.reset_index(drop=not indexed, allow_duplicates=True)
    numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes])
    values = np.full(frame.shape, np.nan)
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(dtype=float, na_value=np.nan)
    mixed = np.union1d(0, np.flatnonzero(~numeric | (abs(values) > 2**53).any(axis=0)))
    cells = frame.iloc[:, mixed].astype(object).to_numpy()
    stored = np.vectorize(_is_stored, [bool])(cells)
    # A stored number stands as 0, since it casts the same doubt on a 1.234 beside it.
    rest = np.where(pd.isna(cells), "", np.where(stored, "0", cells))
    block = pa.array(map(str, rest.ravel()), pa.string())
    parsed, text = _parse(iter([block]), labels[mixed], layout, None)
    values[:, mixed] = np.where(stored, cells, parsed)
    text = text[~stored[text.row, text.column]]
    text = text.assign(column=mixed[text.column])
    return replace(_assemble(file, columns, values, text, labels, layout), range_index=is_range)


def _is_stored(cell: Any) -> bool:
    """Whether a cell is a number. A whole number too long for a float may be an id."""
    if isinstance(cell, int | np.integer):
        return abs(int(cell)) <= 2**53
    return isinstance(cell, float | Decimal | np.floating)


def may_be_labels(columns: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Return which columns must be known as they were typed, so that 007 is not 7."""
    classes = layout.target if layout.target_type == "classes" else ()
    named = [fold(name) for name in (layout.id, layout.groups, *layout.covariate, *classes) if name]
    labels = matches(columns.heading, ID_NAME) | columns.folded.isin(named).to_numpy()
    added = (columns.part == "index") | matches(columns.folded, ROW_LABEL)
    labels[: 1 + np.argmin([*added, False])] = True  # up to the first of the user's own
    return labels


def _parse(
    blocks: Iterator[pa.Array], labels: np.ndarray, layout: Layout, delimiter: str | None
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each cell's number or NaN, and the row, column and text of those that are not plain.

    If nothing settles the decimal mark, the delimiter's custom does; but not beside whole
    numbers, as thousands stand. A cell left in doubt is NaN.
    """
    settled, blocks = (layout.decimal, blocks) if layout.decimal else numbers.vote(blocks)
    mark = settled or ("," if delimiter == ";" else ".")
    wary = not settled and delimiter != ","
    values, places, cells = numbers.read_plain(blocks, mark, labels | wary)
    rows, columns = np.divmod(places, len(labels))
    values[rows, columns] = numbers.read_spelt(cells, mark)
    if not settled:
        ambiguous = matches(cells, AMBIGUOUS)
        beside_whole = wary & np.isin(columns, columns[matches(cells, r"^-?\d+$")])
        values.flat[places[ambiguous & (beside_whole | ~matches(cells, f"[{mark}]"))]] = np.nan
    return values, pd.DataFrame({"row": rows, "column": columns, "cell": cells}, copy=False)


def _assemble(
    file: str, columns: pd.DataFrame, values: Any, text: pd.DataFrame, labels: Any, layout: Layout
) -> Source:
    """Make the frame, in which words, and numbers with the wrong sign, stay as text."""
    is_number = ~np.isnan(values[text.row, text.column])
    words = text[~is_number & ~matches(text.cell, UNKNOWN)]
    if layout.missing:
        words = words[~words.cell.map(fold).isin(map(fold, layout.missing))]
    # A "none" or "-" is a word only beside other words, or where the user says there are labels.
    feature = words.row if layout.transpose else words.column
    words = words[feature.isin(feature[~matches(words.cell, ABSENT)]) | labels[words.column]]
    padded = text.column[matches(text.cell, r"^0\d")]
    typed = _overlay(values, text, np.unique(np.r_[np.flatnonzero(labels), words.column, padded]))
    blank_out(values, layout.missing)
    strays, signs = _stray_signs(values, text, layout.transpose)

    frame, unread = pd.DataFrame(values, copy=False), pd.concat([words, strays])
    wordy = np.unique(unread.column)
    frame[wordy] = _overlay(values, unread, wordy)
    return Source(file, frame, columns, typed, signs)


def _overlay(values: np.ndarray, text: pd.DataFrame, columns: np.ndarray) -> pd.DataFrame:
    """Return some columns, with their `text` in place of their numbers."""
    cells, text = values[:, columns].astype(object), text[text.column.isin(columns)]
    cells[text.row, np.searchsorted(columns, text.column)] = text.cell
    return pd.DataFrame(cells, columns=columns, dtype=object)


def _stray_signs(
    values: np.ndarray, text: pd.DataFrame, features_in_rows: bool
) -> tuple[pd.DataFrame, dict[int, Signs]]:
    """Return the cells without their feature's usual sign, and `Source.signs`.

    A bare number will do among prices, and 0 anywhere.
    """
    if not matches(text.cell, f"[{SIGNS}]").any():
        return text[:0], {}
    signs, axis = np.full(values.shape, " "), int(features_in_rows)
    for sign in SIGNS:
        signed = matches(text.cell, f"[{sign}]")
        signs[text.row[signed], text.column[signed]] = sign
    counted = (values > 0) | (values < 0)
    counted &= (signs != " ") | (counted & (signs == "%")).any(axis, keepdims=True)
    tally = [(counted & (signs == sign)).sum(axis, keepdims=True) for sign in SIGNS + " "]
    stray = counted & (signs != np.array([*SIGNS, " "])[np.argmax(tally, axis=0)])
    rows, columns = np.nonzero(stray)
    strays = pd.DataFrame({"row": rows, "column": columns})
    strays = strays.merge(text[stray[text.row, text.column]], how="left")
    strays["cell"] = strays.cell.astype(object).fillna(pd.Series(values[stray]).map(spell))
    found = zip((counted & ~stray & (signs == "%")).any(axis), stray.any(axis), strict=True)
    return strays, {key: Signs(*flags) for key, flags in enumerate(found) if any(flags)}
