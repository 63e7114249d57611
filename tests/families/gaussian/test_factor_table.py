"""Fit indices, rotations, reliability and intervals."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import bayesrank as br
from benchmarks.paper import coverage
from tests.helpers import FILES, compare

PEERS = json.loads((FILES / "factor_tables.json").read_text())
METHODS = ("oblimin", "geomin", "promax", "varimax", "bifactor")
SIMPLE = np.kron(np.eye(3), np.full((4, 1), 0.7))
PHI = 0.7 * np.eye(3) + 0.3


def exactly(pattern, phi=None, n=500):
    """The fit of a population's own correlations."""
    matrix = pattern @ (np.eye(pattern.shape[1]) if phi is None else phi) @ pattern.T
    np.fill_diagonal(matrix, 1)
    return br.FactorAnalysis.from_covariance(matrix, n).fit(pattern.shape[1])


def matched(ours, theirs):
    theirs = theirs[:, linear_sum_assignment(-np.abs(ours.T @ theirs))[1]]
    return theirs * np.sign((ours * theirs).sum(axis=0))


@pytest.fixture(scope="module", params=["fa_holzinger.csv", "fa_bfi.csv"])
def peers(request, real):
    table = real(request.param)[0].select_dtypes("number").iloc[:, :25].dropna()
    return br.FactorAnalysis(table), PEERS[request.param]


def test_the_indices_are_lavaans(peers):
    family, answers = peers
    for rank, expected in answers["indices"].items():
        found = family.fit(int(rank)).indices
        assert found["kmo"] == pytest.approx(answers["kmo"])
        for name, value in expected.items():
            # Holzinger's fourth factor is a Heywood case, which lavaan bounds a little lower.
            assert found[name] == pytest.approx(value, abs=0.01 if name == "chi2" else 1e-4)


@pytest.mark.parametrize("method", [*METHODS, "target"])
def test_the_rotations_are_those_of_r(peers, method):
    family, theirs = peers[0], np.array(peers[1]["rotations"][method])
    p, rank = theirs.shape
    target = np.where(np.eye(rank)[np.arange(p) // rank], np.nan, 0) if method == "target" else None
    ours = family.fit(rank).rotated(method, target).loadings.to_numpy()
    np.testing.assert_allclose(ours, matched(ours, theirs), atol=1e-4)


def test_a_true_model_fits_perfectly_and_has_the_reliability_of_parallel_items():
    fit = exactly(SIMPLE * np.tile([1, 1, 1, -1], 3)[:, None])
    found = [fit.indices[name] for name in ("rmsea", "rmsea_upper", "srmr", "cfi")]
    np.testing.assert_allclose(found, [0, 0, 0, 1], atol=1e-4)
    table, spearman_brown = fit.reliability, 4 * 0.49 / (1 + 3 * 0.49)
    np.testing.assert_allclose(table[["omega", "alpha", "raw_alpha"]], spearman_brown, atol=1e-4)
    np.testing.assert_allclose(table["determinacy"] ** 2, spearman_brown, atol=1e-4)
    np.testing.assert_allclose(table[["variance", "items"]], [[0.49 / 3, 4]] * 3, atol=1e-4)


def test_the_bifactor_rotation_recovers_a_general_factor_and_its_omega():
    sizes = np.tile([0.7, 0.6, 0.5, 0.4], 3)[:, None]
    pattern = np.c_[sizes[::-1], (SIMPLE > 0) * (sizes + 0.5) / 2]
    fit = exactly(pattern).rotated("bifactor")
    np.testing.assert_allclose(fit.loadings, matched(fit.loadings.values, pattern), atol=1e-3)
    total = (pattern.sum(axis=0) ** 2).sum() + (1 - (pattern**2).sum(axis=1)).sum()
    assert fit.reliability["omega_hierarchical"][1] == pytest.approx(6.6**2 / total, abs=1e-3)
    assert list(fit.reliability["items"]) == [12, 4, 4, 4]


def test_a_target_names_and_orders_the_factors():
    fit = exactly(SIMPLE, PHI).rotated(target={"c": range(8, 12), "a": range(4), "b": range(4, 8)})
    np.testing.assert_allclose(fit.loadings[["a", "b", "c"]], SIMPLE, atol=1e-4)
    np.testing.assert_allclose(fit.factor_correlations, PHI, atol=1e-4)
    assert list(fit.intervals(resamples=20).loc["loading"].loc[0].index) == ["c", "a", "b"]
    assert list(fit.rotated().loadings) == [1, 2, 3]
    shuffled = pd.DataFrame(-SIMPLE).iloc[[*range(1, 12), 0]]
    np.testing.assert_allclose(fit.rotated(target=shuffled).loadings, -SIMPLE, atol=1e-4)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: fit.rotated("bifactor"), "at least two more"),
        (lambda fit: fit.rotated("target"), "needs a `target`"),
        (lambda fit: fit.rotated(target={"a": [0, "q9"], "b": [5]}), "'q9'"),
        (lambda fit: fit.rotated(target=SIMPLE), "the fit has 8 and 2"),
        (lambda fit: fit.rotated(target=np.full((8, 2), np.nan)), "at least 1 finite"),
        (lambda fit: fit.intervals(90), "such as 0.9"),
    ],
)
def test_what_cannot_be_rotated_is_refused(call, words):
    with pytest.raises(br.InputError, match=words):
        call(exactly(SIMPLE[:8, :2]))


