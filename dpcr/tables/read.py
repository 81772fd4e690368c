"""One reader for each file format."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dpcr.errors import InputError
from dpcr.tables import cells, plink
from dpcr.tables.cells import from_frame, require_size
from dpcr.tables.lazy import LazyTable
from dpcr.tables.names import fold, listing, quote
from dpcr.tables.numbers import is_number
from dpcr.tables.schema import Layout
from dpcr.tables.sheet import from_rows
from dpcr.tables.source import Source, with_matrix
from dpcr.tables.summaries import without_summaries
from dpcr.tables.text import read_text
from dpcr.tables.transpose import transpose

MAX_STORED = 500_000_000
_WORKBOOKS, _ANNDATA = (".xlsx", ".xlsm", ".xls", ".ods"), (".h5ad", ".zarr")
_ARROW = {".parquet": "parquet", ".pq": "parquet", ".feather": "feather", ".arrow": "feather"}
_UNCOMPUTED = rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>'


def locate(file: str | Path) -> tuple[Path, str | None]:
    """Split "book.xlsx:Sheet" or "cells.h5ad:layer" into the path and the part."""
    path, _, part = str(file).rpartition(":")
    if Path(path).suffix.lower() in (*_WORKBOOKS, *_ANNDATA) and not Path(file).exists():
        return Path(path), part
    return Path(file), None


def read_table(file: str | Path, layout: Layout, keep_text: bool = False) -> Source:
    """Read the samples into rows. Transposing drops the columns of text, unless told to keep it."""
    source = without_summaries(_read_file(*locate(file), layout), layout.transpose)
    return without_summaries(transpose(source, layout, keep_text)) if layout.transpose else source


def _read_file(path: Path, part: str | None, layout: Layout) -> Source:
    """Read a file in the format that its ending names; any unknown ending means text."""
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise InputError(f"{path} is empty.")
        with warnings.catch_warnings(action="ignore"):
            if suffix in _WORKBOOKS:
                return _read_workbook(path, part, layout)
            if suffix in _ARROW:
                return _read_arrow(path, layout)
            if suffix in _ANNDATA:
                return _read_anndata(path, part, layout)
            return plink.read_bed(path, layout) if suffix == ".bed" else read_text(path, layout)
    except (InputError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise InputError(f"Reading {path} needs an extra: pip install {error.name}.") from None
    except Exception as error:  # each library has its own ways to reject a damaged file
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(f"Cannot read {path}: {reason.rstrip('.')}.") from error


def _read_workbook(path: Path, sheet: str | None, layout: Layout) -> Source:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_path(path) as book:
        about = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in about if each.visible == SheetVisibleEnum.Visible]
        if sheet and not (names := [e.name for e in about if fold(e.name) == fold(sheet)]):
            raise InputError(
                f"{path} has no sheet {quote(sheet)}, only {listing(book.sheet_names)}."
            )
        sheets = {}
        for name in names:
            page = book.get_sheet_by_name(name, load_merged_cells=False)
            require_size(path, page.height * page.width, cells.MAX_CELLS)
            sheets[name] = page.to_python(skip_empty_area=False)
    name, *more = [name for name in names if any(map(_is_data, sheets[name]))] or names[:1]
    if more:
        raise InputError(
            f"{path} has tables on several sheets: {listing([name, *more])}. "
            f"Name one, as in {quote(f'{path.name}:{name}')}."
        )
    if path.suffix.lower() in _WORKBOOKS[:2]:  # the reader would pass such a formula off as empty
        number = [each.name for each in about].index(name) + 1
        xml = zipfile.Path(path, f"xl/worksheets/sheet{number}.xml")
        if xml.exists() and (found := re.search(_UNCOMPUTED, xml.read_bytes())):
            raise InputError(
                f"{path}, cell {found[1].decode()}: the formula has no stored value. "
                "Open the workbook in a spreadsheet and save it."
            )
    return from_rows(str(path), iter(sheets[name]), layout, None)


def _is_data(row: list[Any]) -> bool:
    """A sheet of remarks holds no row with two cells and a number."""
    return len(row) - row.count("") > 1 and any(is_number(str(cell).strip()) for cell in row)


def _read_arrow(path: Path, layout: Layout) -> Source:
    from pyarrow import dataset, parquet

    if (kind := _ARROW[path.suffix.lower()]) == "parquet" and path.is_file():
        file = parquet.ParquetFile(path)  # which, unlike a dataset, may repeat a name
        rows, schema, read = file.metadata.num_rows, file.schema_arrow, file.read
    else:
        file = dataset.dataset(path, format=kind)
        rows, schema, read = file.count_rows(), file.schema, file.to_table
    require_size(path, rows * len(schema), cells.MAX_CELLS)
    indexed = bool((schema.pandas_metadata or {}).get("index_columns"))
    return from_frame(str(path), read().to_pandas(), layout, indexed)


def _read_anndata(path: Path, part: str | None, layout: Layout) -> Source:
    import anndata
    import h5py
    import zarr

    store: Any = zarr.open(path, mode="r") if path.is_dir() else h5py.File(path, "r")
    if path.is_dir() or "encoding-type" in store.attrs:
        data = anndata.experimental.read_dispatched(store, _leave_on_disk)
    else:  # the layouts before anndata 0.8 can only be read whole
        data = anndata.read_h5ad(path)
    matrices = {"X": data.X, "raw": data.raw.X if data.raw else None, **data.layers}
    parts = [name for name, matrix in matrices.items() if name and matrix is not None]
    if (part := part or "X") not in parts:
        raise InputError(f"{path} has no matrix {quote(part)}, only {listing(parts)}.")
    matrix = _usable(path, matrices[part], layout)
    genes = data.var if part == "X" or part in data.layers else data.raw.var

    obs = [data.obs]
    wanted = re.split("[,/]", fold(",".join([*layout.target, *layout.covariate, *layout.keep])))
    for name, extra in data.obsm.items():
        if fold(name) in wanted or isinstance(extra, pd.DataFrame):
            extra = pd.DataFrame(extra.toarray() if sparse.issparse(extra) else extra)
            obs.append(extra.set_axis(data.obs.index).add_prefix(f"{name}/"))
    source = from_frame(str(path), pd.concat(obs, axis=1), layout)
    source.logged = "log1p" in data.uns
    if not (path.is_dir() or isinstance(matrix, LazyTable)):
        store.close()
    return with_matrix(source, matrix, [*map(str, genes.index)])


def _leave_on_disk(read: Any, name: str, element: Any, iospec: Any) -> Any:
    """Read all of an AnnData but its matrices, of which only one will be needed."""
    from anndata.io import sparse_dataset

    if not re.fullmatch("/(raw/)?X|/(layers|obsp|varp)/.+", name) or iospec.encoding_type == "null":
        return read(element)
    return element if iospec.encoding_type == "array" else sparse_dataset(element)


def _usable(path: Path, matrix: Any, layout: Layout) -> Any:
    """Return a matrix of floats, in memory unless it is dense and very large."""
    if hasattr(matrix, "format"):
        backed = hasattr(matrix, "to_memory")
        stored = matrix.group["data"] if backed else matrix.data
        require_size(path, stored.size, MAX_STORED, "stored values")
        matrix = sparse.csr_array(matrix.to_memory() if backed else matrix)
        matrix = matrix.astype(np.result_type(matrix.dtype, np.float32), copy=False)
        cells.blank_out(matrix.data, layout.missing)
    elif np.prod((matrix := LazyTable.of_array(matrix)).shape) <= cells.MAX_CELLS:
        cells.blank_out(matrix := matrix[:], layout.missing)
    return matrix
