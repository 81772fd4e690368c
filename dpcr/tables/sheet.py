"""Finding the table in a sheet: titles, the header, blank rows and closing remarks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from dpcr.errors import InputError
from dpcr.tables import cells
from dpcr.tables.names import count, fold, listing, quote
from dpcr.tables.numbers import ABSENT, UNKNOWN, is_number
from dpcr.tables.schema import Layout
from dpcr.tables.source import Source, only, spell

_GLANCE = 200  # the rows, and the cells of each, that are enough to find the header by
_BLOCK_CELLS = 10_000


def from_rows(file: str, rows: Iterator[list], layout: Layout, delimiter: str | None) -> Source:
    """Read the rows of a text file or, if there is no `delimiter`, of a workbook."""
    top, room = [], 10 * _BLOCK_CELLS
    for row in islice(rows, _GLANCE):
        top.append(row)
        if (room := room - min(len(row) - row.count(""), _BLOCK_CELLS)) <= 0:
            break  # ten wide rows tell as much
    line, names, notes = _find_header(file, top, layout)
    body = chain(top[line:], rows)
    if delimiter:
        source = cells.from_text(file, names, _blocks(file, body, names, line), layout, delimiter)
    else:
        source = cells.from_frame(file, pd.DataFrame(body, columns=names), layout, indexed=False)
    return _without_margins(replace(source, header_line=line, notes=notes))


def _blocks(file: str, rows: Iterator[list], names: list[str], start: int) -> Iterator[pa.Array]:
    """Yield whole rows end to end, and refuse one that does not fit under the header."""
    block: list[str] = []
    width = len(names)
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            filled = [*filter(None, row := [*map(spell, row)])]
            remark = len(filled) < 2 and re.search("^$|^#| ", "".join(filled))
            if any(row[width:]) or (any(names[len(row) :]) and not remark):
                raise InputError(
                    f"{file}, row {start + number}: {count(len(row), 'cell')} under a header of "
                    f"{width:,}. Look for a missing or an unquoted separator."
                )
            row = (row + [""] * width)[:width]
        cells.require_size(file, number * width, cells.MAX_CELLS)
        block += row
        if len(block) >= _BLOCK_CELLS:
            yield pa.array(block, pa.string())
            block = []
    if block:
        yield pa.array(block, pa.string())


def _find_header(file: str, top: list[list], layout: Layout) -> tuple[int, list[str], list[str]]:
    """Return the header's line, the names, and a note on any titles."""
    glance = ([*map(spell, row[:_GLANCE])] for row in top)
    filled = {line: row for line, row in enumerate(glance, 1) if any(row)}
    titles = _count_titles(list(filled.values()), layout) if filled else 0
    if len(filled) - titles < 2:
        raise InputError(f"{file} has a header but no rows." if filled else f"{file} is empty.")
    notes = [f"Skipped {count(titles, 'row')} above the header of {file}."] if titles else []
    line, *lines = list(filled)[titles:]
    names, first = [*map(spell, top[line - 1])], filled[lines[0]]
    for word in _second_header(filled[line], first, filled[lines[:4][-1]], layout)[:1]:
        raise InputError(
            f"{file}, row {lines[0]}: a second row of names or units, such as {quote(word)}. "
            "Keep one or, if that marks a gap, declare it with --missing."
        )
    if all(map(is_number, names)) and _are_values(names, first):
        raise InputError(f"{file} has no header: give its columns a first row of names.")
    body = [top[each - 1] for each in lines]
    width = np.median([len(row) for row in body[:5]])
    if names[0] == "#" and width == len(names) - 1:  # NumPy's savetxt
        return line, names[1:], notes
    # R's write.table gives the rows' names no heading.
    overhang = width == len(names) + 1 and any(spell(row[-1]) for row in body)
    distinct = len({row[0] for row in body}) == len(body)
    row_names = overhang and distinct and (fold(names[0]) != "id" or first[0] in "01")
    return line, ["", *names] if row_names else names, notes


