import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import bayesrank as br
from bayesrank.data.ordinal import positive_definite


def pair(rho, n, seed=0):
    return np.random.default_rng(seed).multivariate_normal([0, 0], [[1, rho], [rho, 1]], n)


@pytest.mark.parametrize("rho", [-0.9, 0.1, 0.6])
def test_a_polychoric_correlation_maximises_the_likelihood_of_its_table(rho):
    latent = pair(rho, 400)
    a, b = np.digitize(latent[:, 0], [-1, 0.2, 0.9]), np.digitize(latent[:, 1], [-0.3, 1.2])
    counts = pd.crosstab(a, b).to_numpy()
    cuts = [np.r_[-9, stats.norm.ppf(counts.sum(k).cumsum()[:-1] / 400), 9] for k in (1, 0)]
    corners = np.stack(np.meshgrid(*cuts, indexing="ij"), axis=-1)

    def deviance(r):
        below = stats.multivariate_normal(cov=[[1, r], [r, 1]]).cdf(corners)
        return -(counts * np.log(np.diff(np.diff(below, axis=0), axis=1).clip(1e-300))).sum()

    best = optimize.minimize_scalar(deviance, bounds=(-0.99, 0.99)).x
    assert br.polychoric(np.c_[a, b]).iloc[0, 1] == pytest.approx(best, abs=1e-4)


def test_a_median_split_has_the_closed_form():
    halves = (latent := pair(0.5, 500)) > np.median(latent, axis=0)
    both = np.mean(halves.all(axis=1))
    assert br.polychoric(halves).iloc[0, 1] == pytest.approx(-np.cos(2 * np.pi * both), abs=1e-6)


def test_a_polyserial_correlation_is_consistent_with_empty_cells():
    data = pair(0.6, 40_000)
    data[:, 1] = data[:, 1] > 0.8
    data[::5, 0] = data[1::7, 1] = np.nan
    assert br.polychoric(data).iloc[0, 1] == pytest.approx(0.6, abs=0.02)


@given(st.integers(0, 10**6))
def test_sparse_tables_give_correlations_that_follow_a_reversal(seed):
    rng = np.random.default_rng(seed)
    data = np.digitize(rng.normal(size=(25, 1)) + rng.normal(size=(25, 5)), [0, 1.5]) * 1.0
    data[:2], signs = [[0], [1]], np.array([1, -1, 1, -1, 1])
    data[2:][rng.random((23, 5)) < 0.2] = np.nan
    matrix = br.polychoric(data).to_numpy()
    assert np.abs(matrix - np.eye(5)).max() < 1
    np.testing.assert_allclose(
        br.polychoric(data * signs), matrix * np.outer(signs, signs), atol=2e-3
    )
    mended = positive_definite(matrix)
    assert np.linalg.eigvalsh(mended)[0] > 0
    np.testing.assert_allclose(mended.diagonal(), 1)
