"""Fits against scikit-learn's, on the real data that it ships, so that no clone skips them."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets
from sklearn.cross_decomposition import CCA
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.manifold import smacof

import bayesrank as br


def standard(data):
    return (data - data.mean(axis=0)) / data.std(axis=0)


WINE = standard(datasets.load_wine().data)
DIABETES = standard(datasets.load_diabetes().data)
CANCER = standard(datasets.load_breast_cancer().data)
TABLES = {"wine": WINE, "diabetes": DIABETES, "breast cancer": CANCER}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("rank", [1, 3, 6])
def test_ppca_has_scikit_learns_covariance(name, rank):
    x = TABLES[name]
    expected = PCA(rank, svd_solver="full").fit(x).get_covariance() * (1 - 1 / len(x))
    np.testing.assert_allclose(br.PPCA(x).fit(rank).covariance, expected, atol=1e-9)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_the_factors_of_wine_are_scikit_learns(rank):
    peer = FactorAnalysis(rank, tol=1e-9, svd_method="lapack", max_iter=20_000).fit(WINE)
    fit = br.FactorAnalysis(WINE).fit(rank)
    assert fit.loglik == pytest.approx(len(WINE) * peer.score(WINE), abs=1e-3)
    np.testing.assert_allclose(fit.uniquenesses, peer.noise_variance_, atol=1e-3)


def test_regression_of_worst_on_mean_cell_measures_is_scikit_learns():
    x, y = CANCER[:, :10], CANCER[:, 20:26]
    fit, scores = br.RRR(x, y).fit(6), CCA(6, tol=1e-14, max_iter=20_000).fit_transform(x, y)
    correlations = np.diagonal(np.corrcoef(*scores, rowvar=False), 6)
    np.testing.assert_allclose(fit.canonical_correlations, np.abs(correlations), atol=1e-6)
    np.testing.assert_allclose(fit.coefficients, LinearRegression().fit(x, y).coef_.T, atol=1e-8)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_a_map_of_wines_has_no_more_stress_than_smacofs_best(rank):
    d = pdist(WINE[::6])
    peer, _ = smacof(squareform(d), n_components=rank, n_init=8, eps=1e-9, random_state=0)
    ours = br.MDS(d, response="linear").fit(rank).coordinates
    assert np.sum((pdist(ours) - d) ** 2) <= np.sum((pdist(peer) - d) ** 2) * (1 + 1e-6)
