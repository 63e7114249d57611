from decimal import Decimal, getcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

import bayesrank as br
from bayesrank.frequentist.monte_carlo import pivotal_p, resampled_p
from bayesrank.numerics.roots import canonical_root, wishart_root
from bayesrank.protocols.models import PivotalLaw


def sbic_in_high_precision(loglik, n, coefficients):
    getcontext().prec = 1500
    solution = []
    for i, height in enumerate(loglik):
        terms = [
            Decimal(2) ** round(height - coefficients[i][j] * np.log2(n)) for j in range(i + 1)
        ]
        b, c = (
            sum(solution) - terms[i],
            sum((t * s for t, s in zip(terms, solution, strict=False)), Decimal(0)),
        )
        solution.append((-b + (b * b + 4 * c).sqrt()) / 2)
    getcontext().prec = 30
    return [float((+value).ln()) for value in solution]


@given(st.lists(st.integers(0, 300), min_size=1, max_size=6), st.integers(1, 40))
def test_sbic_solves_its_equations_where_doubles_would_cancel(gains, size):
    bits = np.cumsum(gains) - 1500.0
    coefficients = [[size * (i + j) / 2 for j in range(i + 1)] for i in range(len(bits))]
    expected = sbic_in_high_precision(bits, 16, coefficients)
    np.testing.assert_allclose(br.sbic(bits * np.log(2), 16, coefficients), expected, atol=1e-8)


def test_sbic_of_regular_models_is_bic():
    loglik, halves = np.array([-90.0, -70, -69]), np.array([1.0, 2, 3])
    np.testing.assert_allclose(
        br.sbic(loglik, 50, np.tile(halves, (3, 1)).T), loglik - halves * np.log(50)
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ([1, np.nan], 9, [[1], [1, 2]]),
        ([1, 2], 1, [[1], [1, 2]]),
        ([1, 2], 9, [[1], [1]]),
        ([1, 2], 9, [1, 2]),
        ([1], 9, [[-1]]),
    ],
)
def test_sbic_refuses_bad_arguments(arguments):
    with pytest.raises(br.InputError):
        br.sbic(*arguments)


@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (7, 3)])
def test_the_bidiagonal_laws_are_those_of_dense_noise(shape):
    rng = np.random.default_rng(0)
    dense = np.linalg.svd(rng.standard_normal((4000, *shape)), compute_uv=False) ** 2
    top, trace = wishart_root(rng, 4000, *shape)
    assert stats.ks_2samp(top, dense[:, 0]).pvalue > 0.001
    if min(shape) > 1:
        assert stats.ks_2samp(top / trace, dense[:, 0] / dense.sum(axis=1)).pvalue > 0.001
    first, second = (np.linalg.qr(rng.standard_normal((4000, 12, width)))[0] for width in shape)
    correlations = np.linalg.svd(first.mT @ second, compute_uv=False)[:, 0]
    assert stats.ks_2samp(canonical_root(rng, 4000, 12, *shape), correlations**2).pvalue > 0.001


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


@pytest.mark.parametrize(("point", "ranks"), [([1, 2, 0, 3, 1], (5, 5)), ([1, 2, 0, 3, 0], (3, 5))])
def test_takanes_four_stimuli(point, ranks):
    def predict(x):
        return pdist([[0, 0], [x[0], 0], [x[1], x[2]], [x[3], x[4]]])

    check = br.local_regularity(predict, point)
    assert (check.rank, check.rank_nearby) == ranks
    assert check.regular == (ranks[0] == 5) == ("χ² holds" in str(check))
