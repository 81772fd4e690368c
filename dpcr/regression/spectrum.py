"""The one decomposition that every estimator shares."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dpcr.errors import InputError
from dpcr.regression.blocks import Blocks, Matrix, power_of_two
from dpcr.regression.eigen import leading_eigenpairs
from dpcr.regression.floors import mean_floors

LARGEST_SIDE = 20_000
GRAM_RANGE = 1e-6  # below this share of the largest eigenvalue, a Gram matrix loses ten digits
EPSILON = np.finfo(float).eps


class Spectrum:
    """The eigenpairs (11) of a table, and the responses' coordinates in them.

    It works on the smaller Gram matrix, and turns to an SVD where that is too coarse. X and each
    response are held in units that keep their squares in range; `coefficients` undoes that.

    Parameters
    ----------
    X : (n, p) array or sparse matrix
    Y : (n, t) array
    centre : bool
        Whether to fit an intercept.
    depth : int
        How many leading eigenvalues may be inverted, and so must be accurate.
    complete : bool
        Whether to find every eigenpair, or only ``depth + 1`` of them.

    Attributes
    ----------
    count : int
        N, the number of eigenvalues, zeros included: n, or n - 1 after centring.
    eigenvalues : (q,) array
        The positive ones that were found, descending.
    remainder : float
        The sum of the others.
    resolution : float
        The size below which an eigenvalue is rounding error.
    observed : (n, t) array
        The responses as given.
    Y, responses : (n, t) and (q, t) arrays
        The centred responses, and their coordinates ``u_i' y``.
    """

    def __init__(
        self, X: Matrix, Y: NDArray, *, centre: bool, depth: int, complete: bool = True
    ) -> None:
        require_within_limit(X)
        self.n, self.centre = X.shape[0], centre
        self.count, self.observed = self.n - centre, Y
        self.y_mean = Y[0] + np.mean(Y - Y[0], axis=0) if centre else np.zeros(Y.shape[1])
        self.y_scale = power_of_two(np.abs(Y - self.y_mean).max(axis=0))
        self.Y = (Y - self.y_mean) / self.y_scale
        self._left: NDArray | None = None  # u_i, as (n, q)
        self._right: NDArray | None = None  # v_i, as (p, q)

        side = min(self.count, X.shape[1])
        wanted = side if complete else min(depth + 1, side)
        gram = self._gram(Blocks(X))
        self._from_gram(gram, wanted)
        if not self._accurate(min(depth, side), side):
            self._from_svd(wanted)

    @property
    def floors(self) -> NDArray:
        """The mean floor (38) at ranks 0 to q."""
        return mean_floors(self.eigenvalues, self.remainder, self.count)

    @property
    def mean_eigenvalue(self) -> float:
        """The trace over the table's smaller side: the unit of a ridge penalty."""
        return float(self.eigenvalues.sum() + self.remainder) / min(self.table.X.shape) or 1.0

    def rescale(self, eigenvalues: NDArray | float) -> NDArray:
        """Eigenvalues or floors, in the units of the user's X."""
        with np.errstate(over="ignore"):
            return np.asarray(eigenvalues) * self.table.scale * self.table.scale

    def coefficients(self, fitted: NDArray) -> tuple[NDArray, NDArray]:
        """The (t, p) coefficients and (t,) intercepts whose fits have (q, t) coordinates `fitted`.

        An estimator with weights w has ``fitted = w * eigenvalues * responses``: see (17).
        """
        slopes, at_mean = self._slopes(fitted)
        if self.table.origin is not None:
            at_mean = at_mean + slopes @ (self.table.origin / self.table.scale)
        slopes *= (self.y_scale / self.table.scale)[:, None]
        return slopes, self.y_mean - at_mean * self.y_scale

    def predict(self, X: Matrix, fitted: NDArray) -> NDArray:
        """Extend (q, k) fitted coordinates to new rows: shape (rows, k), in the units of `Y`."""
        slopes, at_mean = self._slopes(fitted)
        return replace(self.table, X=X).times(slopes.T) - at_mean

    def left(self, rows: slice = slice(None), rank: int | None = None) -> NDArray:
        """Rows of the leading sample-space eigenvectors u_i."""
        if self._left is not None:
            return self._left[rows, :rank]
        return self.predict(self.table.X[rows], np.eye(len(self.eigenvalues))[:, :rank])

    def scores(self, rank: int | None = None) -> NDArray:
        """The rows in principal coordinates, shape (n, rank), in this spectrum's units."""
        return self.left(rank=rank) * self.singular_values[:rank]

    @property
    def singular_values(self) -> NDArray:
        """Those of the centred table, shape (q,)."""
        return np.sqrt(self.n * self.eigenvalues)

    def _slopes(self, fitted: NDArray) -> tuple[NDArray, NDArray]:
        """The (k, p) slopes in this spectrum's units, and their (k,) products with the mean row."""
        if self._right is None:
            duals = (fitted.T / (self.n * self.eigenvalues)) @ self.left().T
            self._mean, slopes = self._centred_products(duals)
        else:
            slopes = (fitted.T / self.singular_values) @ self._right.T
        return slopes, slopes @ self._mean

    def _centred_products(self, left: NDArray) -> tuple[NDArray, NDArray]:
        """The mean row, and `left` (k, n) times the centred table, from one pass."""
        products = self.table.left_times(np.vstack([np.full(self.n, self.centre / self.n), left]))
        if self.centre:
            products[1:] -= np.outer(left.sum(axis=1), products[0])
        return products[0], products[1:]

    @np.errstate(over="ignore", invalid="ignore")
    def _gram(self, table: Blocks) -> NDArray:
        """Settle on the table's origin and scale, and return its Gram matrix over n."""
        if min(table.X.shape) > 1000:  # here a pass is cheap, and a wasted product is not
            table.require_finite()
        self.table = table.shifted(only_if_far=True) if self.centre else table
        gram = self.table.gram()
        if not 1e-100 < np.trace(gram) < 1e100:
            table.require_finite()
            self.table = self.table.rescaled()
            gram = self.table.gram()
        gram /= self.n
        return gram

    def _from_gram(self, gram: NDArray, wanted: int) -> None:
        self._magnitude = np.trace(gram)
        if not self.table.wide:
            self._mean, cross = self._centred_products(self.Y.T)
            gram -= np.outer(self._mean, self._mean)
        elif self.centre:
            gram = _drop_mean(_drop_mean(gram).T)
        trace, side = np.trace(gram), len(gram)
        values, vectors = leading_eigenpairs(gram, wanted)
        remainder = trace - values.sum() if len(values) < side else 0.0
        resolution = 16 * EPSILON * self._magnitude
        vectors = self._keep(values, vectors, wanted, remainder, resolution)
        if not self.table.wide:
            self._right = vectors
            self.responses = (cross @ vectors / self.singular_values).T

    def _accurate(self, depth: int, side: int) -> bool:
        """Whether the eigenvalues down to `depth`, and the floor below, are safe from rounding."""
        if self._magnitude == 0 or depth == 0:
            return True
        if len(self.eigenvalues) < depth:
            return False
        floor = mean_floors(self.eigenvalues, self.remainder, side)[depth]
        smallest = floor if depth < side else self.eigenvalues[depth - 1]
        return bool(smallest > GRAM_RANGE * max(self.eigenvalues[0], self._magnitude / 100))

    def _from_svd(self, wanted: int) -> None:
        """Decompose a triangular factor, whose condition number is the table's, not its square."""
        if self.centre:
            self.table = self.table.shifted()
        p, skip = self.table.X.shape[1], int(self.centre)
        if self.table.wide:
            factor = self.table.triangle().T
            factor = _drop_mean(factor) if self.centre else factor
        else:  # a leading column of ones centres the rest
            triangle = self.table.triangle(np.ones((self.n, skip)), self.Y)[skip : skip + p, skip:]
            factor = triangle[:, :p].T
        vectors, singular, others = np.linalg.svd(factor, full_matrices=False)
        values = singular**2 / self.n
        resolution = (EPSILON * max(self.table.X.shape)) ** 2 * values[0]
        vectors = self._keep(values, vectors, wanted, 0.0, resolution)
        if self.table.wide:
            self._mean, directions = self._centred_products(self.left().T)
            # X'u_i carries rounding error along the strong directions, which predictions magnify.
            orthogonal, upper = np.linalg.qr(directions.T)
            self._right = orthogonal * np.sign(np.diag(upper))
        else:
            self._mean, self._right = self._centred_products(np.empty((0, self.n)))[0], vectors
            self.responses = others[: len(self.eigenvalues)] @ triangle[:, p:]

    def _keep(
        self, values: NDArray, vectors: NDArray, wanted: int, remainder: float, resolution: float
    ) -> NDArray:
        """Keep the wanted eigenpairs that rounding has left alone, and return their vectors."""
        values = values[values > resolution]
        self.eigenvalues, self.resolution = values[:wanted], resolution
        self.remainder = max(remainder, 0.0) + values[wanted:].sum()
        vectors = np.ascontiguousarray(vectors[:, : len(self.eigenvalues)])
        if self.table.wide:
            self._left = _restore_mean(vectors) if self.centre else vectors
            self.responses = self._left.T @ self.Y
        return vectors


def require_within_limit(X: Matrix) -> None:
    """Refuse a table whose Gram matrix would be too large."""
    if min(X.shape) > LARGEST_SIDE:
        raise InputError(
            f"the table has {X.shape[0]:,} rows and {X.shape[1]:,} features, "
            f"but the smaller of the two must be at most {LARGEST_SIDE:,}"
        )


def _drop_mean(A: NDArray) -> NDArray:
    """The (n, k) columns of A in an orthonormal basis of the centred vectors: shape (n - 1, k).

    The basis is a Householder reflection's. It removes the zero eigenvalue that centring makes by
    construction, where a tolerance would have to guess.
    """
    root = np.sqrt(len(A))
    return A[:-1] - (A.sum(axis=0) + root * A[-1]) / (len(A) + root)


def _restore_mean(A: NDArray) -> NDArray:
    """The centred vectors, shape (n, k), that `_drop_mean` maps to the columns of A."""
    n, total = len(A) + 1, A.sum(axis=0)
    return np.vstack([A - total / (n + np.sqrt(n)), -total / np.sqrt(n)])
