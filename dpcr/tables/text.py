"""CSV, TSV and their relatives."""

import csv
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pandas.io.common import get_handle

from dpcr.errors import InputError
from dpcr.tables.cells import require_size
from dpcr.tables.numbers import is_number
from dpcr.tables.schema import Layout
from dpcr.tables.sheet import from_rows
from dpcr.tables.source import Source

MAX_BYTES = 1_000_000_000
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_END = "\ud800"  # which no decoded text holds


def read_text(path: Path, layout: Layout) -> Source:
    """Read a text file, which its ending may say is compressed."""
    with _unpacked(path) as file:
        encoding = layout.encoding or _encoding(file)
        file.seek(0)
        text = io.TextIOWrapper(file, encoding)
        try:
            source = _read_lines(path, text, layout)
        except UnicodeError:
            raise InputError(
                f"{path} is not plain text in a known encoding. Give it its own ending, "
                "such as .gz or .xlsx, or name its encoding with --encoding."
            ) from None
    if encoding == "Windows-1252" and not layout.encoding:
        source.notes.append(f"Assumed Windows-1252 for {path}; --encoding overrides.")
    return source


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    """Yield bytes that are quick to read twice, as those of an archive or a pipe are not."""
    with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as file:
        if path.is_file() and not file.compression["method"]:
            require_size(path, path.stat().st_size, MAX_BYTES, "bytes of text")
            yield file.handle
            return
        with TemporaryFile() as copy:
            while copy.write(file.handle.read(2**20)):
                require_size(path, copy.tell(), MAX_BYTES, "bytes of text")
            copy.seek(0)
            yield copy


def _encoding(file: IO[bytes]) -> str:
    """Show chardet the parts that are not ASCII, since only they tell the encodings apart."""
    pieces = iter(lambda: file.read(2**18) + file.readline(), b"")
    if not (lines := b"".join(islice((each for each in pieces if not each.isascii()), 10))):
        return "utf-8"
    import chardet

    found = chardet.detect(lines, max_bytes=len(lines), include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"


def _read_lines(path: Path, text: IO[str], layout: Layout) -> Source:
    top = [line[:2000].strip("\n") for line in islice(text, 100)]
    if any("\0" in line for line in top):
        raise UnicodeError
    delimiter = max("\t;|, ", key=lambda each: _merit(each, top))
    text.seek(0)
    lines = chain([text.readline().removeprefix("\ufeff")], text)
    return from_rows(str(path), _rows(path, lines, delimiter), layout, delimiter)


def _merit(delimiter: str, lines: list[str]) -> tuple[float, int]:
    """Count the numbers that a delimiter sets apart, less the cells that it leaves unsplit.

    Then count the lines that it splits. The csv module's sniffer is misled by titles, and
    CleverCSV's splits a lone column of 4,5 and 6,25.
    """
    split = [line for line in lines if delimiter in line]
    if (delimiter == " " and len(split) < 2) or all(map(is_number, split)):
        return -math.inf, 0
    cells = [cell.strip('" ') for line in lines for cell in line.split(delimiter)[:50]]
    return sum(is_number(cell) or -bool(re.search("[\t;|,]", cell)) for cell in cells), len(split)


def _rows(path: Path, lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    """Split the lines. The csv module passes over an open quotation, so look for `_END` in it."""
    rows, number = csv.reader(chain(lines, _END), delimiter=delimiter, skipinitialspace=True), 1
    with suppress(csv.Error):
        while not (row := next(rows) or [""])[-1].endswith(_END):
            yield row
            number += 1
        if row == [_END]:
            return
    raise InputError(
        f"{path}, row {number}: a quotation mark is never closed, "
        f"or a cell is past the limit of {csv.field_size_limit():,} characters."
    )
