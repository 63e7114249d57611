"""The Hamiltonian sampler alone, on densities whose laws are known."""

import numpy as np
import pytest
from numba import njit
from scipy import stats

from bayesrank.bayes.convergence import ess, mean_with_error
from bayesrank.bayes.hmc import HamiltonianChains
from bayesrank.protocols.sampling import Density
from tests.helpers import assert_within_error

CHAINS = 4


@njit
def chi_and_normal(x, beta, data, gradient):
    """|x₀|^power times the tempered normal density of this precision, and none past the wall."""
    precision, power, wall = data
    loglik = 0.0
    for i in range(len(x)):
        pull = 0.0
        for j in range(len(x)):
            pull -= precision[i, j] * x[j]
        gradient[i], loglik = beta * pull, loglik + pull * x[i] / 2
    gradient[0] += power / x[0]
    return np.nan if x[0] > wall else beta * loglik + power * np.log(abs(x[0])), loglik


def chains(covariance, beta=1.0, power=0.0, wall=np.inf):
    """Warmed up from a scale of 1, whatever the true one."""
    size = len(covariance)
    data, pivots = (np.linalg.inv(covariance), power, wall), np.arange(size) < (power > 0)
    groups = np.zeros(size, dtype=np.int64)
    density = Density(chi_and_normal, data, pivots * 1.0, np.ones(size), groups, pivots, dict)
    return HamiltonianChains(density, beta, CHAINS, np.random.default_rng(0))


def advance(sampler, chain, count):
    loglik, controls = np.empty(count), np.zeros((count, sampler.n_controls))
    states = np.empty((count, sampler.points.shape[1]))
    diverged = sampler.advance(chain, np.arange(count), loglik, controls, states)["diverging"]
    return states, loglik, controls, diverged


def draw(sampler, count=4000):
    runs = [advance(sampler, chain, count) for chain in range(CHAINS)]
    return map(np.array, zip(*runs, strict=True))


@pytest.mark.parametrize("beta", [1.0, 0.1])
def test_a_correlated_normal_in_unequal_units_has_its_moments(beta):
    sds = 10 ** np.linspace(-2, 2, 6)
    covariance = (0.6 + 0.4 * np.eye(6)) * np.outer(sds, sds)
    x, loglik, _, diverged = draw(chains(covariance, beta))
    for i in range(6):
        assert_within_error(mean_with_error(x[..., i] / sds[i]), (0, 0))
        for j in range(i + 1):
            moment = mean_with_error(beta * x[..., i] * x[..., j] / covariance[i, j])
            assert_within_error(moment, (1, 0))
    assert_within_error(mean_with_error(loglik), (-3 / beta, 0))
    assert ess(loglik) > 0.1 * loglik.size
    assert not diverged.any()


def test_a_density_that_vanishes_at_a_pivot_has_its_law_and_controls_of_mean_zero():
    x, _, controls, _ = draw(chains(np.eye(3), power=3.0))
    assert stats.kstest(abs(x[:, ::10, 0]).ravel(), stats.chi(4).cdf).pvalue > 0.001
    for control in np.moveaxis(controls, 2, 0):
        assert_within_error(mean_with_error(control), (0, 0))


def test_control_variates_remove_most_of_the_error_of_a_quadratic_likelihood():
    _, loglik, controls, _ = draw(chains(np.eye(8)), 500)
    plain, controlled = mean_with_error(loglik), mean_with_error(loglik, controls)
    assert_within_error(controlled, (-4, 0))
    assert controlled[1] < plain[1] / 10


def test_a_trajectory_into_an_undefined_region_is_a_divergence_and_is_refused():
    x, _, _, diverged = draw(chains(np.eye(2), wall=1.5))
    assert diverged.any()
    assert x[..., 0].max() <= 1.5
    assert_within_error(mean_with_error(x[..., 0]), (stats.truncnorm.mean(-np.inf, 1.5), 0))


def test_a_resumed_chain_is_the_chain_that_was_never_stopped():
    whole, resumed = chains(np.eye(3)), chains(np.eye(3))
    parts = [advance(resumed, 0, count)[0] for count in (30, 70)]
    np.testing.assert_array_equal(np.vstack(parts), advance(whole, 0, 100)[0])
