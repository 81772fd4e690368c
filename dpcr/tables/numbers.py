"""Reading numbers as people write them, from arrays of text."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

UNKNOWN = r"(?i)^(|na|n/a|n\.a\.?|<na>|nan|nat|null|\\n|\.|\?|#n/a|#nv|#[a-z/0]+[!?]|err:\d+)$"
ABSENT = r"(?i)^(none|missing|--?|–|—)$"  # a gap among numbers, but a level among words
AMBIGUOUS = r"^\W?-?[1-9]\d{0,2}[.,]\d{3} ?\W?$"
SIGNS = "%$€£¥"
PADDING = " \t\r\n\u00a0\u200b\ufeff"
_SPACERS = " '’\u00a0\u202f\u2009"
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_SPELT = (
    rf"^[+−-]?[{SIGNS[1:]}]? ?-?((\d+|[1-9]\d{{0,2}}([,{_SPACERS}]\d{{3}})+)(\.\d*)?|\.\d+)"
    rf"([eE][+-]?\d+)?[{_SPACERS}]?[{SIGNS}]?$"
)
_CLEAR_LEAD = 20  # votes, after which the rest of a file need not be asked
_BATCH = 25  # blocks


def matches(cells: Any, pattern: str) -> np.ndarray:
    """Return which cells match a regular expression."""
    if isinstance(cells, pd.Series) and cells.dtype == "category":
        return matches(cells.cat.categories, pattern)[cells.cat.codes]
    return np.array(pc.match_substring_regex(pa.array(cells, pa.string()), pattern), dtype=bool)


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    readings = cell, cell.replace(".", "'").replace(",", ".")
    return any(re.match(_SPELT, each, re.ASCII) for each in readings)


def _with_points(cells: pa.Array, mark: str) -> pa.Array:
    """Turn 1.234,5 into 1'234.5, so that one grammar serves both marks."""
    if mark == ".":
        return cells
    return pc.replace_substring(pc.replace_substring(cells, ".", "'"), ",", ".")


def vote(blocks: Iterator[pa.Array]) -> tuple[str | None, Iterator[pa.Array]]:
    """Return the decimal mark under which more cells are numbers, if any, and the blocks again."""
    seen, points, commas = [], 0, 0
    while abs(points - commas) < _CLEAR_LEAD and (block := next(blocks, None)) is not None:
        seen.append(block)
        if re.search(b"[.,]", block.buffers()[2]):  # spares a table of counts the search
            marked = pc.utf8_trim(block.filter(matches(block, "[.,]")), PADDING)
            points += matches(marked, _SPELT).sum()
            commas += matches(_with_points(marked, ","), _SPELT).sum()
    return "," if commas > points else None if points == commas > 0 else ".", chain(seen, blocks)


def read_plain(blocks: Iterator[pa.Array], mark: str, skip: np.ndarray) -> tuple[Any, Any, Any]:
    """Return the plain numbers, shape (n, p), and the place and the text of the other cells.

    A block holds whole rows end to end. All of a column to `skip` is returned as text.
    """
    first, values = pc.utf8_trim(next(blocks), PADDING), bytearray()  # which grows without a copy
    plain = matches(_with_points(first, mark), _PLAIN).reshape(-1, len(skip))
    wordy = ~plain & ~matches(first, UNKNOWN).reshape(plain.shape)
    skip = skip | (wordy.sum(axis=0) > plain.sum(axis=0))

    def read(batch: list[pa.Array]) -> tuple[np.ndarray, pa.Array]:
        cells, start = pa.concat_arrays(batch), len(values) // 8
        skipped = np.tile(skip, len(cells) // len(skip))
        gaps = np.array(pc.is_in(cells, pa.array(["", "NA", "nan", "NaN"])))
        values.extend(found := _cast(_with_points(cells, mark), ~(skipped | gaps)))
        padded = (found >= 1) & np.array(pc.starts_with(cells, "0"))  # as a label may be
        odd = np.flatnonzero(skipped | padded | ~(gaps | np.isfinite(found)))
        text = pc.utf8_trim(cells.take(odd), PADDING).dictionary_encode()
        return (start + odd).astype(np.int32), text

    # One thread converts while this one splits. Each step waits for the GIL, hence the batches.
    blocks = chain([first], blocks)
    with ThreadPoolExecutor(1) as pool:
        batches = iter(lambda: list(islice(blocks, _BATCH)), [])
        places, text = zip(*pool.map(read, batches), strict=True)
    table = np.frombuffer(values).reshape(-1, len(skip))
    return table, np.concatenate(places), pa.chunked_array(text).to_pandas()


def _cast(cells: pa.Array, wanted: np.ndarray) -> np.ndarray:
    """Return the `wanted` cells that are plain numbers, and NaN for the rest."""
    try:
        values = pc.if_else(wanted, cells, None).cast(pa.float64())
    except pa.ArrowInvalid:  # a cast is several times as quick as a search, but is all or nothing
        cells = pc.utf8_trim(cells, PADDING)
        values = pc.if_else(wanted & matches(cells, _PLAIN), cells, None).cast(pa.float64())
    return values.to_numpy(zero_copy_only=False)


def read_spelt(text: pd.Series, mark: str) -> np.ndarray:
    """Read thousands separators, percentages, currency signs and truth values too; else NaN."""
    cells = pa.array(text.cat.categories, pa.string())
    cells = pc.replace_substring_regex(cells, r"^\((.+)\)$", r"-\1")  # accountants' minus
    cells = pc.replace_substring(_with_points(cells, mark), "−", "-")
    truths = [matches(cells, f"(?i)^{word}$") for word in ("false", "true")]
    values = np.select(truths, [0.0, 1.0], np.nan)
    at = np.flatnonzero(matches(cells, _SPELT))
    bare = pc.replace_substring_regex(cells.take(at), f"[,{_SPACERS}{SIGNS}]", "")
    values[at] = _cast(bare, np.ones(len(at), bool))
    values[matches(cells, "%$")] /= 100
    return np.where(np.isfinite(values), values, np.nan)[text.cat.codes]
