"""One reader for each file format."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from dpcr.errors import InputError
from dpcr.tables import numbers
from dpcr.tables.delimited import read_delimited
from dpcr.tables.grid import from_rows, in_blocks
from dpcr.tables.names import Lookup, listing, quote
from dpcr.tables.table import Table, require_size

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def locate(file: str | Path) -> tuple[Path, str | None]:
    """Split "book.xlsx:Sheet" or "cells.h5ad:layer" into the path and the part."""
    path, _, part = str(file).rpartition(":")
    if Path(path).suffix.lower() in (*_WORKBOOKS, ".h5ad") and not Path(file).exists():
        return Path(path), part
    return Path(file), None


def read_table(file: str | Path, decimal: str | None = None, encoding: str | None = None) -> Table:
    """Read a file in the format that its ending names; any unknown ending means text.

    Parameters
    ----------
    file : path
        May end in a colon and a workbook's sheet or an .h5ad file's layer.
    decimal : "." or ",", optional
        The decimal mark. By default the cells decide.
    encoding : str, optional
        A text file's encoding, if it is not Unicode or Western European.
    """
    path, part = locate(file)
    suffix = path.suffix.lower()
    with _blaming(path, OSError, EOFError, UnicodeError, LookupError, zlib.error):
        if path.stat().st_size == 0 and path.is_file():
            raise InputError(f"{path} is empty.")
        if suffix in _WORKBOOKS:
            return _read_workbook(path, part, decimal)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path, decimal)
        if suffix == ".h5ad":
            return _read_h5ad(path, part, decimal)
        return read_delimited(path, decimal, encoding)


@contextmanager
def _blaming(path: Path, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except errors as error:
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(f"Cannot read {path}: {reason.rstrip('.')}.") from error


def _as_text(value: Any) -> str:
    """Spell a stored value as a spreadsheet shows it: 7.0 as 7."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if pd.isna(value) is True else str(value).strip()


def _read_workbook(path: Path, sheet: str | None, decimal: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _blaming(path, CalamineError), CalamineWorkbook.from_path(path) as book:
        about = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in about]
        if sheet is None:
            names = [each.name for each in about if each.visible == SheetVisibleEnum.Visible]
        elif found := Lookup(names)(sheet):
            names = [names[found[0]]]
        else:
            raise InputError(f"{path} has no sheet {quote(sheet)}, only {listing(names)}.")
        tables = {}
        for name in names:
            page = book.get_sheet_by_name(name, load_merged_cells=False)
            require_size(str(path), page.height * page.width)
            tables[name] = page.to_python(skip_empty_area=False)
    # A sheet of remarks holds no row with two cells and a number.
    tables = {name: rows for name, rows in tables.items() if any(map(_is_data, rows))} or dict(
        list(tables.items())[:1]
    )
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on several sheets: {listing(list(tables))}. "
            f"Name one, as in {quote(f'{path.name}:{next(iter(tables))}')}."
        )
    rows = next(iter(tables.values()), [])
    if any(isinstance(value, float) and not value.is_integer() for row in rows for value in row):
        decimal = "."  # that is how the stored numbers are about to be spelt
    return from_rows(str(path), in_blocks([*map(_as_text, row)] for row in rows), decimal)


def _is_data(row: list[Any]) -> bool:
    filled = [_as_text(value) for value in row if value != ""]
    return len(filled) > 1 and any(map(numbers.is_number, filled))


def _read_parquet(path: Path, decimal: str | None) -> Table:
    from pyarrow import parquet

    with _blaming(path, pa.ArrowException), parquet.ParquetFile(path) as file:
        require_size(str(path), file.metadata.num_rows * file.metadata.num_columns)
        frame = file.read().to_pandas()
    indexed = frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex)
    return _from_frame(str(path), frame, indexed, decimal)


def _from_frame(source: str, frame: pd.DataFrame, indexed: bool, decimal: str | None) -> Table:
    if not len(frame):
        raise InputError(f"{source} has no rows.")
    if indexed:
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    is_numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], dtype=bool)
    values = np.empty(frame.shape)
    values[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(dtype=float, na_value=np.nan)
    infinite = np.isinf(values) & is_numeric
    values[infinite] = np.nan
    words = numbers.rows_by_column(infinite)
    if len(others := np.flatnonzero(~is_numeric)):
        rows = frame.iloc[:, others].astype(object).to_numpy()
        blocks = [block.flatten() for block in in_blocks([*map(_as_text, row)] for row in rows)]
        mark = decimal or numbers.decimal_mark(blocks)[0] or "."
        values[:, others], found, _ = numbers.parse(blocks, len(others), mark)
        words |= {int(others[j]): rows for j, rows in found.items()}
    return Table(
        source,
        [str(name).strip() for name in frame.columns],
        values,
        words,
        lambda row, column: _as_text(frame.iat[row, column]),
        np.arange(1, len(frame) + 1),
        indexed=indexed,
    )


def _read_h5ad(path: Path, layer: str | None, decimal: str | None) -> Table:
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise InputError(f"Reading {path} needs the h5ad extra: pip install anndata.") from None

    with h5py.File(path, "r") as file:
        key = "X" if layer is None else f"layers/{layer}"
        if key not in file:
            layers = listing(list(file.get("layers", []))) or "none"
            raise InputError(f"{path} has no matrix {quote(key)}. Its layers: {layers}.")
        stored = file[key]
        require_size(str(path), (stored["data"] if isinstance(stored, h5py.Group) else stored).size)
        matrix, obs, var = (read_elem(file[part]) for part in (key, "obs", "var"))
    cells = _from_frame(str(path), obs, True, decimal)
    width = len(cells.names)
    if sparse.issparse(matrix):
        values = sparse.hstack([sparse.csr_array(cells.numbers), sparse.csr_array(matrix)], "csr")
        infinite = (abs(values) == np.inf).nonzero()
    else:
        values = np.hstack([cells.numbers, matrix])
        infinite = np.isinf(values).nonzero()
    words = {int(j): infinite[0][infinite[1] == j] for j in np.unique(infinite[1])}
    return Table(
        str(path),
        [*cells.names, *map(str, var.index)],
        values,
        cells.words | words,
        lambda i, j: cells.cell(i, j) if j < width else _as_text(values[i, j]),
        cells.lines,
        indexed=True,
        annotations=width,
    )
