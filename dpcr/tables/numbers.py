"""Reading numbers as people write them, a block of cells at a time."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MISSING = [
    *("", "NA", "N/A", "N.A.", "<NA>", "NaN", "null", "none", "missing", "\\N"),
    *(".", "-", "--", "–", "—", "?", "#N/A", "#NV", "#DIV/0!", "#NUM!", "#VALUE!", "#NULL!"),
]
MISSING = frozenset(
    form for word in _MISSING for form in (word, word.lower(), word.upper(), word.title())
)
_MISSING_CELLS = pa.array(sorted(MISSING))
_SPACERS = " '’\u00a0\u202f\u2009"
_CURRENCIES = "$€£¥"


def _grammar(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_SPACERS}]\d{{3}})+)"
    return rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"


_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_SPELT = {
    mark: rf"^[+−-]?[{_CURRENCIES}]? ?-?{_grammar(mark, other)}[{_SPACERS}]?[%{_CURRENCIES}]?$"
    for mark, other in (".,", ",.")
}
_EITHER = re.compile("|".join(_SPELT.values()), re.ASCII)
_SWAP_MARKS = bytes.maketrans(b".,", b",.")


def is_number(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    return _EITHER.match(text) is not None


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Return which cells match a regular expression."""
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return found.to_numpy(zero_copy_only=False)


def decimal_mark(blocks: Sequence[pa.Array]) -> tuple[str | None, bool]:
    """Let the cells that can be read in only one way vote on the decimal mark.

    Returns
    -------
    mark : "." or "," or None
        None without a vote.
    doubtful : bool
        Whether there was no vote, and a cell such as 1.234 or 1,234 has two readings.
    """
    points = commas = 0
    doubtful = False
    for block in blocks:
        characters = block.buffers()[2].to_pybytes()
        if b"." not in characters and b"," not in characters:
            continue
        for start in range(0, len(block), 50_000):
            cells = block[start : start + 50_000]
            cells = cells.filter(matches(cells, "[.,]"))
            point, comma = matches(cells, _SPELT["."]), matches(cells, _SPELT[","])
            points += int((point & ~comma).sum())
            commas += int((comma & ~point).sum())
            doubtful |= bool((point & comma).any())
            if abs(points - commas) > 5_000:
                return "." if points > commas else ",", False
    if points or commas:
        return "." if points >= commas else ",", False
    return None, doubtful


def parse(
    blocks: Sequence[pa.Array], width: int, decimal: str
) -> tuple[np.ndarray, dict[int, np.ndarray], np.ndarray | None]:
    """Turn blocks of whole rows of trimmed text into a `Table`'s numbers, words and percentages."""
    numbers = np.empty((sum(map(len, blocks)) // width, width))
    words = np.zeros(numbers.shape, dtype=bool)
    percentages = np.zeros(numbers.shape, dtype=bool)
    # A cast is quick but all or nothing, so columns that have once failed it go the slow way.
    awkward = np.zeros(width, dtype=bool)
    awkward[0] = True
    start = 0
    for block in blocks:
        rows = slice(start, start := start + len(block) // width)
        values, is_word = numbers[rows].reshape(-1), words[rows].reshape(-1)
        missing = pc.is_in(block, _MISSING_CELLS).to_numpy(zero_copy_only=False)
        cells = _with_points(block) if decimal == "," else block
        slow = np.tile(awkward, len(block) // width) & ~missing
        quick = ~(slow | missing)
        values[missing] = np.nan
        try:
            values[quick] = cells.filter(quick).cast(pa.float64())
        except pa.ArrowInvalid:
            quick = matches(cells, _PLAIN)
            values[quick] = cells.filter(quick).cast(pa.float64())
            slow = ~(quick | missing)
            awkward |= slow.reshape(-1, width).any(axis=0)
        values[slow] = _parse_spelt(spelt := cells.filter(slow))
        percentages[rows].reshape(-1)[slow] = matches(spelt, "%$")
        is_word[:] = ~(missing | np.isfinite(values))
        values[is_word] = np.nan
    return numbers, rows_by_column(words), percentages if percentages.any() else None


def rows_by_column(marked: np.ndarray) -> dict[int, np.ndarray]:
    """Return the marked rows of each column that has any."""
    return {int(j): np.flatnonzero(marked[:, j]) for j in np.flatnonzero(marked.any(axis=0))}


def _with_points(cells: pa.Array) -> pa.Array:
    """Swap every comma and point, so that one grammar serves both conventions."""
    valid, offsets, characters = cells.buffers()
    swapped = pa.py_buffer(characters.to_pybytes().translate(_SWAP_MARKS))
    return pa.Array.from_buffers(cells.type, len(cells), [valid, offsets, swapped], 0, cells.offset)


def _parse_spelt(cells: pa.Array) -> np.ndarray:
    """Read thousands separators, percentages, currency signs and truth values; else NaN."""
    values = np.full(len(cells), np.nan)
    values[matches(cells, "(?i)^true$")] = 1
    values[matches(cells, "(?i)^false$")] = 0
    cells = pc.replace_substring_regex(cells, r"^\((.+)\)$", r"-\1")  # accountants' minus
    bare = pc.replace_substring_regex(cells, f"[,%{_SPACERS}{_CURRENCIES}]", "")
    bare = pc.replace_substring(bare, "−", "-")
    valid = matches(cells, _SPELT["."]) & matches(bare, _PLAIN)
    values[valid] = bare.filter(valid).cast(pa.float64())
    values[matches(cells, "%$")] /= 100
    return values
