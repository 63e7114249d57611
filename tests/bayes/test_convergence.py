import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesrank.bayes.convergence import ess, mean_with_error, r_hat
from bayesrank.core.compat import arviz


def test_convergence_measures_agree_with_arviz():
    rng, series = np.random.default_rng(0), np.zeros((4, 3000))
    for t in range(1, 3000):
        series[:, t] = 0.7 * series[:, t - 1] + rng.standard_normal(4)
    az = arviz()
    assert r_hat(series) == pytest.approx(float(az.rhat(series, method="rank")))
    assert ess(series) == pytest.approx(float(az.ess(series, method="mean")), rel=0.02)
    assert mean_with_error(series)[1] == pytest.approx(1 / 0.3 / np.sqrt(series.size), rel=0.1)


@given(st.integers(0, 1000), st.sampled_from([0.01, 1, 5]), st.sampled_from([0, 1, 8]))
def test_r_hat_is_arvizs_whatever_the_scales_and_the_ties(seed, scale, digits):
    series = np.random.default_rng(seed).standard_normal((4, 100)) * np.c_[[1, 1, 1, scale]]
    series = series.round(digits)
    assert r_hat(series) == pytest.approx(float(arviz().rhat(series)))


def test_one_narrow_chain_is_seen_among_other_quantities():
    series = np.random.default_rng(0).standard_normal((4, 1000, 3))
    assert r_hat(series) < 1.01
    series[0, :, 1] *= 0.01
    assert r_hat(series) > 1.4


def test_control_variates_do_not_bias_a_short_run():
    """Slopes fitted to the same draws would put the mean of x² − 2, which is 0, near −0.06."""
    x = np.random.default_rng(0).standard_exponential((1500, 1, 64))
    means = [mean_with_error(each**2 - 2, each[..., None] - 1)[0] for each in x]
    assert abs(np.mean(means)) < 3 * np.std(means) / np.sqrt(len(means))
