"""CSV, TSV and their relatives, as rows of text."""

import csv
import gzip
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit

from dpcr.errors import InputError
from dpcr.tables.grid import from_rows, in_blocks
from dpcr.tables.numbers import is_number
from dpcr.tables.table import Table

MAX_BYTES = 1_000_000_000
_DELIMITERS = "\t;|, "  # in order of preference


def read_delimited(path: Path, decimal: str | None, encoding: str | None) -> Table:
    """Read a text file, gzipped if its name ends in .gz."""
    text = _open_text(path, encoding)
    sample = [line[:2000].strip("\r\n") for line in islice(filter(str.strip, text), 100)]
    if any("\0" in line for line in sample):
        raise InputError(
            f"{path} is not plain text. Give it its own ending (.gz, .xlsx, .parquet or .h5ad), "
            "or name its encoding with --encoding."
        )
    delimiter = max(_DELIMITERS, key=lambda delimiter: _merit(sample, delimiter))
    text.seek(0)
    return from_rows(str(path), _blocks(path, text, delimiter), decimal, delimiter)


def _open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    buffer, size = io.BytesIO(), path.stat().st_size
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        while size <= MAX_BYTES and buffer.write(file.read(2**24)):
            size = buffer.tell()
    if size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes of text.")
    data = buffer.getvalue()
    # Statistical detectors go wrong on tables, which hold too few letters to judge by.
    encoding = encoding or UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).original_encoding
    return io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8", newline="")


def _merit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Score a delimiter by the numbers that it sets apart, then by the lines that it splits."""
    rows = [line.split(delimiter)[:50] for line in lines if delimiter in line]
    return sum(is_number(text.strip('" ')) for row in rows for text in row), len(rows)


def _blocks(path: Path, text: io.TextIOWrapper, delimiter: str) -> Iterator[pa.Array]:
    """Split the lines, by Arrow where no quotation mark calls for a real parser."""
    done = 0
    while lines := text.readlines(1_000_000):
        if not done:
            lines[0] = lines[0].lstrip("\ufeff")
        if delimiter != " " and not any('"' in line for line in lines):
            bare = pc.ascii_rtrim(pa.array(lines, pa.string()), "\r\n")
            blocks = [pc.split_pattern(bare, delimiter)]
        else:
            blocks = list(in_blocks(_quoted_rows(path, lines, text, delimiter, done)))
        done += sum(map(len, blocks))
        yield from blocks
    text.close()


def _quoted_rows(
    path: Path, lines: list[str], rest: Iterator[str], delimiter: str, done: int
) -> Iterator[list[str]]:
    """Parse `lines`, and as much of `rest` as their last quotation needs."""
    ran_out = False

    def supply() -> Iterator[str]:
        nonlocal ran_out
        yield from (line.lstrip(" ") for line in lines)
        while line := next(rest, ""):
            yield line
        ran_out = True

    reader = csv.reader(supply(), delimiter=delimiter, skipinitialspace=True)
    while reader.line_num < len(lines):
        done += 1
        try:
            row = next(reader)
        except csv.Error:
            ran_out = True
        if ran_out:
            raise InputError(f"{path}, row {done}: a quotation mark is never closed.")
        yield row
