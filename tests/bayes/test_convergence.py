import numpy as np
import pytest

from bayesrank.bayes.convergence import ess, mean_with_error, r_hat
from bayesrank.core.compat import arviz


def test_convergence_measures_agree_with_arviz():
    rng, series = np.random.default_rng(0), np.zeros((4, 3000))
    for t in range(1, 3000):
        series[:, t] = 0.7 * series[:, t - 1] + rng.standard_normal(4)
    az = arviz()
    assert r_hat(series) == pytest.approx(float(az.rhat(series, method="split")))
    assert ess(series) == pytest.approx(float(az.ess(series, method="mean")), rel=0.02)
    assert mean_with_error(series)[1] == pytest.approx(1 / 0.3 / np.sqrt(series.size), rel=0.1)
