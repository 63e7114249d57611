"""The estimators, against scikit-learn's contract and its own estimators."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import datasets, decomposition
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bayesrank as br
from bayesrank.sklearn import PCA, FactorAnalysis, ReducedRankRegression

WINE, CULTIVAR = datasets.load_wine(as_frame=True, return_X_y=True)


def regression(n=300, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 8))
    return x, 3 + x @ rng.normal(size=(8, 2)) @ rng.normal(size=(2, 6)) + rng.normal(size=(n, 6))


@pytest.mark.filterwarnings("ignore:The recommended number", "ignore:Skipping check")
@pytest.mark.parametrize("estimator", [PCA, FactorAnalysis, ReducedRankRegression])
def test_the_estimators_pass_check_estimator(estimator):
    outcomes = check_estimator(estimator(), on_fail=None)
    failed = {o["check_name"]: repr(o["exception"]) for o in outcomes if o["status"] == "failed"}
    assert failed == {}
    assert len(outcomes) > 40


def test_scaling_does_not_change_the_number_of_components_of_wine():
    alone, piped = PCA().fit(WINE), make_pipeline(StandardScaler(), PCA()).fit(WINE)[-1]
    assert alone.n_components_ == piped.n_components_ == alone.result_.rank
    assert alone.n_components_ in (3, 4)


@pytest.mark.parametrize("whiten", [False, True])
def test_pca_is_scikit_learns(whiten):
    x = datasets.load_digits().data[:300]  # some of its columns are constant
    ours, theirs = PCA(5, whiten=whiten).fit(x), decomposition.PCA(5, whiten=whiten).fit(x)
    for name in ("components_", "explained_variance_", "explained_variance_ratio_", "mean_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7)
    np.testing.assert_allclose(scores := ours.transform(x), theirs.transform(x), atol=1e-6)
    np.testing.assert_allclose(
        ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-6
    )
    assert ours.result_ is None


def test_factor_analysis_is_scikit_learns_when_that_has_converged():
    x = br.FactorAnalysis.simulated(400, 8, [0.8, 0.7], seed=0).sample.data * np.arange(1, 9)
    ours = FactorAnalysis().fit(x)
    theirs = decomposition.FactorAnalysis(2, tol=1e-9, svd_method="lapack").fit(x)
    np.testing.assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=0.01)
    np.testing.assert_allclose(ours.noise_variance_, theirs.noise_variance_, rtol=1e-3)
    np.testing.assert_allclose(ours.score_samples(x), theirs.score_samples(x), atol=1e-3)


def test_one_factor_of_two_features_gives_back_their_covariance():
    pair = WINE[["flavanoids", "proline"]]
    fitted = FactorAnalysis(rotation="varimax").fit(pair)
    implied = fitted.components_.T @ fitted.components_ + np.diag(fitted.noise_variance_)
    np.testing.assert_allclose(implied, pair.cov(ddof=0))


@pytest.mark.parametrize("rotation", ["varimax", "oblimin"])
def test_a_rotation_changes_neither_the_score_nor_what_is_rebuilt(rotation):
    plain, turned = (FactorAnalysis(3, rotation=r).fit(WINE) for r in (None, rotation))
    assert turned.score(WINE) == pytest.approx(plain.score(WINE))
    np.testing.assert_allclose(*(e.inverse_transform(e.transform(WINE)) for e in (plain, turned)))
    assert not np.allclose(plain.components_, turned.components_)


@given(st.integers(0, 99), st.sampled_from([PCA(2, standardize=True), FactorAnalysis(2)]))
def test_a_row_with_gaps_is_scored_by_the_cells_that_it_has(seed, estimator):
    x, rng = WINE.to_numpy(), np.random.default_rng(seed)
    fitted, seen = estimator.fit(x), rng.permutation(13) < rng.integers(1, 13)
    row = np.where(seen, x[seed], np.nan)[None]
    covariance, scale = fitted.get_covariance(), x.std(axis=0)
    gap = np.linalg.solve(covariance[np.ix_(seen, seen)], (x[seed] - fitted.mean_)[seen])
    correlation = (covariance / np.outer(scale, scale))[np.ix_(seen, seen)]
    density = stats.multivariate_normal.logpdf(
        ((x[seed] - fitted.mean_) / scale)[seen], cov=correlation
    )
    assert fitted.score(row) == pytest.approx(density - np.log(scale[seen]).sum())
    filled = fitted.mean_ + covariance[:, seen] @ gap
    np.testing.assert_allclose(fitted.transform(row), fitted.transform(filled[None]), atol=1e-7)


def test_a_pipeline_keeps_names_and_classifies_wine():
    reducer = PCA(standardize=True).set_output(transform="pandas")
    out = reducer.fit_transform(WINE.set_axis(WINE.index + 100))
    assert list(out) == [f"pca{j}" for j in range(reducer.n_components_)]
    assert out.index[0] == 100
    assert list(reducer.fit_.loadings.index) == list(WINE)
    assert (
        cross_val_score(make_pipeline(reducer, LogisticRegression()), WINE, CULTIVAR).mean() > 0.9
    )


def test_noise_keeps_one_component_with_a_warning_unless_none_is_allowed():
    noise = np.random.default_rng(0).standard_normal((200, 8))
    with pytest.warns(UserWarning, match="recommended number of components is 0"):
        kept = PCA().fit(noise)
    assert (kept.n_components_, kept.result_.rank) == (1, 0)
    assert PCA(min_components=0).fit_transform(noise).shape == (200, 0)


def test_the_regression_finds_its_rank_and_at_full_rank_is_least_squares():
    x, y = regression()
    assert ReducedRankRegression().fit(x, y).n_components_ == 2
    x = np.c_[x, np.zeros(len(x))]
    for targets, rank in (y, 6), (y[:, 0], 1):
        ours, theirs = (
            ReducedRankRegression(rank).fit(x, targets),
            LinearRegression().fit(x, targets),
        )
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
        np.testing.assert_allclose(ours.predict(x), theirs.predict(x))


def test_the_regression_predicts_better_than_least_squares_from_few_rows():
    x, y = regression(2040)
    ours, theirs = (e().fit(x[:40], y[:40]) for e in (ReducedRankRegression, LinearRegression))
    assert ours.score(x[40:], y[40:]) > theirs.score(x[40:], y[40:])


def test_groups_are_paired_by_position_and_reach_the_comparison():
    x, groups = WINE.iloc[::-1], pd.Series(np.arange(178) // 2)[::-1]
    direct = br.compare(br.PPCA(x, groups=groups), criteria=["major"], progress=False)
    pd.testing.assert_frame_equal(PCA().fit(x, groups=groups).result_.table, direct.table)


@pytest.mark.parametrize("wrong", ["mle", 0.95, -1, 50])
def test_a_wrong_number_of_components_is_refused(wrong):
    with pytest.raises(br.InputError, match=r"n_components|ranks 0 to 12"):
        PCA(wrong).fit(WINE)


@pytest.mark.parametrize("estimator", [PCA, FactorAnalysis, ReducedRankRegression])
def test_a_sparse_matrix_gives_what_its_dense_form_does(estimator):
    x, y = regression()
    x = np.c_[x, y - 3].clip(0)
    y = y + np.random.default_rng(1).normal(size=y.shape)
    dense, packed = estimator().fit(x, y), estimator().fit(sparse.coo_array(x), y)
    assert packed.n_components_ == dense.n_components_
    assert packed.score(sparse.csc_matrix(x), y) == pytest.approx(dense.score(x, y))
