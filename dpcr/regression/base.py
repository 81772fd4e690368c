"""What the three estimators share as scikit-learn regressors."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from dpcr.errors import InputError
from dpcr.regression.blocks import Blocks, Matrix
from dpcr.regression.spectrum import Spectrum

STORED_SCORES = 5


class SpectralRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A linear model whose coefficients weight the components of one spectrum."""

    fit_intercept: bool

    def predict(self, X: ArrayLike) -> NDArray:
        """Predict from (rows, p) features: shape (rows,), or (rows, t) if y was two-dimensional."""
        check_is_fitted(self)
        table = Blocks(self._table(X, reset=False))
        with np.errstate(invalid="ignore", over="ignore"):
            products = table.times(np.atleast_2d(self.coef_).T)
            # A NaN in X shows in the product, unless BLAS skips it for a coefficient of zero.
            if not (np.isfinite(products).all() and self.coef_.all()):
                table.require_finite()
        return (products[:, 0] if self.coef_.ndim == 1 else products) + self.intercept_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _validate(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, NDArray]:
        """X as an array or sparse matrix, and y as an (n, t) array."""
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        if np.ma.is_masked(y) or np.asarray(y).dtype.kind in "mM":
            raise InputError("y must be plain numbers, not dates, durations or masked values")
        self.__dict__.pop("coef_", None)  # should this fit fail, the old one must not answer
        table = self._table(X, reset=True)
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        check_consistent_length(table, targets)
        self._one_target = targets.ndim == 1
        return table, targets.reshape(len(targets), -1)

    def _table(self, X: Any, *, reset: bool) -> Matrix:
        """X in its own dtype and storage: `Blocks` converts it in pieces, and finds any NaN."""
        # scikit-learn inspects a frame column by column, which can take longer than the fit.
        is_frame = hasattr(X, "iloc") and X.ndim == 2
        plain = is_frame and all(isinstance(d, np.dtype) and d.kind in "fiu" for d in set(X.dtypes))
        if np.ma.is_masked(X):
            raise InputError("X has masked values; fill them first")
        try:
            table = check_array(
                X.to_numpy() if plain else X, accept_sparse=("csr", "csc"), ensure_all_finite=False
            )
        except (TypeError, ValueError) as error:
            others = list(X.select_dtypes(exclude=["number", bool])) if is_frame else []
            if not others:
                raise
            raise InputError(
                f"X has columns that are not numeric, such as {others[0]!r}"
            ) from error
        validate_data(self, X, reset=reset, skip_check_array=True)
        return table

    def _store(self, spectrum: Spectrum, fitted: NDArray) -> None:
        """Keep the fit with (q, t) coordinates `fitted`, and what the plots need."""
        self.coef_, self.intercept_ = map(self._per_target, spectrum.coefficients(fitted))
        self.spectrum_ = spectrum.rescale(spectrum.eigenvalues)
        self.scores_ = spectrum.scores(STORED_SCORES) * spectrum.table.scale

    def _per_target(self, values: Any) -> Any:
        """Drop the leading axis of targets if y was one-dimensional."""
        if not self._one_target:
            return values
        return values[0].item() if np.ndim(values[0]) == 0 else values[0]


def require_margin(margin: Any) -> None:
    """Refuse a margin outside [0, 1)."""
    if not (is_non_negative(margin) and margin < 1):
        raise InputError(f"margin must be at least 0 and below 1, not {margin!r}")


def is_non_negative(value: Any) -> bool:
    """Whether this is a finite number from 0 up."""
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < np.inf
