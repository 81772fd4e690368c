"""A grid of candidates, their validation errors, and the fit that any mixture of them gives."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dpcr.regression.floors import MARGIN, admissible, tied, weights
from dpcr.regression.spectrum import Spectrum
from dpcr.regression.validation import Folds, hold_out


class Grid:
    """Candidates (rank r, multiplier m, penalty) on one spectrum, for t targets.

    A candidate weights component k by ``1 / (mu_k - m * floor_r)`` up to rank r, where floor_r is
    its own training rows' estimate (38), and by ``1 / (mu_k + penalty)`` beyond. The last penalty
    is infinite, which leaves dPCR. Rank 0 is ridge, or with the last penalty the mean.

    Parameters
    ----------
    penalties : (A,) array
        The finite ones, as multiples of the mean eigenvalue.

    Attributes
    ----------
    errors : (t, ranks + 1, M, A + 1) array
        Mean squared validation errors in the spectrum's units. A candidate's is infinite if, in any
        fold or on all the rows, it breaks the margin, exceeds the rank or cuts through a tie.
    rows : (v,) array
        The held-out rows.
    """

    def __init__(
        self,
        spectrum: Spectrum,
        folds: Folds | None,
        ranks: int,
        multipliers: ArrayLike,
        penalties: ArrayLike = (),
        margin: float = MARGIN,
    ) -> None:
        eigenvalues = spectrum.eigenvalues
        fold_size = spectrum.n - 1 if folds is None else min(len(train) for train, _ in folds)
        self.ranks = ranks = min(ranks, len(eigenvalues), fold_size - spectrum.centre)
        self.spectrum, self.multipliers = spectrum, np.asarray(multipliers, float)
        mean_eigenvalue = eigenvalues.sum() / min(spectrum.table.X.shape) or 1.0
        self.penalties = mean_eigenvalue * np.asarray(penalties, float)
        self._held_out = held_out = hold_out(spectrum, folds, ranks, self.penalties)
        self.rows, self.distinct_rows = held_out.rows, len(np.unique(held_out.rows))

        # The refit on all the rows is screened like one more fold.
        spectra = np.vstack([held_out.eigenvalues, np.append(eigenvalues, 0)[: ranks + 1]])
        floors = np.vstack([held_out.floors, spectrum.floors[: ranks + 1]])
        last, following = spectra[:, :-1], spectra[:, 1:]
        usable = [admissible(last, m * floors[:, 1:], margin).all(axis=0) for m in self.multipliers]
        self._usable = np.ones((ranks + 1, len(self.multipliers)), bool)
        self._usable[1:] = (np.array(usable) & ~tied(last, following).any(axis=0)).T

        shape = (spectrum.Y.shape[1], *self._usable.shape, len(self.penalties) + 1)
        squares = np.zeros(shape)
        for _, rank, missed, tails in self._predictions(np.ones(ranks + 1, bool)):
            block = squares[:, rank]
            block += np.vecdot(missed, missed)[..., None]
            block[..., :-1] += np.vecdot(tails, tails)[:, None] - 2 * missed @ tails.mT
        self.errors = np.where(self._usable[..., None], squares.clip(0) / len(self.rows), np.inf)

    def weights(self, shares: NDArray) -> NDArray:
        """The (t, q) component weights of a mixture, whose `shares` have the shape of `errors`."""
        eigenvalues = self.spectrum.eigenvalues
        mixed = np.zeros((len(shares), len(eigenvalues)))
        floors = self._corrections(self.spectrum.floors[: self.ranks + 1])
        for rank in np.flatnonzero(shares.any(axis=(0, 2, 3))):
            heads = weights(eigenvalues[:rank], rank, floors[rank, :, None])
            tails = weights(eigenvalues[rank:], 0, penalty=self.penalties[:, None])
            mixed[:, :rank] += shares[:, rank].sum(axis=2) @ heads
            mixed[:, rank:] += shares[:, rank].sum(axis=1)[:, :-1] @ tails
        return mixed

    def fitted(self, shares: NDArray) -> NDArray:
        """The mixture's (q, t) fitted coordinates, for `Spectrum.coefficients`."""
        return (self.weights(shares) * self.spectrum.eigenvalues).T * self.spectrum.responses

    def residuals(self, shares: NDArray) -> NDArray:
        """The mixture's (t, v) residuals on the held-out rows, in the spectrum's units."""
        mixed = np.zeros((len(shares), len(self.rows)))
        for rows, rank, missed, tails in self._predictions(shares.sum(axis=(0, 2, 3)) > 0):
            share = shares[:, rank]
            mixed[:, rows] += (share.sum(axis=2)[:, None] @ missed)[:, 0]
            mixed[:, rows] -= (share.sum(axis=1)[:, None, :-1] @ tails)[:, 0]
        return mixed

    def residuals_of_best(self) -> NDArray:
        """Each held-out row's residual, (t, v), under the tailless candidate best on the others.

        The overall winner's own residuals flatter it, and would make its intervals too narrow.
        """
        totals = self.errors[..., -1, None] * len(self.rows)
        residuals = np.zeros((len(totals), len(self.rows)))
        lowest = np.full_like(residuals, np.inf)
        for rows, rank, missed, _ in self._predictions(np.ones(self.ranks + 1, bool)):
            for column in np.flatnonzero(self._usable[rank]):
                others = totals[:, rank, column] - missed[:, column] ** 2
                np.copyto(residuals[:, rows], missed[:, column], where=others < lowest[:, rows])
                np.minimum(lowest[:, rows], others, out=lowest[:, rows])
        return residuals

    def _corrections(self, floors: NDArray) -> NDArray:
        """Each multiple of (..., ranks + 1) floors, with 0 standing in for those not usable."""
        return floors[..., None] * (self.multipliers * self._usable)

    def _predictions(self, wanted: NDArray) -> Iterator[tuple[slice, int, NDArray, NDArray]]:
        """For blocks of held-out rows and each wanted rank, yield the two halves of a residual.

        They are what each head misses, (t, M, rows), and what each tail predicts, (t, A, rows).
        """
        held_out = self._held_out
        wanted = wanted & self._usable.any(axis=1)
        step = max(
            2**18 // (held_out.deviations.shape[1] * (self.ranks + len(self.penalties) + 1)), 64
        )
        for start in range(0, len(self.rows), step):
            rows = slice(start, start + step)
            eigenvalues, contributions = held_out.eigenvalues[rows], held_out.contributions[rows]
            floors, tails = self._corrections(held_out.floors[rows]), held_out.ridge[rows].T.copy()
            for rank in range(np.flatnonzero(wanted)[-1] + 1):
                if rank and len(self.penalties):  # this component moves from the tail to the head
                    shrinkage = 1 / (eigenvalues[:, rank - 1] + self.penalties[:, None])
                    tails -= contributions[:, rank - 1].T[:, None] * shrinkage
                if wanted[rank]:
                    heads = 1 / (eigenvalues[:, None, :rank] - floors[:, rank, :, None])
                    missed = held_out.deviations[rows, None] - heads @ contributions[:, :rank]
                    yield rows, rank, np.ascontiguousarray(missed.T), tails
