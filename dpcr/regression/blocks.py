"""Products with a table of any dtype or storage, in float64 and without copying it whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dpcr.errors import InputError

Matrix = Any  # a NumPy array, possibly memory-mapped, or a SciPy sparse matrix

BLOCK_ENTRIES = 2**20
SPARSE_SLOWDOWN = 300  # a multiplication in a sparse product, against one in BLAS


@dataclass(frozen=True)
class Blocks:
    """The table ``(X - origin) / scale``, visited in blocks along its longer side."""

    X: Matrix
    origin: NDArray | None = None
    scale: float = 1.0

    @property
    def wide(self) -> bool:
        """Whether the rows are the shorter side."""
        return bool(self.X.shape[0] <= self.X.shape[1])

    def shifted(self, *, only_if_far: bool = False) -> Self:
        """The same table, seen from a point among its rows.

        Centring a Gram matrix cancels digits if the rows lie far from the origin. The median of
        three rows is near enough, needs no pass over X, and makes a constant column exactly zero.
        """
        n = self.X.shape[0]
        rows = self.X[[0, n // 2, n - 1]]
        a, b, c = (rows.toarray() if sparse.issparse(rows) else rows).astype(float)
        median = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
        distance, gaps = np.abs(median), np.abs([a - b, b - c, a - c])
        near = distance.sum() <= 3 * gaps.sum(axis=1).min() and distance.max() <= 3 * gaps.max()
        return self if only_if_far and near else replace(self, origin=median)

    def require_finite(self) -> None:
        """Raise an error that names the first NaN or infinity, if there is one."""
        if np.isfinite(self.X.sum(dtype=float)):
            return
        for rows, columns, block in self._blocks(dense=True):
            for row, column in np.argwhere(~np.isfinite(block))[:1]:
                value = "NaN" if np.isnan(block[row, column]) else "infinity"
                row, column = row + (rows.start or 0), column + (columns.start or 0)
                raise InputError(f"X contains {value}, at row {row} and column {column} (from 0)")

    def rescaled(self) -> Self:
        """The same table, divided exactly by a power of two so that its squares are in range."""
        peak = max(np.abs(block).max() for _, _, block in self._blocks(dense=True))
        return replace(self, scale=float(power_of_two(peak)))

    def gram(self) -> NDArray:
        """The smaller of ``X X'`` and ``X'X``."""
        gram: Any = None
        for _, _, block in self._blocks(dense=sparse.issparse(self.X) and not self._very_sparse()):
            product = block @ block.T if self.wide else block.T @ block
            product = product.toarray() if sparse.issparse(product) else product
            gram = product if gram is None else np.add(gram, product, out=gram)
        return gram

    def triangle(self, before: NDArray | None = None, after: NDArray | None = None) -> NDArray:
        """R of a QR factorisation: of X' if wide, or else of ``[before, X, after]``."""
        triangle: list[Any] = []
        for rows, _, block in self._blocks(dense=True):
            if before is not None and after is not None:
                block = np.hstack([before[rows], block, after[rows]])
            triangle = [np.linalg.qr(np.vstack([*triangle, block.T if self.wide else block]), "r")]
        return triangle[0]

    def times(self, right: NDArray) -> NDArray:
        """``X @ right``, for `right` of shape (p, k)."""
        product = np.zeros((self.X.shape[0], right.shape[1]))
        for rows, columns, block in self._blocks():
            product[rows] += block @ right[columns]
        return product

    def left_times(self, left: NDArray) -> NDArray:
        """``left @ X``, for `left` of shape (k, n)."""
        product = np.zeros((len(left), self.X.shape[1]))
        for rows, columns, block in self._blocks():
            product[:, columns] += left[:, rows] @ block
        return product

    def _very_sparse(self) -> bool:
        """Whether a sparse Gram product beats dense blocks."""
        filled = np.bincount(self.X.tocoo().coords[int(self.wide)]).astype(float)
        dense_cost = min(self.X.shape) ** 2 * max(self.X.shape) / 2
        return bool(SPARSE_SLOWDOWN * (filled**2).sum() < dense_cost)

    def _blocks(self, *, dense: bool = False) -> Iterator[tuple[slice, slice, Matrix]]:
        """Yield (rows, columns, values). A block is valid only until the next one."""
        X, everything = self.X, slice(None)
        if not dense and self.origin is None and self.scale == 1:
            if sparse.issparse(X):
                yield everything, everything, X.astype(float, copy=False)
                return
            if X.dtype == float and X.flags.forc and X.flags.aligned:
                yield everything, everything, X
                return
        if sparse.issparse(X):
            X = X.tocsc() if self.wide else X.tocsr()
        side, length = sorted(X.shape)
        step = max(BLOCK_ENTRIES // side, min(2 * side, 4096))
        buffer = np.empty(side * min(step, length))
        for start in range(0, length, step):
            part = slice(start, start + step)
            rows, columns = (everything, part) if self.wide else (part, everything)
            values = X[rows, columns]
            values = values.astype(float).toarray() if sparse.issparse(values) else values
            order: Any = "F" if values.strides[0] < values.strides[1] else "C"
            block = buffer[: values.size].reshape(values.shape, order=order)
            origin = 0.0 if self.origin is None else self.origin[columns]
            np.subtract(values, origin, out=block, dtype=float)
            if self.scale != 1:
                block /= self.scale
            yield rows, columns, block


def power_of_two(magnitude: NDArray | float) -> NDArray:
    """A power of two within a factor of two of each magnitude: dividing by it loses nothing."""
    return np.ldexp(0.5, np.frexp(magnitude)[1])
