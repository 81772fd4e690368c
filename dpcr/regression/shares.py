"""Two ways to turn a grid's validation errors into a share for each candidate."""

import numpy as np
from numpy.typing import NDArray

BLEND_RANKS = 20
BLEND_PENALTIES = np.geomspace(1e-5, 300, 16)


def best(errors: NDArray) -> NDArray:
    """All to each target's best candidate. A draw goes to the lowest rank."""
    flat = errors.reshape(len(errors), -1)
    return (np.arange(flat.shape[1]) == flat.argmin(axis=1)[:, None]).reshape(errors.shape) * 1.0


def blend(errors: NDArray, multipliers: NDArray, rows: int) -> NDArray:
    """Shares proportional to ``prior * error ** (-rows / 4)``, for (t, K + 1, M, A + 1) errors."""
    by_rank = 1 / np.arange(1, errors.shape[1])[:, None]
    by_rank[rows // 4 :] = 0
    prior = np.zeros(errors.shape[1:])
    ridge, cutoffs, tailed = prior[0, 0], prior[1:, :, -1], prior[1:, :, :-1]
    ridge[:], cutoffs[:], tailed[:] = (
        1,
        by_rank,
        (by_rank * np.isin(multipliers, (0, 1)))[..., None],
    )
    for family, mass in (ridge, 1 / 2), (cutoffs, 1 / 4), (tailed, 1 / 4):
        family *= mass / (family.sum() or 1)
    errors = np.where(prior > 0, errors + 1e-300, np.inf)
    shares = prior * (errors.min(axis=(1, 2, 3), keepdims=True) / errors) ** (rows / 4)
    return shares / shares.sum(axis=(1, 2, 3), keepdims=True)
