"""The fits and their statistics, against urca, statsmodels and invariances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.api import OLS, add_constant
from statsmodels.tsa.vector_ar.vecm import VECM

import bayesrank as br
from tests.conftest import PEER_DATA
from tests.helpers import compare

#: Our cases, and statsmodels' names for them.
CASES = {
    "none": "n",
    "restricted_constant": "ci",
    "constant": "co",
    "restricted_trend": "coli",
    "trend": "colo",
}
#: R's urca 1.3-3, with two lags and quarterly dummies: eigenvalues, trace and largest root.
URCA = {
    "c_denmark.csv": (
        ["LRM", "LRY", "IBO", "IDE"],
        [],
        "restricted_constant",
        [0.4332, 0.1776, 0.1128, 0.0434],
        [49.14, 19.06, 8.69, 2.35],
        [30.09, 10.36, 6.34, 2.35],
    ),
    "c_finland.csv": (
        ["lrm1", "lny", "lnmr", "difp"],
        [],
        "constant",
        [0.3093, 0.2260, 0.0731, 0.0295],
        [76.13, 37.65, 11.00, 3.11],
        [38.49, 26.64, 7.89, 3.11],
    ),
    "c_ukpppuip.csv": (
        ["p1", "p2", "e12", "i1", "i2"],
        ["doilp0", "doilp1"],
        "constant",
        [0.4067, 0.2854, 0.2542, 0.1023, 0.0829],
        [80.75, 49.42, 29.26, 11.67, 5.19],
        [31.33, 20.16, 17.59, 6.48, 5.19],
    ),
}


def levels(*arguments, **settings):
    return br.Cointegration.simulated(*arguments, **settings).to_dataset()["Y"].values


@pytest.mark.parametrize("name", URCA)
def test_the_statistics_are_urcas_to_the_digits_that_it_prints(name):
    if not (path := PEER_DATA.parent / "real" / name).exists():
        pytest.skip("a real data set is absent; it belongs in ../real beside BAYESRANK_PEER_DATA")
    table, (series, exog, terms, eigenvalues, trace, root) = pd.read_csv(path), URCA[name]
    family = br.Cointegration(table[series], 2, terms, 4, table[exog] if exog else None)
    result = compare(family, ["lrt"])
    assert result.fit().eigenvalues.round(4).tolist() == eigenvalues
    assert result.table["lr_saturated"].round(2).tolist()[:-1] == trace
    assert result.table["lr_next"].round(2).tolist()[:-1] == root


@pytest.mark.parametrize("terms", CASES)
@pytest.mark.parametrize("lags", [1, 3])
def test_the_fit_is_that_of_statsmodels(terms, lags):
    y = levels(150, 4, short_run=0.3, drift=0.2, seed=2) * [1, 10, 0.1, 3] + [0.5, -2, 0.1, 0]
    exog = np.random.default_rng(0).standard_normal((150, 2))
    ours = br.Cointegration(y, lags, terms, 4, exog).fit(2)
    theirs = VECM(
        y, exog, k_ar_diff=lags - 1, coint_rank=2, deterministic=CASES[terms], seasons=4
    ).fit()
    pairs = [
        (ours.loglik, theirs.llf),
        (ours.vectors, np.vstack([theirs.beta, theirs.det_coef_coint])),
        (ours.adjustment, theirs.alpha),
        (ours.adjustment_se, theirs.stderr_alpha),
        # statsmodels 0.15 has these in the wrong cells. The posterior's test checks ours.
        (np.sort(ours.vectors_se, None), np.sort(theirs.stderr_coint, None)),
        (ours.noise_covariance, theirs.sigma_u),
        (ours.short_run.filter(like="lag"), theirs.gamma),
        (ours.long_run, ours.adjustment @ ours.vectors.T),
    ]
    for mine, peer in pairs:
        np.testing.assert_allclose(mine, peer, rtol=1e-5, atol=1e-8)


@given(st.integers(0, 99), st.sampled_from(list(CASES)[1:]), st.integers(-20, 20))
def test_the_tests_ignore_units_origins_and_mixing(seed, terms, power):
    y, rng = levels(80, 3, [0.5], seed=seed), np.random.default_rng(seed)
    moved = (y @ (rng.standard_normal((3, 3)) + 3 * np.eye(3)) + 1e4) * 10.0 ** (
        power * np.r_[1, 0, -1]
    )
    first, second = (
        compare(br.Cointegration(each, None, terms), ["major", "lrt"], resamples=31, cores=1)
        for each in (y, moved)
    )
    columns = ["lr_next", "lr_saturated", "p_next", "p_saturated", "p_robust", "major_prob"]
    pd.testing.assert_frame_equal(first.table[columns], second.table[columns], atol=1e-5)
    assert first.settings["model"] == second.settings["model"]


def test_a_steep_drift_and_a_far_origin_cost_no_precision():
    y = levels(300, 3, [0.5], seed=0)
    steep = y + 1e7 + 1e3 * np.arange(300)[:, None] * [1, 2, -1]
    first, second = (compare(br.Cointegration(each, 2, "trend"), ["lrt"]) for each in (y, steep))
    pd.testing.assert_frame_equal(first.table, second.table, atol=1e-4)


def test_one_series_gives_the_dickey_fuller_regression():
    y = levels(120, 1, [0.2], seed=0)[:, 0]
    family, d = br.Cointegration(y, 3, "constant"), np.diff(y)
    t = OLS(d[2:], add_constant(np.c_[y[2:-1], d[1:-1], d[:-2]])).fit().tvalues[1]
    assert family.lr_next(0) == pytest.approx(family.n * np.log1p(t**2 / (family.n - 4)))


def test_a_relation_is_not_solved_for_a_series_that_is_not_in_it():
    rng = np.random.default_rng(0)
    apart, trend = rng.standard_normal((2, 500)).cumsum(axis=1)
    table = pd.DataFrame({"apart": apart, "a": 2 * trend + rng.normal(7, 1, 500), "b": trend})
    fit = br.Cointegration(table).fit(1)
    expected = {"apart": 0, "a": 1, "b": -2, "(constant)": -7}
    assert fit.vectors[1].to_dict() == pytest.approx(expected, abs=0.3)
    assert fit.vectors.loc["a", 1] == 1
    np.testing.assert_allclose(fit.relations[1], table.assign(one=1).values @ fit.vectors[1])


def test_the_roots_are_those_of_the_simulated_process():
    fit = br.Cointegration.simulated(20_000, 3, [0.4, 0.1], lags=1, seed=0).fit(2)
    assert fit.roots.tolist() == pytest.approx([0.9, 0.6], abs=0.02)


@pytest.mark.parametrize(
    ("n_series", "short_run", "lags"), [(3, 0, 1), (3, 0.5, 2), (15, -0.25, 2)]
)
def test_the_true_lag_is_usually_chosen(n_series, short_run, lags):
    chosen = [
        br.Cointegration.simulated(200, n_series, [], short_run=short_run, seed=seed).lags
        for seed in range(20)
    ]
    assert min(chosen) == lags
    assert chosen.count(lags) >= 16