def _is_word(cell: str) -> bool:
    gap = re.match(UNKNOWN, cell) or re.match(ABSENT, cell)
    return not (gap or is_number(cell) or cell[0] in "<>≤≥")


def _count_titles(rows: list[list[str]], layout: Layout) -> int:
    """Count the rows above the first that is about as full as the table."""
    filled = [len(row) - row.count("") for row in rows]
    usual = sorted(filled)[-2] if len(filled) > 3 else max(filled)  # one overfull row aside
    for k, (row, below) in enumerate(pairwise(rows)):
        names_below = all(map(_is_word, filter(None, below)))
        # A title or a comment may have separators of its own, and a header may be one name short.
        ragged = len(row) != len(below)
        comment = ragged and row[0].startswith("#") and (names_below or below[0].startswith("#"))
        short = filled[k] <= usual / 2 and (filled[k] + 1 < usual or names_below)
        outdone = names_below and (filled[k + 1] > filled[k] or (ragged and filled[k + 1] >= usual))
        if not (comment or short or outdone) or _lacks_corner(row, below, layout):
            return k
    return len(rows) - 1


def _lacks_corner(row: list[str], below: list[str], layout: Layout) -> bool:
    """Whether a row is a header with no name for its first column, above a row of labels."""
    names, labels = ([*map(fold, filter(None, each))] for each in (row, below))
    if len(names) + 1 != len(labels):
        return False
    targets = {*map(fold, layout.target)}
    if layout.transpose and (labels[0] in targets or len({*labels}) < len(labels)):
        return True  # labels that never repeat are the samples' names
    return bool(targets & {*names} - {*labels})


def _second_header(names: list[str], row: list[str], below: list[str], layout: Layout) -> list[str]:
    """Return any further names, or units, that a row holds above the columns of numbers."""
    grouped = len(set(names)) + 1 < len(names) == len(set(row))  # names under their groups' names
    if not grouped and (layout.transpose or any(map(is_number, row))):
        return []
    pairs = list(zip(row, below, strict=False))[int(layout.transpose) :]
    above_numbers = (cell for cell, under in pairs if is_number(under))
    return [c for c in above_numbers if _is_word(c) and fold(c) not in map(fold, layout.missing)]


def _are_values(names: list[str], row: list[str]) -> bool:
    """Whether numbers are like those beneath them, and unlike wavelengths or genes' numbers."""
    first, second = (pd.to_numeric(pd.Series(each), errors="coerce") for each in (names, row))
    ordered = first.is_monotonic_increasing or first.is_monotonic_decreasing
    serial = first.is_unique and not (first % 1).any()
    return not (ordered or serial) and first.min() <= second.max() and second.min() <= first.max()


def _without_margins(source: Source) -> Source:
    """Drop blank rows, closing remarks, and the blank columns that have no name."""
    frame, filled = source.frame, np.array(source.frame.notna())
    filled[:, source.typed.columns] = source.typed.notna() & (source.typed != "")
    foot = np.flatnonzero(filled.sum(axis=1) > 1).max(initial=-1) + 1
    remarks = {}
    for row, key in np.argwhere(filled[foot:]) + np.array([foot, 0]):
        cell, above = spell(frame.iat[row, key]), spell(frame.iat[foot - 1, key]) if foot else ""
        if cell.startswith("#") or cell.count(" ") not in (0, above.count(" ")):  # else an id
            remarks[row] = cell
    filled[list(remarks)] = False
    if not filled.any():
        raise InputError(f"{source.file} has a header but no rows.")
    if remarks:
        skipped = listing(list(remarks.values()))
        source.notes.append(f"Skipped at the foot of {source.file}: {skipped}.")
    if not (used := filled.any(axis=0) | (source.columns.heading != "")).all():
        source = replace(source, frame=frame.loc[:, used], columns=source.columns[used])
    return only(source, np.asarray(filled.any(axis=1)))
