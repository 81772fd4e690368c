"""The exact risk, against coefficients written out in feature space and against simulated noise."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dpcr.regression.floors import weights
from dpcr.theory import Realisation

seeds = pytest.mark.parametrize("seed", range(12))


def problem(seed):
    """A wide design of random shape and scale, with uneven variances and signal in every column."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 25))
    p = n + int(rng.integers(5, 80))
    variances = 10 ** rng.uniform(-3, 3) * np.arange(1, p + 1) ** -rng.uniform(0, 1.5)
    X = rng.standard_normal((n, p)) * np.sqrt(variances)
    return X, variances, rng.standard_normal(p) / np.sqrt(p * variances), rng.uniform(0.1, 2)


def eigenvalues_of(X):
    return np.linalg.svd(X, compute_uv=False) ** 2 / len(X)


def linear_map(X, inverse_weights):
    """The (p, n) matrix that takes y to the estimate (15), from a singular value decomposition."""
    directions = np.linalg.svd(X, full_matrices=False).Vh[: len(inverse_weights)]
    return directions.T * inverse_weights @ directions @ X.T / len(X)


def feature_space_risk(A, X, variances, beta, noise):
    return variances @ ((A @ X @ beta - beta) ** 2 + noise**2 * np.sum(A**2, axis=1))


def test_a_flat_floor_worked_by_hand():
    # s = 4 and a = 1. PCR fits (0.8, 0.4, 0) and dPCR (1, 0.5, 0), against the truth (1, 0, 0).
    X = np.array([[2.0, 1, 1], [2, 1, -1]])
    sample = Realisation.of(X, np.array([4, 0.1, 0.1]), np.array([1.0, 0, 0]), noise=0.0)
    assert_allclose(sample.floors, [3, 1, 0])
    assert_allclose(sample.pcr_risks(), [4, 0.176, 0.176])
    assert_allclose(sample.risk(1, 1.0), 0.025)
    # Unit noise adds the variances 1/8 and 1/32 to dPCR's first two coefficients.
    assert_allclose(replace(sample, noise=1.0).risk(1, 1.0), 0.025 + 4 / 8 + 0.1 / 32)


@seeds
def test_any_weights_at_every_rank_match_feature_space(seed):
    X, *model = problem(seed)
    chosen = np.random.default_rng(seed).uniform(-1, 3, len(X)) / eigenvalues_of(X)
    expected = [feature_space_risk(linear_map(X, chosen[:r]), X, *model) for r in range(len(X) + 1)]
    assert_allclose(Realisation.of(X, *model).risks(chosen), expected, rtol=1e-9)


@seeds
def test_pcr_and_dpcr_match_feature_space(seed):
    X, *model = problem(seed)
    sample, eigenvalues = Realisation.of(X, *model), eigenvalues_of(X)
    for rank in range(len(X) + 1):
        kept = eigenvalues[:rank]
        pcr = feature_space_risk(linear_map(X, 1 / kept), X, *model)
        assert_allclose([sample.pcr_risks()[rank], sample.risk(rank)], pcr, rtol=1e-9)
        for floor in (0.8 * eigenvalues[rank - 1], kept * np.linspace(0.1, 0.9, rank)):
            expected = feature_space_risk(linear_map(X, 1 / (kept - floor)), X, *model)
            assert_allclose(sample.risk(rank, floor), expected, rtol=1e-9)


@seeds
def test_ridge_and_the_minimum_norm_fit_match_their_closed_forms(seed):
    X, *model = problem(seed)
    (n, p), sample = X.shape, Realisation.of(X, *model)
    penalty = np.mean(X**2)
    ridge = np.linalg.solve(X.T @ X + n * penalty * np.eye(p), X.T)
    found = sample.risks(weights(sample.eigenvalues, 0, penalty=penalty))[-1]
    assert_allclose(found, feature_space_risk(ridge, X, *model), rtol=1e-9)
    interpolating = feature_space_risk(np.linalg.pinv(X), X, *model)
    assert_allclose(sample.pcr_risks()[-1], interpolating, rtol=1e-9)


@seeds
def test_risk_is_the_mean_loss_over_simulated_noise(seed):
    X, variances, beta, noise = problem(seed)
    sample, eigenvalues = Realisation.of(X, variances, beta, noise), eigenvalues_of(X)
    floor = eigenvalues[2:].mean()
    responses = X @ beta + noise * np.random.default_rng([seed, 1]).standard_normal(
        (20_000, len(X))
    )
    losses = (responses @ linear_map(X, 1 / (eigenvalues[:2] - floor)).T - beta) ** 2 @ variances
    allowed = 5 * losses.std() / np.sqrt(len(losses))
    assert abs(losses.mean() - sample.risk(2, floor)) < allowed
    assert abs(losses.mean() - replace(sample, noise=0.0).risk(2, floor)) > allowed


@seeds
def test_signal_that_no_row_can_see_adds_its_energy_at_every_rank(seed):
    X, variances, beta, noise = problem(seed)
    padded = Realisation.of(
        np.c_[X, np.zeros(len(X))], np.r_[variances, 0.5], np.r_[beta, 3.0], noise
    )
    plain = Realisation.of(X, variances, beta, noise)
    assert_allclose(padded.pcr_risks(), plain.pcr_risks() + 0.5 * 3.0**2, rtol=1e-9)


@seeds
def test_risk_ignores_the_order_of_rows_and_columns_and_the_features_unit(seed):
    X, variances, beta, noise = problem(seed)
    rng = np.random.default_rng(seed)
    order, unit = rng.permutation(X.shape[1]), 10 ** rng.uniform(-6, 6)
    plain = Realisation.of(X, variances, beta, noise)
    changed = Realisation.of(
        unit * rng.permutation(X)[:, order], unit**2 * variances[order], beta[order] / unit, noise
    )
    assert_allclose(changed.pcr_risks(), plain.pcr_risks(), rtol=1e-9)
    assert_allclose(changed.risk(2, changed.floors[2]), plain.risk(2, plain.floors[2]), rtol=1e-9)


@seeds
def test_stacked_weights_give_each_candidates_own_risks(seed):
    X, *model = problem(seed)
    sample = Realisation.of(X, *model)
    stacked = np.random.default_rng(seed).random((2, 4, 3)) / sample.eigenvalues[:3]
    one_by_one = [[sample.risks(row) for row in block] for block in stacked]
    assert_allclose(sample.risks(stacked), one_by_one, rtol=1e-12)


@seeds
def test_floors_are_means_of_discarded_eigenvalues_even_from_the_leading_pairs_alone(seed):
    X, *model = problem(seed)
    whole, eigenvalues = Realisation.of(X, *model), eigenvalues_of(X)
    expected = [eigenvalues[rank:].mean() for rank in range(len(X))]
    assert_allclose(whole.floors, [*expected, 0], rtol=1e-9)
    leading = replace(
        whole,
        eigenvalues=whole.eigenvalues[:2],
        remainder=eigenvalues[2:].sum(),
        signal=whole.signal[:2],
        alignment=whole.alignment[:2],
        metric=whole.metric[:2, :2],
    )
    assert_allclose(leading.floors, expected[:3], rtol=1e-9)
    assert_allclose(leading.risk(2, expected[2]), whole.risk(2, expected[2]), rtol=1e-12)
