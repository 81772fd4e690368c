"""Deciding which columns identify the rows."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from dpcr.tables.labels import are_few, is_prose, is_wordy, labels_of
from dpcr.tables.lookup import any_of, lacks
from dpcr.tables.names import ID_NAME, ROW_LABEL, UNNAMED
from dpcr.tables.numbers import matches
from dpcr.tables.schema import Layout
from dpcr.tables.source import Source, column, is_text, numbers, own_columns, text_columns, words

_NUMBERED = r"[ _.-]?(id|no|nr|num|number|name|code|#)?\.?"
_SAMPLE = "sample|subject|patient|participant|specimen|donor|mouse"
_BATCH = "batch|plate|well|lane|run|chip|slide|flow ?cell|family|fid|individual|animal|replicate"
SAMPLE_NAME = rf"^(?i:({_SAMPLE}){_NUMBERED})$"
BATCH_NAME = rf"(?i)(^|[ _.-])({_BATCH}|rep|fold|{_SAMPLE}){_NUMBERED}$"
_SERIAL_NAME = rf"(?i)^(case|record|row|obs|name|code|no|nr|number|#){_NUMBERED}$"


def named_like_a_batch(name: str) -> bool:
    """Whether a name says where or from whom a sample came, as donor and plate_id do."""
    return bool(re.search(BATCH_NAME, name))


def identifiers(source: Source, layout: Layout, taken: Iterable[int] = ()) -> list[int]:
    """Return the columns that identify the rows, the likeliest first, but for those `taken`."""
    own = own_columns(source)  # a gene may be called Id
    first = next((key for key in own.index if not is_row_label(source, key)), own.index[0])
    found = own.index[own.folded == "id"].tolist()
    found += sorted(own.index[own.part == "index"], key=lambda key: not _identifies(source, key))
    found += [key for key in own.index[own.index <= first] if _identifies_if_first(source, key)]
    found += [key for key in numbered(source, own, ID_NAME) if _identifies(source, key)]
    if not found:
        text = text_columns(source).intersection(own.index)
        found = [key for key in text if _is_unique_text(column(source, key))][:1]
    taken = {*taken, *any_of(source, [*layout.target, *layout.covariate, layout.weights])}
    found = [key for key in found if key not in taken]
    chosen = [key for key in any_of(source, [layout.id]) if key in own.index][:1]
    if layout.id and not chosen and not (layout.targets_file and found):
        raise lacks(source, layout.id)
    return list(dict.fromkeys(chosen + sorted(found, key=lambda key: is_row_number(source, key))))


def ids_of(source: Source, candidates: list[int]) -> list[str]:
    """Return the first candidate as typed, or else row numbers in which blank rows count."""
    if candidates:
        return column(source, candidates[0], typed=True).tolist()
    return [str(row + 1) for row in source.frame.index]


def numbered(source: Source, columns: pd.DataFrame, pattern: str) -> list[int]:
    """Return the columns that have such a name, and no fractions."""
    named = columns.index[matches(columns.heading, pattern)]
    return [key for key in named if not (numbers(source.frame[key]) % 1 > 0).any()]


def is_row_label(source: Source, key: int) -> bool:
    """Whether a column may be the row numbers of pandas or R, after a filter or a shuffle."""
    added = numbered(source, source.columns.loc[[key]], ROW_LABEL)
    return bool(added) and not is_text(source.frame[key])


def is_row_number(source: Source, key: int) -> bool:
    """Whether a column is only a count of the rows."""
    is_range = source.range_index and source.columns.part[key] == "index"
    return is_row_label(source, key) and (is_range or _counts_rows(source, key))


def _counts_rows(source: Source, key: int) -> bool:
    """Whether a column counts up from 0 or 1, even if `--missing 99` made a gap in it."""
    values = numbers(source.frame[key])
    if np.isnan(values).any() and np.isfinite(values).any():
        values = pd.to_numeric(column(source, key, typed=True), errors="coerce").to_numpy()
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _identifies_if_first(source: Source, key: int) -> bool:
    cells, about = column(source, key), source.columns.loc[[key]]
    if re.search(UNNAMED, cells.name) or (len(cells) > 5 and _counts_rows(source, key)):
        return True
    if numbered(source, about, _SERIAL_NAME) and column(source, key, typed=True).is_unique:
        return cells.name != "NO" or cells.is_monotonic_increasing  # else it is nitric oxide
    named = re.search(ID_NAME, cells.name) or numbered(source, about, SAMPLE_NAME)
    if named or is_text(cells) or matches(column(source, key, typed=True), r"^0\d+$").any():
        return _identifies(source, key)
    return False


def _identifies(source: Source, key: int) -> bool:
    """Whether a column names the rows, or the samples that they repeat, and is no category."""
    cells = column(source, key, typed=True)
    if cells.nunique() > 1_000:  # spare a long table the folding
        return True
    labels = labels_of(cells)
    if named_like_a_batch(cells.name) or re.search(ID_NAME, cells.name):
        return labels.nunique() >= min(10, labels.count())
    return not are_few(labels) or labels.nunique() >= max(10, labels.count() / 8)


def _is_unique_text(cells: pd.Series) -> bool:
    return words(cells).nunique() == len(cells) > 5 and is_wordy(cells) and not is_prose(cells)