@given(st.integers(0, 1000), st.sampled_from(METHODS))
def test_a_rotation_keeps_the_model_and_ignores_the_rotation_it_starts_from(seed, method):
    fit = br.FactorAnalysis.simulated(400, 12, seed=seed).fit(3)
    rotated = fit.rotated(method)
    np.testing.assert_allclose(rotated.covariance, fit.covariance, atol=1e-9)
    again = fit.rotated("promax").rotated(method)
    np.testing.assert_allclose(again.loadings, rotated.loadings, atol=1e-3)


@pytest.fixture(scope="module")
def rows():
    return br.FactorAnalysis.simulated(600, 8, [0.8, 0.7], seed=0).sample.data


def widths(table):
    return (table["upper"] - table["lower"]).to_numpy()


@pytest.mark.parametrize("method", ["oblimin", "promax", "varimax"])
def test_the_bootstrap_of_rows_and_that_of_their_covariance_agree(rows, method):
    families = br.FactorAnalysis(rows), br.FactorAnalysis.from_covariance(np.cov(rows.T), 600)
    one, other = (family.fit(2).rotated(method).intervals() for family in families)
    assert len(one) == 16 + (method != "varimax")
    assert ((one["lower"] < one["estimate"]) & (one["estimate"] < one["upper"])).all()
    np.testing.assert_allclose(one, other, atol=0.025)


def test_the_posterior_gives_the_bootstraps_intervals(rows):
    result = compare(br.FactorAnalysis(rows), ["major"])
    fit = result.fit(2)
    np.testing.assert_allclose(fit.intervals(idata=result.idata(2)), fit.intervals(), atol=0.025)
    with pytest.raises(br.InputError, match=r"idata\(1\)"):
        result.fit(1).intervals(idata=result.idata(2))


def test_rows_repeated_within_groups_add_no_precision(rows):
    repeated = br.FactorAnalysis(rows.repeat(4, axis=0), groups=np.arange(600).repeat(4))
    expected = br.FactorAnalysis(rows).fit(2).intervals(resamples=50)
    np.testing.assert_allclose(repeated.fit(2).intervals(resamples=50), expected, atol=1e-3)


def test_a_polychoric_fit_has_intervals_of_its_own_and_no_chi_squared(rows):
    fit = br.FactorAnalysis((rows > 0.3).astype(float)).fit(2)
    latent = fit.polychoric()
    table = latent.intervals(resamples=60)
    assert ((table["lower"] < table["estimate"]) & (table["estimate"] < table["upper"])).all()
    assert widths(table).mean() > widths(fit.intervals(resamples=60)).mean()
    assert np.isnan(latent.indices["rmsea"])
    assert latent.indices["srmr"] < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("design", ["plain", "weights", "groups", "empty cells"])
def test_intervals_cover_the_true_loadings(design):
    assert 0.85 < coverage(design, "oblimin", 60)[0] < 0.95
