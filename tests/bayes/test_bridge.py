"""The bridge alone, on densities whose integrals are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import bayesrank as br
from bayesrank.bayes.bridge import Bridge
from bayesrank.bayes.ladder import Ladder
from bayesrank.bayes.normal import fitted
from bayesrank.protocols.sampling import Joint
from tests.helpers import assert_within_error, compare, has_note, sampled


def bridged(evaluate, size, seed, target):
    rng = np.random.default_rng(seed)
    bridge = Bridge(Joint(evaluate, rng.normal(0, 0.5, (12, size)), np.ones(size), 1e6), rng)
    while bridge.mcse > target and bridge.improve(target, 1.0):
        pass
    return bridge


def log_gammas(x):
    """Independent logs of Gamma(2) variables, which are skewed. Each integrates to Γ(2) = 1."""
    return (2 * x - np.exp(x)).sum(axis=1), 2 - np.exp(x)


@given(st.integers(0, 1000), st.integers(1, 6))
def test_the_fitted_normal_is_exact_for_a_normal_density_wherever_the_points_lie(seed, size):
    rng = np.random.default_rng(seed)
    root = np.eye(size) + 0.3 * np.tril(rng.standard_normal((size, size)), -1)
    covariance, mean = root @ root.T, rng.standard_normal(size)
    points = mean + rng.uniform(-2, 2, (60, size))
    normal = fitted(points, np.linalg.solve(covariance, (mean - points).T).T, np.ones(size))
    columns = normal.point(np.eye(size)) - normal.mean
    np.testing.assert_allclose(columns.T @ columns, covariance, atol=1e-5)
    np.testing.assert_allclose(normal.mean, mean, atol=1e-5)
    assert normal.log_volume == pytest.approx(np.linalg.slogdet(2 * np.pi * covariance)[1] / 2)


def test_two_errors_cover_the_integral_and_there_is_no_bias():
    runs = [bridged(log_gammas, 20, seed, 0.1) for seed in range(100)]
    values, errors = np.array([(run.value, run.mcse) for run in runs]).T
    assert np.mean(abs(values) < 2 * errors) >= 0.9
    assert abs(values.mean()) < 0.03


def test_annealing_joins_laws_that_do_not_overlap():
    bridge = bridged(log_gammas, 400, 0, 0.2)
    assert bridge.diagnostics["bridge_levels"] > 4
    assert_within_error((bridge.value, bridge.mcse), (0, 0))
    assert bridge.mcse <= 0.2


def test_a_region_where_the_density_is_undefined_has_no_mass():
    def cut_off(x):
        return np.where(x[:, 0] < 2, -(x**2).sum(axis=1) / 2, np.nan), -x

    bridge = bridged(cut_off, 2, 0, 0.005)
    assert_within_error((bridge.value, bridge.mcse), (np.log(2 * np.pi * special.ndtr(2)), 0))


@pytest.mark.parametrize(
    "options",
    [{"noise": 1.0}, {"prior": br.RRRPrior(factor_sd=0.7)}, {"noise": "isotropic"}],
    ids=["known noise", "a prior in the data's units", "isotropic noise"],
)
@pytest.mark.parametrize("shape", [(2, 5), (5, 1)])
def test_a_regressions_integrated_density_agrees_with_its_gibbs_ladder(options, shape):
    family = br.RRR.simulated(50, *shape, [1.5], seed=0, **options)
    result = compare(family, ["evidence"], mcse=0.05)
    for rank, pair in zip(family.ranks, np.transpose(sampled(result, "evidence")), strict=True):
        ladder = Ladder(result.store.sampler(rank), np.random.default_rng(0), 1000)
        assert_within_error((ladder.value, ladder.mcse), pair)


def test_wbic_is_flagged_where_the_prior_outweighs_the_tempered_data():
    family = br.RRR.simulated(200, 40, 8, [1.5, 1.2], seed=0)
    both, alone = (compare(family, c, ranks=range(4)) for c in (["wbic", "evidence"], ["wbic"]))
    assert both.best["wbic"] < both.best["evidence"] == 2
    assert has_note(both, "WBIC's choice", "the evidence picks rank 2")
    assert has_note(alone, "below a rough estimate of the evidence")
    assert not has_note(alone, "mcse")


def test_wbic_is_not_flagged_where_it_is_near_the_evidence():
    family = br.RRR.simulated(500, 1, 2, [1.0], noise=1.0, seed=0)
    assert compare(family, ["wbic", "evidence"]).diagnostics["wbic_gap"].abs().max() < 1.8
    assert not has_note(compare(family, ["wbic"]), "evidence")
