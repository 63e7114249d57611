"""The compiled likelihood, and sampling it where it is far from the fit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesrank as br
from bayesrank.bayes.kernels import KernelSampler
from bayesrank.bayes.ladder import Ladder
from bayesrank.families.gaussian.likelihood import by_row, evaluate
from bayesrank.families.gaussian.patterns import Layout
from tests.helpers import assert_within_error, compare


def observed_logliks(rows, w, psi, mean):
    covariance = w @ w.T + np.diag(psi)
    laws = (stats.multivariate_normal(mean[s], covariance[np.ix_(s, s)]) for s in ~np.isnan(rows))
    return np.array([law.logpdf(x[~np.isnan(x)]) for law, x in zip(laws, rows, strict=True)])


@given(
    st.sampled_from([(12, 3), (40, 5), (150, 9), (330, 40)]), st.integers(0, 4), st.integers(0, 99)
)
def test_both_ways_give_the_normal_density_of_the_observed_cells_and_its_gradient(
    shape, rank, seed
):
    """Some rows have scattered gaps, some break off, and the largest table fills several blocks."""
    rng, (n, p) = np.random.default_rng(seed), shape
    rows = rng.standard_normal(shape)
    missing = (rng.random(shape) < 0.1) | (np.arange(p) > rng.integers(0, 4 * p, (n, 1)))
    missing[:, 0], missing[0, -1] = False, True
    rows[missing] = np.nan
    point = [rng.standard_normal((p, rank)), rng.uniform(0.2, 2, p), rng.normal(0, 0.3, p)]
    expected, data = observed_logliks(rows, *point), Layout(missing).patterns(rows)
    np.testing.assert_allclose(by_row(rows - point[2], *point[:2])[0], expected)
    way = [rng.standard_normal(part.shape) for part in point]
    for cost in (0.0, np.inf):

        def at(step, own=data._replace(precision_cost=cost)):  # noqa: B008
            moved = [part + step * change for part, change in zip(point, way, strict=True)]
            gradient = [np.zeros(part.shape) for part in point]
            return evaluate(own, *moved, 1.0, *gradient), gradient

        loglik, gradient = at(0.0)
        assert loglik == pytest.approx(expected.sum(), 1e-10)
        slope = sum(np.sum(part * change) for part, change in zip(gradient, way, strict=True))
        assert slope == pytest.approx((at(1e-6)[0] - at(-1e-6)[0]) / 2e-6, 1e-4, 1e-4)


@pytest.mark.parametrize(
    ("n", "p", "variances"), [(40, 70, [1e7, 1e5, 1e3, 50]), (200, 8000, [8000, 4000, 2000, 1000])]
)
def test_the_evidence_of_few_rows_with_a_strong_signal_is_sharp(n, p, variances):
    """As of spectra. The prior draws the weak columns out to many times their fitted length."""
    result = compare(br.PPCA.simulated(n, p, variances, seed=0), ["evidence"], ranks=range(3, 7))
    assert result.rank == 4
    assert result.table["evidence_mcse"].max() < 10


def test_with_reversed_pivots_the_bridge_agrees_with_a_ladder_from_the_prior():
    family = br.PPCA.simulated(12, 16, [1e5, 300], seed=0)
    bridged = compare(family, ["evidence"], ranks=[3], mcse=0.1).table.loc[3]
    sampler = KernelSampler(family.posterior(3), family.n, 4)
    ladder = Ladder(sampler, np.random.default_rng(0), 300)
    assert_within_error(bridged[["evidence", "evidence_mcse"]].values, (ladder.value, ladder.mcse))
