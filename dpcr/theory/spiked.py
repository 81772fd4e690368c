"""Limits in the fixed-aspect one-spike model of Assumption 5.1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.integrate import quad


@dataclass(frozen=True)
class SpikedLimit:
    """One population spike over a flat tail, as n grows with ``m / n -> gamma > 1``.

    Risks take the head's energy ``b^2 * spike``, not the coefficient b.
    """

    spike: float
    gamma: float
    tau: float = 1.0

    @property
    def floor(self) -> float:
        """The mean of the bulk (49)."""
        return self.gamma * self.tau

    @property
    def edges(self) -> tuple[float, float]:
        """The ends of the Marchenko-Pastur bulk (49)."""
        return self.tau * (self.gamma**0.5 - 1) ** 2, self.tau * (self.gamma**0.5 + 1) ** 2

    @property
    def separated(self) -> bool:
        """Whether the spike is above the transition (50)."""
        return self.spike > self.tau * (1 + self.gamma**0.5)

    @property
    def outlier(self) -> float:
        """The limit of the top eigenvalue: rho of (51), or the bulk's edge below the transition."""
        return self._rho if self.separated else self.edges[1]

    @property
    def overlap(self) -> float:
        """The limit of its squared overlap with the spike: chi of (52), or 0."""
        if not self.separated:
            return 0.0
        ratio = self.tau / (self.spike - self.tau)
        return (1 - self.gamma * ratio**2) / (1 + self.gamma * ratio)

    @property
    def optimal_correction(self) -> float:
        """The best correction (56) for a separated spike at rank 1."""
        return self._rho - self.spike

    @property
    def null_mass(self) -> float:
        """The share (65) of the spike's direction that the sample does not span."""
        return 1 / (1 + self.spike / (self.tau * (self.gamma - 1)))

    def bulk_density(self, x: ArrayLike) -> NDArray:
        """The Marchenko-Pastur density of the n sample-space eigenvalues, at x > 0."""
        x, (lower, upper) = np.asarray(x, float), self.edges
        return np.sqrt(np.maximum((upper - x) * (x - lower), 0)) / (2 * np.pi * self.tau * x)

    def signal_density(self, x: ArrayLike) -> NDArray:
        """The density on the bulk of the signal measure (63)."""
        x = np.asarray(x, float)
        bulk = self.bulk_density(x)
        gap = np.where(bulk > 0, self._rho - x, 1.0)
        return bulk * self.spike * self.tau / ((self.spike - self.tau) * gap)

    def signal_integral(self, f: Callable[[float], float], cutoff: float = 0.0) -> float:
        """The integral (66) of f over the positive signal measure from `cutoff` up."""
        atom = self.overlap * f(self.outlier) if self.separated and self.outlier >= cutoff else 0.0
        return atom + self._over_bulk(lambda x: f(x) * float(self.signal_density(x)), cutoff)

    def bulk_integral(self, f: Callable[[float], float], cutoff: float = 0.0) -> float:
        """The integral of f over the Marchenko-Pastur law from `cutoff` up."""
        return self._over_bulk(lambda x: f(x) * float(self.bulk_density(x)), cutoff)

    def rank_one_risk(self, correction: float = 0.0, energy: float = 1.0) -> float:
        """The limiting risk (54) at rank 1. No correction gives (53)."""
        gain = self.outlier / (self.outlier - correction)
        return energy * self._signal_risk(gain * self.overlap, gain**2 * self.overlap)

    def cutoff_risk(
        self, cutoff: float, correction: float = 0.0, energy: float = 1.0, noise: float = 0.0
    ) -> float:
        """The limiting risk (67) keeping eigenvalues from `cutoff` up; uncorrected, (68)."""
        first = self.signal_integral(lambda x: x / (x - correction), cutoff)
        second = self.signal_integral(lambda x: (x / (x - correction)) ** 2, cutoff)
        variance = self.tau * self.bulk_integral(lambda x: x / (x - correction) ** 2, cutoff)
        return energy * self._signal_risk(first, second) + noise**2 * variance

    @property
    def _rho(self) -> float:
        return self.spike * (1 + self.floor / (self.spike - self.tau))

    def _signal_risk(self, first: float, second: float) -> float:
        """The first line of (67) per unit of energy, from C and B."""
        return (first - 1) ** 2 + self.tau / self.spike * (second - first**2)

    def _over_bulk(self, integrand: Callable[[float], float], cutoff: float) -> float:
        lower, upper = self.edges
        if cutoff >= upper:
            return 0.0
        centre, radius = (upper + lower) / 2, (upper - lower) / 2

        def by_angle(angle: float) -> float:  # x = centre + radius cos(angle) smooths the edges
            return integrand(centre + radius * np.cos(angle)) * radius * np.sin(angle)

        last_angle = np.arccos(max((cutoff - centre) / radius, -1))
        return float(quad(by_angle, 0, last_angle, epsabs=0, epsrel=1e-11, limit=200)[0])
