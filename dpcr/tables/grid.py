"""Finding the table in rows of text: titles, the header, blank rows and footers."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpcr.errors import InputError
from dpcr.tables import numbers
from dpcr.tables.names import count, fold, listing, quote
from dpcr.tables.table import Table, require_size

_BLOCK_CELLS = 200_000
_PADDING = " \t\r\n\u00a0\u200b\ufeff"


class _Rows(NamedTuple):
    """Ragged rows: their trimmed cells end to end, and where each row lies among them."""

    cells: pa.Array
    starts: np.ndarray
    lengths: np.ndarray
    extents: np.ndarray  # the position of the last filled cell, from 1
    filled: np.ndarray
    lines: np.ndarray

    def only(self, rows: np.ndarray) -> "_Rows":
        return _Rows(self.cells, *(column[rows] for column in self[1:]))

    def row(self, index: int) -> list[str]:
        return self.cells.slice(self.starts[index], self.lengths[index]).to_pylist()

    def rectangle(self, columns: range) -> pa.Array:
        if len(self.lines) * len(columns) == len(self.cells):
            return self.cells
        return self.cells.take((self.starts[:, None] + np.array(columns)).ravel())


def in_blocks(rows: Iterable[list[str]]) -> Iterator[pa.Array]:
    """Pack rows into Arrow lists, so that few Python strings exist at a time."""
    block, cells = [], 0
    for row in rows:
        block.append(row or [""])
        cells += len(row) + 1
        if cells >= _BLOCK_CELLS:
            yield pa.array(block, pa.list_(pa.string()))
            block, cells = [], 0
    if block:
        yield pa.array(block, pa.list_(pa.string()))


def from_rows(
    source: str, blocks: Iterable[pa.Array], decimal: str | None, delimiter: str = ","
) -> Table:
    """Make a table from blocks of rows of text. The cells decide `decimal` if it is None."""
    parts = _filled_rows(source, blocks)
    if not parts:
        raise InputError(f"{source} is empty.")
    header, line = _header(parts)
    titles = sum(int((part.lines < line).sum()) for part in parts)
    notes = [f"Skipped {count(titles, 'row')} above the header of {source}."] if titles else []
    end, footers = _footers(parts, line, len(header))
    if footers:
        notes.append(f"Skipped at the foot of {source}: {listing(footers)}.")
    parts = [part.only((part.lines > line) & (part.lines < end)) for part in parts]
    parts = [part for part in parts if len(part.lines)]
    if not parts:
        raise InputError(f"{source} has a header but no rows.")

    names = _fit_header(source, header, parts)
    first = 0
    while not names[first] and not any(_has_text(part, first) for part in parts):
        first += 1
    cells = [part.rectangle(range(first, len(names))) for part in parts]
    names = names[first:]
    starts = [0, *accumulate(len(part.lines) for part in parts)]

    def cell(row: int, column: int) -> str:
        block = bisect_right(starts, row) - 1
        return cells[block][(row - starts[block]) * len(names) + column].as_py()

    doubtful = False
    if decimal is None:
        decimal, doubtful = numbers.decimal_mark(cells)
    mark = decimal or ("," if delimiter == ";" else ".")
    values, words, percentages = numbers.parse(cells, len(names), mark)
    lines = np.concatenate([part.lines for part in parts])
    table = Table(
        source, names, values, words, cell, lines, line, percentages=percentages, notes=notes
    )
    if doubtful:
        _require_clear_mark(table, cells, delimiter)
    return table


def _filled_rows(source: str, blocks: Iterable[pa.Array]) -> list[_Rows]:
    parts, line, size = [], 1, 0
    for block in blocks:
        cells = _trim(block.flatten())
        require_size(source, size := size + len(cells))
        lengths = block.value_lengths().to_numpy()
        starts = np.cumsum(lengths) - lengths
        filled = pc.binary_length(cells).to_numpy() > 0
        extents = counts = lengths
        if not filled.all():
            positions = filled * np.arange(1, len(cells) + 1, dtype=np.int32)
            extents = np.maximum.reduceat(positions, starts) - starts
            counts = np.add.reduceat(filled, starts, dtype=np.int32)
        lines = np.arange(line, line := line + len(block))
        if counts.any():
            parts.append(_Rows(cells, starts, lengths, extents, counts, lines).only(counts > 0))
    return parts


def _trim(cells: pa.Array) -> pa.Array:
    """Trimming copies every cell, so first look for a byte that could be padding."""
    signed = np.frombuffer(cells.buffers()[2], np.int8)  # bytes beyond ASCII are negative
    return pc.utf8_trim(cells, _PADDING) if signed.min(initial=127) <= ord(" ") else cells


def _header(parts: list[_Rows]) -> tuple[list[str], int]:
    """Return the first row that is about as full as the table, and its line."""
    top = list(islice(((part, i) for part in parts for i in range(len(part.lines))), 200))
    filled = [int(part.filled[i]) for part, i in top]
    usual = sorted(filled)[-2:][0] if len(filled) > 3 else max(filled)  # one overfull row aside

    def is_words(k: int) -> bool:
        row = top[k][0].row(top[k][1])
        return not any(numbers.is_number(text) or text in numbers.MISSING - {""} for text in row)

    def is_title(k: int) -> bool:
        (part, i), (below, j) = top[k : k + 2]
        if filled[k + 1] > filled[k] and is_words(k + 1):
            return True
        if part.lengths[i] != below.lengths[j]:  # a title or a comment with commas of its own
            is_comment = part.row(i)[0].startswith("# ")
            if is_comment or (filled[k + 1] >= usual and is_words(k + 1)):
                return True
        # A header may be one name short: the first column's.
        return filled[k] <= usual / 2 and (filled[k] + 1 < usual or is_words(k + 1))

    k = next((k for k in range(len(top) - 1) if not is_title(k)), len(top) - 1)
    part, i = top[k]
    return part.row(i), int(part.lines[i])


def _footers(parts: list[_Rows], header_line: int, width: int) -> tuple[float, list[str]]:
    """Return the line where closing remarks begin, and their text."""
    end = np.inf
    footers: list[str] = []
    for part, i in ((each, j) for each in parts[::-1] for j in reversed(range(len(each.lines)))):
        label = next(text for text in part.row(i) if text)
        is_remark = part.filled[i] == 1 and width > 1 and (" " in label or label[0] == "#")
        if part.lines[i] <= header_line or not is_remark:
            break
        end, footers = part.lines[i], [label, *footers]
    return end, footers


def _fit_header(source: str, header: list[str], parts: list[_Rows]) -> list[str]:
    """Return a name for each column, and refuse a row with too few or too many cells."""
    lengths, extents, lines = (
        np.concatenate([getattr(part, field) for part in parts])
        for field in ("lengths", "extents", "lines")
    )
    if (extents == len(header) + 1).mean() > 0.5 and "id" not in map(fold, header):
        labels = [part.cells[start].as_py() for part in parts for start in part.starts]
        if len(set(labels)) == len(labels):  # R's write.table gives its row names no heading
            header = ["", *header]
    named = max(j for j, name in enumerate(header) if name) + 1
    width = max(named, min(len(header), int(np.median(extents))))
    wrong = (lengths < width) | (extents > width)
    if wrong.any():
        row = np.argmax(wrong)
        found = min(lengths[row], max(extents[row], width))
        raise InputError(
            f"{source}, row {lines[row]}: {count(found, 'cell')} under a header of {width:,}. "
            "Look for a missing or an unquoted separator."
        )
    return header[:width]


def _has_text(part: _Rows, column: int) -> bool:
    return any(part.cells.take(part.starts + column).to_pylist())


def _require_clear_mark(table: Table, blocks: list[pa.Array], delimiter: str) -> None:
    """Refuse 1.234 or 1,234 where no cell settles it, unless the delimiter's custom does.

    Custom gives way where a column mixes such cells with whole numbers, as thousands do.
    """
    points, commas, whole = (
        np.concatenate([numbers.matches(block, pattern) for block in blocks]).reshape(
            table.numbers.shape
        )
        for pattern in (r"^-?\d+\.\d{3}$", r"^-?\d+,\d{3}$", r"^-?\d+$")
    )
    usual, unusual = (commas, points) if delimiter == ";" else (points, commas)
    doubtful = unusual | (usual & whole.any(axis=0) & (delimiter != ","))
    if doubtful.any():
        row, column = np.argwhere(doubtful)[0]
        raise InputError(
            f"{table.place(row, column)}: {quote(table.cell(row, column))} could hold a decimal "
            "mark or a thousands separator. Say which with --decimal point or --decimal comma."
        )
