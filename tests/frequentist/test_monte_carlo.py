import numpy as np
import pytest
from scipy import stats

from bayesrank.frequentist.monte_carlo import pivotal_p, resampled_p
from bayesrank.protocols.family import PivotalLaw


def draw_chi2(rng, count, df):
    return rng.chisquare(df, count)


@pytest.mark.parametrize("p", [0.6, 0.05, 0.005])
def test_a_simulated_p_value_is_within_its_error(p):
    found = pivotal_p(stats.chi2.isf(p, 5), PivotalLaw(draw_chi2, (5,)), 0.05)
    assert abs(found.value - p) < 4 * found.mcse


@pytest.mark.parametrize("df", [1, 5, 60])
def test_a_p_value_beyond_every_draw_is_not_understated(df):
    found = pivotal_p(stats.chi2.isf(1e-12, df), PivotalLaw(draw_chi2, (df,)), 0.05)
    assert 1e-13 < found.value < 1e-4


def test_early_stopping_keeps_the_level_and_saves_draws():
    rng = np.random.default_rng(0)
    found = [resampled_p(rng.chisquare(4), lambda: rng.chisquare(4), 0.05) for _ in range(4000)]
    assert np.mean([p.value <= 0.05 for p in found]) == pytest.approx(0.05, abs=0.01)
    assert np.mean([p.draws for p in found]) < 100
