"""Oracles that share no code with the package: an SVD, and refitting without each fold."""

from types import SimpleNamespace

import numpy as np


def table(n, p, seed=0, targets=None):
    """Three strong directions over a floor, and a response that depends on them."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n, 3))
    X = factors * [3, 2, 1.5] @ rng.standard_normal((3, p)) / np.sqrt(p)
    X += rng.standard_normal((n, p)) * np.sqrt(min(n / p, 0.3))
    y = factors @ rng.standard_normal((3, targets or 1)) + 0.3 * rng.standard_normal(
        (n, targets or 1)
    )
    return X, y if targets else y[:, 0]


def by_svd(X, y, rank, floor="mean", multiplier=1, penalty=np.inf, centre=True):
    """Equation (15) with a ridge tail; `penalty` is on the scale of X'X."""
    X, n = np.asarray(X, float), len(X)
    x_mean, y_mean = (X.mean(axis=0), y.mean()) if centre else (np.zeros(X.shape[1]), 0)
    u, s, vt = np.linalg.svd(X - x_mean, full_matrices=False)
    u, s, vt = u[:, : n - centre], s[: n - centre], vt[: n - centre]
    mu = np.r_[s**2 / n, np.zeros(n - centre - len(s))]
    rank = min(rank, np.sum(mu > 1e-24 * mu[0]))  # a fold that lacks the rank uses all it has
    rest = mu[rank:] if rank < len(mu) else np.zeros(1)
    if floor == "harmonic":
        floor = np.array([m - len(rest) / np.sum(1 / (m - rest)) for m in mu[:rank]])
    elif isinstance(floor, str):
        floor = multiplier * {"mean": np.mean, "median": np.median}[floor](rest)
    denominators = np.r_[s[:rank] ** 2 - n * floor, s[rank:] ** 2 + penalty]
    coef = vt.T @ (s / denominators * (u.T @ (y - y_mean)))
    return SimpleNamespace(coef=coef, intercept=y_mean - x_mean @ coef, floor=floor, mu=mu)


def refit_residuals(X, y, folds, rank, **options):
    residuals = []
    for train, test in folds:
        fit = by_svd(X[train], y[train], rank, **options)
        residuals.extend(y[test] - X[test] @ fit.coef - fit.intercept)
    return np.array(residuals)


def assert_close(value, reference, tolerance=1e-9):
    assert np.shape(value) == np.shape(reference)
    assert np.max(np.abs(np.subtract(value, reference))) <= tolerance * np.max(np.abs(reference))
