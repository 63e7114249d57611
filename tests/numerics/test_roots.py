import numpy as np
import pytest
from scipy import stats

from bayesrank.numerics.roots import canonical_root, wishart_root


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


def test_a_large_law_that_draws_only_the_start_of_its_band_is_that_of_dense_noise():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((500, 90, 110))
    dense = np.linalg.eigvalsh(noise @ noise.mT)
    top, trace = wishart_root(rng, 20_000, 90, 110)
    assert stats.ks_2samp(top / trace, dense[:, -1] / dense.sum(axis=1)).pvalue > 0.001
    assert stats.kstest(trace, stats.chi2(90 * 110).cdf).pvalue > 0.001
